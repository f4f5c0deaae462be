"""One pybullet world, and the collision shapes that it has been given."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from engine.maths import Array, Numbers

# pybullet takes 8,192 vertices and 32,768 indices at a time on macOS.
MOST_VERTICES, MOST_TRIANGLES = 8_000, 10_000


class PhysicsError(RuntimeError):
    pass


@cache
def _pybullet() -> Any:
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)  # its C code prints a banner on import
            import pybullet
    except ImportError as error:
        raise PhysicsError("physics needs pybullet: conda install -c conda-forge pybullet") from error
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    return pybullet


class Bullet:
    """Has pybullet's constants, and its functions with the client filled in."""

    def __init__(self) -> None:
        self.module = _pybullet()
        self.client = self.module.connect(self.module.DIRECT)
        # pybullet never frees a shape that was used, so each is made once.
        self._shapes: dict[object, list[int]] = {}

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.module, name)
        setattr(self, name, partial(found, physicsClientId=self.client) if callable(found) else found)
        return getattr(self, name)

    def sphere(self, radius: float) -> int:
        return self._primitive(self.GEOM_SPHERE, radius=round(radius, 6))

    def box(self, size: Numbers) -> int:
        return self._primitive(self.GEOM_BOX, halfExtents=tuple(round(side / 2, 6) for side in size))

    def capsule(self, radius: float, length: float) -> int:
        """Along z, with `length` between the centres of its ends."""
        return self._primitive(self.GEOM_CAPSULE, radius=radius, height=length)

    def hull(self, corners: Array) -> int:
        key = _digest(corners)
        if key not in self._shapes:
            kept = corners[:: -(-len(corners) // MOST_VERTICES)]
            self._shapes[key] = [self.createCollisionShape(self.GEOM_MESH, vertices=kept.tolist())]
        return self._shapes[key][0]

    def surface(self, vertices: Array, triangles: Array) -> list[int]:
        key = _digest(vertices), _digest(triangles)
        if key not in self._shapes:
            flags = self.GEOM_FORCE_CONCAVE_TRIMESH | self.GEOM_CONCAVE_INTERNAL_EDGE
            self._shapes[key] = [
                self.createCollisionShape(self.GEOM_MESH, vertices=v.tolist(), indices=i.tolist(), flags=flags)
                for v, i in _pieces(vertices, triangles, vertices[triangles].mean(axis=1))
            ]
        return self._shapes[key]

    def bodies_within(self, low: Numbers, high: Numbers) -> list[int]:
        return [body for body, _ in self.getOverlappingObjects(low, high) or ()]

    def touches(self, shape: int, position: Numbers, rotation: Numbers, body: int) -> tuple[Any, ...]:
        """The contact points of a shape, held at a pose, with a body."""
        points: tuple[Any, ...] = self.getClosestPoints(
            -1, body, 0, collisionShapeA=shape, collisionShapePositionA=position, collisionShapeOrientationA=rotation
        )
        return points

    def _primitive(self, kind: int, **size: object) -> int:
        key = kind, *size.values()
        if key not in self._shapes:
            self._shapes[key] = [self.createCollisionShape(kind, **size)]
        return self._shapes[key][0]


def _digest(array: Array) -> bytes:
    return hashlib.sha1(array.round(5).tobytes(), usedforsecurity=False).digest()


def _pieces(vertices: Array, triangles: Array, centres: Array) -> Iterator[tuple[Array, Array]]:
    """Halve a mesh across its longest side until pybullet will take each piece."""
    if len(triangles) <= MOST_TRIANGLES:
        used, indices = np.unique(triangles.ravel(), return_inverse=True)
        if len(used) <= MOST_VERTICES:
            yield vertices[used], indices
            return
    order = np.argpartition(centres[:, np.ptp(centres, axis=0).argmax()], len(centres) // 2)
    for half in np.array_split(order, 2):
        yield from _pieces(vertices, triangles[half], centres[half])
