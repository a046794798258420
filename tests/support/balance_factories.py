"""Simulated balance exams, stored and analysed through the services."""

from functools import cache

from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.exams.services.exams import get_exam_result, upload_exam
from analysis.exams.services.sot_norms import confirm_norms
from analysis.jobs.worker import run_waiting_jobs
from analysis.posturography import simulation
from analysis.posturography.norms import load_norms
from analysis.posturography.readers import SourceFile


@cache
def make_sot_files(patient="healthy", *, seed=0, falls=(), trials=1, severity=1.0):
    """Return `trials` files per condition. One is enough for a composite and probabilities."""
    recordings = simulation.simulate_sot(patient, seed=seed, falls=falls, severity=severity)
    return tuple(simulation.as_neurocom_files(r for r in recordings if r.trial <= trials))


def make_mctsib_files(*, seed=0, duration_s=20):
    return [simulation.as_long_csv(simulation.simulate_mctsib(seed=seed, duration_s=duration_s, trials=1))]


def make_tracking_files(*, seed=0):
    return [simulation.as_tracking_file(*simulation.simulate_tracking(seed=seed, duration_s=20))]


def make_unlabelled_file(name="plate.txt", *, seed=0):
    """Return two columns in millimetres, whose header states no meaning, unit or rate."""
    trial = simulation.simulate_sot(seed=seed)[0]
    rows = "".join(f"{10 * ap:.2f};{10 * ml:.2f}\n" for ml, ap in zip(trial.ml, trial.ap, strict=True))
    return SourceFile(name, f"Kanal A;Kanal B\n{rows}".encode())


def upload_and_analyse(clinician, patient, files=None, **details):
    """Upload and analyse `files`. Return the result, or None if no file is readable."""
    exam, _ = upload_exam(clinician, patient, files or make_sot_files(), **{"height_cm": 170, **details})
    return await_exam_result(exam)


def await_exam_result(exam):
    run_waiting_jobs()
    return get_exam_result(exam)


def confirm_shipped_norms(administrator):
    confirm_norms(administrator, load_norms().model_dump())


def as_uploads(files):
    return [SimpleUploadedFile(file.name, file.data) for file in files]
