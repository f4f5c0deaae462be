"""Every entity's pose, in float64 arrays indexed by the entity's slot.

Only slots that moved are ever visited, so idle entities cost nothing.
"""

from collections.abc import Callable

import numpy as np
from pyglm import glm

from engine.maths import Array, rotation_matrices

NO_PARENT = -1
FEW = 12  # slots, which PyGLM composes one by one sooner than numpy does together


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
        self.catch_up: Callable[[], None] | None = None
        """Set while physics holds newer poses than these arrays. Call it before touching them."""
        self.children: dict[int, set[int]] = {}
        self._parents = np.empty(0, np.intp)
        self._depths = np.empty(0, np.intp)
        self._free: list[int] = []
        self._undrawn: set[int] = set()
        self._lags = np.empty((0, 7))
        self._lagging: set[int] = set()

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
        self._depths[list(self.with_descendants({slot}))] += depth - self._depths[slot]
        self._lagging.discard(slot)
        self.moved.add(slot)

    def with_descendants(self, slots: set[int]) -> set[int]:
        found, generation = set(slots), slots
        while self.children and (parents := generation & self.children.keys()):
            generation = set().union(*(self.children[parent] for parent in parents)) - found
            found |= generation
        return found

    def announce(self) -> None:
        """Tell physics what the program has moved."""
        if self.moved:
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
        return np.hstack([self.positions[slots], self.rotations[slots]])

    def world_positions(self, slots: Array) -> Array:
        points, ancestors = self.poses(slots)[:, :3], self._parents[slots]
        while (nested := ancestors != NO_PARENT).any():
            above = ancestors[nested]
            turned = rotation_matrices(self.rotations[above]) @ (points[nested] * self.scales[above])[..., None]
            points[nested], ancestors[nested] = turned[..., 0] + self.positions[above], self._parents[above]
        return points

    def trail(self, slots: Array, before: Array) -> None:
        """Until the next call, draw `slots` on their way from the poses `before` to the present ones."""
        self._undrawn |= self._lagging
        self._lagging = set()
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
            self._compose(np.fromiter(changed, np.intp, len(changed)), behind)
            return changed
        for slot in sorted(changed, key=self._depths.item):
            self.drawn[slot] = np.asarray(self.local_matrix(slot, behind))
            if (parent := self._parents.item(slot)) != NO_PARENT:
                self.drawn[slot] = self.drawn[parent] @ self.drawn[slot]
        return changed

    def _compose(self, slots: Array, behind: float) -> None:
        poses = self.poses(slots)
        if self._lagging:
            lagging = np.isin(slots, list(self._lagging))
            poses[lagging] += behind * self._lags[slots[lagging]]
        rotations = poses[:, 3:] / np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        local = np.zeros((len(slots), 4, 4))
        local[:, :3, :3] = rotation_matrices(rotations) * self.scales[slots, None]
        local[:, :3, 3], local[:, 3, 3] = poses[:, :3], 1
        self.drawn[slots] = local
        depths = self._depths[slots]
        for depth in np.unique(depths[depths > 0]):
            generation = slots[depths == depth]
            self.drawn[generation] = self.drawn[self._parents[generation]] @ self.drawn[generation]

    def _grow(self) -> None:
        size = len(self.positions)
        extra = max(size, 256)
        for name in "positions", "rotations", "scales", "drawn", "_parents", "_depths", "_lags":
            old = getattr(self, name)
            setattr(self, name, np.concatenate([old, np.zeros((extra, *old.shape[1:]), old.dtype)]))
        self._free = list(reversed(range(size, size + extra)))
