"""Parsing the original files of a stored result again."""

from analysis.exams.services.device_profiles import read_with_profiles
from analysis.exams.services.exams import read_original
from analysis.exams.stored_types import ExamInputs
from analysis.models import Assessment
from analysis.models.exams import ExamFile
from analysis.posturography.choices import Choice
from analysis.posturography.trials import ParsedExam


def load_parsed_exam(assessment: Assessment) -> ParsedExam:
    """Read the originals of `assessment` with the profiles and choices that it was made with."""
    inputs: ExamInputs = assessment.inputs
    digests = [file["sha256"] for file in inputs["files"]]
    stored = ExamFile.objects.filter(exam=assessment.exam_id, sha256__in=digests)
    profiled = read_with_profiles(
        assessment.clinic_id,
        [read_original(file) for file in stored.order_by("name", "sha256")],
        inputs["profiles"],
        choices={key: Choice(**choice) for key, choice in inputs["choices"].items()},
    )
    return profiled.parsed_exam
