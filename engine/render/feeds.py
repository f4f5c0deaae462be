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

SMALLEST_MIRROR = 16  # pixels a side
SQUARE, WHOLE = np.array([(0.0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]), np.array([(0.0, 0), (1, 1)])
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
                        camera = Camera(exposure=view.camera.exposure, antialias=view.camera.antialias)
                        self._show(source, view, camera, *aim)
                elif source.camera.alive and (own := source.camera.get(Camera)):
                    self._show(source, view, own, view.transforms[source.camera.slot], Lens.of(own, source.size))

    def _show(
        self, source: Feed | Mirror, view: View, camera: Camera, pose: Array, lens: Lens, part: Array = WHOLE
    ) -> None:
        """`part` is the lowest and highest u, v that the picture covers, with v running up."""
        if source not in self._targets or self._targets[source].size != lens.size:
            self._targets[source] = Target(view.gpu, lens.size)
        self._draw(view.moved(pose, lens, self._targets[source])._replace(camera=camera))
        picture = self._targets[source].layer("picture_color")
        picture.build_mipmaps()
        picture.filter, picture.repeat_x = (moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR), False
        (left, low), (width, height) = part[0], part[1] - part[0]
        place = np.array([[1 / width, 0, -left / width], [0, -1 / height, (1 - low) / height], [0, 0, 0]])
        self._meshes.feeds[source] = {"color_map": picture, "color_place": place}


def _through(mirror: Mirror, view: View) -> tuple[Array, Lens, Array] | None:
    """The eye's image behind a mirror, and a lens whose picture is just the part of it that is in view, if any is."""
    matrix = view.transforms[mirror.entity.slot]
    edges = matrix[:3, :2].T * np.multiply(mirror.size, (-1, 1))[:, None]  # along u and v
    corner, normal, sides = matrix[:3, 3] - edges.sum(axis=0) / 2, np.cross(*edges), np.linalg.norm(edges, axis=1)
    to_view = view.world_to_view @ np.vstack([np.column_stack([*edges, corner]), (0, 0, 1)])
    outline = _clipped(SQUARE, view.lens.planes(margin=2) @ to_view)
    is_behind = normal @ (view.eye - corner) * np.linalg.det(matrix[:3, :3]) >= 0
    if is_behind or not len(outline) or not np.ptp(outline[:, :2], axis=0).all():
        return None
    part = np.array([outline[:, :2].min(axis=0), outline[:, :2].max(axis=0)])
    metres, nearest = sides * (part[1] - part[0]), 1 if view.lens.orthographic else (outline @ -to_view[2]).min()
    on_screen = (metres * view.lens.focal[1] / nearest).clip(SMALLEST_MIRROR, max(view.lens.size))
    width, height = (round(2 ** (ceil(2 * log2(side)) / 2)) for side in on_screen)  # in steps, to keep its buffers

    axes, offset = edges / sides[:, None], view.eye - corner - part.mean(axis=0) @ edges
    facing = normal * np.sign(normal @ offset) / np.linalg.norm(normal)
    distance, pose = float(facing @ offset), np.eye(4)
    pose[:3] = np.column_stack([*axes, -facing, view.eye - 2 * distance * facing])
    per_metre = (width, height) / metres
    (fx, fy), (across, upward) = per_metre * distance, per_metre * (axes @ offset)
    near, far = distance + GLASS_THICKNESS, distance + view.lens.far
    return pose, Lens((width, height), (fx, fy), (across, upward), False, near, far), part


def _clipped(outline: Array, planes: Array) -> Array:
    """The part of a convex outline that is in front of all the planes."""
    for plane in planes:
        heights, kept = outline @ plane, []
        for here, there in zip(range(len(outline)), np.roll(range(len(outline)), -1), strict=True):
            if heights[here] >= 0:
                kept.append(outline[here])
            if heights[here] * heights[there] < 0:
                kept.append(
                    outline[here] + (outline[there] - outline[here]) * heights[here] / (heights[here] - heights[there])
                )
        outline = np.reshape(kept, (-1, 3))
    return outline
