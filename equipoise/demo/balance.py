"""Simulated balance exams, and sample files to upload."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from django.utils import timezone

from analysis.exams.services.corrections import choose_trials
from analysis.exams.services.exams import get_exam_result, upload_exam
from analysis.exams.services.sot_norms import confirm_norms
from analysis.jobs.worker import run_waiting_jobs
from analysis.models.assessments import Review
from analysis.models.exams import Exam
from analysis.posturography import simulation
from analysis.posturography.choices import Outcome
from analysis.posturography.norms import load_norms
from analysis.posturography.quality import State
from analysis.posturography.readers import SourceFile
from analysis.results.services.reviews import review_assessment
from clinic.models import Membership, Patient, Role
from equipoise.demo.patients import create_simulated_patient
from equipoise.demo.staff import Staff

HEIGHT_CM = 170


def populate(staff: Staff, samples: Path) -> None:
    source = "Confirmed for the demonstration only; the figures are unchecked."
    confirm_norms(staff[Role.ADMINISTRATOR], load_norms().model_dump() | {"source": source})
    clinician = staff[Role.CLINICIAN]

    def upload(patient: Patient, files: Sequence[SourceFile], days_ago: int, height: int = HEIGHT_CM) -> Exam:
        day = timezone.localdate() - timedelta(days=days_ago)
        return upload_exam(clinician, patient, files, examined_on=day, height_cm=height)[0]

    create_patient = partial(create_simulated_patient, clinician)
    healthy = upload(create_patient(34), _simulate_sot_files("healthy", seed=1), 6)
    fallen = upload(create_patient(58), _simulate_sot_files("vestibular", seed=2, falls={(5, 1), (6, 1)}), 1)
    upload(create_patient(66), _simulate_repeated_trial(), 2)
    upload(create_patient(9), _simulate_sot_files("healthy", seed=5, height_cm=134), 3, height=134)
    in_therapy = create_patient(52)
    before, during, _ = (
        upload(in_therapy, _simulate_sot_files("brain_injury", seed=6 + visit, severity=severity), days_ago)
        for visit, (severity, days_ago) in enumerate([(1.15, 120), (0.55, 62), (0.3, 0)])
    )
    mctsib = simulation.as_long_csv(simulation.simulate_mctsib("vestibular", seed=9, trials=1))
    upload(create_patient(72), [mctsib], 4)
    tracking = simulation.as_tracking_file(*simulation.simulate_tracking("vestibular", seed=10))
    upload(create_patient(47), [tracking], 5)
    ended_early = simulation.simulate_sot("surface_dependent", seed=11, falls={(5, 2)})
    upload(create_patient(77), simulation.as_neurocom_files(r for r in ended_early if r.condition != 6), 1)
    run_waiting_jobs()

    _mark_stopped_trials_as_falls(clinician, fallen)
    for exam in (healthy, before, during):
        if result := get_exam_result(exam):
            review_assessment(clinician, result, verdict=Review.Verdict.AGREE)
    _write_samples(samples)


def _simulate_sot_files(patient: str, **options: Any) -> list[SourceFile]:
    return simulation.as_neurocom_files(simulation.simulate_sot(patient, **options))


def _simulate_repeated_trial() -> list[SourceFile]:
    first, second = (simulation.simulate_sot("visual_preference", seed=seed) for seed in (3, 4))
    repeat = next(trial for trial in second if (trial.condition, trial.trial) == (3, 1))
    return simulation.as_neurocom_files(
        [*first, replace(repeat, file=repeat.file.replace(".csv", " (2).csv"))]
    )


def _mark_stopped_trials_as_falls(clinician: Membership, exam: Exam) -> None:
    if result := get_exam_result(exam):
        stopped = [trial["key"] for trial in result.result["trials"] if trial["state"] == State.STOPPED]
        choose_trials(clinician, exam, {key: {"outcome": Outcome.FALL} for key in stopped})


def _write_samples(samples: Path) -> None:
    """Write sample files to `samples`, with unused seeds so that none duplicates a stored signal."""
    directory = samples / f"SOT at {HEIGHT_CM} cm"
    directory.mkdir(exist_ok=True)
    for file in _simulate_sot_files("vestibular", seed=21):
        (directory / file.name).write_bytes(file.data)
    with zipfile.ZipFile(
        samples / f"SOT with a fall at {HEIGHT_CM} cm.zip", "w", zipfile.ZIP_DEFLATED
    ) as archive:
        for file in _simulate_sot_files("surface_dependent", seed=22, falls={(6, 1)}):
            archive.writestr(file.name, file.data)

    mctsib = simulation.as_long_csv(simulation.simulate_mctsib(seed=23, trials=1))
    (samples / "mCTSIB.csv").write_bytes(mctsib.data)
    tracking = simulation.as_tracking_file(*simulation.simulate_tracking(seed=24))
    (samples / "Target tracking.csv").write_bytes(tracking.data)
    trial = simulation.simulate_mctsib(seed=25, duration_s=30, trials=1)[0]
    rows = "".join(f"{10 * ml:.2f};{10 * ap:.2f}\n" for ml, ap in zip(trial.ml, trial.ap, strict=True))
    (samples / "Unknown plate in mm at 100 Hz.txt").write_text(f"Sideways;Forwards\n{rows}")
