from analysis.exams.services.exams import find_exams_sharing_signals
from analysis.jobs.worker import run_waiting_jobs
from analysis.models import Assessment
from analysis.models.exams import Exam
from analysis.posturography.readers import SourceFile
from clinic.models import Role
from equipoise.demo.balance import populate
from tests.support.balance_factories import upload_and_analyse


def test_the_demo_has_varied_results_and_samples_that_upload(
    doctor, clinician, administrator, patient, tmp_path
):
    populate({Role.CLINICIAN: clinician, Role.ADMINISTRATOR: administrator}, tmp_path)
    run_waiting_jobs()

    results = Assessment.objects.filter(status="current")
    assert {result.test for result in results} == {"sot", "mctsib", "target-tracking"}
    assert results.count() == Exam.objects.count()
    pages = "".join(doctor.get(result.get_absolute_url()).text for result in results)
    for expected_text in (
        "Vestibular pattern",
        ">Fall<",
        ">Repeat<",
        "No reference for this age",
        "Percentile: ",
    ):
        assert expected_text in pages

    [packed] = tmp_path.glob("*.zip")
    sample = upload_and_analyse(clinician, patient, [SourceFile(packed.name, packed.read_bytes())])
    assert sample.result["composite"]
    assert not find_exams_sharing_signals(sample.exam)
