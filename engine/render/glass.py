"""Puts glass in order with what plugins draw, by peeling it a surface at a time."""

import moderngl

from engine.plugin import Plugin
from engine.render.batches import Batch
from engine.render.gpu import Gpu
from engine.render.meshes import MeshPass
from engine.render.shader import Setup
from engine.render.target import NO_LIMIT, Span
from engine.render.view import View

PANES = "first_pane", "odd_pane", "even_pane", "odd_pane"
"""A layer for each surface of glass at one pixel that is in its right order. Further ones blend in any order."""


class GlassPass:
    def __init__(self, gpu: Gpu, meshes: MeshPass) -> None:
        self._gpu, self._meshes = gpu, meshes
        self._found = gpu.gl.query(samples=True)

    def draw(self, view: View, plugins: list[Plugin], glass: list[Batch], light: Setup) -> None:
        """The plugins draw what lies in front of each surface, and then it is blended behind that."""
        target, lap = view.target, self._gpu.stopwatch.lap

        def draw_between(near: moderngl.Texture, far: moderngl.Texture, blending: bool) -> None:
            uniforms = {"near_limit": near, "far_limit": far, "blending": blending, **light.uniforms}
            self._meshes.draw(view, glass, "mesh.frag", {"LIMITS": True, **light.defines}, **uniforms)

        near = target.constant_limit(0)
        for pane in *PANES, None:
            if pane:
                target.begin_nearest("second_draft", pane, z="spare", depths=pane)
                with self._found:
                    draw_between(near, target.layer("opaque_depth"), blending=False)
            is_last = not (pane and self._found.samples)
            far = target.layer(pane) if pane and not is_last else target.constant_limit(NO_LIMIT)
            span = Span(target, (near, far))
            lap("glass")
            for plugin in plugins:
                plugin.draw(view, span)
            span.begin()
            draw_between(near, far, blending=True)
            lap("glass")
            if is_last:
                return
            near = far
