"""C3D files. ezc3d can crash or hang on a damaged one, so it runs in a process of its own."""

import io
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from analysis.posturography.readers import c3d_process, plates
from analysis.posturography.readers.c3d_plates import Platform
from analysis.posturography.readers.errors import NeedsProfileError, UnreadableFileError
from analysis.posturography.readers.exports import format_axes_note
from analysis.posturography.readers.limits import MAX_SAMPLES
from analysis.posturography.readers.previews import Preview
from analysis.posturography.readers.profiles import MAX_RATE_HZ, MIN_RATE_HZ, Axes, DeviceProfile, LengthUnit
from analysis.posturography.readers.sources import SourceFile
from analysis.posturography.recording import Recording

C3D_SIGNATURE = "c3d"
_TIMEOUT_S = 60
# Only one of m, cm and mm can put a plate's longer side in this range.
_PLATE_SIDE_CM = (25, 245)


def is_c3d(file: SourceFile) -> bool:
    return file.name.lower().endswith(".c3d") and file.data[1:2] == b"\x50"


def read_c3d(file: SourceFile, profile: DeviceProfile) -> Recording:
    plate_data = _extract_plate_data(file)
    if not len(plate_data["forces"]):
        raise UnreadableFileError(file.name, "the C3D file holds no force plate data.")
    sample_count = plate_data["forces"].shape[2]
    if sample_count > MAX_SAMPLES:
        raise UnreadableFileError(file.name, f"the file has more than the limit of {MAX_SAMPLES:,} samples.")
    if not sample_count or plate_data["cut"]:
        raise UnreadableFileError(file.name, "the C3D file is cut off. Copy or export it again.")
    if plate_data["partly_read"]:
        cause = (
            "the C3D file has more than the limit of 65,535 frames, so only a part could be read. "
            "Export it as text, or with a lower frame rate."
        )
        raise UnreadableFileError(file.name, cause)
    stated_units = _infer_units(str(plate_data["unit"]), float(plate_data["side"]))
    units = stated_units or profile.units
    columns = (
        plate_data[key]
        for key in ("plate_types", "centres", "forces", "corners", "channels", "channel_units")
    )
    platforms = [Platform(*values) for values in zip(*columns, strict=False)]
    loaded = plates.select_loaded_plates([platform.get_channels(units) for platform in platforms])
    plate = plates.combine_plates(loaded)
    rate = float(plate_data["rate"]) if MIN_RATE_HZ <= plate_data["rate"] <= MAX_RATE_HZ else profile.rate_hz
    if not rate or not units:
        missing = tuple(name for name, value in (("rate", rate), ("units", units)) if not value)
        cause = f"the C3D file does not give a believable {' or '.join(missing)}."
        raise NeedsProfileError(file.name, cause, missing, Preview.from_signals("C3D", C3D_SIGNATURE, plate))
    notes = [] if profile.axes else [format_axes_note(Axes.Y_AP)]
    if (vertical_axis := platforms[0].vertical_axis) != 2:
        first, second = (name for index, name in enumerate("xyz") if index != vertical_axis)
        notes.append(
            f"The plate's corners show that the file's {'xyz'[vertical_axis]} axis is vertical, "
            f"so its {first} and {second} axes were read as x and y."
        )
    if len(loaded) > 1:
        notes.append(plates.format_combined_note(len(loaded)))
    ml, ap = (plate[axis] * units.in_cm for axis in ("yx" if profile.axes is Axes.X_AP else "xy"))
    return Recording(
        file.name,
        "c3d",
        "c3d",
        rate,
        ml,
        ap,
        load_n=plate["fz"],
        notes=tuple(notes),
        source_unit=units.value,
        is_unit_declared=not stated_units,
        is_axes_assumed=not profile.axes,
    )


def _infer_units(stated: str, plate_side: float) -> LengthUnit | None:
    """Return the `stated` unit, or the unit that makes `plate_side` plausible if `stated` does not."""
    candidates = (LengthUnit.from_name(stated), LengthUnit.MM, LengthUnit.CM, LengthUnit.M)
    smallest, largest = _PLATE_SIDE_CM
    return next(
        (unit for unit in candidates if unit and smallest <= plate_side * unit.in_cm <= largest), None
    )


def _build_environment() -> dict[str, str]:
    """Add ezc3d's package directory to the library path: a source build leaves libezc3d there."""
    environment = dict(os.environ)
    if spec := find_spec("ezc3d"):
        variable = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
        directories = [*(spec.submodule_search_locations or ()), environment.get(variable)]
        environment[variable] = os.pathsep.join(filter(None, directories))
    return environment


def _extract_plate_data(file: SourceFile) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "recording.c3d")
        path.write_bytes(file.data)
        command = [sys.executable, "-P", c3d_process.__file__, str(path)]
        try:
            process = subprocess.run(  # noqa: S603
                command, capture_output=True, check=True, timeout=_TIMEOUT_S, env=_build_environment()
            )
        except subprocess.SubprocessError as error:
            cause = "the C3D file is damaged, or its force plates are of a type that cannot be read."
            if getattr(error, "returncode", None) == c3d_process.NO_LIBRARY:
                cause = "this install's C3D library, ezc3d, does not load. Install Equipoise on Python 3.14."
            raise UnreadableFileError(file.name, cause) from error
    return dict(np.load(io.BytesIO(process.stdout)))
