"""Simulated patients, for the demo and for tests. They are no evidence about real people.

The body is an inverted pendulum, held up by delayed feedback on a sensed lean that carries slow noise. A
condition or a disorder makes that noise larger. The constants were tuned until scores and entropy lay in
the range of real exams.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from analysis.posturography import sot
from analysis.posturography.filters import estimate_cog
from analysis.posturography.readers import SourceFile
from analysis.posturography.readers.writers import write_long_csv, write_neurocom
from analysis.posturography.recording import Protocol, Recording, Signal
from analysis.posturography.tracking import Setup, Traces
from analysis.posturography.tracking_files import write_traces

RATE_HZ = 100
TRACKING_RATE_HZ = 50
GRAVITY_CM_S2 = 981.0
MASS_KG = 70.0
FEEDBACK_DELAY_S = 0.12
# In units of the stiffness that would just cancel gravity.
STIFFNESS, DAMPING_S = 1.45, 0.42
SENSOR_NOISE_CM = 0.007

# A healthy adult's typical peak-to-peak lean in each condition, in degrees.
SOT_LEAN_DEG = (0.7, 0.95, 1.15, 2.3, 3.8, 3.9)
MCTSIB_LEAN_DEG = (1.15, 1.25, 3.2, 3.7)


@dataclass(frozen=True)
class Patient:
    """`sway` multiplies the lean in each SOT condition. Low `tremor` gives smooth, low-entropy sway."""

    sway: tuple[float, ...] = (1, 1, 1, 1, 1, 1)
    sideways: float = 0.3
    tremor: float = 1.0
    tracking_lag_s: float = 0.25
    saccade_delay_ms: float = 200


PATIENTS: Mapping[str, Patient] = {
    "healthy": Patient(),
    "vestibular": Patient((1.1, 1.3, 1.2, 1.2, 2.0, 2.0), 0.35, tracking_lag_s=0.5, saccade_delay_ms=250),
    "surface_dependent": Patient((1.2, 1.3, 1.2, 2.3, 2.1, 2.1), 0.33, tracking_lag_s=0.4),
    "visual_preference": Patient((1.1, 1.1, 2.4, 1.1, 1.1, 2.2)),
    "brain_injury": Patient((2.4, 2.6, 2.4, 2.0, 1.7, 1.8), 0.5, 0.5, 0.6, 270),
}


def simulate_sot(
    patient: str = "healthy",
    *,
    seed: int = 0,
    height_cm: float = 170,
    severity: float = 1.0,
    falls: Collection[tuple[int, int]] = (),
) -> list[Recording]:
    """Simulate 18 trials. `falls` lists (condition, trial) pairs; a `severity` of 0 is full recovery."""
    rng, person = np.random.default_rng(seed), PATIENTS[patient]
    recordings = []
    for condition, lean_deg in enumerate(SOT_LEAN_DEG, 1):
        for trial in range(1, sot.TRIALS_PER_CONDITION + 1):
            swing_deg = lean_deg * person.sway[condition - 1] ** severity
            recording = _simulate_stance(rng, person, swing_deg, height_cm, sot.TRIAL_S)
            if (condition, trial) in falls:
                recording = _simulate_fall(recording, rng)
            recordings.append(_label_recording(recording, Protocol.SOT, condition, trial))
    return recordings


def simulate_mctsib(
    patient: str = "healthy", *, seed: int = 0, duration_s: float = 60, trials: int = 3
) -> list[Recording]:
    rng, person = np.random.default_rng(seed), replace(PATIENTS[patient], sideways=0.6)
    # Foam stands in for the SOT's swaying surface.
    swings = [lean * person.sway[like - 1] for lean, like in zip(MCTSIB_LEAN_DEG, (1, 2, 4, 5), strict=True)]
    return [
        _label_recording(
            _simulate_stance(rng, person, swing_deg, 170, duration_s), Protocol.MCTSIB, condition, trial
        )
        for condition, swing_deg in enumerate(swings, 1)
        for trial in range(1, trials + 1)
    ]


def simulate_tracking(
    patient: str = "healthy", *, seed: int = 0, duration_s: float = 60
) -> tuple[Traces, Setup]:
    """Simulate a target on a Lissajous figure, followed by `patient` with delay and noise."""
    rng, person = np.random.default_rng(seed), PATIENTS[patient]
    step = RATE_HZ // TRACKING_RATE_HZ
    times = np.arange(round(duration_s * TRACKING_RATE_HZ)) / TRACKING_RATE_HZ
    targets, cursors = [], []
    for period_s in (11, 17):
        unsteadiness, _ = _simulate_pendulum(rng, len(times) * step, 94, 1.5 * person.sway[3], person.tremor)
        targets.append(4 * np.sin(2 * np.pi * times / period_s))
        cursors.append(
            4 * np.sin(2 * np.pi * (times - person.tracking_lag_s) / period_s) + unsteadiness[::step]
        )
    setup = Setup(target_size_cm=2, saccade_delay_ms=round(rng.normal(person.saccade_delay_ms, 15)))
    return Traces(TRACKING_RATE_HZ, *np.round(targets + cursors, 3)), setup


def as_neurocom_files(recordings: Iterable[Recording]) -> list[SourceFile]:
    return [SourceFile(recording.file, write_neurocom(recording)) for recording in recordings]


def as_long_csv(recordings: Iterable[Recording]) -> SourceFile:
    return SourceFile("simulated_exam.csv", write_long_csv(recordings))


def as_tracking_file(traces: Traces, setup: Setup) -> SourceFile:
    return SourceFile("simulated_tracking.csv", write_traces(traces, setup))


def _simulate_stance(
    rng: np.random.Generator, person: Patient, swing_deg: float, height_cm: float, duration_s: float
) -> Recording:
    samples, length_cm = round(duration_s * RATE_HZ), sot.COG_HEIGHT_SHARE * height_cm
    swing_cm = length_cm * np.radians(min(swing_deg * rng.lognormal(0, 0.15), 10))
    ap, lean = _simulate_pendulum(rng, samples, length_cm, swing_cm, person.tremor)
    ml, _ = _simulate_pendulum(rng, samples, length_cm, person.sideways * swing_cm**0.7, person.tremor)
    weight_n = MASS_KG * GRAVITY_CM_S2 / 100
    # The plate pushes the body towards its centre of gravity, and large corrections recruit the hips.
    shear = weight_n * (lean - ap) / length_cm * (1 + swing_deg / 3)
    ml, ap = (ml + rng.normal(0, 0.4)).round(3), (ap + rng.normal(0, 1)).round(3)
    return Recording(
        file="",
        layout="Simulated",
        device_family="neurocom",
        rate_hz=RATE_HZ,
        ml=ml,
        ap=ap,
        load_n=(weight_n + rng.normal(0, 1, samples)).round(3),
        shear_n=(shear + rng.normal(0, 0.3, samples)).round(3),
        cog_ml=estimate_cog(ml, RATE_HZ).round(3),
        cog_ap=estimate_cog(ap, RATE_HZ).round(3),
    )


def _simulate_pendulum(
    rng: np.random.Generator, samples: int, length_cm: float, swing_cm: float, tremor: float
) -> tuple[Signal, Signal]:
    """Solve y'' = (g / l)(y − p) and p = control(y + noise) for the COP p and the COG y.

    The loop is linear, so it is solved for all frequencies at once and not step by step.
    """
    s = 2j * np.pi * np.fft.rfftfreq(2 * samples, 1 / RATE_HZ)
    falling = 1 - s**2 * length_cm / GRAVITY_CM_S2
    control = (STIFFNESS + DAMPING_S * s) * np.exp(-s * FEEDBACK_DELAY_S)
    muscle = 1 / (1 + s / (2 * np.pi * 2)) ** 2
    noise = np.fft.rfft(rng.normal(size=2 * samples)) * muscle * (1 / (1 + 4 * s) + 0.06 * tremor)
    lean_spectrum = noise / (falling - control)
    pressure, lean = (np.fft.irfft(lean_spectrum * gain)[:samples] for gain in (falling, 1))
    scale = swing_cm / np.ptp(estimate_cog(pressure, RATE_HZ))
    centre = pressure.mean()
    return scale * (pressure - centre) + rng.normal(0, SENSOR_NOISE_CM, samples), scale * (lean - centre)


def _simulate_fall(recording: Recording, rng: np.random.Generator) -> Recording:
    """Truncate `recording` with a forward fall."""
    end = int(rng.integers(5 * RATE_HZ, 16 * RATE_HZ))
    ml, ap = recording.ml[:end], (recording.ap[:end] + 9 * np.exp(np.arange(-end, 0) * 3 / RATE_HZ)).round(3)
    channels = {name: getattr(recording, name)[:end] for name in ("load_n", "shear_n", "cog_ml")}
    return replace(recording, **channels, ml=ml, ap=ap, cog_ap=estimate_cog(ap, RATE_HZ).round(3))


def _label_recording(recording: Recording, protocol: Protocol, condition: int, trial: int) -> Recording:
    name = f"simulated_{protocol.upper()}_C{condition}_T{trial}.csv"
    return replace(recording, file=name, protocol=protocol, condition=condition, trial=trial)
