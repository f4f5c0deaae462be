"""antimatter15's .splat: 32-byte records, with no header."""

import numpy as np

from splat_plugin.cloud import SplatCloud
from splat_plugin.formats.common import TRAINED_UP, WXYZ_TO_XYZW, Format, Request

RECORD = np.dtype([("center", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("wxyz", "u1", 4)])


def read(request: Request) -> SplatCloud:
    if request.path.stat().st_size % RECORD.itemsize:
        raise ValueError(f"it is cut short: its size is no multiple of {RECORD.itemsize} bytes")
    records = np.fromfile(request.path, RECORD)
    if (records["scale"] < 0).any():
        raise ValueError("it has negative scales, so it is damaged or no .splat file")
    rgba = records["rgba"] / np.float32(255)
    rotations = records["wxyz"][:, WXYZ_TO_XYZW] - np.float32(128)
    return SplatCloud(
        records["center"], records["scale"], rotations, rgba[:, 3], rgba[:, :3], up=TRAINED_UP, copy=False
    )


# Any bytes could be such records, so this one format goes by its extension.
FORMAT = Format("splat", lambda path, head: path.suffix.lower() == ".splat" and not head.startswith(b"PK\3\4"), read)
