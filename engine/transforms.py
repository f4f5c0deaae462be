"""Every entity's pose, in float64 arrays indexed by the entity's slot.

Only slots that moved are ever visited, so idle entities cost nothing.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pyglm import glm

from engine.maths import Array, rotation_matrices

NO_PARENT = -1
FEW = 5  # slots, which PyGLM composes one by one sooner than numpy does together


def _turn_table() -> Array:
    """Takes the 16 products of a quaternion's numbers to its 4 x 4 matrix, times its squared length."""
    table = np.zeros((4, 4, 4, 4))
    for i, j, k in (0, 1, 2), (1, 2, 0), (2, 0, 1):
        table[[i, j, k, 3], [i, j, k, 3], i, i] = 1, -1, -1, 1
        table[i, j, [i, j], [j, i]] = 2
        table[k, 3, [i, j], [j, i]] = -2, 2
    table[..., 3, 3] = np.eye(4)
    return table.reshape(16, 16)


_TURNS = _turn_table()


class Plan(NamedTuple):
    """The order in which to compose some slots. The same ones tend to move in frame after frame."""

    members: set[int]
    slots: Array
    """Parents first."""
    generations: list[tuple[slice, Array, Array | None]]
    """A run of `slots`, those slots, and their parents if they have any."""


class Transforms:
    def __init__(self) -> None:
        self.positions = np.empty((0, 3))
        self.rotations = np.empty((0, 4))
        self.scales = np.empty((0, 3))
        self.drawn = np.empty((0, 4, 4))
        """World matrices as last drawn, which may be between two physics steps."""
        self.moved: set[int] = set()
        """Slots that a program has set since the last `announce`."""
        self.on_moved: Callable[[set[int]], None] = lambda slots: None
        self.on_released: Callable[[int], None] = lambda slot: None
        self.catch_up: Callable[[], None] | None = None
        """Set while physics holds newer poses than these arrays. Call it before touching them."""
        self.children: dict[int, set[int]] = {}
        self._parents = np.empty(0, np.intp)
        self._depths = np.empty(0, np.intp)
        self._free: list[int] = []
        self._undrawn: set[int] = set()
        self._lags = np.empty((0, 7))
        self._lagging: set[int] = set()
        self._plan: Plan | None = None

    def allocate(self) -> int:
        if not self._free:
            self._grow()
        slot = self._free.pop()
        self.positions[slot], self.rotations[slot], self.scales[slot] = 0, (0, 0, 0, 1), 1
        self._parents[slot], self._depths[slot] = NO_PARENT, 0
        self.moved.add(slot)
        return slot

    def release(self, slot: int) -> None:
        self.set_parent(slot, NO_PARENT)
        for slots in self.moved, self._undrawn, self._lagging:
            slots.discard(slot)
        self._free.append(slot)
        self.on_released(slot)

    def set_parent(self, slot: int, parent: int) -> None:
        old = int(self._parents[slot])
        if old != NO_PARENT:
            self.children[old].remove(slot)
            if not self.children[old]:
                del self.children[old]
        if parent != NO_PARENT:
            self.children.setdefault(parent, set()).add(slot)
        self._parents[slot] = parent
        depth = 0 if parent == NO_PARENT else self._depths[parent] + 1
        family = list(self.with_descendants({slot})) if slot in self.children else slot
        self._depths[family] += depth - self._depths[slot]
        self._lagging.discard(slot)
        self._lags[slot], self._plan = 0, None
        self.moved.add(slot)

    def with_descendants(self, slots: set[int]) -> set[int]:
        found, generation, children = set(slots), slots, self.children
        while children and (parents := children.keys() & generation):
            generation = set().union(*map(children.__getitem__, parents)) - found
            found |= generation
        return found

    def announce(self) -> None:
        """Tell physics what the program has moved."""
        while self.moved:  # which may move what is joined to it
            moved, self.moved = self.with_descendants(self.moved), set()
            self._undrawn |= moved
            self.on_moved(moved)

    def simulate(self, slots: Array, positions: Array, rotations: Array) -> None:
        """Take poses from physics, which need not hear of them again."""
        self.positions[slots], self.rotations[slots] = positions, rotations
        self._undrawn.update(slots.tolist())

    def poses(self, slots: Array) -> Array:
        if self.catch_up:
            self.catch_up()
        return np.concatenate([self.positions.take(slots, 0), self.rotations.take(slots, 0)], axis=1)

    def world_positions(self, slots: Array) -> Array:
        points, ancestors = self.poses(slots)[:, :3], self._parents[slots]
        while (nested := ancestors != NO_PARENT).any():
            above = ancestors[nested]
            turned = rotation_matrices(self.rotations[above]) @ (points[nested] * self.scales[above])[..., None]
            points[nested], ancestors[nested] = turned[..., 0] + self.positions[above], self._parents[above]
        return points

    def trail(self, slots: Array, before: Array) -> None:
        """Until the next call, draw `slots` on their way from the poses `before` to the present ones."""
        if self._lagging:
            self._undrawn |= self._lagging
            self._lags[list(self._lagging)], self._lagging = 0, set()
        if len(slots):
            after = self.poses(slots)
            before[np.sum(before[:, 3:] * after[:, 3:], axis=1) < 0, 3:] *= -1  # the short way round
            self._lags[slots] = lags = before - after
            self._lagging = set(slots[lags.any(axis=1)].tolist())

    def local_matrix(self, slot: int, behind: float = 0) -> glm.dmat4x4:
        position, rotation = self.positions[slot], self.rotations[slot]
        if behind and slot in self._lagging:
            position, rotation = position + behind * self._lags[slot, :3], rotation + behind * self._lags[slot, 3:]
        x, y, z, w = rotation.tolist()
        matrix = glm.scale(glm.mat4_cast(glm.normalize(glm.dquat(w, x, y, z))), glm.dvec3(*self.scales[slot].tolist()))
        matrix[3] = glm.dvec4(*[*position.tolist(), 1])
        return matrix

    def resolve(self, behind: float) -> set[int]:
        """Bring `drawn` up to date, `behind` physics by that share of a step. Gives the changed slots."""
        if self.catch_up:
            self.catch_up()
        self.announce()
        changed = self.with_descendants(self._undrawn | self._lagging)
        self._undrawn = set()
        if len(changed) > FEW:
            self._compose(self._plan_for(changed), behind)
            return changed
        for slot in sorted(changed, key=self._depths.item):
            self.drawn[slot] = np.asarray(self.local_matrix(slot, behind))
            if (parent := self._parents.item(slot)) != NO_PARENT:
                self.drawn[slot] = self.drawn[parent] @ self.drawn[slot]
        return changed

    def _plan_for(self, members: set[int]) -> Plan:
        if self._plan is None or self._plan.members != members:
            slots = np.fromiter(members, np.intp, len(members))
            slots = slots[self._depths[slots].argsort()]
            ends = np.bincount(self._depths[slots]).cumsum().tolist()
            runs = [(depth, slice(*run)) for depth, run in enumerate(pairwise([0, *ends])) if run[0] < run[1]]
            generations = [(run, slots[run], self._parents[slots[run]] if depth else None) for depth, run in runs]
            self._plan = Plan(set(members), slots, generations)
        return self._plan

    def _compose(self, plan: Plan, behind: float) -> None:
        poses = self.poses(plan.slots)
        if behind and self._lagging:
            poses += behind * self._lags.take(plan.slots, 0)
        local = ((poses[:, 3:, None] * poses[:, None, 3:]).reshape(-1, 16) @ _TURNS).reshape(-1, 4, 4)
        local /= local[:, 3:, 3:]
        local[:, :3, :3] *= self.scales.take(plan.slots, 0)[:, None]
        local[:, :3, 3] = poses[:, :3]
        drawn = self.drawn
        for run, slots, parents in plan.generations:
            drawn[slots] = local[run] if parents is None else drawn.take(parents, 0) @ local[run]

    def _grow(self) -> None:
        size = len(self.positions)
        extra = max(size, 256)
        for name in "positions", "rotations", "scales", "drawn", "_parents", "_depths", "_lags":
            old = getattr(self, name)
            setattr(self, name, np.concatenate([old, np.zeros((extra, *old.shape[1:]), old.dtype)]))
        self._free = list(reversed(range(size, size + extra)))
