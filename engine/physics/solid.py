"""An entity as pybullet knows it."""

from __future__ import annotations

from enum import IntFlag
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from pyglm import glm

from engine import turns
from engine.maths import Array, Numbers
from engine.physics.bullet import Bullet
from engine.physics.form import Piece
from engine.physics.shape import Shape

if TYPE_CHECKING:
    from engine.entity import Entity
    from engine.physics.body import Body

UNSTOPPABLE = 1e6  # kilograms; pybullet has no kinematic bodies, so a moving one is made this heavy
TELEPORT_SPEED = 60  # metres a second; a faster move strikes nothing on its way
REST_SPEED = 0.05  # metres and radians a second; Bullet's own 0.8 stops a slow slide dead
ROLLING_DRAG = 0.25  # or a ball rolls for ever
RAYS = 1  # the group that Bullet gives them
UNSTRETCHED = np.eye(3)

Placing: TypeAlias = tuple[glm.dvec3, glm.dquat]


class Group(IntFlag):
    STATIC = 2
    KINEMATIC = 4
    HEAVY = 8
    """A dynamic body that stops characters: it weighs much, or it has a joint, which they must not tear."""
    LIGHT = 16
    """A dynamic body that characters push."""
    LEAVING = 32
    """A body that passes through characters: it is carried, or was put inside one, as a thrown ball is."""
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
        self.is_dynamic = bool(group & Group.DYNAMIC)
        self.guards_edges = shape.guards_edges
        self.steps_to_go = 1
        self.position, self.rotation, self.stretch = self._entity_pose()
        """Of the entity's frame, when the solid was last placed. `stretch` is its scale and shear."""
        self.form = bullet.form(shape, self.stretch, self.is_dynamic)
        self.radius = self.form.radius
        self._driven_from = self.position, self.rotation
        self.ids: list[int] = []
        self._driving = False
        self._enter(bullet)

    @property
    def exists(self) -> bool:
        return bool(self.ids)

    def move_to(self, bullet: Bullet) -> None:
        """Go on in another world."""
        motion = self.motion()
        self.position, self.rotation = self.pose()
        self._enter(bullet)
        if self.is_dynamic:
            self.set_motion(*motion)

    def regroup(self, group: Group, meets_static: bool = True) -> None:
        self.group = group
        mask = _COLLIDES_WITH[group] if meets_static else _COLLIDES_WITH[group] & ~Group.STATIC
        for body in self.ids:
            self._bullet.setCollisionFilterGroupMask(body, -1, group, int(mask) | RAYS)

    def follow_entity(self) -> bool:
        """Go to where the entity is now. False if its scale has changed, which needs a new solid."""
        self.position, self.rotation, stretch = self._entity_pose()
        self.place(self.position, self.rotation)
        self.steps_to_go = 1
        return stretch is self.stretch or bool(np.abs(stretch - self.stretch).max() < 1e-6)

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
            velocity = (self._centre_at(*end) - self._centre_at(*start)) / dt - glm.dvec3(*gravity.tolist()) * dt
            self.place(*start)
            self.set_motion(velocity, turn_vector(turn) / dt)
        else:
            self.place(self.position, self.rotation)
            self.sleep()
        return moving

    def _next_pose(self, dt: float) -> Placing | None:
        """Where the coming step takes a driven solid. None if it is there already, or is to jump there."""
        position, rotation = self._driven_from
        move = (self.position - position) / self.steps_to_go
        if glm.length(move) > TELEPORT_SPEED * dt or (self.position == position and rotation == self.rotation):
            return None
        if self.steps_to_go == 1:
            return self.position, self.rotation
        return position + move, glm.slerp(rotation, self.rotation, 1 / self.steps_to_go)

    def mass_pose(self) -> Placing:
        """Where pybullet has its centre of mass, and how it is turned."""
        centre, (x, y, z, w) = self._bullet.getBasePositionAndOrientation(self.ids[0])
        return glm.dvec3(*centre), glm.dquat(w, x, y, z)

    def pose(self) -> Placing:
        """Of the entity's frame."""
        if not self.is_dynamic:
            return self.position, self.rotation
        centre, rotation = self.mass_pose()
        return centre - rotation * self.form.centre, rotation

    def motion(self) -> tuple[glm.dvec3, glm.dvec3]:
        velocity, spin = self._bullet.getBaseVelocity(self.ids[0])
        return glm.dvec3(*velocity), glm.dvec3(*spin)

    def set_motion(self, velocity: Numbers | glm.dvec3, spin: Numbers | glm.dvec3) -> None:
        for body in self.ids:
            self._bullet.resetBaseVelocity(body, tuple(velocity), tuple(spin))
        self.wake()

    def velocity_at(self, point: glm.dvec3) -> glm.dvec3:
        velocity, spin = self.motion()
        return velocity + glm.cross(spin, point - self.mass_pose()[0])

    @cached_property
    def inertia(self) -> tuple[float, glm.dvec3]:
        """Its mass, and its moments about its own axes."""
        mass, _, moments, *_ = self._bullet.getDynamicsInfo(self.ids[0], -1)
        return mass, glm.dvec3(*moments)

    def steady(self, gyration: float) -> None:
        """Make it no easier to turn than if its mass lay that many metres from its centre."""
        mass, moments = self.inertia
        self.inertia = mass, glm.max(moments, glm.dvec3(mass * gyration**2))
        self._bullet.changeDynamics(self.ids[0], -1, mass=mass, localInertiaDiagonal=tuple(self.inertia[1]))

    def spin_from(self, twist: glm.dvec3) -> glm.dvec3:
        """What an angular impulse would add to its spin."""
        rotation = self.mass_pose()[1]
        return rotation * (glm.inverse(rotation) * twist / self.inertia[1])

    def strike(self, impulse: glm.dvec3, twist: glm.dvec3) -> None:
        """With an impulse at its centre of mass, and an angular one. It does nothing to a solid that sleeps."""
        velocity, spin = self.motion()
        velocity, spin = velocity + impulse / self.inertia[0], spin + self.spin_from(twist)
        self._bullet.resetBaseVelocity(self.ids[0], tuple(velocity), tuple(spin))

    def carries(self, point: Array, dt: float) -> Array:
        """How far the coming step takes a point that rides on it."""
        if self.group is Group.STATIC:
            return np.zeros(3)
        rider = glm.dvec3(*point.tolist())
        if self.is_dynamic:
            return np.array(self.velocity_at(rider) * dt)
        position, rotation = self._driven_from
        end = self._next_pose(dt)
        return np.array(end[0] + end[1] * glm.inverse(rotation) * (rider - position) - rider) if end else np.zeros(3)

    def wake(self) -> None:
        self._set_state(self._bullet.ACTIVATION_STATE_WAKE_UP)

    def sleep(self) -> None:
        self._set_state(self._bullet.ACTIVATION_STATE_SLEEP)

    def neighbours(self) -> set[int]:
        boxes = (self._bullet.getAABB(body) for body in self.ids)
        return {other for box in boxes for other in self._bullet.bodies_within(*box)} - set(self.ids)

    def world_triangles(self) -> Array:
        turn = np.array(glm.mat3_cast(self.rotation))
        return np.asarray((self.form.vertices() @ turn.T + np.array(self.position))[self.form.triangles()])

    def remove(self) -> None:
        for body in self.ids:
            self._bullet.remove_body(body)
        self.ids = []

    def _enter(self, bullet: Bullet) -> None:
        self._bullet, self._driving = bullet, False
        self.ids = [self._make_body(piece) for piece in self.form.pieces]
        self.regroup(self.group)

    def _entity_pose(self) -> tuple[glm.dvec3, glm.dquat, Array]:
        if self.group is Group.CHARACTER:  # stays upright, and its size is in metres
            return glm.dvec3(*self.entity.world_position.tolist()), glm.dquat(), UNSTRETCHED
        position, rotation = placing_of(self.entity)
        return position, rotation, stretch_of(self.entity, rotation)

    def _centre_at(self, position: glm.dvec3, rotation: glm.dquat) -> glm.dvec3:
        return position + rotation * self.form.centre

    def place(self, position: glm.dvec3, rotation: glm.dquat) -> None:
        motion = self.motion() if self.is_dynamic else None
        centre = tuple(self._centre_at(position, rotation))
        for body in self.ids:
            self._bullet.resetBasePositionAndOrientation(body, centre, turns.xyzw(rotation))
        if motion:
            self.set_motion(*motion)

    def _set_state(self, state: int) -> None:
        for body in self.ids:
            self._bullet.changeDynamics(body, -1, activationState=state)

    def _make_body(self, piece: Piece) -> int:
        bullet, body, dynamic, form = self._bullet, self.body, self.is_dynamic, self.form
        made = bullet.add_body(
            piece,
            body.mass if body and dynamic else UNSTOPPABLE * bool(self.group & Group.DRIVEN),
            tuple(self._centre_at(self.position, self.rotation)),
            turns.xyzw(self.rotation),
            # Only maximal bodies are swept, so as not to tunnel; only the others smooth over inner edges.
            maximal=not (piece.is_surface and self.group is Group.STATIC),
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
                ccdSweptSphereRadius=0.8 * form.core,
                contactProcessingThreshold=0,  # or sweeping spoils the bounce
                sleepThreshold=REST_SPEED**2,
                angularDamping=ROLLING_DRAG * (form.is_ball or any(form.centre)),
            )
        else:
            bullet.changeDynamics(made, -1, mass=0, activationState=bullet.ACTIVATION_STATE_SLEEP)
        return made


def placing_of(entity: Entity) -> Placing:
    x, y, z, w = entity.world_rotation.tolist()
    return glm.dvec3(*entity.world_position.tolist()), glm.normalize(glm.dquat(w, x, y, z))


def stretch_of(entity: Entity, rotation: glm.dquat | None = None) -> Array:
    """Its scale and shear, in the world. Its `rotation` there is looked up if it is not given."""
    turn = glm.mat3_cast(placing_of(entity)[1] if rotation is None else rotation)
    return np.asarray(np.array(turn).T @ entity.world_matrix[:3, :3])


def turn_vector(turn: glm.dquat) -> glm.dvec3:
    """Its axis times its radians, the short way round."""
    turn = turn * -1 if turn.w < 0 else turn
    return glm.axis(turn) * glm.angle(turn)
