"""Export of every original upload, with an index that identifies its patient."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from analysis.errors import InputError
from analysis.exams.services.exams import read_original
from analysis.models.exams import Exam
from analysis.posturography.readers.names import split_path
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit
from equipoise.exports.schema import derive_pseudonym
from equipoise.exports.scope import BATCH_SIZE
from equipoise.exports.writing import write_table

INDEX = {
    "path": "Where the file is, from this folder.",
    "original_name": "Its name when it was uploaded.",
    "sha256": "The hash of its bytes.",
    "problem": "Why it could not be written. Blank if it was.",
    "hospital_number": "The patient's hospital number.",
    "family_name": "The patient's family name.",
    "given_name": "The patient's given name.",
    "birth_date": "The patient's date of birth.",
    "sex": "The patient's registered sex.",
    "opted_out": "1 if the patient has opted out of research, and so is in no table.",
    "exam_date": "The date of the exam.",
    "height_cm": "The patient's height at the exam.",
    "withdrawn": "1 if the exam was withdrawn, and so may be another patient's.",
    "patient": "The patient's pseudonym in the tables.",
    "exam": "The exam's pseudonym in the tables.",
}
_MAX_NAME_BYTES = 200
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)


def export_originals(member: Membership, directory: Path) -> Counter[str]:
    """Copy the originals to `directory`, and return the counts of `written` and `damaged` files."""
    check_member_can(member, Action.CARE)
    directory.mkdir()
    counts: Counter[str] = Counter()
    write_table(directory / "dictionary.csv", ["column", "description"], INDEX.items())
    write_table(directory / "index.csv", list(INDEX), _copy_all(member, directory, counts))
    return counts


def _copy_all(member: Membership, directory: Path, counts: Counter[str]) -> Iterator[list[object]]:
    exams = Exam.objects.for_member(member).select_related("episode__patient").prefetch_related("files")
    # Fetched in batches: SQLite cannot write the audit log while a read that began earlier is open.
    last = None
    while batch := list((exams.filter(pk__gt=last) if last else exams).order_by("pk")[:BATCH_SIZE]):
        last = batch[-1].pk
        for exam in batch:
            audit(member, Verb.EXPORT, exam, "originals")
            yield from _copy_exam(exam, directory, counts)


def _copy_exam(exam: Exam, directory: Path, counts: Counter[str]) -> Iterator[list[object]]:
    patient = exam.episode.patient
    pseudonyms = [derive_pseudonym("patient", patient.pk), derive_pseudonym("exam", exam.pk)]
    exam_directory = PurePosixPath(pseudonyms[0], f"{exam.examined_on}_{pseudonyms[1]}")
    if exam.is_withdrawn:
        exam_directory = "withdrawn" / exam_directory
    identity = [patient.number, patient.family_name, patient.given_name, patient.birth_date, patient.sex]
    details = [*identity, int(patient.opted_out), exam.examined_on, exam.height_cm, int(exam.is_withdrawn)]
    used_names: set[str] = set()
    for file in sorted(exam.files.all(), key=lambda file: file.name):
        name = _sanitize_filename(file.name)
        # File names encode the condition and trial, so a duplicate name gets a subdirectory.
        path = exam_directory / (f"{file.pk.hex}/{name}" if name.casefold() in used_names else name)
        used_names.add(name.casefold())
        try:
            data = read_original(file).data
        except InputError as error:
            counts["damaged"] += 1
            yield ["", file.name, file.sha256, str(error), *details, *pseudonyms]
            continue
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(data)
        counts["written"] += 1
        yield [str(path), file.name, file.sha256, "", *details, *pseudonyms]


def _sanitize_filename(uploaded: str) -> str:
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", split_path(uploaded)[-1])
    name = name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").strip(". ") or "file"
    return f"_{name}" if _DEVICE_NAME.fullmatch(name) else name
