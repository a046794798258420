"""Encodings, rates and surfaces through the upload page, the profile page and the command."""

import json
from importlib import import_module

import numpy as np
import pytest
from django.apps import apps
from django.urls import reverse
from typer.testing import CliRunner

from analysis.exams.services.corrections import choose_trials, request_reanalysis
from analysis.exams.services.device_profiles import save_profile
from analysis.models.exams import Exam, ExamFile, SavedProfile
from analysis.posturography.readers import SourceFile
from analysis.posturography.readers.questions import UNKNOWN_SURFACE
from analysis.posturography.simulation import simulate_mctsib
from equipoise.cli import app
from tests.analysis.posturography.readers.plate_files import build_export
from tests.support.balance_factories import as_uploads, await_exam_result

TRIALS = simulate_mctsib(duration_s=12, trials=1)
CLOCKLESS_PROFILE = {"name": "Gym plate", "rate_hz": "100"}


def build_file(index=0, *, name="trial.csv", title="", encoding="utf-8"):
    trial = TRIALS[index]
    data = build_export(f"{title}\ntime_s,ml_cm,ap_cm\n", np.arange(len(trial.ap)) / 100, trial.ml, trial.ap)
    return SourceFile(name, data.decode().encode(encoding))


def build_legacy_file(index=0):
    return build_file(index, title="Próba równowagi, oś środkowa", encoding="cp1250")


def build_clockless_file(index=0, step=1):
    return SourceFile(
        "plate.txt", build_export("ml_cm,ap_cm\n", TRIALS[index].ml[::step], TRIALS[index].ap[::step])
    )


@pytest.fixture
def doctor(client_for, clinician):
    return client_for(clinician)


@pytest.fixture
def upload_files(doctor, patient):
    def post_files(*files, **fields):
        known_ids = list(Exam.objects.values_list("pk", flat=True))
        doctor.post(reverse("balance:upload", args=[patient.pk]), {"files": as_uploads(files), **fields})
        exam = Exam.objects.exclude(pk__in=known_ids).get()
        await_exam_result(exam)
        exam.refresh_from_db()
        return exam

    return post_files


def get_layout_url(exam):
    return reverse("balance:layout", args=[exam.files.first().pk])


def get_timing(exam):
    (trial,) = await_exam_result(exam).result["trials"]
    return trial["rate_hz"], trial["duration_s"]


def test_the_upload_page_takes_an_encoding(upload_files):
    assert get_timing(upload_files(build_legacy_file(), encoding="cp1250")) == (100, 12)


def test_the_command_takes_an_encoding(tmp_path):
    (tmp_path / "a.csv").write_bytes(build_legacy_file().data)
    arguments = ["analyse", str(tmp_path), "--format", "json"]
    assert "--encoding" in json.loads(CliRunner().invoke(app, arguments).stdout)["problems"][0]["cause"]
    document = json.loads(CliRunner().invoke(app, [*arguments, "--encoding", "cp1250"]).stdout)
    assert document["exams"][0]["trials"][0]["state"] == "complete"


def test_an_encoding_is_asked_once_for_a_device(doctor, upload_files):
    exam = upload_files(build_legacy_file())
    assert get_layout_url(exam) in doctor.get(exam.get_absolute_url(), follow=True).text
    assert (
        "not Unicode"
        in doctor.post(get_layout_url(exam), {"name": "Plate"}).context["form"].errors["__all__"][0]
    )

    doctor.post(get_layout_url(exam), {"name": "Plate", "encoding": "cp1250"})

    assert get_timing(exam) == (100, 12)
    assert get_timing(upload_files(build_legacy_file(1))) == (100, 12)


def test_what_a_file_lacks_is_asked_after_its_encoding(doctor, upload_files):
    exam = upload_files(SourceFile("a.csv", "Próba\n".encode("cp1250") + build_clockless_file().data))
    doctor.post(get_layout_url(exam), {"name": "Plate", "encoding": "cp1250"})
    assert await_exam_result(exam) is None
    assert "sampling rate" in doctor.get(get_layout_url(exam)).text
    doctor.post(get_layout_url(exam), CLOCKLESS_PROFILE)
    assert get_timing(exam) == (100, 12)


def test_settings_that_come_with_the_encoding_are_used(clinician, upload_files):
    exam = upload_files(SourceFile("a.csv", "Próba\n".encode("cp1250") + build_clockless_file().data))
    save_profile(clinician, exam.files.get(), "Plate", {"encoding": "cp1250", "rate_hz": 100})
    assert get_timing(exam) == (100, 12)


def test_a_clockless_file_of_another_length_is_asked_about(doctor, upload_files):
    first = upload_files(build_clockless_file())
    doctor.post(get_layout_url(first), CLOCKLESS_PROFILE)
    assert get_timing(upload_files(build_clockless_file(1))) == (100, 12)

    halved = upload_files(build_clockless_file(2, step=2))
    assert await_exam_result(halved) is None
    page = doctor.get(get_layout_url(halved))
    assert "600 samples" in page.text
    assert page.context["form"]["rate_hz"].value() is None

    doctor.post(get_layout_url(halved), CLOCKLESS_PROFILE | {"rate_hz": "50"})
    assert (get_timing(halved), get_timing(first)) == ((50, 12), (100, 12))
    assert SavedProfile.objects.get().settings["sample_counts"] == [600]


def test_a_confirmed_length_is_not_asked_about_again(doctor, upload_files):
    for index, step in enumerate((1, 2)):
        doctor.post(get_layout_url(upload_files(build_clockless_file(index, step))), CLOCKLESS_PROFILE)
    assert get_timing(upload_files(build_clockless_file(2))) == (100, 12)
    assert get_timing(upload_files(build_clockless_file(3, step=2))) == (100, 6)


def test_a_profile_that_changed_after_the_page_was_opened_is_not_overwritten(doctor, upload_files):
    url = get_layout_url(upload_files(build_clockless_file()))
    revision = doctor.get(url).context["form"]["revision"].value()
    doctor.post(url, CLOCKLESS_PROFILE)
    page = doctor.post(url, CLOCKLESS_PROFILE | {"rate_hz": "50", "revision": revision})
    assert [conflict.label for conflict in page.context["form"].conflicts] == ["Samples a second"]
    assert SavedProfile.objects.get().settings["rate_hz"] == 100


def test_files_and_profiles_of_the_first_release_keep_their_reading(doctor, clinician, upload_files):
    exam = upload_files(build_legacy_file(), encoding="cp1252")
    described = upload_files(build_clockless_file(1))
    doctor.post(get_layout_url(described), CLOCKLESS_PROFILE)
    await_exam_result(described)
    ExamFile.objects.update(encoding="")
    profile = SavedProfile.objects.get()
    del profile.settings["sample_counts"]
    profile.save()

    import_module("analysis.migrations.0003_exam_file_encoding").record_implicit_settings(apps, None)

    request_reanalysis(clinician, exam)
    assert get_timing(exam) == (100, 12)
    profile.refresh_from_db()
    assert (profile.settings["encoding"], profile.settings["sample_counts"]) == ("cp1252", [1200])


def test_an_unknown_surface_is_asked_about_until_it_is_assigned(doctor, clinician, patient, upload_files):
    files = [build_file(2, name="AB01_us eo.csv"), build_file(3, name="AB01_us ec.csv")]
    preview = doctor.post(reverse("balance:preview", args=[patient.pk]), {"files": as_uploads(files)})
    assert UNKNOWN_SURFACE in preview.text
    exam = upload_files(*files)
    result = await_exam_result(exam).result
    assert UNKNOWN_SURFACE in result["provisional"]

    choices = {t["key"]: {"protocol": "mctsib", "condition": t["condition"] + 2} for t in result["trials"]}
    choose_trials(clinician, exam, choices)

    assert await_exam_result(exam).result["provisional"] == []
