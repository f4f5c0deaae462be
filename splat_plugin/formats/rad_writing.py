"""Writes a tree as RAD. No column is coarser than Spark makes it, and outliers are kept."""

import json
import os
import shutil
import struct
import zlib
from base64 import b64encode
from math import isqrt
from typing import Any, BinaryIO

import numpy as np

from engine import Array
from splat_plugin.formats.common import side_by_side, to_bytes
from splat_plugin.formats.output import Output
from splat_plugin.formats.sources import Source
from splat_plugin.lazy import LazyCloud
from splat_plugin.lod.sizes import core_reach, hint_codes
from splat_plugin.sh import SH_CONSTANT

CHUNK_ROWS = 1 << 16
SH_DEGREE, MOST_OPACITY = 3, 1000
LARGEST_HALF = 65504
WIDEST_LOG_SCALES = 21  # that Spark puts in a byte
ENTRY_BYTES = 48  # the most that a chunk takes in the index

Column = tuple[dict[str, Any], bytes]


def write(cloud: LazyCloud, output: Output) -> None:
    # Both of these import this module.
    from splat_plugin.formats.rad import Index
    from splat_plugin.lod.building import temporary_tree

    building = temporary_tree(cloud, output.path, "quick", output.stages.next(1), output.lose)
    with building as path, path.open("rb") as tree:
        output.wrote(Index(Source(tree, path.name, None)).json["leaves"])
        tree.seek(0)
        shutil.copyfileobj(tree, output.stream)


class RadFile:
    """Takes chunks in order. Until it is finished, `mark` stands where the index will, so that work can be resumed."""

    def __init__(self, stream: BinaryIO, rows: int, sh_degree: int, extras: dict[str, Any], mark: str) -> None:
        self._stream, self._sizes = stream, list[int]()
        self._index = {"version": 1, "type": "gsplat", "count": rows, "maxSh": sh_degree, "lodTree": True}
        self._index |= {"chunkSize": CHUNK_ROWS, "splatEncoding": {"lodOpacity": True}, **extras}
        self._start = len(_header(b"RAD0", self._index)) + ENTRY_BYTES * (rows // CHUNK_ROWS + 2)
        if stream.read(len(mark)) == mark.encode():
            self._find_chunks()
        stream.seek(0)
        stream.truncate(self._start + sum(self._sizes) if self._sizes else 0)
        stream.write(mark.encode())
        stream.seek(self._start + sum(self._sizes))

    @property
    def rows_written(self) -> int:
        return CHUNK_ROWS * len(self._sizes)

    def append(self, chunk: bytes) -> None:
        self._stream.write(chunk)
        self._sizes.append(len(chunk))

    def finish(self) -> None:
        offsets = np.cumsum([0, *self._sizes]).tolist()
        chunks = [{"offset": offset, "bytes": size} for offset, size in zip(offsets, self._sizes, strict=False)]
        self._stream.seek(0)
        self._stream.write(
            _header(b"RAD0", self._index | {"allChunkBytes": offsets[-1], "chunks": chunks}, self._start)
        )

    def _find_chunks(self) -> None:
        """Those that an earlier run wrote whole."""
        end, start = self._stream.seek(0, os.SEEK_END), self._start
        while True:
            self._stream.seek(start + 4)
            length = int.from_bytes(self._stream.read(4), "little")
            self._stream.seek(length, os.SEEK_CUR)
            size = 16 + length + int.from_bytes(self._stream.read(8), "little")
            if not length or (start := start + size) > end:
                return
            self._sizes.append(size)


def encode_chunk(base: int, *planes: Array) -> bytes:
    """Of the nodes from row `base` on, each (components, N). Hints go in the header, as Spark ignores that."""
    centers, scales, rotations, opacities, sh, crowds, variances, child_starts, child_counts = planes
    degree = isqrt(len(sh) // 3) - 1
    center_bytes = centers.view(np.uint8).reshape(3, -1, 4).transpose(2, 0, 1).copy()
    columns = {
        "center": _deflated("f32_lebytes", center_bytes[2:], noise=center_bytes[:2].tobytes()),
        "alpha": _halves("f16", _alphas(opacities)),
        "rgb": _halves("f16", 0.5 + np.float32(SH_CONSTANT) * sh[:3]),
        "scales": _scales(scales),
        "orientation": ({"encoding": "oct88r8"}, _octahedral(rotations).tobytes()),
        **{f"sh{band}": _band(sh[3 * band**2 : 3 * (band + 1) ** 2]) for band in range(1, degree + 1)},
        "child_count": _deflated("u16", child_counts.astype("<u2")),
        "child_start": _deflated("u32", child_starts.astype("<u4")),
    }
    properties, payload, size = [], [], 0
    for name, (keys, data) in columns.items():
        properties.append({"property": name, "offset": size, "bytes": len(data), **keys})
        payload += [data, bytes(-len(data) % 8)]
        size += len(data) + len(payload[-1])
    header: dict[str, Any] = {
        "version": 1,
        "base": base,
        "count": len(opacities),
        "payloadBytes": size,
        "maxSh": degree,
    }
    codes = hint_codes(crowds.compress(child_counts > 0), variances.compress(child_counts > 0))
    header |= {"lodTree": True, "properties": properties, "hints": b64encode(codes.tobytes()).decode()}
    return b"".join([_header(b"RADC", header), struct.pack("<Q", size), *payload])


def _header(magic: bytes, keys: dict[str, Any], size: int = 0) -> bytes:
    text = json.dumps(keys, separators=(",", ":"), default=float).encode()
    text = text.ljust(max(size - 8, len(text) + -len(text) % 8))
    return magic + struct.pack("<I", len(text)) + text


def _deflated(encoding: str, codes: Array, noise: bytes = b"", **keys: float) -> Column:
    """`noise` comes first, and is only stored. Looking for runs alone is several times as quick, and loses little."""
    stored, packer = zlib.compressobj(0, wbits=-15), zlib.compressobj(1, wbits=-15, strategy=zlib.Z_RLE)
    pieces = stored.compress(noise), stored.flush(zlib.Z_FULL_FLUSH), packer.compress(codes.data)
    return {"encoding": encoding, "compression": "gz", **keys}, b"".join([*pieces, packer.flush()])


def _halves(encoding: str, values: Array) -> Column:
    return {"encoding": encoding}, values.clip(-LARGEST_HALF, LARGEST_HALF).astype("<f2").tobytes()


def _alphas(opacities: Array) -> Array:
    """What `rad.true_opacities` undoes."""
    return np.asarray(np.minimum(opacities, 1) + (core_reach(opacities) - 1) / 4)


def _scales(scales: Array) -> Column:
    logs = np.log(np.maximum(scales, np.float32(1e-30)))
    is_solid, high = logs > -30, float(logs.max())
    low = min(float(logs.min(initial=high, where=is_solid)), high - 1e-3)
    if high - low > WIDEST_LOG_SCALES:
        return _halves("ln_f16", np.where(is_solid, logs, -LARGEST_HALF))
    step = (high - low) / 254
    return {"encoding": "ln_0r8", "min": low, "max": high}, (to_bytes(logs - low, step, 1) * is_solid).tobytes()


def _band(terms: Array) -> Column:
    largest = max(float(np.abs(terms).max()), 1e-3)
    if largest > 1:
        return _halves("f16", terms)
    return _deflated("s8", np.rint(terms * np.float32(127 / largest)).astype(np.int8), min=-largest, max=largest)


def _octahedral(rotations: Array) -> Array:
    axes, w = rotations[:3] * np.copysign(np.float32(1), rotations[3]), np.abs(rotations[3])
    halves = np.arctan2(np.sqrt(np.square(axes).sum(axis=0)), w)
    flat = axes[:2] / np.maximum(np.abs(axes).sum(axis=0), np.float32(1e-30))
    flat += (axes[2] < 0) * (np.copysign(1 - np.abs(flat[::-1]), flat) - flat)
    return side_by_side([*to_bytes(flat, 1 / 127.5, 127.5), to_bytes(halves, np.pi / 510)], np.uint8)
