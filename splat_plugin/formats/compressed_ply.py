"""PlayCanvas's compressed PLY: four words a splat, which count from the bounds of its chunk of 256."""

import re
from itertools import accumulate

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import ply_comments
from splat_plugin.formats.common import Format, Request, log_scales, side_by_side, to_bytes
from splat_plugin.formats.limits import checked_count
from splat_plugin.formats.output import Output
from splat_plugin.formats.ply import higher_sh_columns
from splat_plugin.formats.ply_tables import PlyFile, header, is_ply, picker
from splat_plugin.formats.quaternions import SmallestThree
from splat_plugin.formats.sources import Source
from splat_plugin.lazy import LazyCloud, batches
from splat_plugin.order import fine_morton_order
from splat_plugin.sh import from_colors

CHUNK = 256
WORDS = ["packed_position", "packed_rotation", "packed_scale", "packed_color"]
BOUNDED = ["x", "y", "z"], ["scale_x", "scale_y", "scale_z"], ["r", "g", "b"]
BOUNDS = [f"{end}_{name}" for names in BOUNDED for end in ("min", "max") for name in names]
VECTOR_BITS, ROTATION_BITS, COLOR_BITS = (11, 10, 11), (2, 10, 10, 10), (8, 8, 8, 8)
ROTATIONS = SmallestThree("wxyz")


def recognises(source: Source) -> bool:
    return is_ply(source) and bool(re.search(rb"\nproperty +\w+ +packed_position\s", source.head))


def read(request: Request) -> LazyCloud:
    ply = PlyFile(request.source)
    facts, count = ply_comments.declared(ply.comments, request.note), checked_count(ply.tables["vertex"].count)
    chunk = ply.tables["chunk"]
    bound_names = BOUNDS if "min_r" in chunk.columns else BOUNDS[:12]
    sh_names = higher_sh_columns(ply.tables["sh"].columns) if "sh" in ply.tables else []
    chunk.require(bound_names)
    ply.tables["vertex"].require(WORDS)
    if chunk.count * CHUNK < count or (sh_names and ply.tables["sh"].count < count):
        raise ValueError(f"it is damaged: it has too few chunks or SH rows for its {count:,} splats")
    chunks, vertices, *harmonics = ply.open("chunk", "vertex", *["sh"] * bool(sh_names))
    bounds = np.tile(np.repeat(np.array([0, 1], np.float32), 3), (chunk.count, 3))  # old files have none for colour
    table = chunks(slice(0, chunk.count))
    bounds[:, : len(bound_names)] = picker(table.dtype, bound_names)(table)
    # The three extra columns make room for the constant term.
    pick_sh = [picker(rows(slice(0, 0)).dtype, sh_names[:3] + sh_names, np.uint8) for rows in harmonics]

    def cut(rows: slice) -> SplatCloud:
        block = vertices(rows)
        position, rotation, scale, color = (block[name].astype(np.uint32) for name in WORDS)
        own = bounds[rows.start // CHUNK : -(-rows.stop // CHUNK)].T.repeat(CHUNK, axis=1)
        ranges = own[:, rows.start % CHUNK :][:, : len(block)].reshape(3, 2, 3, len(block))
        rgba = _shares(color, COLOR_BITS)
        shares = _shares(position, VECTOR_BITS), _shares(scale, VECTOR_BITS), rgba[:3]
        centers, logs, rgb = (low + share * (high - low) for share, (low, high) in zip(shares, ranges, strict=True))
        sh = np.empty((len(block), 3), np.float32)
        if harmonics:
            sh = _sh_values(pick_sh[0](harmonics[0](rows)))
        sh.T[:3] = from_colors(rgb)
        return SplatCloud(
            side_by_side(centers),
            side_by_side(np.exp(logs)),
            ROTATIONS.decode(rotation >> 30, 2 * _shares(rotation, ROTATION_BITS)[1:] - 1),
            rgba[3],
            sh=sh.reshape(len(sh), sh.shape[1] // 3, 3),
            **facts,
            copy=False,
        )

    return LazyCloud(count, cut)


def _sh_values(codes: Array) -> Array:
    """Each byte stands for the middle of its step, except the two at the ends."""
    values = codes.astype(np.float32)
    values -= 127.5
    values *= 1 / 32
    if codes.min(initial=1) == 0 or codes.max(initial=1) == 255:
        values[codes == 0], values[codes == 255] = -4, 4
    return values


def write(lazy: LazyCloud, output: Output) -> None:
    cloud = output.whole(output.near(output.fit(lazy, sh_degree=3)))
    if cloud.origin.any():
        output.lose("the origin is in a comment, which other programs ignore")
    output.check_range(cloud.sh[:, 1:], -4, 4, "SH values beyond ±4")
    order, higher = fine_morton_order(cloud.centers), 3 * cloud.sh.shape[1] - 3
    tables = {
        "chunk": (-(-len(cloud) // CHUNK), dict.fromkeys(BOUNDS, "float")),
        "vertex": (len(cloud), dict.fromkeys(WORDS, "uint")),
    }
    if higher:
        tables["sh"] = len(cloud), {f"f_rest_{index}": "uchar" for index in range(higher)}
    output.stream.write(header(ply_comments.declaring(cloud, with_origin=True), tables))
    encoded = [_encode(cloud[order[rows]]) for rows in batches(len(cloud), output.stages.next(1))]
    for table in zip(*encoded, strict=True):
        output.stream.writelines(part.tobytes() for part in table)


def _encode(cloud: SplatCloud) -> tuple[Array, Array, Array]:
    """Its rows of each table."""
    values = np.vstack([cloud.centers.T, log_scales(cloud.scales).T, cloud.colors.T])
    chunks = np.pad(values, ((0, 0), (0, -len(cloud) % CHUNK)), "edge").reshape(9, -1, CHUNK)
    low, high = chunks.min(axis=2, keepdims=True), chunks.max(axis=2, keepdims=True)
    shares = ((chunks - low) / np.maximum(high - low, 1e-30)).reshape(9, -1)[:, : len(cloud)]
    largest, others = ROTATIONS.encode(cloud.rotations)
    words = [
        _word(shares[:3], VECTOR_BITS),
        _word(np.vstack([largest / 3, others / 2 + 0.5]), ROTATION_BITS),
        _word(shares[3:6], VECTOR_BITS),
        _word(np.vstack([shares[6:], cloud.opacities]), COLOR_BITS),
    ]
    bounds = np.hstack([low.reshape(3, 3, -1), high.reshape(3, 3, -1)]).reshape(18, -1).T
    return bounds, side_by_side(words, np.uint32), to_bytes(cloud.sh, 1 / 32, 127.5)[:, 1:].transpose(0, 2, 1)


def _fields(bits: tuple[int, ...]) -> tuple[Array, Array]:
    """The shift and the greatest value of each, as columns. The first field is the highest."""
    shifts = np.array([[32 - used] for used in accumulate(bits)], np.uint32)
    return shifts, np.array([[2**width - 1] for width in bits], np.uint32)


def _shares(words: Array, bits: tuple[int, ...]) -> Array:
    shifts, greatest = _fields(bits)
    return np.asarray((words >> shifts & greatest).view(np.int32).astype(np.float32) / greatest.astype(np.float32))


def _word(shares: Array, bits: tuple[int, ...]) -> Array:
    shifts, greatest = _fields(bits)
    return np.asarray(((shares.clip(0, 1) * greatest + 0.5).astype(np.uint32) << shifts).sum(axis=0))


FORMAT = Format("compressed-ply", recognises, read, {".compressed.ply": write})
