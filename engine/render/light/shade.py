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
DOWN = looking_along(np.array([0.0, -1.0, 0.0]), up=np.array([0.0, 0.0, -1.0]))


class Shade:
    def __init__(self, gpu: Gpu, meshes: MeshPass, batches: MeshBatches) -> None:
        self._gpu, self._meshes, self._batches = gpu, meshes, batches
        self._made_for: object = None
        self._is_in_view = False

    def update(self, view: View, balls: Balls) -> None:
        cube = shadowed_cube(view, balls, LEAST_METRES, WIDEST)
        self._is_in_view = cube is not None
        if cube is None:
            return
        middle, self._metres = cube
        coarsest = self._metres / SIDE * 2 ** (LEVELS - 1)  # so that no mipmap shifts as the camera moves
        self._middle = (middle / coarsest).round() * coarsest
        made_for = balls, self._middle.tobytes(), self._metres
        if isinstance(self._made_for, tuple) and self._made_for[0] is balls and self._made_for[1:] == made_for[1:]:
            return
        self._draw(view)
        self._made_for = made_for

    def setup(self, view: View) -> Setup:
        if not self._is_in_view:
            return NO_SETUP
        place = (*(self._middle - view.eye).tolist(), self._metres)
        return Setup({"SHADE": True}, {"overhead": self._map, "overhead_place": place})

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
                above, self._batches.all, "overhead.frag", {"CASTING": True, "ROUGH": True}, metres=metres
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
