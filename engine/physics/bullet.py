"""One pybullet world, and the collision shapes that it has been given.

pybullet frees nothing of a shape, and not all of a body, until it is disconnected. So each shape is made once,
and what has been spent is counted, for the scene to move to a fresh world when much of it is waste.
"""

from collections.abc import Iterable
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from engine.maths import Array, Numbers
from engine.physics.form import Form, Piece
from engine.physics.shape import Shape
from engine.quiet import no_stderr

BODY_BYTES, CORNER_BYTES = 1_000, 2  # that each body leaves behind: as measured, and for each vertex of its shape
PARKED_BYTES = 20_000  # more than it takes, as it costs time too
PARKING = 0, 1e7, 0


class PhysicsError(RuntimeError):
    """Physics cannot start, or an entity cannot be made solid as it is."""


@cache
def _pybullet() -> Any:
    try:
        with no_stderr():  # its C code prints a banner on import
            import pybullet
    except ImportError as error:
        raise PhysicsError("physics needs pybullet: conda install -c conda-forge pybullet") from error
    return pybullet


class Lists:
    """pybullet never lets go of the lists of vertices and indices that it is given, so it is always given these."""

    def __init__(self) -> None:
        self._rows: list[list[float]] = []
        self._lent: dict[str, list[Any]] = {"vertices": [], "indices": []}

    def lend(self, name: str, values: Any) -> Any:
        values = np.asarray(values).tolist()
        if name == "vertices":
            self._rows += [[] for _ in range(len(values) - len(self._rows))]
            for row, vertex in zip(self._rows, values, strict=False):
                row[:] = vertex
            values = self._rows[: len(values)]
        if name not in self._lent:
            return values
        self._lent[name][:] = values
        return self._lent[name]


class Bullet:
    """Has pybullet's constants, and its functions with the client filled in."""

    def __init__(self, lists: Lists) -> None:
        self.module, self._lists = _pybullet(), lists
        self.client = self.module.connect(self.module.DIRECT)
        self.spent = 0
        """Bytes, roughly."""
        self._forms: dict[object, Form] = {}
        self._primitives: dict[object, Piece] = {}
        self._shapes: dict[Piece, int] = {}
        self._paired: set[int] = set()
        self._parked: set[int] = set()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.module, name)
        setattr(self, name, partial(found, physicsClientId=self.client) if callable(found) else found)
        return getattr(self, name)

    @cached_property
    def ground(self) -> int:
        """A body with no shape at the origin, for joints to hold on to."""
        body: int = self.createMultiBody(0, useMaximalCoordinates=True)
        self.park(body, (0, 0, 0))
        return body

    def sphere(self, radius: float) -> int:
        return self._primitive("GEOM_SPHERE", radius=round(radius, 6))

    def box(self, size: Numbers) -> int:
        return self._primitive("GEOM_BOX", halfExtents=tuple(round(side / 2, 6) for side in size))

    def capsule(self, radius: float, length: float) -> int:
        """Along z, with `length` between the centres of its ends."""
        return self._primitive("GEOM_CAPSULE", radius=radius, height=length)

    def form(self, shape: Shape, stretch: Array, dynamic: bool) -> Form:
        key = shape.geometry, *shape.extent, *shape.offset, *stretch.round(6).ravel().tolist(), dynamic
        if key not in self._forms:
            self._forms[key] = Form(shape, stretch, dynamic)
            self.spent += self._forms[key].size
        return self._forms[key]

    def inherit(self, old: "Bullet", forms: set[Form]) -> None:
        self._forms = {key: form for key, form in old._forms.items() if form in forms}
        self.spent += sum(form.size for form in forms)

    def shape(self, piece: Piece) -> int:
        if piece not in self._shapes:
            arguments = {name: self._lists.lend(name, value) for name, value in piece.arguments.items()}
            if piece.is_surface:
                arguments["flags"] = self.GEOM_FORCE_CONCAVE_TRIMESH | self.GEOM_CONCAVE_INTERNAL_EDGE
            self._shapes[piece] = self.createCollisionShape(getattr(self, piece.kind), **arguments)
            self.spent += piece.size
        return self._shapes[piece]

    def lacks_surface(self, piece: Piece) -> bool:
        """Whether it is made of triangles, which are slow to hand over, and has not been yet."""
        return piece.is_surface and piece not in self._shapes

    def add_body(self, piece: Piece, mass: float, position: Numbers, rotation: Numbers, maximal: bool) -> int:
        self.spent += body_size(piece)
        body: int = self.createMultiBody(
            mass, self.shape(piece), basePosition=position, baseOrientation=rotation, useMaximalCoordinates=maximal
        )
        return body

    def remove_body(self, body: int) -> None:
        if body in self._paired:  # pybullet would hand its number, and so its pairs, to the next body
            self.park(body, PARKING)
        else:
            self.removeBody(body)

    def park(self, body: int, position: Numbers) -> None:
        self.setCollisionFilterGroupMask(body, -1, 0, 0)
        self.resetBasePositionAndOrientation(body, position, (0, 0, 0, 1))
        self.changeDynamics(body, -1, mass=0, activationState=self.ACTIVATION_STATE_ENABLE_SLEEPING)
        self.changeDynamics(body, -1, activationState=self.ACTIVATION_STATE_SLEEP)
        self._parked.add(body)
        self.spent += PARKED_BYTES

    def let_pass(self, body: int, others: Iterable[int]) -> None:
        """They do not collide, for as long as `body` lasts."""
        for other in others:
            self.setCollisionFilterPair(body, other, -1, -1, 0)
            self._paired |= {body, other}

    def bodies_within(self, low: Numbers, high: Numbers) -> list[int]:
        return [body for body, _ in self.getOverlappingObjects(low, high) or () if body not in self._parked]

    def touches(self, shape: int, position: Numbers, rotation: Numbers, body: int) -> tuple[Any, ...]:
        """The contact points of a shape, held at a pose, with a body."""
        points: tuple[Any, ...] = self.getClosestPoints(
            -1, body, 0, collisionShapeA=shape, collisionShapePositionA=position, collisionShapeOrientationA=rotation
        )
        return points

    def _primitive(self, kind: str, **size: object) -> int:
        key = kind, *size.values()
        if key not in self._primitives:
            self._primitives[key] = Piece(kind, size)
        return self.shape(self._primitives[key])


def body_size(piece: Piece) -> int:
    return BODY_BYTES + CORNER_BYTES * len(piece.arguments.get("vertices", ()))
