"""The script that `c3d.py` runs: it writes a C3D file's force plate data to standard output as .npz."""

import io
import sys
from pathlib import Path
from typing import Any

import numpy as np

NO_LIBRARY = 3  # An exit code.
_KISTLER = 3
_BLOCK_SIZE = 512
_MAX_FRAME_COUNT = 65_535
_CPU_SECONDS = 20
_MEMORY_BYTES = 3_000_000_000


def _correct_kistler_centre(platform: dict[str, np.ndarray], depth: float, *, is_alone: bool) -> None:
    """Correct ezc3d, which also negates the sensors' spacing if `depth` is positive.

    That mirrors the centre of pressure and applies the depth the wrong way, which made one recording's
    sway 6 to 11% larger than BioWare's. The mirroring matters only where plates are combined.
    """
    corners, force, centre = platform["corners"], platform["force"], platform["center_of_pressure"]
    normal = np.cross(corners[:, 0] - corners[:, 1], corners[:, 0] - corners[:, 3])
    horizontal = np.arange(3) != np.abs(normal).argmax()
    centre[horizontal] += 2 * depth * force[horizontal] / (normal @ force / np.linalg.norm(normal))
    if not is_alone:
        centre[:] = 2 * corners.mean(axis=1, keepdims=True) - centre


def _is_partly_read(c3d: Any, data: bytes) -> bool:
    """Return whether `data` holds more frames than its 16-bit frame count, where ezc3d stops reading."""
    points, analogs = c3d["data"]["points"], c3d["data"]["analogs"]
    frame_count = points.shape[2]
    value_size = 4 if c3d["parameters"]["POINT"]["SCALE"]["value"][0] < 0 else 2
    read_size = (points.size + analogs.size) * value_size
    data_start = (int.from_bytes(data[16:18], "little") - 1) * _BLOCK_SIZE
    unread_size = len(data) - data_start - read_size
    if frame_count >= _MAX_FRAME_COUNT:
        return unread_size > _BLOCK_SIZE
    # Some writers let the count wrap around.
    return frame_count > 0 and unread_size >= read_size / frame_count * _MAX_FRAME_COUNT


def main(path: str) -> None:
    try:
        import ezc3d
    except ImportError:
        sys.exit(NO_LIBRARY)

    if sys.platform == "linux":
        import resource

        for limit, value in ((resource.RLIMIT_CPU, _CPU_SECONDS), (resource.RLIMIT_DATA, _MEMORY_BYTES)):
            if resource.getrlimit(limit)[0] == resource.RLIM_INFINITY:
                resource.setrlimit(limit, (value, value))

    c3d = ezc3d.c3d(path, extract_forceplat_data=True)
    platforms = c3d["data"]["platform"]
    corners = platforms[0]["corners"] if platforms else np.zeros((3, 4))
    data = Path(path).read_bytes()
    header = np.frombuffer(data[:10], dtype="<u2").astype(int)
    # ezc3d returns whatever frames there are, so compare them with the header's first and last.
    frames = c3d["data"]["points"].shape[2]
    plate_types, origins = (c3d["parameters"]["FORCE_PLATFORM"][key]["value"] for key in ("TYPE", "ORIGIN"))
    for number, platform in enumerate(platforms):
        if plate_types[number] == _KISTLER and (depth := np.reshape(origins, (3, -1))[2, number]) > 0:
            _correct_kistler_centre(platform, depth, is_alone=len(platforms) == 1)
    numbers = np.array(c3d["parameters"]["FORCE_PLATFORM"]["CHANNEL"]["value"], dtype=int)
    channel_indices = numbers.reshape(len(numbers), -1).T[: len(platforms), :6] - 1 if platforms else []
    units = np.array(
        [*c3d["parameters"]["ANALOG"]["UNITS"]["value"], *[""] * c3d["data"]["analogs"].shape[1]]
    )
    output = io.BytesIO()
    np.savez(
        output,
        centres=[platform["center_of_pressure"] for platform in platforms],
        forces=[platform["force"] for platform in platforms],
        corners=[platform["corners"] for platform in platforms],
        plate_types=plate_types,
        channels=[c3d["data"]["analogs"][0, indices] for indices in channel_indices],
        channel_units=[units[indices] for indices in channel_indices],
        rate=c3d["parameters"]["ANALOG"]["RATE"]["value"][0],
        unit=platforms[0]["unit_position"] if platforms else "",
        side=np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=0).max(),
        cut=frames < header[4] - header[3],
        partly_read=_is_partly_read(c3d, data),
    )
    sys.stdout.buffer.write(output.getvalue())


if __name__ == "__main__":
    main(sys.argv[1])
