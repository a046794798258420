"""Classical measures of sway, and the series that their plots need. Input is in centimetres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.posturography.filters import SWAY_CUTOFF_HZ, apply_lowpass
from analysis.posturography.recording import Recording, Signal

COVERAGE = 0.95
MAX_LAG_S = 10.0
CRITICAL_TIME_RANGE_S = (0.3, 2.5)


@dataclass(frozen=True)
class Ellipse:
    """`angle_deg` is that of the long axis, anticlockwise from the side-to-side axis."""

    centre_ml: float
    centre_ap: float
    semi_major_cm: float
    semi_minor_cm: float
    angle_deg: float

    @property
    def area_cm2(self) -> float:
        return np.pi * self.semi_major_cm * self.semi_minor_cm

    def compute_outline(self, points: int = 73) -> tuple[Signal, Signal]:
        angles = np.linspace(0, 2 * np.pi, points)
        axis_aligned = self.semi_major_cm * np.cos(angles) + 1j * self.semi_minor_cm * np.sin(angles)
        rotated = axis_aligned * np.exp(1j * np.radians(self.angle_deg))
        return rotated.real + self.centre_ml, rotated.imag + self.centre_ap


@dataclass(frozen=True)
class DiffusionFit:
    """Collins and De Luca's two regions: drift over short lags, and correction over long ones."""

    short_term_cm2_s: float
    long_term_cm2_s: float
    short_term_exponent: float
    long_term_exponent: float
    critical_time_s: float
    critical_displacement_cm2: float


def filter_recording(recording: Recording) -> tuple[Signal, Signal]:
    return apply_lowpass(recording.ml, recording.rate_hz), apply_lowpass(recording.ap, recording.rate_hz)


def compute_sway_measures(recording: Recording) -> dict[str, float]:
    """Compute every measure in `labels.MEASURES`, after the 10 Hz low-pass."""
    ml, ap = filter_recording(recording)
    elapsed_s = (len(ap) - 1) / recording.rate_hz
    path = np.sqrt(np.diff(ml) ** 2 + np.diff(ap) ** 2).sum()
    measures = {
        "path_length_cm": path,
        "mean_velocity_cm_s": path / elapsed_s,
        "ellipse_area_cm2": fit_prediction_ellipse(ml, ap).area_cm2,
    }
    for axis, x in (("ml", ml), ("ap", ap)):
        frequency, power = compute_spectrum(x, recording.rate_hz)
        # Trapezoids, so that the median falls between bins and not on one.
        cumulative = np.concatenate(([0], np.cumsum(power[1:] + power[:-1])))
        measures |= {
            f"velocity_{axis}_cm_s": np.abs(np.diff(x)).sum() / elapsed_s,
            f"rms_{axis}_cm": x.std(),
            f"range_{axis}_cm": np.ptp(x),
            f"mean_frequency_{axis}_hz": np.trapezoid(frequency * power) / np.trapezoid(power),
            f"median_frequency_{axis}_hz": np.interp(cumulative[-1] / 2, cumulative, frequency),
        }
    return {name: float(value) for name, value in measures.items()}


def fit_prediction_ellipse(ml: Signal, ap: Signal) -> Ellipse:
    """Fit the ellipse that contains a new sample with 95% probability (not a confidence ellipse)."""
    n = len(ml)
    variances, directions = np.linalg.eigh(np.cov(ml, ap))
    # The F distribution with 2 and n - 2 degrees of freedom has a closed-form quantile.
    f_quantile = (n - 2) / 2 * ((1 - COVERAGE) ** (-2 / (n - 2)) - 1)
    minor, major = np.sqrt(variances.clip(0) * f_quantile * 2 * (n - 1) * (n + 1) / (n * (n - 2)))
    angle = np.degrees(np.arctan2(directions[1, 1], directions[0, 1])) % 180
    return Ellipse(float(ml.mean()), float(ap.mean()), float(major), float(minor), float(angle))


def compute_spectrum(x: Signal, rate_hz: float) -> tuple[Signal, Signal]:
    """Return frequencies up to 10 Hz and power in cm²/Hz, by Welch's method with three Hann windows."""
    size = len(x) // 2
    segments = np.stack([x[start : start + size] for start in (0, size // 2, size)])
    window = np.hanning(size + 1)[:-1]
    transform = np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * window)
    power = (np.abs(transform) ** 2).mean(axis=0) / (rate_hz * (window**2).sum())
    power[1:] *= 2
    frequency = np.arange(len(power), dtype=np.float64) * rate_hz / size
    in_band = frequency <= SWAY_CUTOFF_HZ
    return frequency[in_band], power[in_band]


def compute_mean_square_displacement(x: Signal, rate_hz: float) -> tuple[Signal, Signal]:
    """Return lags up to 10 s or half of `x`, and the mean squared displacement at each, in cm²."""
    x, n = x - x.mean(), len(x)
    lags = np.arange(1, min(round(MAX_LAG_S * rate_hz), n // 2) + 1)
    products = np.fft.irfft(np.abs(np.fft.rfft(x, 2 * n)) ** 2)[lags]
    squares = np.cumsum(x**2)
    total = squares[n - 1 - lags] + squares[-1] - squares[lags - 1] - 2 * products
    return lags / rate_hz, total / (n - lags)


def fit_diffusion(lag_s: Signal, msd: Signal) -> DiffusionFit:
    """Fit a line to each side of the critical point: the lag at which two lines fit the curve best.

    The diffusion coefficient is half a line's slope, and the scaling exponent half its log-log slope.
    """
    earliest, latest = CRITICAL_TIME_RANGE_S
    candidates = np.unique(np.searchsorted(lag_s, np.linspace(earliest, min(latest, lag_s[-1] / 2), 45)))
    residuals = _compute_residual_sums(lag_s, msd, candidates) + _compute_residual_sums(
        lag_s[::-1], msd[::-1], len(msd) - candidates
    )
    split = candidates[residuals.argmin()]
    log_lag, log_msd = np.log(lag_s), np.log(msd.clip(1e-12))
    return DiffusionFit(
        short_term_cm2_s=_fit_slope(lag_s[:split], msd[:split]) / 2,
        long_term_cm2_s=_fit_slope(lag_s[split:], msd[split:]) / 2,
        short_term_exponent=_fit_slope(log_lag[:split], log_msd[:split]) / 2,
        long_term_exponent=_fit_slope(log_lag[split:], log_msd[split:]) / 2,
        critical_time_s=float(lag_s[split]),
        critical_displacement_cm2=float(msd[split]),
    )


def _fit_slope(x: Signal, y: Signal) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float(x @ y / (x @ x))


def _compute_residual_sums(x: Signal, y: Signal, counts: NDArray[np.intp]) -> Signal:
    """Return the residual sum of squares of a line through the first n points, for each n in `counts`."""
    x, y = x - x[0], y - y[0]
    sx, sy, sxx, sxy, syy = np.cumsum([x, y, x * x, x * y, y * y], axis=1)[:, counts - 1]
    return syy - sy**2 / counts - (sxy - sx * sy / counts) ** 2 / (sxx - sx**2 / counts)
