"""Rays that meet what is drawn. Each is a view one pixel wide, so it sees skins, holes and splats as a picture does."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from engine.camera import Camera
from engine.maths import Numbers, positive, triple, vector
from engine.physics.world import Hit
from engine.render.poses import looking_along, rigid_and_inverse
from engine.render.target import NO_LIMIT
from engine.render.transform_table import SLOTS_PER_ROW
from engine.render.view import Lens, View

if TYPE_CHECKING:
    from engine.app import App
    from engine.entity import Entity
    from engine.render.renderer import Renderer

LAYERS = "veil_depth", "ids"  # for their formats
PIXELS_PER_METRE = 500


def cast(app: App, origin: Numbers, direction: Numbers, distance: float, ignore: Entity | None) -> Hit | None:
    heading = np.array(triple(direction, "direction"), float)
    pose = looking_along(heading / positive(float(np.linalg.norm(heading)), "the length of direction"))
    pose[:3, 3] = triple(origin, "origin")
    lens = Lens((1, 1), (PIXELS_PER_METRE, PIXELS_PER_METRE), (0, 0), True, 0, positive(distance, "distance"))
    slots = app.scene.transforms.with_descendants({ignore.slot}) if ignore and ignore.alive else set()
    ignored = {app.scene.at_slot(slot) for slot in slots}
    is_live = not app.physics.patient  # the frames of a window wait for nothing
    if not is_live:
        for plugin in app.plugins:
            plugin.wait()
    with app.display.rendering() as renderer:
        ray = View(renderer.gpu, lens, is_live, renderer.resolve(0), *rigid_and_inverse(pose), renderer.ray_target)
        hits = [plugin.raycast(ray, ignored) for plugin in app.plugins]
        if app.meshes.all:
            hits.append(_meet_meshes(app, renderer, ray, slots))
    return min(filter(None, hits), key=lambda hit: hit.distance, default=None)


def pick(app: App, x: float | None, y: float | None, ignore: Entity | None) -> Hit | None:
    lens = Lens.of(app.camera[Camera], app.display.size)
    if (x is None) != (y is None):
        raise ValueError("pick takes both x and y, or neither")
    width, height = lens.size
    pixel = (width / 2, height / 2, 1) if x is None or y is None else triple((x + 0.5, height - y - 0.5, 1), "a pixel")
    pose, _ = rigid_and_inverse(app.camera.world_matrix)
    start, step = (pose[:3, :3] @ matrix @ pixel for matrix in lens.rays)
    length = float(np.linalg.norm(step))
    hit = cast(app, pose[:3, 3] + start + lens.near * step, step, (lens.far - lens.near) * length, ignore)
    return hit and Hit(hit.entity, hit.point, hit.normal, hit.distance + lens.near * length)


def _meet_meshes(app: App, renderer: Renderer, ray: View, ignored: set[int]) -> Hit | None:
    balls = renderer.bounds.balls(ray.transforms)
    if not (crossed := ray.sees(balls.centres, 1.5 * balls.radii)).any():  # a skin may bulge past its balls
        return None
    # A z buffer that reached much further would not tell near surfaces apart.
    farthest = (np.linalg.norm(balls.centres - ray.eye, axis=1) + 2 * balls.radii)[crossed].max()
    ray = ray._replace(lens=ray.lens._replace(far=min(ray.lens.far, float(farthest) + 1)))
    mask = np.zeros((len(ray.transforms) // SLOTS_PER_ROW, SLOTS_PER_ROW), np.uint8)
    mask.ravel()[list(ignored)] = 1
    batches = [app.meshes.all[place] for place in np.unique(balls.batches[crossed])]
    uniforms = {"ignored": ray.gpu.texture("meshes", (SLOTS_PER_ROW, len(mask)), 1, "u1", mask)}
    renderer.meshes.table.update(ray)
    ray.target.begin_nearest(*LAYERS, z="spare", depths=LAYERS[0])
    renderer.meshes.draw(ray, [one for one in batches if not one.wireframe], "ray.frag", {"IGNORING": True}, **uniforms)
    framebuffer = ray.target.framebuffer(*LAYERS, z="spare")
    distance, *normal = np.frombuffer(framebuffer.read(components=4, dtype="f4"), np.float32).tolist()
    if distance > NO_LIMIT / 2:
        return None
    entity = app.meshes.owner(np.frombuffer(framebuffer.read(components=1, attachment=1, dtype="i4"), np.int32).item())
    return Hit(entity, vector(ray.eye - distance * ray.view_to_world[:3, 2]), vector(normal), distance)
