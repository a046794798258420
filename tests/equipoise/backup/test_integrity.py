"""Backups of damaged storage, damaged backups, and encryption."""

import os
import threading
import tracemalloc
from contextlib import closing
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from typer.testing import CliRunner

from analysis.errors import InputError
from analysis.exams.services.exams import upload_exam
from analysis.models.archive import ArchiveImport, StagedFile
from analysis.models.exams import ExamFile
from equipoise.backup import tables
from equipoise.backup.encryption import MAGIC, EncryptingWriter, decrypt_chunks
from equipoise.backup.manifest import Manifest, open_backup, read_verified_manifest
from equipoise.cli import app
from equipoise.data_requests import erase_patient
from tests.support.balance_factories import make_sot_files

PASSPHRASE = "$four words, café"


@pytest.fixture
def stored_files(transactional_db, clinician, patient):
    upload_exam(clinician, patient, make_sot_files()[:3], height_cm=170)
    return [row.content for row in ExamFile.objects.all()]


def run_backup(path):
    return CliRunner().invoke(app, ["backup", str(path)])


def test_damaged_files_are_listed_and_the_rest_are_saved(stored_files, clinician, tmp_path):
    emptied, missing, intact = stored_files
    Path(emptied.path).write_bytes(b"")
    Path(missing.path).unlink()
    archive_import = ArchiveImport.objects.create(clinic=clinician.clinic, started_by=clinician.user)
    staged = StagedFile(clinic=clinician.clinic, archive_import=archive_import, size=10)
    staged.content.save("", ContentFile(b"short"))

    result = run_backup(tmp_path / "backup.zip")
    assert result.exit_code == 1
    assert "verified" not in result.output
    manifest = read_verified_manifest(tmp_path / "backup.zip")
    assert manifest.files == [f"files/{intact.name}"]
    assert manifest.tables["analysis.examfile"].rows == 3
    damage = {file.name: file.damage for file in manifest.damaged_files}
    assert damage == {emptied.name: "altered", missing.name: "missing", staged.content.name: "truncated"}
    assert all(name in result.stderr for name in damage)


def test_erasure_during_a_backup_does_not_prevent_it(
    monkeypatch, stored_files, administrator, patient, tmp_path
):
    iterate_file_references = tables.iterate_file_references

    def erase():
        with closing(connection):
            erase_patient(administrator, patient)

    def erase_then_iterate(model):
        if model._meta.model_name == "examfile":
            eraser = threading.Thread(target=erase)
            eraser.start()
            eraser.join()
        return iterate_file_references(model)

    monkeypatch.setattr(tables, "iterate_file_references", erase_then_iterate)
    result = run_backup(tmp_path / "backup.zip")
    assert (result.exit_code, result.stderr.count("was deleted during the backup")) == (1, 3)
    assert read_verified_manifest(tmp_path / "backup.zip").tables["clinic.clinic"].rows == 1


def test_passphrase_encrypts_the_backup(stored_files, settings, tmp_path):
    path = tmp_path / "backup"
    settings.BACKUP_PASSPHRASE = PASSPHRASE
    assert run_backup(path).exit_code == 0
    assert path.stat().st_mode & 0o077 == 0
    assert b"manifest.json" not in path.read_bytes()
    assert list(tmp_path.iterdir()) == [path]

    settings.BACKUP_PASSPHRASE = PASSPHRASE.replace("é", "e\N{COMBINING ACUTE ACCENT}")
    with open_backup(path) as (archive, _):
        assert archive.read(f"files/{stored_files[0].name}") == Path(stored_files[0].path).read_bytes()
    for passphrase, message in (("", "is encrypted"), ("another", "is wrong")):
        settings.BACKUP_PASSPHRASE = passphrase
        with pytest.raises(InputError, match=message):
            read_verified_manifest(path)


def write_encrypted_file(path, chunk, chunk_count):
    with path.open("wb") as stream, closing(EncryptingWriter(stream, PASSPHRASE)) as writer:
        for _ in range(chunk_count):
            writer.write(chunk)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(MAGIC) + 3],
        lambda content: content[:-1],
        lambda content: content[:-16],
        lambda content: content + b"\0",
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    ],
)
def test_damaged_ciphertext_gives_a_message(tmp_path, damage):
    path = tmp_path / "backup"
    write_encrypted_file(path, bytes(16 * 1024), 4)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="cannot be decrypted"):
        list(decrypt_chunks(path, PASSPHRASE))


def test_encryption_memory_does_not_grow_with_the_backup(tmp_path):
    megabyte = 1024 * 1024
    tracemalloc.start()
    try:
        write_encrypted_file(tmp_path / "backup", os.urandom(megabyte), 32)
        assert sum(map(len, decrypt_chunks(tmp_path / "backup", PASSPHRASE))) == 32 * megabyte
        assert tracemalloc.get_traced_memory()[1] < 8 * megabyte
    finally:
        tracemalloc.stop()


def test_any_damaged_byte_gives_a_message_or_the_same_manifest(tmp_path):
    manifest = Manifest(made_at=0, migrations=[], secret_fingerprint="")
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", manifest.model_dump_json())
    path, rejection_count = tmp_path / "backup.zip", 0
    for index in range(buffer.tell()):
        for mask in (0x01, 0x04, 0xFF):
            content = bytearray(buffer.getvalue())
            content[index] ^= mask
            path.write_bytes(content)
            try:
                assert read_verified_manifest(path) == manifest
            except InputError:
                rejection_count += 1
    assert rejection_count > buffer.tell()
