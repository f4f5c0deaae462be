"""Triangles as arrays, and the unit shapes that the primitive meshes share."""

from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from engine.maths import Array

SIDES = 32  # of a round shape


class Geometry:
    """Indexed triangles. Without `normals`, faces that share vertices are shaded smoothly."""

    def __init__(
        self,
        vertices: ArrayLike,
        triangles: ArrayLike,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        *,
        second_uvs: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        joints: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        """The last four have four numbers for each vertex, as in glTF. `colors` are linear."""
        self.vertices = _rows(vertices, "vertices", 3)
        count = len(self.vertices)
        indices = np.asarray(triangles)
        if indices.dtype.kind not in "iu" or indices.size % 3 or not indices.size:
            raise ValueError("triangles must be vertex numbers, three for each triangle")
        if indices.min() < 0 or indices.max() >= count:
            raise ValueError(f"triangles name a vertex outside 0 to {count - 1}")
        self.triangles: Array = indices.reshape(-1, 3).astype(np.int32)
        self.rough_triangles = self.triangles
        """Fewer, where those would do for a blurred outline."""
        self.normals = None if normals is None else _rows(normals, "normals", 3, count)
        self.uvs = None if uvs is None else _rows(uvs, "uvs", 2, count)
        self.second_uvs = None if second_uvs is None else _rows(second_uvs, "second_uvs", 2, count)
        self.tangents = None if tangents is None else _rows(tangents, "tangents", 4, count)
        self.colors = None if colors is None else _rows(colors, "colors", 4, count)
        self.joints = None if joints is None else _rows(joints, "joints", 4, count)
        self.weights = None if weights is None else _rows(weights, "weights", 4, count)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The middle of the vertices' box, and half its size."""
        low, high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        return (high + low) / 2, (high - low) / 2

    def smooth_normals(self) -> Array:
        normals = np.zeros_like(self.vertices)
        np.add.at(normals, self.triangles, area_vectors(self.vertices[self.triangles])[:, None])
        return np.asarray(normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30))


def area_vectors(corners: Array) -> Array:
    """For (N, 3, 3) triangles, their normals times their areas."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def _rows(values: ArrayLike, name: str, width: int, count: int | None = None) -> Array:
    array = np.array(values, np.float32)
    if array.shape[1:] != (width,) or count not in (None, len(array)) or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite numbers of shape ({count or 'N'}, {width})")
    return array


def _grid_triangles(rows: int, columns: int, step: int = 1) -> Array:
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1:step, :-1:step].reshape(-1, 1)
    return np.asarray(corner + step * np.array([0, columns, 1, 1, columns, columns + 1]), np.int32).reshape(-1, 3)


@cache
def unit_box() -> Geometry:
    x, y, z = np.eye(3)
    faces = np.array([(x, y), (-x, y), (z, y), (-z, y), (y, -z), (-y, z)])
    normals, tops = faces[:, None, 0], faces[:, None, 1]
    uvs = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
    corners = normals / 2 + (uvs[:, :1] - 0.5) * np.cross(tops, normals) + (0.5 - uvs[:, 1:]) * tops
    triangles = _grid_triangles(2, 2) + 4 * np.arange(6)[:, None, None]
    return Geometry(corners.reshape(-1, 3), triangles, np.repeat(faces[:, 0], 4, axis=0), np.tile(uvs, (6, 1)))


def _lathe(outline: Array) -> Geometry:
    """Spin an outline about y. Its rows, top to bottom: radius, height, the normal's two, and v."""
    radius, height, outward, upward, v = outline.T[:, :, None]
    u = np.linspace(0, 1, SIDES + 1)
    sin, cos = -np.sin(2 * np.pi * u), -np.cos(2 * np.pi * u)
    columns = radius * sin, height, radius * cos, outward * sin, upward, outward * cos, u, v
    table = np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, 8)
    return Geometry(table[:, :3], _grid_triangles(len(outline), SIDES + 1), table[:, 3:6], table[:, 6:])


@cache
def unit_sphere() -> Geometry:
    v = np.linspace(0, 1, 17)
    outward, upward = np.sin(np.pi * v), np.cos(np.pi * v)
    sphere = _lathe(np.column_stack([outward / 2, upward / 2, outward, upward, v]))
    sphere.rough_triangles = _grid_triangles(len(v), SIDES + 1, step=4)
    return sphere


@cache
def unit_cylinder() -> Geometry:
    top = [(0, 0.5, 0, 1, 0), (0.5, 0.5, 0, 1, 0), (0.5, 0.5, 1, 0, 0)]
    bottom = [(0.5, -0.5, 1, 0, 1), (0.5, -0.5, 0, -1, 1), (0, -0.5, 0, -1, 1)]
    return _lathe(np.array(top + bottom))
