"""The lamps of a view and their shadow maps, as the table that `lamps.glsl` reads."""

from collections.abc import Hashable
from math import cos, radians

import numpy as np

from engine.color import linear
from engine.lights import Lamp, PointLight, SpotLight
from engine.maths import Array
from engine.render.gpu import Gpu
from engine.render.light.shadows import ShadowMap, Shadows
from engine.render.shader import NO_SETUP, Setup
from engine.render.view import View

ALL_AROUND = -2.0, -1.0  # cosines between which no direction lies


class LampTable:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._texture = gpu, gpu.texture("light", (4, 16), 4, "f4")

    def of(self, view: View, lamps: list[Lamp], shadows: Shadows) -> tuple[Setup, Hashable]:
        """Also gives a key that is equal for as long as the light is."""
        if not lamps:
            return NO_SETUP, None
        poses = view.transforms[[lamp.entity.slot for lamp in lamps]]
        reaches = np.array([lamp.range if isinstance(lamp, PointLight) else np.inf for lamp in lamps])
        seen = np.flatnonzero(view.sees(poses[:, :3, 3], reaches))
        rows: list[Array] = []
        maps: list[ShadowMap | None] = []
        for index in seen:
            own = shadows.maps.get(lamps[index], [])
            rows.append(_lamp_row(lamps[index], poses[index], view.eye, len(seen) + len(maps), len(own)))
            maps += own
        table = np.array(rows + [_map_row(one, view.eye) for one in maps], np.float32)
        if len(table) > self._texture.height:
            self._texture = self._gpu.texture("light", (4, 2 * len(table)), 4, "f4")
        if rows:
            self._texture.write(table, (0, 0, 4, len(table)))
        uniforms = {"lamps": self._texture, "lamp_count": len(seen), "shadow_maps": shadows.atlas}
        return Setup({"LAMPS": True}, uniforms), (table.tobytes(), shadows.revision)


def _lamp_row(lamp: Lamp, pose: Array, eye: Array, first_map: int, map_count: int) -> Array:
    outer, inner = ALL_AROUND
    if isinstance(lamp, SpotLight):
        outer, inner = (cos(radians(lamp.angle) / 2 * share) for share in (1, 0.999 * (1 - lamp.softness)))
    back = pose[:3, 2] / (np.linalg.norm(pose[:3, 2]) or 1)
    place = [*(pose[:3, 3] - eye), lamp.range] if isinstance(lamp, PointLight) else [0, 0, 0, 0]
    color = linear(lamp.color) * lamp.brightness
    return np.array([place, [*back, outer], [*color, inner], [first_map, map_count, 0, 0]])


def _map_row(one: ShadowMap | None, eye: Array) -> Array:
    row = np.zeros((4, 4))
    if one:
        lens, turn = one.view.lens, one.view.world_to_view[:3, :3]
        row[:3, :3], row[:3, 3] = turn, turn @ (eye - one.view.eye)
        row[3] = lens.focal[0], lens.size[0], one.left, lens.orthographic
    return row
