"""GaussianSplats3D's .ksplat: sections of fixed-size records, at one of three levels of precision."""

import struct

import numpy as np

from engine import Array
from splat_plugin.cloud import TRAINED_UP, WXYZ_TO_XYZW, SplatCloud
from splat_plugin.formats.common import Format, Request
from splat_plugin.formats.limits import checked_count
from splat_plugin.formats.sources import Source
from splat_plugin.lazy import LazyCloud, chained
from splat_plugin.sh import SH_SIZES, from_colors

HEADER, HEADER_BYTES = struct.Struct("<BB2xI12xH14xff"), 4096
SECTION, SECTION_BYTES = struct.Struct("<4xIIIf4xI4xIIH"), 1024
LEVELS = ("<f4", "<f4", "<f4"), ("<u2", "<f2", "<f2"), ("<u2", "<f2", "u1")
"""The types of a position, of a scale or rotation, and of SH."""
BY_TERM = [
    3 * (band * band - 1) + channel * (2 * band + 1) + term
    for band in range(1, 4)
    for term in range(2 * band + 1)
    for channel in range(3)
]
"""Within a band, the file has one channel after another."""


def recognises(source: Source) -> bool:
    """It has no magic, but its header is nearly all zeros."""
    head = source.head[:HEADER_BYTES]
    return len(head) > 64 and any(head[:2]) and head[2:4] == b"\0\0" and not any(head[HEADER.size :])


def read(request: Request) -> LazyCloud:
    source = request.source
    major, minor, count, level, sh_low, sh_high = HEADER.unpack_from(source.head)
    if (major, minor) != (0, 1):
        raise ValueError(f"it is KSPLAT version {major}.{minor}, and only version 0.1 can be read")
    if level >= len(LEVELS) or not count:
        raise ValueError(f"it is damaged: it has {count} sections, at compression level {level}")
    headers, sections = source.read(HEADER_BYTES, count * SECTION_BYTES), []
    offset = HEADER_BYTES + len(headers)
    for start in range(0, len(headers), SECTION_BYTES):
        section = _Section(source, offset, SECTION.unpack_from(headers, start), level, (sh_low or -1.5, sh_high or 1.5))
        sections.append(LazyCloud(section.count, section.cut))
        offset = section.end
    return chained(sections)


class _Section:
    def __init__(
        self, source: Source, offset: int, header: tuple[int, ...], level: int, sh_range: tuple[float, float]
    ) -> None:
        self.count, bucket_size, buckets, edge, half_range, full, partial, degree = header
        if degree > 3:
            raise ValueError(f"it is damaged: it claims SH degree {degree}")
        self._source, self._level, self._sh_range = source, level, sh_range
        position, shape, sh = LEVELS[level]
        fields = [("position", position, 3), ("scale", shape, 3), ("wxyz", shape, 4), ("rgba", "u1", 4)]
        self._record = np.dtype([*fields, ("sh", sh, (3 * SH_SIZES[degree] - 3,))])
        self._start = offset + 4 * partial + 12 * buckets
        self.end = self._start + checked_count(self.count) * self._record.itemsize
        source.check_holds(offset, self.end - offset)
        if level:
            self._half_range = half_range or 32767
            self._step = edge / (2 * self._half_range)
            self._middles = np.frombuffer(source.read(offset + 4 * partial, 12 * buckets), "<f4").reshape(-1, 3)
            sizes = np.frombuffer(source.read(offset, 4 * partial), "<u4")
            if full + partial > buckets or full * bucket_size + int(sizes.sum()) < self.count:
                raise ValueError("it is damaged: its buckets do not hold its splats")
            self._bucket_ends = np.concatenate([np.full(full, bucket_size), sizes]).cumsum()

    def cut(self, rows: slice) -> SplatCloud:
        size = self._record.itemsize
        data = self._source.read(self._start + rows.start * size, (rows.stop - rows.start) * size)
        records = np.frombuffer(data, self._record)
        rgba = records["rgba"] / np.float32(255)
        higher = records["sh"][:, BY_TERM[: records["sh"].shape[1]]].astype(np.float32)
        if self._level == 2:
            higher = self._sh_range[0] + higher * ((self._sh_range[1] - self._sh_range[0]) / 255)
        sh = np.hstack([from_colors(rgba[:, :3]), higher]).reshape(len(rgba), 1 + higher.shape[1] // 3, 3)
        centers, rotations = self._centers(rows, records["position"]), records["wxyz"][:, WXYZ_TO_XYZW]
        return SplatCloud(centers, records["scale"], rotations, rgba[:, 3], sh=sh, up=TRAINED_UP, copy=False)

    def _centers(self, rows: slice, positions: Array) -> Array:
        if not self._level:
            return positions
        middles = self._middles[self._bucket_ends.searchsorted(np.arange(rows.start, rows.stop), "right")]
        return np.asarray(middles + (positions - np.float32(self._half_range)) * np.float32(self._step))


FORMAT = Format("ksplat", recognises, read)
