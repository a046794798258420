"""Audited downloads of original files, verified against their hashes."""

import io
import zipfile
from tempfile import TemporaryFile

from django.core.exceptions import ValidationError
from django.http import FileResponse

from analysis.errors import InputError
from analysis.exams.services.exams import read_original
from analysis.models.exams import Exam, ExamFile
from analysis.posturography.readers import SourceFile
from analysis.posturography.readers.names import split_path
from clinic.models import Membership
from clinic.permissions import Action, check_member_can
from clinic.services.audit import Verb, audit


def read_verified_original(file: ExamFile) -> SourceFile:
    try:
        return read_original(file)
    except InputError as error:
        raise ValidationError(str(error)) from error


def _get_download_name(file: ExamFile) -> str:
    return "".join(filter(str.isprintable, split_path(file.name)[-1])).strip(". ") or file.sha256


def download_original(member: Membership, file: ExamFile) -> FileResponse:
    check_member_can(member, Action.CARE, file)
    content = io.BytesIO(read_verified_original(file).data)
    audit(member, Verb.EXPORT, file)
    # A type guessed from the name would let an uploaded file pass for a page or a script.
    return FileResponse(
        content,
        as_attachment=True,
        filename=_get_download_name(file),
        content_type="application/octet-stream",
    )


def download_originals(member: Membership, exam: Exam) -> FileResponse:
    check_member_can(member, Action.CARE, exam)
    zip_file = TemporaryFile()  # noqa: SIM115  (the response closes it)
    with zipfile.ZipFile(zip_file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in exam.files.order_by("created_at"):
            name = _get_download_name(file)
            directory = f"{file.pk.hex[:8]}/" if name in archive.namelist() else ""
            archive.writestr(directory + name, read_verified_original(file).data)
    audit(member, Verb.EXPORT, exam, "originals")
    zip_file.seek(0)
    return FileResponse(zip_file, as_attachment=True, filename="originals.zip")
