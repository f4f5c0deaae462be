"""Niantic's SPZ: a column of bytes for each property."""

import struct
from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from engine import Array
from splat_plugin.axes import axis_name
from splat_plugin.cloud import TRAINED_UP, SplatCloud, sample
from splat_plugin.formats import spz_streams
from splat_plugin.formats.common import Format, Request, as_records, log_scales, packed, to_bytes
from splat_plugin.formats.output import Output
from splat_plugin.formats.quaternions import SmallestThree, positive_w, with_w
from splat_plugin.formats.rad import true_opacities
from splat_plugin.formats.sources import Source
from splat_plugin.formats.spz_streams import ANTIALIASED, GZIP, MAGIC, TREE, Header
from splat_plugin.lazy import LazyCloud, batches

FRAME, ORIGIN = 0xADBE0003, 0x53570001  # Adobe's extension, and our own
FRAME_CODES = {"-y": 6, "+y": 4, "+z": 12, "-z": 14}
RIGHT_HANDED = {1, 4, 6, 7, 9, 12, 14, 15}
COLOR_STEP = 1 / (0.15 * 255)
ROTATIONS = SmallestThree("xyzw")
SHIFTS = np.array([[20], [10], [0]], np.uint32)


def read(request: Request) -> LazyCloud:
    return decode(request.source, request.note)


def decode(source: Source, note: Callable[[str], None], up: str | None = None) -> LazyCloud:
    """With `up`, the coordinates are taken as they are."""
    header, columns, extensions = spz_streams.unpack(source)
    if header.flags & TREE:
        leaves = np.flatnonzero(~columns[6].any(axis=1))
        columns = [column.take(leaves, axis=0) for column in columns[:6]]
    frame = FRAME_CODES[up or TRAINED_UP]
    if FRAME in extensions and not up:
        frame = struct.unpack("<I", extensions[FRAME])[0] or FRAME_CODES["+y"]
    elif not up:
        note(f"it does not say which way is up, so {TRAINED_UP} is taken; a scan from Scaniverse needs --up +y")
    if frame > 16:
        raise ValueError(f"it has the unknown coordinate system {frame}")
    origin = struct.unpack("<3d", extensions.get(ORIGIN, bytes(24)))

    def cut(rows: slice) -> SplatCloud:
        position, alpha, color, scale, rotation, higher = (column[rows] for column in columns)
        sh = np.hstack([color, higher]) * np.float32(1 / 128)
        sh -= 1
        as_records(sh[:, :3])[:] = as_records((color - np.float32(127.5)) * np.float32(COLOR_STEP))
        opacities = alpha[:, 0] / np.float32(255)
        cloud = SplatCloud(
            _centers(position, header),
            np.exp(scale * np.float32(1 / 16) - 10),
            _rotations(rotation),
            true_opacities(2 * opacities) if header.flags & TREE else opacities,
            sh=sh.reshape(len(sh), sh.shape[1] // 3, 3),
            up="-+"[(frame - 1) >> 1 & 1] + "yz"[frame > 8],
            origin=origin,
            training="antialiased" if header.flags & ANTIALIASED else "plain",
            copy=False,
        )
        return cloud if frame in RIGHT_HANDED else cloud.transformed(scale=(-1, 1, 1))

    return LazyCloud(len(columns[0]), cut)


def _centers(stored: Array, header: Header) -> Array:
    if header.version == 1:
        return stored.view("<f2").astype(np.float32)
    # Words that overlap, each with a coordinate in its top three bytes.
    words: Array = np.ndarray((len(stored), 3), "<i4", b"\0" + stored.tobytes(), strides=(9, 3))
    return np.asarray((words >> 8).astype(np.float32) * np.float32(0.5**header.fraction_bits))


def _rotations(stored: Array) -> Array:
    if stored.shape[1] == 3:
        return with_w(stored / np.float32(127.5) - 1)
    words = np.frombuffer(stored.tobytes(), "<u4")
    fields = words >> SHIFTS
    others = (fields & 511).view(np.int32).astype(np.float32) / np.float32(511)
    others.view(np.uint32)[:] |= fields >> 9 << 31  # the sign
    return ROTATIONS.decode(words >> 30, others)


def write(lazy: LazyCloud, output: Output) -> None:
    lazy = output.fit(lazy, sh_degree=4, trainings=["plain", "antialiased"])
    cloud = output.whole(output.near(output.turn(lazy, *FRAME_CODES)))
    extensions = {FRAME: struct.pack("<I", FRAME_CODES[str(axis_name(cloud.up))])}
    if cloud.origin.any():
        output.lose("the origin is in an extension, which other programs ignore")
        extensions[ORIGIN] = struct.pack("<3d", *cloud.origin)
    encode(cloud, output.version or 3, extensions, output, output.stream)


def encode(cloud: SplatCloud, version: int, extensions: dict[int, bytes], output: Output, stream: BinaryIO) -> None:
    flags = ANTIALIASED * (cloud.training == "antialiased")
    header = Header(version, len(cloud), cloud.sh_degree, _fraction_bits(cloud, output), flags)
    columns = [np.empty((len(cloud), width), np.uint8) for width in header.widths]
    for rows in batches(len(cloud), output.stages.next(0.5)):
        for column, codes in zip(columns, _codes(cloud[rows], header, output), strict=True):
            column[rows] = codes
    spz_streams.pack(header, columns, extensions, stream)


def _fraction_bits(cloud: SplatCloud, output: Output) -> int:
    """Twelve, or more for tiny splats, but no more than keeps the furthest centre from wrapping round."""
    furthest = max(-float(cloud.centers.min()), float(cloud.centers.max()), 1e-9)
    fitting = int(np.floor(np.log2((2**23 - 1) / furthest)))
    if fitting < 0:
        raise ValueError(f"SPZ cannot hold a splat that is {furthest:.3g} from the origin: crop the scan")
    if fitting < 12:
        output.lose(f"positions are rounded to steps of {0.5**fitting:.2g}, to reach as far as {furthest:.0f}")
    usual_size = float(np.median(sample(cloud.scales).max(axis=1)))
    return min(fitting, int(np.clip(4 - np.log2(usual_size + 1e-20), 12, 24)))


def _codes(cloud: SplatCloud, header: Header, output: Output) -> list[Array]:
    sh = cloud.sh.reshape(len(cloud), -1)
    color, logs = packed(sh[:, :3]), log_scales(cloud.scales)
    output.check_range(color, -128 * COLOR_STEP, 128 * COLOR_STEP, "colours beyond -0.44 to 1.44")
    output.check_range(sh[:, 3:], -1, 1, "SH values beyond ±1")
    output.check_range(np.maximum.reduce(list(logs.T)), -10, 6, "sizes beyond 0.000045 to 380")
    positions = np.rint(cloud.centers * np.float32(2**header.fraction_bits)).astype("<i4")
    if header.version < 3:
        rotations = to_bytes(positive_w(cloud.rotations)[:, :3], 1 / 127.5, 127.5)
    else:
        largest, others = ROTATIONS.encode(cloud.rotations)
        fields = np.minimum(np.abs(others) * 511 + 0.5, 511).astype(np.uint32) | others.view(np.uint32) >> 31 << 9
        rotations = ((fields << SHIFTS).sum(axis=0) | largest.astype(np.uint64) << 30).astype("<u4")[:, None]
    # As the format's authors do: five bits for the first band and four for the others, so that they compress.
    steps = np.where(np.arange(sh.shape[1]) < 12, 8, 16).astype(np.float32)
    higher = to_bytes(np.rint(sh * (128 / steps)) * steps, 1, 128)[:, 3:]
    return [
        packed(positions.view(np.uint8).reshape(-1, 4)[:, :3]).reshape(-1, 9),
        to_bytes(cloud.opacities, 1 / 255)[:, None],
        to_bytes(color, COLOR_STEP, 127.5),
        to_bytes(logs, 1 / 16, 160),
        rotations.view(np.uint8),
        higher,
    ]


FORMAT = Format("spz", lambda source: source.head.startswith((GZIP, MAGIC)), read, {".spz": write}, versions=(3, 4))
