"""A shape at a scale, as the pieces that pybullet takes. Solids that are alike share one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyglm import glm

from engine.geometry import unit_box, unit_cylinder, unit_sphere
from engine.maths import Array
from engine.physics.shape import Shape

# pybullet takes 8,192 vertices and 32,768 indices at a time on macOS.
MOST_VERTICES, MOST_TRIANGLES = 8_000, 10_000
THINNEST = 1e-4
SHAPE_BYTES, VERTEX_BYTES, TRIANGLE_BYTES = 4_000, 60, 220  # that pybullet keeps, as measured


@dataclass(frozen=True, eq=False)
class Piece:
    """What makes one collision shape."""

    kind: str
    arguments: dict[str, Any]

    @property
    def is_surface(self) -> bool:
        return "indices" in self.arguments

    @property
    def size(self) -> int:
        """In bytes."""
        vertices, indices = (len(self.arguments.get(name, ())) for name in ("vertices", "indices"))
        return SHAPE_BYTES + VERTEX_BYTES * vertices + TRIANGLE_BYTES * indices // 3


class Form:
    def __init__(self, shape: Shape, stretch: Array, dynamic: bool) -> None:
        """`stretch` is the scale and shear of the entity."""
        self._shape, self._stretch = shape, stretch
        geometry, vertices = shape.geometry, self.vertices()
        self.size = geometry.vertices.nbytes + geometry.triangles.nbytes
        """The bytes that it keeps alive, apart from its pieces."""
        sides = np.maximum(np.abs(np.diag(stretch)) * shape.extent, THINNEST)
        unsheared = np.abs(stretch - np.diag(np.diag(stretch))).max() < 1e-6
        self.is_ball = geometry is unit_sphere() and unsheared and np.ptp(sides) < 1e-6
        centre, self.core = np.zeros(3), 0.0
        """The radius of a ball about the centre of mass that fits inside."""
        if self.is_ball or (geometry is unit_box() and unsheared):
            centre, self.core, self.size = stretch @ shape.offset, sides.min() / 2, 0
            ball, box = Piece("GEOM_SPHERE", {"radius": sides[0] / 2}), Piece("GEOM_BOX", {"halfExtents": sides / 2})
            self.pieces = [ball if self.is_ball else box]
        elif dynamic:
            corners, centre, self.core = _convex_hull(vertices)
            self.pieces = [_hull_piece(corners - centre)]
        elif geometry in (unit_box(), unit_sphere(), unit_cylinder()):
            self.pieces = [_hull_piece(np.unique(vertices.round(6), axis=0))]
        else:
            self.pieces = [
                Piece("GEOM_MESH", {"vertices": some, "indices": indices})
                for some, indices in split_mesh(vertices, self.triangles())
            ]
        self.centre = glm.dvec3(*centre.tolist())
        """Of mass, from the entity's origin."""
        self.radius, self.reach = (float(np.linalg.norm(vertices - at, axis=1).max()) for at in (np.zeros(3), centre))
        """How far it extends from the entity's origin, and from the centre of mass."""

    def vertices(self) -> Array:
        shape = self._shape
        return np.asarray((shape.geometry.vertices * np.array(shape.extent) + shape.offset) @ self._stretch.T)

    def triangles(self) -> Array:
        return self._shape.geometry.triangles[:, :: -1 if np.linalg.det(self._stretch) < 0 else 1]


def _hull_piece(corners: Array) -> Piece:
    return Piece("GEOM_MESH", {"vertices": corners[:: -(-len(corners) // MOST_VERTICES)]})


def split_mesh(vertices: Array, triangles: Array, most: int = MOST_TRIANGLES) -> Iterator[tuple[Array, Array]]:
    """Halve a mesh across its longest side until no part has over `most` triangles. Gives vertices and indices."""
    waiting = [(triangles, vertices.T.take(triangles.T, axis=1).sum(axis=1))]
    while waiting:
        triangles, centres = waiting.pop()
        if len(triangles) <= most:
            used, indices = np.unique(triangles.ravel(), return_inverse=True)
            if len(used) <= MOST_VERTICES:
                yield vertices[used], indices.astype(np.uint16)
                continue
        order = np.argpartition(centres[np.ptp(centres, axis=1).argmax()], len(triangles) // 2)
        waiting += [(triangles[half], centres.take(half, axis=1)) for half in np.array_split(order, 2)[::-1]]


def _convex_hull(points: Array) -> tuple[Array, Array, float]:
    """Its corners, its centre of mass, and the radius of the ball around that which fits inside."""
    from scipy.spatial import ConvexHull  # slow to import, and most games have no such body

    thickened = (points[:, None] + THINNEST * np.vstack([np.eye(3), -np.ones(3)])).reshape(-1, 3)
    hull = ConvexHull(thickened if np.linalg.matrix_rank(points - points[0], THINNEST) < 3 else points)
    corners = hull.points[hull.vertices]
    inside = corners.mean(axis=0)
    faces = hull.points[hull.simplices] - inside
    centre = inside + np.average(faces.sum(axis=1) / 4, axis=0, weights=np.abs(np.linalg.det(faces)))
    return corners, centre, float(-(hull.equations @ [*centre, 1]).max())
