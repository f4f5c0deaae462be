"""The soft shade beneath meshes, from the light that a scan was made in. `shade.glsl` reads it.

The meshes are drawn from above. Each mipmap of that says how much is overhead, and how high, at one degree of blur.
"""

from functools import cached_property

import moderngl
import numpy as np

from engine.render.batches import MeshBatches
from engine.render.bounds import Balls
from engine.render.gpu import Gpu
from engine.render.light.reach import shadowed_cube
from engine.render.meshes import MeshPass
from engine.render.poses import looking_along
from engine.render.shader import NO_SETUP, Setup
from engine.render.view import Lens, View

SIDE, LEVELS = 1024, 7  # as in shade.glsl
LEAST_METRES = 16
WIDEST = 1.5  # metres beside a mesh that its shade can reach
FLOOR = 3 / 16  # of the map's side. Between a mesh floor and a ceiling, all would count as solid
DOWN = looking_along(np.array([0.0, -1.0, 0.0]), up=np.array([0.0, 0.0, -1.0]))


class Shade:
    def __init__(self, gpu: Gpu, meshes: MeshPass, batches: MeshBatches) -> None:
        self._gpu, self._meshes, self._batches = gpu, meshes, batches
        self._balls: Balls | None = None
        self._middle, self._metres = np.zeros(3), 0.0

    def of(self, view: View, balls: Balls) -> Setup:
        if (cube := shadowed_cube(view, balls, LEAST_METRES, WIDEST)) is None:
            return NO_SETUP
        middle, metres = cube
        coarsest = metres / SIDE * 2 ** (LEVELS - 1)  # so that no mipmap shifts as the camera moves
        middle = (middle / coarsest).round() * coarsest
        if balls is not self._balls or metres != self._metres or (middle != self._middle).any():
            self._balls, self._middle, self._metres = None, middle, metres
            self._draw(view)
            self._balls = balls
        return Setup(
            {"SHADE": True}, {"overhead": self._map, "overhead_place": (*(middle - view.eye).tolist(), metres)}
        )

    def _draw(self, view: View) -> None:
        gl, metres, pose = self._gpu.gl, self._metres, DOWN.copy()
        pose[:3, 3] = self._middle + DOWN[:3, 2] * metres / 2
        lens = Lens((SIDE, SIDE), (SIDE / metres, SIDE / metres), (0, 0), orthographic=True, near=0, far=metres)
        self._gpu.clear(self._framebuffer)
        self._framebuffer.use()
        gl.enable_only(moderngl.BLEND)
        gl.blend_equation = moderngl.MAX, moderngl.MAX
        try:
            above = view.moved(pose, lens, view.target)
            self._meshes.draw(
                above,
                self._batches.all,
                "overhead.frag",
                {"CASTING": True, "ROUGH": True},
                metres=metres,
                widest=FLOOR * metres,
            )
        finally:
            gl.blend_equation = moderngl.FUNC_ADD, moderngl.FUNC_ADD
        self._map.build_mipmaps(0, LEVELS - 1)
        self._gpu.flush()

    @cached_property
    def _map(self) -> moderngl.Texture:
        texture = self._gpu.texture("light", (SIDE, SIDE), 4, "nu2", is_filtered=True)
        texture.repeat_x = False
        return texture

    @cached_property
    def _framebuffer(self) -> moderngl.Framebuffer:
        return self._gpu.gl.framebuffer([self._map])
