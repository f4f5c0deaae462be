"""The passes of one picture, in order."""

from __future__ import annotations

from typing import TYPE_CHECKING

import moderngl

from engine.camera import Camera
from engine.plugin import Plugin
from engine.render.batches import Batch
from engine.render.gpu import Gpu
from engine.render.meshes import MeshPass
from engine.render.target import NO_LIMIT, Span, Target
from engine.render.view import View

if TYPE_CHECKING:
    from engine.app import App

GLASS_LAYERS = 4
"""Surfaces of glass at one pixel that are in their right order. Further ones blend in any order."""


class Renderer:
    def __init__(self, app: App, gl: moderngl.Context) -> None:
        self._app = app
        self.gpu = Gpu(gl)
        self._meshes = MeshPass(self.gpu)
        self._targets: dict[bool, Target] = {}
        self._glass_found = gl.query(samples=True)

    def render(
        self,
        camera: Camera,
        size: tuple[int, int],
        *,
        live: bool,
        behind: float = 0,
        destination: moderngl.Framebuffer | None = None,
    ) -> tuple[View, Target]:
        app, transforms = self._app, self._app.scene.transforms
        changed = transforms.resolve(behind)
        view = View.of(camera, transforms.drawn, self.gpu, size, live)
        self._meshes.table.update(view, changed)
        plugins = [plugin for plugin in app.plugins if plugin.prepare(view)]
        target = self._target(view)

        opaque, glass = app.meshes.select(glass=False), app.meshes.select(glass=True)
        target.begin_nearest(target.opaque)
        self._meshes.draw(view, opaque, blending=False)
        veiled = bool(plugins or glass)
        if veiled:
            target.clear_veil()
            self._draw_veil(view, Span(target, behind_meshes=bool(opaque)), plugins, glass)
        target.compose(destination or target.picture, app.background, veiled)
        return view, target

    def _draw_veil(self, view: View, whole: Span, plugins: list[Plugin], glass: list[Batch]) -> None:
        """Peel the glass a layer at a time, and let the plugins draw what lies in front of each."""
        if not glass:
            for plugin in plugins:
                plugin.draw(view, whole)
            return
        target = whole.target
        near = target.constant_limit(0)
        for layer in range(GLASS_LAYERS + 1):
            pane = self._next_pane(view, target, glass, near, layer) if layer < GLASS_LAYERS else None
            far = pane or target.constant_limit(NO_LIMIT)
            span = Span(target, whole.behind_meshes, (near, far))
            for plugin in plugins:
                plugin.draw(view, span)
            span.begin()
            self._meshes.draw(view, glass, glass=True, blending=True, **span.uniforms)
            if pane is None:
                return
            near = pane

    def _next_pane(
        self, view: View, target: Target, glass: list[Batch], near: moderngl.Texture, layer: int
    ) -> moderngl.Texture | None:
        """The depth of the nearest glass beyond `near`, if any shows."""
        framebuffer, depth = target.panes[layer % 2]
        target.begin_nearest(framebuffer)
        with self._glass_found:
            limits = {"near_limit": near, "far_limit": target.opaque_depth}
            self._meshes.draw(view, glass, glass=True, blending=False, **limits)
        return depth if self._glass_found.samples else None

    def _target(self, view: View) -> Target:
        """The window and captures each keep their buffers from one picture to the next."""
        target = self._targets.get(view.live)
        if target is None or target.size != view.size:
            target = self._targets[view.live] = Target(self.gpu, view.size, with_depth=not view.live)
        return target
