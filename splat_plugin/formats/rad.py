"""Spark's RAD: a tree of splats in chunks, in one file or in many. Its leaves are the scan."""

import io
import struct
import zlib
from base64 import b64decode
from typing import Any

import numpy as np

from engine import Array
from splat_plugin.cloud import TRAINED_UP, SplatCloud
from splat_plugin.formats import rad_writing
from splat_plugin.formats.common import Format, Request
from splat_plugin.formats.limits import LONGEST_JSON, checked_count
from splat_plugin.formats.quaternions import with_w
from splat_plugin.formats.sources import Source, parse_json
from splat_plugin.formats.trees import Part, SplatTree
from splat_plugin.lazy import HeldCloud, LazyCloud, chained
from splat_plugin.sh import from_colors
from splat_plugin.threads import in_threads

USUAL_ROWS_PER_LEAF = 1.45
BANDS = ("sh1", "sh2", "sh3")
WIDTHS = {"center": 3, "rgb": 3, "scales": 3, "orientation": 3, "sh1": 9, "sh2": 15, "sh3": 21}
TYPES = {"f32": "<f4", "f16": "<f2", "ln_f16": "<f2", "u32": "<u4", "u16": "<u2"}
TYPES |= {"r8": "u1", "s8": "i1", "ln_0r8": "u1", "oct88r8": "u1"}


def read(request: Request) -> LazyCloud:
    source = request.source
    index = Index(source)
    chunks = list(in_threads(index.chunk, range(len(index.entries)), lambda done: request.progress(done / 2)))
    if sum(chunk.count for chunk in chunks) != index.count:
        raise ValueError(f"it is damaged: its chunks do not hold its {index.count:,} splats")
    source.allowance.claim(index.count + index.codes)
    codebook = chunks[0].bands("_code", index.codes)

    def leaves(chunk: Chunk) -> LazyCloud:
        is_tree = "child_count" in chunk.columns
        return HeldCloud(chunk.cloud(codebook, np.flatnonzero(chunk.column("child_count") == 0) if is_tree else None))

    return chained(list(in_threads(leaves, chunks, lambda done: request.progress(0.5 + done / 2))))


def open_tree(source: Source) -> SplatTree | None:
    index = Index(source)
    if not (index.json.get("lodTree") and index.count):
        return None
    part_rows = min(checked_count(index.json.get("chunkSize", index.count)), index.count)
    if -(-index.count // part_rows) != len(index.entries):
        raise ValueError(f"it is damaged: its chunks do not hold its {index.count:,} splats")
    counts = np.diff(range(0, index.count, part_rows), append=index.count).tolist()

    def whole_chunk(number: int) -> Chunk:
        chunk = index.chunk(number, at_once=True)
        if chunk.source.allowance.claim(chunk.count) != counts[number]:
            raise ValueError(f"it is damaged: its chunk {number} does not hold {counts[number]:,} splats")
        return chunk

    def part_of(chunk: Chunk, number: int) -> Part:
        cloud, starts, sizes = (
            chunk.cloud(codebook),
            chunk.column("child_start")[:, 0],
            chunk.column("child_count")[:, 0],
        )
        is_sound = (starts > number * part_rows + np.arange(chunk.count)) & (starts.astype(int) + sizes <= index.count)
        if cloud.dropped or not is_sound[sizes > 0].all():
            raise ValueError(f"it is damaged: its chunk {number} is no part of a tree of finite splats")
        hints = np.zeros((2, chunk.count), np.uint8)
        if chunk.hints:
            hints[:, sizes > 0] = np.frombuffer(b64decode(chunk.hints), np.uint8).reshape(2, -1)
        return Part(cloud, starts, sizes, hints)

    first = whole_chunk(0)
    codebook = first.bands("_code", first.source.allowance.claim(index.codes))
    top = part_of(first, 0)
    bounds = np.reshape(index.json.get("bounds", top.cloud.bounds), (2, 3)).astype(float)
    if not np.isfinite(bounds).all():
        raise ValueError("it is damaged: its bounds are not finite")
    return SplatTree(
        read_part=lambda number: part_of(whole_chunk(number), number) if number else top,
        part_counts=counts,
        count=checked_count(index.json.get("leaves", round(index.count / USUAL_ROWS_PER_LEAF))),
        bounds=bounds,
        up=top.cloud.up,
        training=top.cloud.training,
        sh_degree=top.cloud.sh_degree,
    )


class Index:
    """Beside Spark's keys, it may have `up`, `origin`, `training`, `bounds` and `leaves`."""

    def __init__(self, source: Source) -> None:
        if source.head.startswith(b"RADC"):
            raise ValueError("it is one chunk of a RAD scan: open the .rad file that lists it")
        self.json, self._start = index, start = _read_json(source, 0, b"RAD0")
        if index["type"] != "gsplat":
            raise ValueError(f"it holds {index['type']!r}, not splats")
        self._source, self.entries, self.count = source, index["chunks"], checked_count(index["count"])
        if not self.entries:
            raise ValueError("it lists no chunks")
        places = [entry.get("filename", entry["offset"]) for entry in self.entries]
        inside = sum(entry["bytes"] for entry in self.entries if "filename" not in entry)
        source.check_holds(start if inside else 0, inside)
        if len(set(places)) < len(places):
            raise ValueError("it is damaged: it lists a chunk twice")
        self.codes = index.get("shCodeCount", 0)
        up = index.get("up", TRAINED_UP)
        self._frame = {"up": up if isinstance(up, str) else tuple(up), "origin": index.get("origin", (0, 0, 0))}
        self._frame["training"] = index.get("training", "plain")

    def chunk(self, number: int, at_once: bool = False) -> "Chunk":
        """`at_once` reads it in one piece, as a stream needs."""
        entry, source = self.entries[number], self._source.afresh() if at_once else self._source
        if "filename" in entry:
            return Chunk(source.open_part(entry["filename"]), 0, self._frame)
        if at_once:
            data = io.BytesIO(source.read(self._start + entry["offset"], entry["bytes"]))
            return Chunk(Source(data, f"its chunk {number}", None), 0, self._frame)
        return Chunk(source, self._start + entry["offset"], self._frame)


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
    def __init__(self, source: Source, offset: int, frame: dict[str, Any]) -> None:
        self._frame = frame
        header, end = _read_json(source, offset, b"RADC")
        self.source, self._payload, self.count = source, end + 8, checked_count(header["count"])
        self.hints: str = header.get("hints", "")
        self.columns = {column["property"]: column for column in header["properties"]}

    def cloud(self, codebook: list[Array], rows: Array | None = None) -> SplatCloud:
        higher = self.bands("", self.count)
        if "sh_label" in self.columns:
            higher = [band.take(self.column("sh_label")[:, 0], axis=0) for band in codebook]
        sh = np.hstack([from_colors(self.column("rgb")), *higher])
        opacities = true_opacities(self.column("alpha")[:, 0])
        columns = [self.column("center"), self.column("scales"), self._rotations(), opacities, sh]
        if rows is not None:
            columns = [column.take(rows, axis=0) for column in columns]
        centers, scales, rotations, opacities, sh = columns
        sh = sh.reshape(len(sh), sh.shape[1] // 3, 3)
        return SplatCloud(centers, scales, rotations, opacities, sh=sh, copy=False, **self._frame)

    def bands(self, ending: str, count: int) -> list[Array]:
        names = [band + ending for band in BANDS if band + ending in self.columns]
        return [self.column(name, checked_count(count)) for name in names]

    def column(self, name: str, count: int | None = None) -> Array:
        """(rows, components)."""
        column, width = self.columns[name], WIDTHS.get(name.removesuffix("_code"), 1)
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


FORMAT = Format(
    "rad",
    lambda source: source.head.startswith((b"RAD0", b"RADC")),
    read,
    {".rad": rad_writing.write},
    open_tree=open_tree,
)
