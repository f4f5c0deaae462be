"""Spark's RAD: a tree of splats in chunks, in one file or in many. Its leaves are the scan."""

import struct
import zlib
from typing import Any

import numpy as np

from engine import Array
from splat_plugin.cloud import TRAINED_UP, SplatCloud
from splat_plugin.formats.common import Format, Request
from splat_plugin.formats.limits import LONGEST_JSON, checked_count
from splat_plugin.formats.quaternions import with_w
from splat_plugin.formats.sources import Source, parse_json
from splat_plugin.lazy import HeldCloud, LazyCloud, chained
from splat_plugin.sh import from_colors
from splat_plugin.threads import in_threads

BANDS = ("sh1", "sh2", "sh3")
WIDTHS = {"center": 3, "rgb": 3, "scales": 3, "orientation": 3, "sh1": 9, "sh2": 15, "sh3": 21}
TYPES = {"f32": "<f4", "f16": "<f2", "ln_f16": "<f2", "u32": "<u4", "u16": "<u2"}
TYPES |= {"r8": "u1", "s8": "i1", "ln_0r8": "u1", "oct88r8": "u1"}


def read(request: Request) -> LazyCloud:
    source = request.source
    if source.head.startswith(b"RADC"):
        raise ValueError("it is one chunk of a RAD scan: open the .rad file that lists it")
    index, start = _read_json(source, 0, b"RAD0")
    if index["type"] != "gsplat":
        raise ValueError(f"it holds {index['type']!r}, not splats")
    entries, count = index["chunks"], checked_count(index["count"])
    if not entries:
        raise ValueError("it lists no chunks")
    places = [entry.get("filename", entry["offset"]) for entry in entries]
    inside = sum(entry["bytes"] for entry in entries if "filename" not in entry)
    source.check_holds(start if inside else 0, inside)
    if len(set(places)) < len(places):
        raise ValueError("it is damaged: it lists a chunk twice")

    def open_chunk(entry: dict[str, Any]) -> Chunk:
        if "filename" in entry:
            return Chunk(source.open_part(entry["filename"]), 0)
        return Chunk(source, start + entry["offset"])

    chunks = list(in_threads(open_chunk, entries, lambda done: request.progress(done / 2)))
    if sum(chunk.count for chunk in chunks) != count:
        raise ValueError(f"it is damaged: its chunks do not hold its {count:,} splats")
    codes = index.get("shCodeCount", 0)
    source.allowance.claim(count + codes)
    codebook = chunks[0].bands("_code", codes)
    leaves = in_threads(lambda chunk: chunk.leaves(codebook), chunks, lambda done: request.progress(0.5 + done / 2))
    return chained([HeldCloud(cloud) for cloud in leaves])


def true_opacities(codes: Array) -> Array:
    """Above 1, Spark stores how far a splat's solid core reaches. A byte has no code for 1, and gives 1.004."""
    reach = np.minimum(4 * codes - 3, 5)
    return np.where(codes > 1.004, np.exp((reach * reach - 1) / np.float32(np.e)), codes.clip(0, 1))


def _read_json(source: Source, offset: int, magic: bytes) -> tuple[dict[str, Any], int]:
    """Of the file or a chunk, and where it ends."""
    found, length = struct.unpack("<4sI", source.read(offset, 8))
    if found != magic or length > LONGEST_JSON:
        raise ValueError(f"it is damaged: {source.name} has no {magic.decode()} header at byte {offset:,}")
    header = parse_json(source.read(offset + 8, length))
    if header["version"] != 1:
        raise ValueError(f"it is RAD version {header['version']}, and only version 1 can be read")
    return header, offset + 8 + length + -length % 8


class Chunk:
    def __init__(self, source: Source, offset: int) -> None:
        header, end = _read_json(source, offset, b"RADC")
        self.source, self._payload, self.count = source, end + 8, checked_count(header["count"])
        self._columns = {column["property"]: column for column in header["properties"]}

    def leaves(self, codebook: list[Array]) -> SplatCloud:
        higher = self.bands("", self.count)
        if "sh_label" in self._columns:
            higher = [band.take(self.column("sh_label")[:, 0], axis=0) for band in codebook]
        sh = np.hstack([from_colors(self.column("rgb")), *higher])
        opacities = true_opacities(self.column("alpha")[:, 0])
        columns = [self.column("center"), self.column("scales"), self._rotations(), opacities, sh]
        if "child_count" in self._columns:
            rows = np.flatnonzero(self.column("child_count") == 0)
            columns = [column.take(rows, axis=0) for column in columns]
        centers, scales, rotations, opacities, sh = columns
        sh = sh.reshape(len(sh), sh.shape[1] // 3, 3)
        return SplatCloud(centers, scales, rotations, opacities, sh=sh, up=TRAINED_UP, copy=False)

    def bands(self, ending: str, count: int) -> list[Array]:
        names = [band + ending for band in BANDS if band + ending in self._columns]
        return [self.column(name, checked_count(count)) for name in names]

    def column(self, name: str, count: int | None = None) -> Array:
        """(rows, components)."""
        column, width = self._columns[name], WIDTHS.get(name.removesuffix("_code"), 1)
        encoding = column["encoding"].removesuffix("_lebytes").removesuffix("_delta")
        if encoding not in TYPES:
            raise ValueError(f"its {name} column has the unknown encoding {column['encoding']!r}")
        kind = np.dtype(TYPES[encoding])
        data = self._inflated(column, (count or self.count) * width * kind.itemsize)
        if encoding == "oct88r8":
            return data.reshape(-1, 3)
        if column["encoding"].endswith("_lebytes"):
            data = np.column_stack(np.split(data, kind.itemsize))
        planes = data.view(kind).reshape(width, -1)
        if column["encoding"].endswith("_delta"):
            planes = planes.cumsum(axis=1, dtype=kind)
        return _values(planes, encoding, column).T

    def _inflated(self, column: dict[str, Any], size: int) -> Array:
        data = self.source.read(self._payload + column["offset"], column["bytes"])
        if column.get("compression") == "gz":
            data = zlib.decompressobj(-15).decompress(data, size + 1)
        elif column.get("compression"):
            raise ValueError(f"it has the unknown compression {column['compression']!r}")
        if len(data) < size or (len(data) > size and not column["property"].endswith("_code")):
            raise ValueError(f"it is damaged: its {column['property']} column is not of {size:,} bytes")
        return np.frombuffer(data, np.uint8, size)

    def _rotations(self) -> Array:
        stored = self.column("orientation")
        if stored.dtype != np.uint8:
            return with_w(stored)
        x, y = stored.T[:2] / np.float32(127.5) - 1
        z = 1 - np.abs(x) - np.abs(y)
        fold = np.maximum(-z, 0)
        axes = np.array([x - np.copysign(fold, x), y - np.copysign(fold, y), z])
        halves = stored[:, 2] * np.float32(np.pi / 510)
        return np.column_stack([*(axes * (np.sin(halves) / np.linalg.norm(axes, axis=0))), np.cos(halves)])


def _values(codes: Array, encoding: str, column: dict[str, Any]) -> Array:
    if encoding in {"u16", "u32"}:
        return codes
    values = codes.astype(np.float32)
    match encoding:
        case "r8":
            values = column["min"] + values * ((column["max"] - column["min"]) / 255)
        case "s8":
            values *= column["max"] / 127
        case "ln_0r8":
            values = np.exp(column["min"] + (values - 1) * ((column["max"] - column["min"]) / 254)) * (codes > 0)
        case "ln_f16":
            values = np.exp(values)
    return values


FORMAT = Format("rad", lambda source: source.head.startswith((b"RAD0", b"RADC")), read)
