"""The component that makes a scan solid."""

import numpy as np

from engine import Collider, Geometry, PhysicsError, Shape
from splat_plugin.component import Splats
from splat_plugin.formats.common import Progress


class SplatCollider(Collider):
    """Gives the entity the shape of its `Splats`. `progress` is told how far the work has come."""

    def __init__(self, progress: Progress = lambda done: None) -> None:
        self._progress = progress
        self._built: tuple[object, Geometry | None] | None = None

    def shape(self, dynamic: bool) -> Shape | None:
        from splat_plugin.walkable.build import build  # brings in scipy, which is slow

        splats = self.entity.get(Splats)
        if splats is None:
            raise PhysicsError(f"the SplatCollider of {self.entity!r} has no Splats beside it")
        # Built in metres, since that is what the sizes of doors and floaters are known in.
        scale = np.maximum(self.entity.world_scale.round(6), 1e-6)
        matrix = scale[:, None] * splats.righting[:3, :3]
        offset = splats.righting[:3, :3] @ splats.cloud.origin
        key = splats.cloud, matrix.tobytes()
        if self._built is None or self._built[0] != key:
            self._built = key, build(splats.cloud, matrix, self._progress)
        geometry = self._built[1]
        return Shape(geometry, tuple(1 / scale), tuple(offset)) if geometry else None
