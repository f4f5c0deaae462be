"""antimatter15's .splat: 32-byte records, with no header."""

import numpy as np

from splat_plugin.cloud import TRAINED_UP, SplatCloud
from splat_plugin.formats.common import Format, Request, as_records, packed, to_bytes
from splat_plugin.formats.limits import checked_count
from splat_plugin.formats.output import Output
from splat_plugin.formats.sources import Source
from splat_plugin.lazy import LazyCloud

RECORD = np.dtype([("center", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("wxyz", "<u4")])


def recognises(source: Source) -> bool:
    """Any bytes could be such records, so they must look like splats: nearly all, unless the name says so too."""
    records = np.frombuffer(source.head, RECORD, len(source.head) // RECORD.itemsize)
    scales, lengths = records["scale"], np.linalg.norm(records["wxyz"].copy()[:, None].view(np.uint8) / 128 - 1, axis=1)
    is_sized = ((scales >= 0) & (scales < 1e5) & (np.abs(records["center"]) < 1e9)).all(axis=1) & scales.any(axis=1)
    if source.name.lower().endswith(".splat"):
        return bool(is_sized.sum() >= len(records) / 2)
    return bool((is_sized & (abs(lengths - 1) < 0.03)).sum() > 0.9 * len(records))


def read(request: Request) -> LazyCloud:
    count, left_over = divmod(request.source.size, RECORD.itemsize)
    if left_over:
        raise ValueError(f"it is cut short: its size is no multiple of {RECORD.itemsize} bytes")

    def cut(rows: slice) -> SplatCloud:
        data = request.source.read(rows.start * RECORD.itemsize, (rows.stop - rows.start) * RECORD.itemsize)
        records = np.frombuffer(data, RECORD)
        centers, scales, wxyz = packed(records["center"]), packed(records["scale"]), records["wxyz"]
        if (scales < 0).any():
            raise ValueError("it has negative scales, so it is damaged or no .splat file")
        # Most writers round down, so a byte stands for the middle of its step.
        rotations = (wxyz >> 8 | wxyz << 24).view(np.uint8).reshape(-1, 4) - np.float32(127.5)
        rotations[wxyz == 0x80808080] = 0
        colors, opacities = packed(records["rgba"][:, :3]) / np.float32(255), records["rgba"][:, 3] / np.float32(255)
        return SplatCloud(centers, scales, rotations, opacities, colors, up=TRAINED_UP, copy=False)

    return LazyCloud(checked_count(count), cut)


def write(cloud: LazyCloud, output: Output) -> None:
    cloud, count = output.near(output.turn(output.fit(cloud, sh_degree=0, trainings=["plain"]), TRAINED_UP)), 0
    if (origin := cloud.empty.origin).any():
        output.lose(f"the origin is left out: add {origin.tolist()} to every position")
    for batch in cloud.in_batches(output.stages.next(1)):
        records, colors = np.empty(len(batch), RECORD), batch.colors
        output.check_range(colors, -0.002, 1.002, "colours beyond 0 to 1")
        as_records(records["center"])[:] = as_records(batch.centers)
        as_records(records["scale"])[:] = as_records(batch.scales)
        as_records(records["rgba"][:, :3])[:] = as_records(to_bytes(colors, 1 / 255))
        records["rgba"][:, 3] = to_bytes(batch.opacities, 1 / 255)
        xyzw = to_bytes(batch.rotations, 1 / 128, 127.5).view("<u4")[:, 0]
        records["wxyz"] = xyzw << 8 | xyzw >> 24
        output.stream.write(records.data)
        count += len(batch)
    output.wrote(count)


FORMAT = Format("splat", recognises, read, {".splat": write})
