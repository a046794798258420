"""Small archives on disk. An exam is two short SOT trials, so that analysing it is quick."""

import csv
import io
from datetime import date
from functools import cache, partial

from analysis.archive.services.imports import begin_command, end_import
from analysis.archive.services.plans import Planner, Source
from analysis.archive.services.runs import import_archive, iter_dry_run_plans
from analysis.models.archive import ArchiveImport
from analysis.posturography.readers import SourceFile, find_exams
from analysis.posturography.readers.writers import format_neurocom_name, write_neurocom
from analysis.posturography.simulation import simulate_sot

DAY = date(2018, 3, 14)
HEADER = ["Hospital number", "File code", "Surname", "First name", "DOB", "Sex", "Height", "Exam date"]
ALDER = ["00123", "901", "Alder", "José", "1961-03-25", "M", "172.5", ""]
BIRCH = ["00456", "902", "Birch", "Zoë", "1975-11-30", "F", "160", ""]


@cache
def simulate_recordings(seed):
    return simulate_sot(seed=seed)[0:6:3]


@cache
def build_file_contents(seed):
    return [write_neurocom(recording) for recording in simulate_recordings(seed)]


def build_neurocom_exam(code, seed, day=DAY, directory=""):
    names = (
        directory + format_neurocom_name(recording, subject=code, date=day)
        for recording in simulate_recordings(seed)
    )
    return dict(zip(names, build_file_contents(seed), strict=True))


def build_plain_exam(prefix, seed):
    return {f"{prefix}SOT_C{n}_T1.csv": data for n, data in enumerate(build_file_contents(seed), 1)}


def write_archive(directory, files):
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return directory


def build_patient_list(*rows):
    text = io.StringIO()
    csv.writer(text).writerows([HEADER, *(rows or [ALDER, BIRCH])])
    return text.getvalue().encode()


def replace_cells(row, **cells):
    names = ("number", "code", "family", "given", "born", "sex", "height", "day")
    return list((dict(zip(names, row, strict=True)) | cells).values())


def build_source(directory, *rows, **options):
    return Source(
        partial(find_exams, [directory]), SourceFile("list.csv", build_patient_list(*rows)), **options
    )


def plan_archive(member, source):
    return [
        row
        for plan in iter_dry_run_plans(Planner(member, source), lambda *_: None)
        for row in plan.build_outcomes()
    ]


def run_archive_import(member, source, progress=lambda *_: None):
    planner = Planner(member, source)
    run = begin_command(member, [], source, planner.list_notes)
    import_archive(member, run, planner, progress)
    end_import(member, run)
    return ArchiveImport.objects.get(pk=run.pk)


PREFIXED_CODE_ROWS = [replace_cells(ALDER, code="PD1"), replace_cells(BIRCH, code="PD11")]


def build_numbered_trials():
    return {f"2021-03-15/PD1_{trial}.txt": data for trial, data in enumerate(build_file_contents(1), 1)}


def build_cp1252_exam():
    return {
        name: "Operator: Zoë\r\n".encode("cp1252") + data
        for name, data in build_neurocom_exam("901", 1).items()
    }
