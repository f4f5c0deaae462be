"""An entity as pybullet knows it."""

from __future__ import annotations

from enum import IntFlag
from typing import TYPE_CHECKING

import numpy as np
from pyglm import glm

from engine import turns
from engine.geometry import unit_box, unit_cylinder, unit_sphere
from engine.maths import Array, Numbers
from engine.physics.bullet import Bullet
from engine.physics.shape import Shape

if TYPE_CHECKING:
    from engine.entity import Entity
    from engine.physics.body import Body

UNSTOPPABLE = 1e6  # kilograms; pybullet has no kinematic bodies, so a moving one is made this heavy
TELEPORT_SPEED = 60  # metres a second; a faster move strikes nothing on its way
REST_SPEED = 0.05  # metres and radians a second; Bullet's own 0.8 stops a slow slide dead
ROLLING_DRAG = 0.25  # or a ball rolls for ever
THINNEST = 1e-4
RAYS = 1  # the group that Bullet gives them


class Group(IntFlag):
    STATIC = 2
    KINEMATIC = 4
    HEAVY = 8
    LIGHT = 16
    """A dynamic body that characters push."""
    LEAVING = 32
    """A light body that was put inside a character, as a thrown ball is, and passes out of it."""
    CHARACTER = 64

    DYNAMIC = HEAVY | LIGHT | LEAVING
    DRIVEN = KINEMATIC | CHARACTER
    OBSTACLE = STATIC | KINEMATIC | HEAVY


_COLLIDES_WITH = {
    Group.STATIC: Group.DYNAMIC,
    Group.KINEMATIC: Group.DYNAMIC,
    Group.HEAVY: Group.OBSTACLE | Group.DYNAMIC,
    Group.LIGHT: Group.OBSTACLE | Group.DYNAMIC | Group.CHARACTER,
    Group.LEAVING: Group.OBSTACLE | Group.DYNAMIC,
    Group.CHARACTER: Group.LIGHT,
}


class Solid:
    def __init__(self, bullet: Bullet, entity: Entity, shape: Shape, group: Group, body: Body | None) -> None:
        self.entity, self.group, self.body = entity, group, body
        self.guards_edges = shape.guards_edges
        self._bullet = bullet
        self._driving = False
        self.steps_to_go = 1
        self.position, self.rotation, self.stretch = self._entity_pose()
        """Of the entity's frame, when the solid was last placed. `stretch` is its scale and shear."""
        self.vertices = (shape.geometry.vertices * np.array(shape.extent) + shape.offset) @ self.stretch.T
        self.triangles = shape.geometry.triangles[:, :: -1 if np.linalg.det(self.stretch) < 0 else 1]
        self.radius = float(np.linalg.norm(self.vertices, axis=1).max())
        self.centre: Array = np.zeros(3)
        """Of mass, from the entity's origin."""
        self._core = 0.0
        self._is_ball = False
        self.shapes, is_surface = self._make_shapes(shape)
        self.ids = [self._make_body(one, is_surface) for one in self.shapes]
        self._driven_from = self.position, self.rotation
        self.regroup(group)

    @property
    def exists(self) -> bool:
        return bool(self.ids)

    def regroup(self, group: Group) -> None:
        self.group = group
        for body in self.ids:
            self._bullet.setCollisionFilterGroupMask(body, -1, group, _COLLIDES_WITH[group] | RAYS)

    def follow_entity(self) -> bool:
        """Go to where the entity is now. False if its scale has changed, which needs a new solid."""
        self.position, self.rotation, stretch = self._entity_pose()
        self._place(self.position, self.rotation)
        self.steps_to_go = 1
        return bool(np.abs(stretch - self.stretch).max() < 1e-6)

    def drive(self, dt: float, gravity: Array) -> bool:
        """Make the next step carry it towards its entity, pushing what is in the way. False once it is still."""
        start, end = self._driven_from, self._next_pose(dt)
        moving = end is not None
        if moving != self._driving:
            self._driving = moving
            for body in self.ids:
                self._bullet.changeDynamics(body, -1, mass=UNSTOPPABLE * moving)
        self._driven_from, self.steps_to_go = end or (self.position, self.rotation), max(1, self.steps_to_go - 1)
        if end:
            turn = end[1] * glm.inverse(start[1])
            turn = turn * -1 if turn.w < 0 else turn
            velocity = (self._centre_at(*end) - self._centre_at(*start)) / dt
            self._place(*start)
            self.set_motion(velocity - gravity * dt, tuple(glm.axis(turn) * glm.angle(turn) / dt))
        else:
            self._place(self.position, self.rotation)
            self._set_state(self._bullet.ACTIVATION_STATE_SLEEP)
        return moving

    def _next_pose(self, dt: float) -> tuple[Array, glm.dquat] | None:
        """Where the coming step takes a driven solid. None if it is there already, or is to jump there."""
        position, rotation = self._driven_from
        move = (self.position - position) / self.steps_to_go
        if np.linalg.norm(move) > TELEPORT_SPEED * dt or not (move.any() or rotation != self.rotation):
            return None
        if self.steps_to_go == 1:
            return self.position, self.rotation
        return position + move, glm.slerp(rotation, self.rotation, 1 / self.steps_to_go)

    def motion(self) -> tuple[Numbers, Numbers]:
        velocity, spin = self._bullet.getBaseVelocity(self.ids[0])
        return velocity, spin

    def set_motion(self, velocity: Numbers, spin: Numbers) -> None:
        for body in self.ids:
            self._bullet.resetBaseVelocity(body, velocity, spin)
        self.wake()

    def carries(self, point: Array, dt: float) -> Array:
        """How far the coming step takes a point that rides on it."""
        if self.group & Group.DYNAMIC:
            velocity, spin = self.motion()
            centre = self._bullet.getBasePositionAndOrientation(self.ids[0])[0]
            return np.asarray((velocity + np.cross(spin, point - centre)) * dt)
        if self.group is Group.STATIC or (end := self._next_pose(dt)) is None:
            return np.zeros(3)
        position, rotation = self._driven_from
        return np.asarray(end[0] + end[1] * glm.inverse(rotation) * glm.dvec3(point - position) - point)

    def wake(self) -> None:
        self._set_state(self._bullet.ACTIVATION_STATE_WAKE_UP)

    def neighbours(self) -> set[int]:
        boxes = (self._bullet.getAABB(body) for body in self.ids)
        return {other for box in boxes for other in self._bullet.bodies_within(*box)} - set(self.ids)

    def world_triangles(self) -> Array:
        turn = np.array(glm.mat3_cast(self.rotation))
        return np.asarray((self.vertices @ turn.T + self.position)[self.triangles])

    def remove(self) -> None:
        for body in self.ids:
            self._bullet.removeBody(body)
        self.ids = []

    def _entity_pose(self) -> tuple[Array, glm.dquat, Array]:
        matrix = self.entity.world_matrix
        if self.group is Group.CHARACTER:  # stays upright, and its size is in metres
            return matrix[:3, 3], glm.dquat(), np.eye(3)
        rotation = turns.quaternion(self.entity.world_rotation)
        return matrix[:3, 3], rotation, np.array(glm.mat3_cast(rotation)).T @ matrix[:3, :3]

    def _centre_at(self, position: Array, rotation: glm.dquat) -> Array:
        return np.asarray(position + rotation * glm.dvec3(self.centre))

    def _place(self, position: Array, rotation: glm.dquat) -> None:
        motion = self.motion() if self.group & Group.DYNAMIC else None
        for body in self.ids:
            self._bullet.resetBasePositionAndOrientation(
                body, self._centre_at(position, rotation), turns.xyzw(rotation)
            )
        if motion:
            self.set_motion(*motion)

    def _set_state(self, state: int) -> None:
        for body in self.ids:
            self._bullet.changeDynamics(body, -1, activationState=state)

    def _make_shapes(self, shape: Shape) -> tuple[list[int], bool]:
        """pybullet's shapes, and whether they are bare triangles."""
        size = np.maximum(np.abs(np.diag(self.stretch)) * shape.extent, THINNEST)
        unsheared = np.abs(self.stretch - np.diag(np.diag(self.stretch))).max() < 1e-6
        self._is_ball = shape.geometry is unit_sphere() and unsheared and np.ptp(size) < 1e-6
        if self._is_ball or (shape.geometry is unit_box() and unsheared):
            self.centre, self._core = self.stretch @ shape.offset, size.min() / 2
            return [self._bullet.sphere(size[0] / 2) if self._is_ball else self._bullet.box(size)], False
        if self.group & Group.DYNAMIC:
            corners, self.centre, self._core = _convex_hull(self.vertices)
            return [self._bullet.hull(corners - self.centre)], False
        if shape.geometry in (unit_box(), unit_sphere(), unit_cylinder()):
            return [self._bullet.hull(np.unique(self.vertices.round(6), axis=0))], False
        return self._bullet.surface(self.vertices, self.triangles), True

    def _make_body(self, shape: int, is_surface: bool) -> int:
        bullet, body = self._bullet, self.body
        dynamic = body is not None and body.is_dynamic
        # Only maximal bodies are swept, so as not to tunnel; only the others smooth over inner edges.
        made: int = bullet.createMultiBody(
            body.mass if body and dynamic else UNSTOPPABLE * bool(self.group & Group.DRIVEN),
            shape,
            basePosition=self._centre_at(self.position, self.rotation),
            baseOrientation=turns.xyzw(self.rotation),
            useMaximalCoordinates=not (is_surface and self.group is Group.STATIC),
        )
        bounce, friction = (0.0, 0.6) if dynamic else (0, 0) if self.group is Group.CHARACTER else (1, 1.0)
        bounce = bounce if body is None or body.bounce is None else body.bounce
        friction = friction if body is None or body.friction is None else body.friction
        settings = {"restitution": bounce, "lateralFriction": friction}
        bullet.changeDynamics(made, -1, activationState=bullet.ACTIVATION_STATE_ENABLE_SLEEPING, **settings)
        if dynamic:
            bullet.changeDynamics(
                made,
                -1,
                ccdSweptSphereRadius=0.8 * self._core,
                contactProcessingThreshold=0,  # or sweeping spoils the bounce
                sleepThreshold=REST_SPEED**2,
                angularDamping=ROLLING_DRAG * (self._is_ball or bool(self.centre.any())),
            )
        else:
            bullet.changeDynamics(made, -1, mass=0, activationState=bullet.ACTIVATION_STATE_SLEEP)
        return made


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
