"""Device profiles and limits of normal."""

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from analysis.exams.services.corrections import correct_exam
from analysis.models.exams import ConfirmedNorms, Exam, SavedProfile
from analysis.posturography.readers import SourceFile
from analysis.posturography.simulation import simulate_sot
from analysis.results.services.reviews import review_assessment
from tests.support.balance_factories import (
    await_exam_result,
    confirm_shipped_norms,
    make_sot_files,
    make_unlabelled_file,
    upload_and_analyse,
)
from tests.support.factories import MemberFactory, PatientFactory

GYM_PLATE = {
    "name": "Gym plate",
    "x": "Kanal A",
    "y": "Kanal B",
    "rate_hz": "100",
    "units": "mm",
    "axes": "x-ap",
}


def post_layout(doctor, exam, settings):
    return doctor.post(reverse("balance:layout", args=[exam.files.get().pk]), settings)


def get_ap_range(result):
    return result.result["trials"][0]["sway"]["range_ap_cm"]


def test_a_layout_is_described_once_and_reused_in_that_clinic_alone(doctor, clinician, patient):
    assert upload_and_analyse(clinician, patient, [make_unlabelled_file()]) is None
    exam = Exam.objects.get()
    assert (
        "does not say"
        in post_layout(doctor, exam, GYM_PLATE | {"units": ""}).context["form"].errors["__all__"][0]
    )
    assert not SavedProfile.objects.exists()

    post_layout(doctor, exam, GYM_PLATE)

    same_trial = upload_and_analyse(clinician, patient, make_sot_files()[:1])
    assert get_ap_range(await_exam_result(exam)) == pytest.approx(get_ap_range(same_trial))
    later = upload_and_analyse(clinician, patient, [make_unlabelled_file("next.txt", seed=1)])
    assert "Read with the device profile <strong>Gym plate" in doctor.get(later.get_absolute_url()).text
    assert later.versions["recording"] == "Quiet standing, 100 Hz, 20 s, Gym plate"
    stranger = MemberFactory()
    assert (
        upload_and_analyse(stranger, PatientFactory(clinic=stranger.clinic), [make_unlabelled_file()]) is None
    )


def test_forgetting_a_profile_alters_no_exam_that_it_read(
    doctor, clinician, administrator, patient, client_for
):
    upload_and_analyse(clinician, patient, [make_unlabelled_file()])
    exam = Exam.objects.get()
    post_layout(doctor, exam, GYM_PLATE)
    before = await_exam_result(exam)

    manager = client_for(administrator)
    assert "100 Hz; lengths in mm; x is fore-aft" in manager.get(reverse("balance:devices")).text
    manager.post(reverse("balance:forget_device", args=[SavedProfile.objects.get().pk]))

    assert get_ap_range(await_exam_result(correct_exam(clinician, exam, height_cm=180))) == get_ap_range(
        before
    )
    assert upload_and_analyse(clinician, patient, [make_unlabelled_file(seed=1)]) is None


def test_axes_taken_by_convention_can_be_turned(doctor, clinician, patient):
    def make_bertec_file(trial):
        rows = "".join(f"{at / 100},{trial.ap[at] / 100},{trial.ml[at] / 100}\n" for at in range(2000))
        return [SourceFile("bertec.csv", f"Time,CoPx,CoPy\n{rows}".encode())]

    first, second = simulate_sot()[-2:]
    assumed = upload_and_analyse(clinician, patient, make_bertec_file(first))
    assert "Say which axis is fore-aft" in doctor.get(assumed.get_absolute_url()).text

    post_layout(doctor, assumed.exam, {"name": "Turned Bertec", "axes": "x-ap"})

    assert get_ap_range(await_exam_result(assumed.exam)) == assumed.result["trials"][0]["sway"]["range_ml_cm"]
    assert (
        upload_and_analyse(clinician, patient, make_bertec_file(second)).result["device"] == "Turned Bertec"
    )


def test_norms_flag_nothing_until_confirmed_and_what_was_shown_stays(
    doctor, clinician, administrator, patient
):
    reviewed, waiting = (
        upload_and_analyse(clinician, patient, make_sot_files("brain_injury", seed=seed)) for seed in (0, 1)
    )
    review_assessment(clinician, reviewed, verdict="agree")
    assert "Nothing is flagged until" in doctor.get(waiting.get_absolute_url()).text

    confirm_shipped_norms(administrator)

    flagged = await_exam_result(waiting.exam)
    assert flagged.supersedes == waiting
    assert "Below the limit of 70" in doctor.get(flagged.get_absolute_url()).text
    unchanged = doctor.get(reviewed.exam.get_absolute_url(), follow=True).text
    assert "Below the limit" not in unchanged
    assert "Use the present limits" in unchanged


def test_an_administrator_replaces_the_norms(client_for, administrator, clinician, patient):
    def build_band(at, ages, limit):
        limits = dict.fromkeys(["c1", "c2", "c3", "c4", "c5", "c6", "composite"], limit)
        return {
            f"band{at}-{name}": v for name, v in {"from_age": ages[0], "to_age": ages[1], **limits}.items()
        }

    manager, url = client_for(administrator), reverse("balance:norms")
    form = {"name": "Our own", "source": "Local study", "checked": "on", **build_band(0, (18, 99), "99,5")}
    assert "must not overlap" in manager.post(url, form | build_band(1, (5, 20), 50)).text
    assert "then tick this" in manager.post(url, form | {"checked": ""}).text
    for _ in range(2):
        manager.post(url, form | build_band(2, (5, 17), 50))
    assert ConfirmedNorms.objects.count() == 1

    result = upload_and_analyse(clinician, patient)
    assert result.result["norms"]["low_conditions"] == [1, 2, 3, 4, 5, 6]
    manager.post(reverse("balance:stop_norms"))
    assert await_exam_result(result.exam).result["norms"]["low_conditions"] == []
    with pytest.raises(PermissionDenied):
        confirm_shipped_norms(clinician)
