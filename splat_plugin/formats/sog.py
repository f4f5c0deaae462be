"""SOG 2: a meta.json and lossless images, loose or in a ZIP."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from PIL import Image

from engine import Array
from splat_plugin.cloud import FAR_FROM_ORIGIN, SH_SIZES, SplatCloud
from splat_plugin.formats.common import TRAINED_UP, WXYZ_TO_XYZW, Format, Request

PALETTE_ROW = 64


def read(request: Request) -> SplatCloud:
    with request.path.open("rb") as stream:
        if stream.read(2) != b"PK":
            return SplatCloud(**decode_folder(request.path), up=TRAINED_UP, copy=False)
        with ZipFile(stream) as archive:
            if any(entry.flag_bits & 1 for entry in archive.infolist()):
                raise ValueError("its ZIP archive is locked with a password")
            # People who zip a folder get its name in front of every file.
            names = {Path(name).name: name for name in archive.namelist()}
            columns = _decode(archive.read(names["meta.json"]), lambda name: archive.read(names[name]))
    return SplatCloud(**columns, up=TRAINED_UP, copy=False)


def decode_folder(meta: Path) -> dict[str, Any]:
    """The arguments for a `SplatCloud`."""
    return _decode(meta.read_bytes(), lambda name: (meta.parent / name).read_bytes())


def parse_json(text: bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValueError(f"its JSON is damaged or cut short ({error})") from error


def _decode(text: bytes, read_part: Callable[[str], bytes]) -> dict[str, Any]:
    meta = parse_json(text)
    means = meta["means"]
    if meta.get("version") != 2:
        raise ValueError(f"it is SOG version {meta.get('version', 1)}, and only version 2 can be read")
    count = meta["count"]

    def image(section: str, index: int = 0) -> Array:
        name = meta[section]["files"][index]
        data = read_part(name)
        try:
            picture = Image.open(io.BytesIO(data))
            return np.asarray(picture if picture.mode == "RGBA" else picture.convert("RGBA"))
        except OSError as error:
            raise ValueError(f"its image {name} is damaged or cut short") from error

    def rows(section: str, index: int = 0) -> Array:
        pixels = image(section, index).reshape(-1, 4)
        if not 0 <= count <= len(pixels):
            raise ValueError(f"its image {meta[section]['files'][index]} does not hold {count:,} splats")
        return pixels[:count]

    colors = rows("sh0")
    sh = _codebook(meta["sh0"])[colors[:, None, :3]]
    if "shN" in meta:
        labels = rows("shN", 1).view("<u2")[:, 0]
        rest = _palette(image("shN"), meta["shN"])
        sh = np.concatenate([sh, rest.take(labels, axis=0, mode="clip")], axis=1)
    return {
        "centers": _centers(rows("means", 0), rows("means", 1), means),
        "scales": np.exp(_codebook(meta["scales"]))[rows("scales")[:, :3]],
        "rotations": _rotations(rows("quats")),
        "opacities": colors[:, 3] / np.float32(255),
        "sh": sh,
    }


def _codebook(section: Any) -> Array:
    values = np.array(section["codebook"], np.float32)
    known = np.flatnonzero(np.isfinite(values))  # JSON has null where the writer had an infinity
    if values.shape != (256,) or not len(known):
        raise ValueError("one of its codebooks does not hold 256 numbers")
    filled = np.interp(np.arange(256), known, values[known])
    if known[0]:
        filled[: known[0]] -= (filled[-1] - filled[0]) / 255
    return filled.astype(np.float32)


def _centers(low: Array, high: Array, means: Any) -> Array:
    logs = np.linspace(means["mins"], means["maxs"], 65536).T
    tables = np.sign(logs) * np.expm1(np.abs(logs))
    if np.abs(tables).max() <= FAR_FROM_ORIGIN:
        tables = tables.astype(np.float32)
    codes = high.astype(np.uint16) << 8 | low
    return np.column_stack([tables[axis].take(codes[:, axis]) for axis in range(3)])


def _rotations(pixels: Array) -> Array:
    """Three components are stored. Alpha says which of w, x, y, z is the fourth, the largest."""
    a, b, c = (pixels.T[:3] * np.float32(1 / 255) - 0.5) * np.float32(2**0.5)
    largest = np.sqrt(np.maximum(0, 1 - a * a - b * b - c * c))
    which = pixels[:, 3].astype(np.int16) - 252
    w, x = np.where(which == 0, largest, a), np.where(which == 0, a, np.where(which == 1, largest, b))
    y, z = np.where(which < 2, b, np.where(which == 2, largest, c)), np.where(which == 3, largest, c)
    rotations = np.column_stack([(w, x, y, z)[index] for index in WXYZ_TO_XYZW])
    rotations[which < 0] = 0, 0, 0, 1
    return rotations


def _palette(pixels: Array, section: Any) -> Array:
    """Its entries, and one of zeros for any label beyond them."""
    terms = pixels.shape[1] / PALETTE_ROW
    if terms + 1 not in SH_SIZES:
        raise ValueError(f"its SH palette is {pixels.shape[1]} pixels wide, which fits no degree")
    entries = _codebook(section)[pixels[..., :3]].reshape(-1, int(terms), 3)[: section.get("count")]
    return np.pad(entries, ((0, 1), (0, 0), (0, 0)))


def is_json(head: bytes) -> bool:
    return head.decode(json.detect_encoding(head), "ignore").lstrip().startswith(('{"', "{\n", "{\r", "{ "))


FORMAT = Format("sog", lambda path, head: head.startswith(b"PK\x03\x04") or is_json(head), read)
