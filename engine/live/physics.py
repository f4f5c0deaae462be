"""Physics that hands what is slow to make on to a later take: pybullet's triangles, and the maps of the floor."""

import hashlib
from collections.abc import Iterator
from functools import cached_property

from engine.maths import Array
from engine.physics.bullet import Bullet
from engine.physics.floors import FloorMap
from engine.physics.world import Physics
from engine.scene import Scene


class Spares:
    def __init__(self) -> None:
        self.world: Bullet | None = None
        """It has shapes, but no bodies. Two take turns, as the old game must last until the new one works."""
        self.floors: dict[tuple[float, float], tuple[bytes, FloorMap]] = {}
        """The last for each size of walker, with a digest of its triangles."""

    def close(self) -> None:
        if self.world:
            self.world.disconnect()
        self.world = None


class ThriftyPhysics(Physics):
    def __init__(self, scene: Scene, dt: float, spares: Spares) -> None:
        super().__init__(scene, dt)
        self._spares, self._warming = spares, self._warm_spare()

    def prepare_for_reload(self) -> None:
        """A frame's share of making the second world, which the first reload would otherwise wait for."""
        next(self._warming, None)

    def _warm_spare(self) -> Iterator[None]:
        while self._unbuilt or not self._by_slot:
            yield
        if self._spares.world is None:
            forms = {solid.form for solid in self._by_slot.values()}
            spare = self._spares.world = self._connect()
            spare.inherit(self.bullet, forms)
            for piece in (piece for form in forms for piece in form.pieces if piece.is_surface):
                if self._spares.world is spare:
                    spare.shape(piece)
                    yield

    @cached_property
    def bullet(self) -> Bullet:
        bullet, self._spares.world = self._spares.world, None
        if bullet is None:
            return self._connect()
        bullet.setTimeStep(self._dt)
        bullet.setGravity(*self.gravity)
        return bullet

    def _map_floors(self, triangles: Array, size: tuple[float, float]) -> FloorMap:
        digest, known = hashlib.sha1(triangles.data, usedforsecurity=False).digest(), self._spares.floors
        if size not in known or known[size][0] != digest:
            known[size] = digest, super()._map_floors(triangles, size)
        return known[size][1]

    def close(self) -> None:
        if "bullet" in vars(self):
            self.joints.close()
            self._close_terrains()
            for solid in list(self._by_slot.values()):
                self._remove(solid)
            self._spares.close()
            self._spares.world = vars(self).pop("bullet")
        super().close()
