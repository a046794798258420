from datetime import date

from analysis.exams.services.corrections import withdraw_exam
from analysis.exams.services.exams import upload_exam
from tests.support.balance_factories import make_sot_files


def test_a_withdrawn_exam_leaves_no_episode_or_date_on_the_patients_page(client_for, clinician, patient):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:1], examined_on=date(2019, 3, 7))
    withdraw_exam(clinician, exam, "Wrong patient")

    page = client_for(clinician).get(patient.get_absolute_url()).text

    assert "Balance episode" not in page
    assert "7 Mar 2019" not in page
    assert exam.get_absolute_url() in page
