"""The PLY of splat trainers, with columns in any order, and plain point clouds."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from engine import Array
from splat_plugin.axes import Up
from splat_plugin.cloud import SH_SIZES, SplatCloud
from splat_plugin.formats.common import TRAINED_UP, Format, Progress, Request, sigmoid
from splat_plugin.formats.ply_tables import TYPES, PlyFile, Table

POSITION = ["x", "y", "z"]
ROTATION = ["rot_1", "rot_2", "rot_3", "rot_0"]
POINT_COLORS = (["red", "green", "blue"], ["r", "g", "b"], ["diffuse_red", "diffuse_green", "diffuse_blue"])


def read(request: Request) -> SplatCloud:
    with request.path.open("rb") as stream:
        ply = PlyFile(stream)
        vertex = _vertex_table(ply)
        is_splats = any(name.startswith(("scale_", "rot_", "f_dc_")) for name in vertex.columns)
        if not is_splats and ply.tables.get("face", Table("face", 0)).count:
            raise ValueError("it is a mesh of triangles, not splats")
        groups = _splat_columns(vertex) if is_splats else _point_columns(vertex)
        if missing := [name for names in groups for name in names if name not in vertex.columns]:
            raise ValueError(f"it lacks the columns {', '.join(missing)}")
        arrays = _gather(ply.blocks("vertex"), vertex, groups, request.progress)
    return (_splats if is_splats else _points)(vertex, arrays, _declared_up(ply.comments))


def write(cloud: SplatCloud, stream: BinaryIO) -> None:
    """In the original trainer's column order, which the most programs accept."""
    rest = [f"f_rest_{index}" for index in range(3 * cloud.sh.shape[1] - 3)]
    opacity = "opacity_linear" if cloud.opacities.max(initial=0) > 1 else "opacity"
    names = [
        "nx",
        "ny",
        "nz",
        "f_dc_0",
        "f_dc_1",
        "f_dc_2",
        *rest,
        opacity,
        "scale_0",
        "scale_1",
        "scale_2",
        *sorted(ROTATION),
    ]
    position = "double" if cloud.origin.any() else "float"
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud)}"]
    header += [*(f"property {position} {name}" for name in POSITION), *(f"property float {name}" for name in names)]
    stream.write("\n".join([*header, "end_header\n"]).encode())
    row = np.dtype([("position", f"<{TYPES[position]}", 3), ("others", "<f4", len(names))])
    for start in range(0, len(cloud), 1 << 14):
        some = slice(start, start + (1 << 14))
        sh, alpha = cloud.sh[some], cloud.opacities[some]
        if opacity == "opacity":
            alpha = alpha.clip(1e-6, 1 - 1e-6)
            alpha = np.log(alpha / (1 - alpha))
        by_channel = sh[:, 1:].transpose(0, 2, 1).reshape(len(sh), -1)
        shape = np.log(cloud.scales[some].clip(1e-12)), np.roll(cloud.rotations[some], 1, axis=1)
        rows = np.empty(len(sh), row)
        rows["position"] = cloud.centers[some] + cloud.origin
        rows["others"] = np.column_stack([np.zeros((len(sh), 3), np.float32), sh[:, 0], by_channel, alpha, *shape])
        stream.write(rows.tobytes())


def _vertex_table(ply: PlyFile) -> Table:
    if "vertex" not in ply.tables:
        raise ValueError("it has no vertex element")
    if "packed_position" in ply.tables["vertex"].columns:
        raise ValueError("it is a compressed PLY, which cannot be read")
    if "codebook_centers" in ply.tables:
        raise ValueError("it is a codebook-quantised PLY, which cannot be read")
    return ply.tables["vertex"]


def _splat_columns(vertex: Table) -> list[list[str]]:
    rest = sum(name.startswith("f_rest_") for name in vertex.columns)
    if rest / 3 + 1 not in SH_SIZES:
        raise ValueError(f"it has {rest} f_rest columns, which fits no SH degree")
    sh = [f"f_dc_{channel}" for channel in range(3)]
    sh += [f"f_rest_{channel * rest // 3 + term}" for term in range(rest // 3) for channel in range(3)]
    scales = ["scale_0", "scale_1", *({"scale_2"} & vertex.columns.keys())]  # 2DGS has two
    return [POSITION, scales, ROTATION, ["opacity_linear" if "opacity_linear" in vertex.columns else "opacity"], sh]


def _point_columns(vertex: Table) -> list[list[str]]:
    return [POSITION, next((names for names in POINT_COLORS if names[0] in vertex.columns), [])]


def _gather(blocks: Iterator[Array], vertex: Table, groups: list[list[str]], progress: Progress) -> list[Array]:
    """One contiguous array for each group of columns."""
    is_wide = any(vertex.columns[name][0] in {"f8", "i4", "u4"} for name in POSITION)
    types = [np.float64 if is_wide and names is POSITION else np.float32 for names in groups]
    arrays = [np.empty((vertex.count, len(names)), kind) for names, kind in zip(groups, types, strict=True)]
    start = 0
    for block in blocks:
        for array, names in zip(arrays, groups, strict=True):
            for column, name in enumerate(names):
                array[start : start + len(block), column] = block[name]
        start += len(block)
        progress(start / vertex.count)
    return arrays


def _splats(vertex: Table, arrays: list[Array], up: Up) -> SplatCloud:
    centers, scales, rotations, opacities, sh = arrays
    np.exp(scales, out=scales)
    if scales.shape[1] == 2:
        scales = np.pad(scales, ((0, 0), (0, 1)))
    opacities = opacities[:, 0] if "opacity_linear" in vertex.columns else sigmoid(opacities[:, 0])
    sh = sh.reshape(vertex.count, sh.shape[1] // 3, 3)
    return SplatCloud(centers, scales, rotations, opacities, sh=sh, up=up, copy=False)


def _points(vertex: Table, arrays: list[Array], up: Up) -> SplatCloud:
    """Each point becomes a ball that reaches its neighbours."""
    from scipy.spatial import KDTree  # slow to import, and rarely needed

    centers, colors = arrays
    if names := _point_columns(vertex)[1]:
        kind = np.dtype(vertex.columns[names[0]][0])
        colors /= 65535 if kind.itemsize == 2 else 255 if kind.kind != "f" or (colors > 1.5).any() else 1
    else:
        colors = np.full((len(centers), 3), 0.8)
    finite = np.isfinite(centers).all(axis=1)
    radii = np.full(len(centers), 0.01)
    if finite.sum() > 3:
        spacing = np.mean(KDTree(centers[finite]).query(centers[finite], [2, 3, 4], workers=-1)[0], axis=1)
        radii[finite] = 0.5 * np.minimum(spacing, 4 * np.median(spacing))  # a stray point stays small
    rotations = np.tile([0, 0, 0, 1], (len(centers), 1))
    return SplatCloud(centers, np.outer(radii, [1, 1, 1]), rotations, np.ones(len(centers)), colors, up=up)


def _declared_up(comments: list[str]) -> Up:
    text = "\n".join(comments).lower()
    for axis in reversed(re.findall(r"^vertical axis: *(.+)$", text, re.MULTILINE)):
        if axis in {"x", "y", "z"}:  # the letter has no sign, and Brush means -z where Nerfstudio means +z
            return {"x": "+x", "y": "-y", "z": "-z" if "brush" in text else "+z"}[axis]
        numbers = tuple(float(number) for number in re.findall(r"-?\d*\.?\d+(?:e-?\d+)?", axis))
        if len(numbers) == 3 and any(numbers):
            return numbers
    return TRAINED_UP


FORMAT = Format("ply", lambda path, head: head.removeprefix(b"\xef\xbb\xbf").split()[:1] == [b"ply"], read)
