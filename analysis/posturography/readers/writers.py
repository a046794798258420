"""Writers of recordings in layouts that the readers accept."""

import csv
import datetime as dt
import io
from collections.abc import Iterable

import numpy as np

from analysis.posturography.recording import Protocol, Recording, Signal

_NEUROCOM_COLUMNS = (
    "DP L.Fx L.Fy L.Fz L.Mx L.My L.Mz R.Fx R.Fy R.Fz R.Mx R.My R.Mz "
    "L.COFx L.COFy R.COFx R.COFy COFx COFy COGx COGy"
)
_DEFAULT_LOAD_N = 700.0
_LONG_CSV_LABELS = ["protocol", "device", "condition", "trial"]
_LONG_CSV_SIGNALS = {
    "time_s": "time_s",
    "ml_cm": "ml",
    "ap_cm": "ap",
    "cog_ml_cm": "cog_ml",
    "cog_ap_cm": "cog_ap",
    "load_n": "load_n",
    "shear_n": "shear_n",
}


def format_neurocom_name(
    recording: Recording, *, subject: str, date: dt.date, serial: int = 1, study: str = "CLINIC"
) -> str:
    """Return a NeuroCom file name that encodes protocol, subject, date, condition and trial."""
    test = "mCTSIB" if recording.protocol == Protocol.MCTSIB else "SOT"
    parts = [
        test,
        serial,
        study,
        subject,
        f"{date.month}-{date.day}-{date.year}",
        recording.condition,
        recording.trial,
    ]
    return "___".join(map(str, parts)) + ".csv"


def write_neurocom(recording: Recording) -> bytes:
    """Write `recording` in the two-plate layout, which states no rate and is read at 100 Hz.

    The feet share load and shear equally. Without a load, 700 N is written; without a centre of gravity,
    its columns are left out.
    """
    samples = len(recording.ap)
    zeros = np.zeros(samples)
    load = np.full(samples, _DEFAULT_LOAD_N) if recording.load_n is None else recording.load_n
    shear = zeros if recording.shear_n is None else recording.shear_n
    foot = [zeros, shear / 2, load / 2, recording.ap * load / 200, -recording.ml * load / 200, zeros]
    columns: list[Signal] = [np.arange(1.0, samples + 1), *foot, *foot, *[recording.ml, recording.ap] * 3]
    if recording.cog_ap is not None:
        columns += [
            np.full(samples, np.nan) if recording.cog_ml is None else recording.cog_ml,
            recording.cog_ap,
        ]
    header = ",".join(f'"{name}"' for name in _NEUROCOM_COLUMNS.split()[: len(columns)])
    row = "%d" + ",%.3f" * (len(columns) - 1) + "\n"
    return (header + "\n" + (row * samples) % tuple(np.column_stack(columns).ravel().tolist())).encode()


def write_long_csv(recordings: Iterable[Recording]) -> bytes:
    """Write `recordings` as one CSV file with a row per sample."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(_LONG_CSV_LABELS + list(_LONG_CSV_SIGNALS))
    for position, recording in enumerate(recordings, 1):
        samples = len(recording.ap)
        labels = [
            recording.protocol,
            recording.device_family,
            recording.condition,
            recording.trial or position,
        ]
        signals = {name: getattr(recording, name) for name in _LONG_CSV_SIGNALS.values()}
        if recording.time_s is None:
            signals["time_s"] = np.arange(samples) / recording.rate_hz
        cells = [
            [""] * samples if signal is None else np.round(signal, 6).tolist() for signal in signals.values()
        ]
        writer.writerows([*labels, *row] for row in zip(*cells, strict=True))
    return output.getvalue().encode()


def build_long_csv_template() -> bytes:
    """Build a long CSV with the first rows of two trials as an example."""
    sway = np.array([0.0, 0.012, 0.025])
    return write_long_csv(
        Recording("", "", "unknown", 100, sway / 2, sway + 1, protocol=Protocol.SOT, condition=1, trial=trial)
        for trial in (1, 2)
    )
