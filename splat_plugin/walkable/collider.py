"""The component that makes a scan solid."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine import Array, Collider, Entity, Geometry, Mesh, PhysicsError, Shape, triple
from splat_plugin.axes import righting_matrix
from splat_plugin.boxes import Boxes
from splat_plugin.component import Splats
from splat_plugin.progress import Progress, silent
from splat_plugin.walkable.job import Job
from splat_plugin.walkable.mesh_files import read_mesh
from splat_plugin.walkable.recipe import Recipe


class SplatCollider(Collider):
    """Gives the entity the shape of its `Splats`: their surfaces, or with a dynamic `Body`, their convex hull.

    `crop` is a box to keep and `erase` some to leave out, each as two corners. `mesh` is a file or a `Mesh` to
    use instead of the splats. All are in the entity's frame. With `guard_edges`, characters cannot walk off
    where the scanned floor ends.
    """

    also_saved = ("visible",)

    def __init__(
        self,
        crop: ArrayLike | None = None,
        erase: Iterable[ArrayLike] = (),
        mesh: str | PathLike[str] | Mesh | None = None,
        guard_edges: bool = True,
        progress: Progress = silent,
    ) -> None:
        self._boxes = Boxes.of(crop, erase)
        if mesh is not None and (crop is not None or len(self._boxes.erase)):
            raise ValueError("crop and erase apply to the splats, so they cannot go with a mesh")
        self._mesh = (
            None if mesh is None else (mesh.geometry, np.zeros(3)) if isinstance(mesh, Mesh) else read_mesh(mesh)
        )
        self._guard_edges, self._progress = guard_edges, progress
        self._mesh_file = None if mesh is None or isinstance(mesh, Mesh) else Path(mesh).absolute()
        self._job: Job | None = None
        self._shape: Shape | None = None
        self._visible = False
        self._wires: Entity | None = None

    @property
    def crop(self) -> Array | None:
        return None if np.array_equal(self._boxes.crop, Boxes.of().crop) else self._boxes.crop.copy()

    @property
    def erase(self) -> Array:
        return self._boxes.erase.copy()

    @property
    def mesh(self) -> Path | Mesh | None:
        """The file, or a copy of the triangles."""
        if self._mesh_file or not self._mesh:
            return self._mesh_file
        return Mesh(self._mesh[0].vertices, self._mesh[0].triangles)

    @property
    def guard_edges(self) -> bool:
        return self._guard_edges

    @property
    def progress(self) -> Progress:
        return self._progress

    @property
    def visible(self) -> bool:
        """Whether its triangles are drawn over the scan, as lines."""
        return self._visible

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._visible = visible
        self._show()

    def to_saved(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_saved().items() if name != "progress"}

    def ready(self, dynamic: bool) -> bool:
        if self._mesh:
            return True
        return self._splats.ready and (bool(self._splats.error) or self._job_for(dynamic).poll())

    def shape(self, dynamic: bool) -> Shape | None:
        geometry: Geometry | None
        if self._mesh:
            geometry, offset = self._mesh
        elif self._splats.error:
            return None
        else:
            job = self._job_for(dynamic)
            geometry, offset = job.result(), job.recipe.offset
        self._shape = (
            Shape(geometry, offset=triple(offset, "offset"), guards_edges=self._guard_edges) if geometry else None
        )
        self._show()
        return self._shape

    def detached(self) -> None:
        super().detached()
        self.abandon()
        self._shape = None
        self._show()

    def abandon(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None

    @property
    def _splats(self) -> Splats:
        splats = self.entity.get(Splats)
        if splats is None:
            raise PhysicsError(f"the SplatCollider of {self.entity!r} has no Splats beside it")
        return splats

    def _job_for(self, dynamic: bool) -> Job:
        splats, entity = self._splats, self.entity
        # Of the entity's turn, only its tilt matters, and to a hull not even that.
        world_up = (0, 1, 0) if dynamic else np.array([entity.right.y, entity.up.y, -entity.forward.y])
        scale = np.copysign(np.maximum(entity.world_scale, 1e-6), entity.scale)
        righting = splats.righting[:3, :3]
        to_upright = righting_matrix(world_up)[:3, :3] @ (scale[:, None] * righting)
        recipe = Recipe(splats.cloud, righting, to_upright, self._boxes, dynamic)
        if self._job is None or (self._job.recipe.cloud, self._job.recipe.settings) != (recipe.cloud, recipe.settings):
            self.abandon()
            self._job = Job(recipe, self._progress)
        return self._job

    def _show(self) -> None:
        if self._wires:
            self._wires.destroy()
            self._wires = None
        if self._visible and self._shape:
            lines = Mesh(self._shape.geometry.vertices, self._shape.geometry.triangles, "springgreen", unlit=True)
            lines.wireframe = True
            self._wires = self.app.scene.spawn(lines, name="collider", parent=self.entity, position=self._shape.offset)
            self._wires.saved = False
