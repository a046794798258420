"""The series of a trial's plots, as JSON types, for trials from `exam_loading.parse_exam`.

`build_trial_traces` and `build_tracking_traces` are light. `build_trial_detail` loads numba.
"""

from dataclasses import asdict
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.posturography import sot, sway
from analysis.posturography.entropy_input import build_entropy_input
from analysis.posturography.exam import MAX_ENTROPY_SAMPLES
from analysis.posturography.protocols import PROTOCOLS
from analysis.posturography.quality import State
from analysis.posturography.recording import Recording, Signal
from analysis.posturography.stored_results import (
    Decomposition,
    Diffusion,
    Ellipse,
    Entropies,
    Spectrum,
    Traces,
    TrackingTraces,
    TrialDetail,
)
from analysis.posturography.tracking import TrackingTrial
from analysis.posturography.trials import Trial

PLOT_POINTS = 1000


def build_trial_traces(trial: Trial, points: int = PLOT_POINTS) -> Traces:
    """Return the centre of pressure, with None for gaps, and the ellipse if `trial` is complete."""
    recording = trial.recording
    indices = _select_plot_indices([recording.ml, recording.ap], points)
    times = indices / recording.rate_hz if recording.time_s is None else recording.time_s[indices]
    traces: Traces = {
        "time_s": _to_json_list(times - times[:1]),
        "ml": _to_json_list(recording.ml[indices]),
        "ap": _to_json_list(recording.ap[indices]),
        "cog_ap": None,
        "ellipse": None,
    }
    has_cog = PROTOCOLS[trial.result.protocol].has_equilibrium_score
    if has_cog and trial.result.state is not State.UNUSABLE and len(indices):
        traces["cog_ap"] = _to_json_list(sot.get_fore_aft_cog(recording)[indices])
    if trial.result.state is State.COMPLETE:
        ellipse = sway.fit_prediction_ellipse(*sway.filter_recording(recording))
        ml, ap = ellipse.compute_outline()
        traces["ellipse"] = cast(
            Ellipse, {**asdict(ellipse), "ml": _to_json_list(ml), "ap": _to_json_list(ap)}
        )
    return traces


def build_trial_detail(trial: Trial, points: int = PLOT_POINTS) -> TrialDetail:
    """Return the spectrum, diffusion, decomposition and entropy of `trial`, each keyed by axis."""
    if trial.result.state is not State.COMPLETE:
        raise InputError(f"Only a complete trial is analysed in detail. {trial.result.reason or ''}".strip())
    recording = trial.recording
    entropy_input = build_entropy_input(recording)
    signals = entropy_input.signals
    detail: TrialDetail = {**build_sway_plots(recording, points), "decomposition": None, "entropy": None}
    if entropy_input.sample_count <= MAX_ENTROPY_SAMPLES:
        detail["decomposition"] = {
            axis: _build_decomposition(x, entropy_input.rate_hz, points) for axis, x in signals.items()
        }
        detail["entropy"] = {axis: _compute_entropies(x) for axis, x in signals.items()}
    return detail


def build_sway_plots(recording: Recording, points: int = PLOT_POINTS) -> TrialDetail:
    """Return the spectrum and diffusion, which need no numba. Diffusion has a third curve, `planar`."""
    spectra: dict[str, Spectrum] = {}
    curves = {}
    for axis, x in zip(("ml", "ap"), sway.filter_recording(recording), strict=True):
        frequency, power = sway.compute_spectrum(x, recording.rate_hz)
        spectra[axis] = {
            "frequency_hz": _to_json_list(frequency),
            "power_cm2_hz": _to_json_list(power, decimals=12),
        }
        lag_s, curves[axis] = sway.compute_mean_square_displacement(x, recording.rate_hz)
    curves["planar"] = curves["ml"] + curves["ap"]
    indices = _select_plot_indices([curves["planar"]], points // 2)
    diffusion = {}
    for name, msd in curves.items():
        curve = {"lag_s": _to_json_list(lag_s[indices]), "msd_cm2": _to_json_list(msd[indices], decimals=8)}
        diffusion[name] = cast(Diffusion, curve | asdict(sway.fit_diffusion(lag_s, msd)))
    return {"spectrum": spectra, "diffusion": diffusion}


def build_tracking_traces(trial: TrackingTrial, points: int = PLOT_POINTS) -> TrackingTraces | None:
    """Return target, cursor and error over time, or None if `trial` has no traces."""
    traces, size = trial.traces, trial.result.target_size_cm
    if traces is None or size is None:
        return None
    indices = _select_plot_indices([traces.error_ml, traces.error_ap], points)
    return {
        "time_s": _to_json_list(indices / traces.rate_hz),
        "on_target": traces.is_on_target(size)[indices].tolist(),
        "target_ml": _to_json_list(traces.target_ml[indices]),
        "target_ap": _to_json_list(traces.target_ap[indices]),
        "cursor_ml": _to_json_list(traces.cursor_ml[indices]),
        "cursor_ap": _to_json_list(traces.cursor_ap[indices]),
        "error_ml": _to_json_list(traces.error_ml[indices]),
        "error_ap": _to_json_list(traces.error_ap[indices]),
    }


def _build_decomposition(x: Signal, rate_hz: float, points: int) -> Decomposition:
    from analysis.posturography.emd import decompose

    parts, indices = decompose(x), _select_plot_indices([x], points)
    return {
        "time_s": _to_json_list(indices / rate_hz),
        "signal": _to_json_list(x[indices]),
        "imfs": [_to_json_list(imf[indices]) for imf in parts.imfs],
        "residue": _to_json_list(parts.residue[indices]),
        "detrended": _to_json_list(parts.imfs.sum(axis=0)[indices]),
    }


def _compute_entropies(x: Signal) -> Entropies:
    from analysis.posturography import apen, emd, entropy

    # Scale 1 is the sample entropy. A scale with no matches is None.
    multiscale = _to_json_list(entropy.compute_multiscale_entropy(emd.detrend(x)), decimals=6)
    return {
        "apen_as_published": apen.compute_apen_as_published(x),
        "apen_shuffled": apen.compute_shuffled_apen(x),
        "sample": multiscale[0],
        "multiscale": multiscale,
    }


def _select_plot_indices(signals: list[Signal], points: int) -> NDArray[np.intp]:
    """Select about `points` even indices, plus the extremes and first gap of each of `signals`."""
    size = len(signals[0])
    if size <= points:
        return np.arange(size)
    filled = [np.where(np.isfinite(x), x, np.nan_to_num(x).mean()) for x in signals]
    extremes = [index for x in filled for index in (x.argmin(), x.argmax())] + [
        np.isnan(x).argmax() for x in signals
    ]
    return np.union1d(np.arange(0, size, -(-size // points)), [*extremes, size - 1])


def _to_json_list(values: NDArray[Any], decimals: int = 4) -> list[float | None]:
    return np.where(np.isfinite(values), values.round(decimals), np.array(None)).tolist()
