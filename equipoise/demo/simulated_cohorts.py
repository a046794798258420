"""Labelled cases for the demo's cohorts, made without registering a patient for each.

Simulated classes are trivially separable, so noise is added to give the reports misclassifications.
"""

from collections.abc import Iterator
from dataclasses import asdict, replace
from random import Random

from analysis import blackouts
from analysis.blackouts.features import PATIENT_FEATURES
from analysis.posturography import features, simulation, starter, sway, tracking
from analysis.posturography.apen import compute_apen_as_published, compute_highpass_apen
from analysis.posturography.exam import analyse_exam
from analysis.posturography.labels import AXES
from analysis.posturography.recording import Recording
from analysis.registry.services.cohort_selection import Candidate
from analysis.triage.services.findings import FEATURES_VERSION, build_starter_assessment
from clinic.models.episodes import Diagnosis
from questionnaires.instruments import load_default_instruments

SEXES = ("female", "male")
# Far from those of the demo's registered patients, so that none of them is in a cohort.
FIRST_SEED = 1000

SOT_PATIENTS = {
    Diagnosis.NORMAL: "healthy",
    Diagnosis.IMBALANCE: "surface_dependent",
    Diagnosis.TBI: "brain_injury",
    Diagnosis.UVW_RIGHT: "vestibular",
}


def _create_rng(subject: str) -> Random:
    return Random(subject)  # noqa: S311 (repeatable, not secret)


def simulate_blackout_cases(count: int) -> Iterator[Candidate]:
    """Yield `count` cases, each with some answers from another cause.

    Short-form answers, the starter model's only input, get twice the noise, so that a trained model can win.
    """
    short = {item.id for item in load_default_instruments().items.values() if item.short}
    random, causes = _create_rng("blackouts"), list(blackouts.CAUSES)
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        cause = causes[seed % len(causes)]
        typical = blackouts.simulate_case(cause, seed, witness=False)
        other = blackouts.simulate_case(random.choice([c for c in causes if c != cause]), seed, witness=False)
        share = random.uniform(0, 0.4)
        answers = dict(typical.patient)
        for question in answers:
            if random.random() < (2 * share if question in short else share):
                answers[question] = other.patient[question]
        findings = build_starter_assessment(replace(typical, patient=answers), None)
        yield Candidate(
            person=seed,
            label=cause,
            age=findings.age,
            sex=str(answers["sex"]) if answers["sex"] in SEXES else "",
            device="",
            features=findings.features[PATIENT_FEATURES.key],
            binding={
                "features": FEATURES_VERSION,
                "instruments": list(blackouts.list_feature_instruments(witness=False)),
            },
            starter=findings.result["probabilities"],
        )


def simulate_sot_cases(count: int) -> Iterator[Candidate]:
    """Yield `count` cases with one trial per condition. The starter model gets the faster published ApEn."""
    random, labels = _create_rng("sot"), list(SOT_PATIENTS)
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        label, age = labels[seed % len(labels)], random.randint(18, 88)
        exam = simulation.simulate_sot(SOT_PATIENTS[label], seed=seed, severity=random.uniform(0.1, 1.2))
        trials = [recording for recording in exam if recording.trial == 1]
        entropy: dict[str, float] = {}
        trial_features: dict[str, float | None] = {}
        for trial in trials:
            trial_features |= _compute_highpass_and_sway(trial)
            for axis in AXES:
                name = features.format_feature_name(f"apen_{axis}", trial.condition)
                entropy[name] = compute_apen_as_published(getattr(trial, axis))
        yield Candidate(
            person=seed,
            label=label.value,
            age=age,
            sex=random.choice(SEXES),
            device="Simulated",
            features=trial_features,
            binding={"features": features.VERSION, "recording": asdict(starter.RECORDING_SIGNATURE)},
            starter=starter.assess_features(entropy, starter.RECORDING_SIGNATURE, age).probabilities,
        )


def _compute_highpass_and_sway(trial: Recording) -> dict[str, float]:
    measures = {
        f"apen_highpass_{axis}": compute_highpass_apen(getattr(trial, axis), trial.rate_hz) for axis in AXES
    }
    measures |= sway.compute_sway_measures(trial)
    del measures["path_length_cm"]
    return {features.format_feature_name(name, trial.condition): value for name, value in measures.items()}


def simulate_tracking_cases(count: int) -> Iterator[Candidate]:
    """Yield `count` cases, of which one in eight has the other class's phenotype."""
    random = _create_rng("tracking")
    binding = analyse_exam([simulation.as_tracking_file(*simulation.simulate_tracking())]).binding
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        is_ill = seed % 2 == 1
        is_atypical = random.random() < 1 / 8
        phenotype = "vestibular" if is_ill != is_atypical else "healthy"
        traces, setup = simulation.simulate_tracking(phenotype, seed=seed)
        yield Candidate(
            person=seed,
            label=(Diagnosis.MENIERES if is_ill else Diagnosis.NORMAL).value,
            age=random.randint(22, 80),
            sex=random.choice(SEXES),
            device="Simulated",
            features=tracking.build_trial_from_traces("", traces, setup).result.features,
            binding={"features": features.VERSION, "recording": asdict(binding) if binding else {}},
        )
