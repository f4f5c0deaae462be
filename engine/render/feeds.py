"""Draws what monitors and mirrors show, before the picture that they are in."""

from collections.abc import Callable
from math import ceil, log2
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from engine.camera import Camera
from engine.feeds import Feed
from engine.maths import Array
from engine.mirror import Mirror
from engine.render.batches import MeshBatches
from engine.render.bounds import MeshBounds
from engine.render.meshes import MeshPass
from engine.render.target import Target
from engine.render.view import Lens, View

SMALLEST_MIRROR, LARGEST_MIRROR = 32, 2048  # pixels a side
GLASS_THICKNESS = 0.002  # metres in front of a mirror that it leaves out, so as not to see itself


class Feeds:
    def __init__(
        self, batches: MeshBatches, meshes: MeshPass, bounds: MeshBounds, draw: Callable[[View], None]
    ) -> None:
        self._batches, self._meshes, self._bounds, self._draw = batches, meshes, bounds, draw
        self._targets: WeakKeyDictionary[Feed | Mirror, Target] = WeakKeyDictionary()

    def draw(self, view: View) -> None:
        self._meshes.feeds.clear()
        batches = enumerate(self._batches.all)
        fed = {place: batch.picture for place, batch in batches if isinstance(batch.picture, Feed | Mirror)}
        if not fed:
            return
        balls = self._bounds.balls(view.transforms)
        in_view = set(balls.batches[view.sees(balls.centres, balls.radii)].tolist())
        sources = dict.fromkeys(source for place, source in fed.items() if place in in_view)
        if not sources:
            return
        with view.gpu.stopwatch.stage("feeds"):
            for source in sorted(sources, key=lambda source: isinstance(source, Mirror)):  # they may show monitors
                if isinstance(source, Mirror):
                    if aim := _through(source, view):
                        self._show(source, view, *aim, Camera(antialias=view.camera.antialias))
                elif source.camera.alive and (own := source.camera.get(Camera)):
                    self._show(source, view, view.transforms[source.camera.slot], Lens.of(own, source.size), own)

    def _show(self, source: Feed | Mirror, view: View, pose: Array, lens: Lens, camera: Camera) -> None:
        if source not in self._targets or self._targets[source].size != lens.size:
            self._targets[source] = Target(view.gpu, lens.size)
        self._draw(view.moved(pose, lens, self._targets[source])._replace(camera=camera))
        picture = self._meshes.feeds[source] = self._targets[source].layer("picture_color")
        picture.build_mipmaps()
        picture.filter = moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR
        picture.repeat_x = picture.repeat_y = False


def _through(mirror: Mirror, view: View) -> tuple[Array, Lens] | None:
    """The eye's image behind a mirror, and a lens whose picture is just the mirror's rectangle. None from behind."""
    matrix = view.transforms[mirror.entity.slot]
    edges = matrix[:3, :2].T * np.array(mirror.size)[:, None]
    sides, normal, offset = np.linalg.norm(edges, axis=1), np.cross(*edges), view.eye - matrix[:3, 3]
    if normal @ offset * np.linalg.det(matrix[:3, :3]) <= 0:
        return None
    right, up = edges / sides[:, None]
    normal /= np.linalg.norm(normal)
    distance, pose = float(normal @ offset), np.eye(4)
    # A mirrored entity has its front on the other side of right and up, so the picture is taken mirrored too.
    pose[:3] = np.column_stack([-right, up, -normal * np.sign(distance), view.eye - 2 * distance * normal])
    distance = abs(distance)
    on_screen = sides * view.lens.focal[1] / (1 if view.lens.orthographic else np.linalg.norm(offset))
    size = tuple(round(2 ** (ceil(2 * log2(side)) / 2)) for side in on_screen.clip(SMALLEST_MIRROR, LARGEST_MIRROR))
    per_metre = size / sides
    (fx, fy), (across, upward) = per_metre * distance, per_metre * (-right @ offset, up @ offset)
    near, far = distance + GLASS_THICKNESS, distance + view.lens.far
    return pose, Lens((size[0], size[1]), (fx, fy), (across, upward), False, near, far)
