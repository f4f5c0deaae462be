"""The component that makes a scan solid."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine import Array, Collider, Entity, Geometry, Mesh, PhysicsError, Shape, Terrain, triple
from splat_plugin.axes import righting_matrix
from splat_plugin.boxes import Boxes
from splat_plugin.component import Splats
from splat_plugin.progress import Progress, silent
from splat_plugin.walkable.job import Job
from splat_plugin.walkable.mesh_files import read_mesh
from splat_plugin.walkable.recipe import Recipe
from splat_plugin.walkable.tiles import Tiles
from splat_plugin.walkable.tiling import Tiling


class SplatCollider(Collider):
    """Gives the entity the shape of its `Splats`: their surfaces, or with a dynamic `Body`, their convex hull.

    `crop` is a box to keep and `erase` some to leave out, each as two corners. `mesh` is a file or a `Mesh` to
    use instead of the splats. All are in the entity's frame. With `guard_edges`, characters cannot walk off
    where the scanned floor ends. A large streamed scan is made solid in tiles, around whatever moves.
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
        self._shapes: dict[object, list[Shape]] = {}
        """Of each tile, or under None, of the whole."""
        self._visible = False
        self._wires: dict[object, Entity] = {}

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
        for tile, shapes in list(self._shapes.items()):
            self._show(tile, shapes)

    def to_saved(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_saved().items() if name != "progress"}

    def ready(self, dynamic: bool) -> bool:
        if self._mesh:
            return True
        return self._splats.ready and (
            self._is_unreadable() or bool(not dynamic and self._tiling()) or self._job_for(dynamic).poll()
        )

    def terrain(self) -> Terrain | None:
        if self._mesh or self._is_unreadable() or not (tiling := self._tiling()):
            return None
        self.abandon()
        self._show(None, [])
        return Tiles(tiling, self._guard_edges, self._show)

    def shape(self, dynamic: bool) -> Shape | None:
        geometry: Geometry | None
        if self._mesh:
            geometry, offset = self._mesh
        elif self._is_unreadable():
            return None
        else:
            job = self._job_for(dynamic)
            geometry, offset = job.result(), job.recipe.offset
        shape = Shape(geometry, offset=triple(offset, "offset"), guards_edges=self._guard_edges) if geometry else None
        self._show(None, [shape] if shape else [])
        return shape

    def detached(self) -> None:
        super().detached()
        self.abandon()
        self._show(None, [])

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

    def _is_unreadable(self) -> bool:
        """Trouble with a part of a streamed scan does not count."""
        splats = self._splats
        try:
            return bool(splats.error) and not splats.stream
        except Exception:  # asking for the stream raises what the load has failed with
            return True

    def _tiling(self) -> Tiling | None:
        if not (stream := self._splats.stream):
            return None
        tiling = Tiling(stream.location, stream.bounds, stream.origin, *self._frames(dynamic=False), self._boxes)
        return tiling if tiling.is_worthwhile else None

    def _frames(self, dynamic: bool) -> tuple[Array, Array]:
        """A recipe's `righting` and `to_upright`."""
        splats, entity = self._splats, self.entity
        # Of the entity's turn, only its tilt matters, and to a hull not even that.
        world_up = (0, 1, 0) if dynamic else np.array([entity.right.y, entity.up.y, -entity.forward.y])
        scale = np.copysign(np.maximum(entity.world_scale, 1e-6), entity.scale)
        righting = splats.righting[:3, :3]
        return righting, righting_matrix(world_up)[:3, :3] @ (scale[:, None] * righting)

    def _job_for(self, dynamic: bool) -> Job:
        recipe = Recipe(self._splats.cloud, *self._frames(dynamic), self._boxes, dynamic)
        if self._job is None or (self._job.recipe.cloud, self._job.recipe.settings) != (recipe.cloud, recipe.settings):
            self.abandon()
            self._job = Job(recipe, self._progress)
        return self._job

    def _show(self, tile: object, shapes: list[Shape]) -> None:
        """Take note of what a tile now is, and draw that if it is to be seen. Its shapes have one offset."""
        self._shapes.pop(tile, None)
        if wires := self._wires.pop(tile, None):
            wires.destroy()
        if shapes:
            self._shapes[tile] = shapes
        if shapes and self._visible:
            parts = [shape.geometry for shape in shapes]
            firsts = np.cumsum([0, *(len(part.vertices) for part in parts)])
            triangles = np.vstack([part.triangles + first for part, first in zip(parts, firsts, strict=False)])
            lines = Mesh(np.vstack([part.vertices for part in parts]), triangles, "springgreen", unlit=True)
            lines.wireframe = True
            wires = self.app.scene.spawn(lines, name="collider", parent=self.entity, position=shapes[0].offset)
            self._wires[tile], wires.saved = wires, False
