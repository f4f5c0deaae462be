"""Shadow maps for lamps. A texel has the depth of the nearest mesh, and how much light splats let through to it."""

from collections.abc import Hashable, Iterator
from math import ceil, log2, radians, tan
from typing import NamedTuple

import moderngl
import numpy as np

from engine.lights import Lamp, PointLight, SpotLight
from engine.maths import Array
from engine.render.batches import MeshBatches
from engine.render.bounds import Balls
from engine.render.gpu import Gpu
from engine.render.light.reach import shadowed_cube
from engine.render.light.scenery import Scenery
from engine.render.meshes import MeshPass
from engine.render.poses import cube_faces, rigid_and_inverse
from engine.render.shader import SHADERS
from engine.render.target import Target
from engine.render.view import Lens, View

LAMP_SIDE, SUN_SIDE, WIDEST_ATLAS = 512, 1024, 12288
RIM = 8  # pixels around what a map must cover, for its filter
NEAR = 0.05
STORE = SHADERS / "shadow.frag"
SUN_METRES = 32
SUN_HEIGHT = 20  # metres; splats further than this from the meshes, such as a scanned sky, do not block a sun


class ShadowMap(NamedTuple):
    view: View
    left: int
    """Its first column in the atlas."""


class Shadows:
    def __init__(self, gpu: Gpu, meshes: MeshPass, batches: MeshBatches) -> None:
        self._gpu, self._meshes, self._batches = gpu, meshes, batches
        self.maps: dict[Lamp, list[ShadowMap | None]] = {}
        """One for a lamp, or six for a point light. None is for a side with no mesh."""
        self.atlas = gpu.texture("light", (1, 1), 2, "f4")
        self.revision = 0
        self._targets = {side: Target(gpu, (side, side)) for side in (LAMP_SIDE, SUN_SIDE)}
        self._made_for: dict[int, Hashable] = {}

    def update(self, view: View, balls: Balls, scenery: Scenery, lamps: list[Lamp]) -> None:
        """The nearest lamps get shadows first, until the atlas is full."""
        self.maps, left, wanted = {}, 0, []
        for lamp in sorted((lamp for lamp in lamps if lamp.shadows), key=lambda lamp: _distance(lamp, view)):
            sides = [(side, balls.cast_shadows & side.sees(*balls[:2])) for side in self._sides(lamp, view, balls)]
            if not 0 < sum(side.lens.size[0] for side, held in sides if held.any()) <= WIDEST_ATLAS - left:
                continue
            self.maps[lamp] = []
            for side, held in sides:
                self.maps[lamp].append(ShadowMap(side, left) if held.any() else None)
                if held.any():
                    wanted.append((ShadowMap(side, left), lamp, held))
                    left += side.lens.size[0]
        self._make_room(left, max((one.view.lens.size[1] for one, _, _ in wanted), default=0))
        made_for, self._made_for = self._made_for, {}
        for one, lamp, held in wanted:
            aim = one.view.lens, one.view.view_to_world.tobytes(), lamp.entity.number
            revisions = [self._batches.all[place].revision for place in set(balls.batches[held].tolist())]
            key = aim, frozenset(revisions), balls.matrices[held].tobytes(), scenery.everything
            if made_for.get(one.left) != key:
                self._draw(one, lamp, scenery, balls, held)
            self._made_for[one.left] = key

    def _sides(self, lamp: Lamp, view: View, balls: Balls) -> Iterator[View]:
        pose, _ = rigid_and_inverse(view.transforms[lamp.entity.slot])
        if not isinstance(lamp, PointLight):
            if aim := _fit_sun(pose, view, balls):
                yield view.moved(*aim, self._targets[SUN_SIDE], is_rough=True)
        elif view.sees(pose[None, :3, 3], np.array([lamp.range])).all():
            is_spot = isinstance(lamp, SpotLight)
            focal = (LAMP_SIDE / 2 - RIM) / (tan(radians(lamp.angle) / 2) if isinstance(lamp, SpotLight) else 1)
            lens = Lens((LAMP_SIDE, LAMP_SIDE), (focal, focal), (0, 0), False, NEAR, NEAR + lamp.range)
            for side in [pose] if is_spot else cube_faces(pose[:3, 3]):
                yield view.moved(side, lens, self._targets[LAMP_SIDE], is_rough=True)

    def _make_room(self, width: int, height: int) -> None:
        if width > self.atlas.width or height > self.atlas.height:
            size = max(width, self.atlas.width), max(height, self.atlas.height)
            self.atlas, self._made_for = self._gpu.texture("light", size, 2, "f4"), {}
            self._framebuffer: moderngl.Framebuffer = self._gpu.gl.framebuffer([self.atlas])

    def _draw(self, one: ShadowMap, lamp: Lamp, scenery: Scenery, balls: Balls, held: Array) -> None:
        view, self.revision = one.view, self.revision + 1
        farthest = ((view.eye - balls.centres[held]) @ view.view_to_world[:3, 2] + balls.radii[held]).max()
        view = view._replace(lens=view.lens._replace(far=min(view.lens.far, float(farthest) + NEAR)))
        view.target.begin(has_meshes=True)
        batches = [self._batches.all[place] for place in np.unique(balls.batches[held])]
        self._meshes.draw(view, batches, "depth.frag", {"CASTING": True}, lamp_number=lamp.entity.number)
        view.draw_opaque(scenery.plugins)
        view.draw(scenery.plugins)
        self._framebuffer.viewport = one.left, 0, *view.lens.size
        defines, uniforms = view.target.sums
        self._gpu.fill(STORE, self._framebuffer, defines, left=one.left, **uniforms)


def _distance(lamp: Lamp, view: View) -> float:
    return float(np.linalg.norm(view.transforms[lamp.entity.slot, :3, 3] - view.eye)) * isinstance(lamp, PointLight)


def _fit_sun(pose: Array, view: View, balls: Balls) -> tuple[Array, Lens] | None:
    """Around the meshes near the camera. Its size and place change only in steps, or its edges would crawl."""
    if (cube := shadowed_cube(view, balls, SUN_METRES, SUN_METRES)) is None:
        return None
    turn, half = pose[:3, :3], cube[1] / 2
    middle, centres, radii = cube[0] @ turn, balls.centres @ turn, balls.radii[:, None]
    held = balls.cast_shadows & (np.abs(centres - middle) < half + radii).all(axis=1)
    if not held.any():
        return None
    low = np.maximum((centres - radii)[held].min(axis=0), middle - half)
    high = np.minimum((centres + radii)[held].max(axis=0), middle + half)
    texel = 2 ** ceil(log2(max((high - low)[:2].max(), 1) / (SUN_SIDE - 4 * RIM)) - 0.05)
    x, y = ((low + high)[:2] / (2 * texel)).round() * texel
    top, aimed = ceil(high[2]) + SUN_HEIGHT, pose.copy()
    aimed[:3, 3] = turn @ (x, y, top)
    return aimed, Lens((SUN_SIDE, SUN_SIDE), (1 / texel, 1 / texel), (0, 0), True, 0, ceil(top - low[2]))
