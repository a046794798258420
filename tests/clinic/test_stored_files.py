import pytest
from django.core.files.storage import default_storage
from django.db import transaction

from analysis.exams.services.exams import upload_exam
from analysis.models.exams import ExamFile
from tests.support.balance_factories import make_sot_files


@pytest.fixture
def names(clinician, patient):
    exam, _ = upload_exam(clinician, patient, make_sot_files()[:2])
    return [file.content.name for file in exam.files.all()]


def test_a_rollback_keeps_the_files(names, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True), transaction.atomic():
        ExamFile.objects.all().delete()
        transaction.set_rollback(True)
    assert [default_storage.exists(name) for name in names] == [True, True]


def test_files_go_with_rows_that_were_loaded_without_them(names, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        ExamFile.objects.only("pk").delete()
    assert [default_storage.exists(name) for name in names] == [False, False]
