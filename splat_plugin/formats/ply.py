"""The PLY of splat trainers, with columns in any order."""

from collections.abc import Iterable

import numpy as np

from engine import Array
from splat_plugin.cloud import SplatCloud, origin_of, sigmoid
from splat_plugin.formats import ply_comments, ply_points
from splat_plugin.formats.common import Format, Request, as_records, log_scales
from splat_plugin.formats.limits import checked_count
from splat_plugin.formats.output import Output
from splat_plugin.formats.ply_tables import PlyFile, Table, header, is_ply, picker
from splat_plugin.lazy import BATCH, HeldCloud, LazyCloud
from splat_plugin.sh import SH_SIZES

POSITION = ["x", "y", "z"]
NORMAL = ["nx", "ny", "nz"]
SCALE = ["scale_0", "scale_1", "scale_2"]
ROTATION = ["rot_1", "rot_2", "rot_3", "rot_0"]
COLOR = ["f_dc_0", "f_dc_1", "f_dc_2"]
LEAST_ALPHA = 1e-7  # keeps logits finite, which some programs need


def read(request: Request) -> LazyCloud:
    ply = PlyFile(request.source)
    vertex, facts = _vertex_table(ply), ply_comments.declared(ply.comments, request.note)
    is_splats = not vertex.columns.keys().isdisjoint(SCALE + ROTATION + COLOR)
    if not is_splats and ply.tables.get("face", Table("face", 0)).count:
        raise ValueError("it is a mesh of triangles, not splats")
    is_flat, is_linear = "scale_2" not in vertex.columns, "opacity_linear" in vertex.columns
    groups = [
        [*SCALE[:2], SCALE[1 if is_flat else 2]],
        ROTATION,
        ["opacity_linear" if is_linear else "opacity"],
        COLOR + higher_sh_columns(vertex.columns),
    ]
    needed = dict.fromkeys(POSITION + [name for names in groups for name in names] * is_splats)
    vertex.require(needed)
    if is_splats and (others := [name for name in vertex.columns if name not in {*needed, *NORMAL, "opacity"}]):
        request.note(f"its other columns are left out: {others[:8]!a}")
    [table] = ply.open("vertex")
    first = table(slice(0, min(checked_count(vertex.count), BATCH)))
    is_wide = any(first.dtype[name].str[1:] in {"f8", "i4", "u4"} for name in POSITION)
    centers_of = picker(first.dtype, POSITION, np.float64 if is_wide else np.float32)
    if not is_splats:
        points = table(slice(0, vertex.count))
        return HeldCloud(ply_points.balls(points, centers_of(points), facts["up"]))

    pickers = [picker(first.dtype, names) for names in groups]
    origin = origin_of(centers_of(first))
    facts |= {"origin": origin} | ({"training": "2d"} if is_flat else {})

    def cut(rows: slice) -> SplatCloud:
        block = table(rows)
        centers = (centers_of(block) - origin).astype(np.float32) if is_wide else centers_of(block)
        scales, rotations, opacities, sh = (pick(block) for pick in pickers)
        opacities = np.maximum(opacities[:, 0], 0) if is_linear else sigmoid(opacities[:, 0])
        sh = sh.reshape(len(sh), sh.shape[1] // 3, 3)
        return SplatCloud(centers, np.exp(scales), rotations, opacities, sh=sh, **facts, copy=False)

    return LazyCloud(vertex.count, cut)


def higher_sh_columns(columns: Iterable[str]) -> list[str]:
    """The file has one channel after another. These are its columns in the order of a cloud's `sh`."""
    count = sum(name.startswith("f_rest_") for name in columns)
    if count / 3 + 1 not in SH_SIZES:
        raise ValueError(f"it has {count} f_rest columns, which fits no SH degree")
    return [f"f_rest_{channel * count // 3 + term}" for term in range(count // 3) for channel in range(3)]


def _vertex_table(ply: PlyFile) -> Table:
    if "vertex" not in ply.tables:
        raise ValueError("it has no vertex element")
    if "codebook_centers" in ply.tables:
        raise ValueError("it is a codebook-quantised PLY, which cannot be read")
    return ply.tables["vertex"]


def write(cloud: LazyCloud, output: Output) -> None:
    """In the original trainer's column order, which the most programs accept."""
    empty, stream = cloud.empty, output.stream

    def write_from_start(count: int, is_linear: bool) -> tuple[int, bool]:
        stream.seek(0)
        stream.write(_header(empty, count, is_linear))
        return _write_rows(cloud, output, is_linear)

    # Only the rows can tell how many they are, and whether any opacity is above 1.
    output.count, is_linear = write_from_start(cloud.count, False)
    if is_linear or len(str(output.count)) < len(str(cloud.count)):
        write_from_start(output.count, is_linear)
    stream.truncate()
    stream.seek(0)
    stream.write(_header(empty, output.count, is_linear))


def _header(empty: SplatCloud, count: int, is_linear: bool) -> bytes:
    higher = [f"f_rest_{index}" for index in range(3 * empty.sh.shape[1] - 3)]
    names = [*NORMAL, *COLOR, *higher, "opacity", *SCALE, *sorted(ROTATION), *["opacity_linear"] * is_linear]
    columns = dict.fromkeys(POSITION, "double" if empty.origin.any() else "float") | dict.fromkeys(names, "float")
    return header(ply_comments.declaring(empty, with_origin=False), {"vertex": (count, columns)})


def _write_rows(cloud: LazyCloud, output: Output, is_linear: bool) -> tuple[int, bool]:
    empty, count, is_above_one = cloud.empty, 0, False
    is_wide, higher = empty.origin.any(), empty.sh.shape[1] - 1
    color = 9 if is_wide else 6
    opacity = color + 3 + 3 * higher
    room = np.zeros((BATCH, opacity + 8 + is_linear), np.float32)
    for batch in cloud.in_batches(output.stages.next(1)):
        table, sh = room[: len(batch)], batch.sh.reshape(len(batch), 3 + 3 * higher)
        _place(table, 0, (batch.centers + batch.origin).view(np.float32) if is_wide else batch.centers)
        _place(table, color, sh[:, :3])
        for channel in range(3):
            table[:, color + 3 + channel * higher :][:, :higher] = sh[:, 3 + channel :: 3]
        alpha = batch.opacities.clip(LEAST_ALPHA, 1 - LEAST_ALPHA)
        table[:, opacity] = np.log(alpha / (1 - alpha))
        _place(table, opacity + 1, log_scales(batch.scales))
        table[:, opacity + 4] = batch.rotations[:, 3]
        _place(table, opacity + 5, batch.rotations[:, :3])
        if is_linear:
            table[:, -1] = batch.opacities
        output.stream.write(table.data)
        count += len(batch)
        is_above_one |= bool(batch.opacities.max(initial=0) > 1)
    return count, is_above_one


def _place(table: Array, first: int, columns: Array) -> None:
    as_records(table[:, first : first + columns.shape[1]])[:] = as_records(columns)


FORMAT = Format("ply", is_ply, read, {".ply": write})
