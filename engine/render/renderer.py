"""The passes of one picture, in order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import moderngl

from engine.maths import Array
from engine.plugin import Plugin
from engine.render.batches import Batch
from engine.render.gpu import Gpu
from engine.render.meshes import MeshPass
from engine.render.poses import rigid_and_inverse
from engine.render.target import NO_LIMIT, Span, Target
from engine.render.view import Lens, View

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

    def view(self, slot: int, lens: Lens, live: bool, behind: float = 0, pose: Array | None = None) -> View:
        """From the entity in that slot, or from a world matrix of its own."""
        transforms = self._app.scene.transforms
        self._meshes.table.note(transforms.resolve(behind))
        matrices = rigid_and_inverse(transforms.drawn[slot] if pose is None else pose)
        return View(self.gpu, lens, live, transforms.drawn, *matrices)

    def render(self, view: View, window: moderngl.Framebuffer | None = None) -> Target:
        app, target = self._app, self._target(view)
        plugins = [plugin for plugin in app.plugins if plugin.prepare(view)]
        opaque, glass = app.meshes.select(glass=False), app.meshes.select(glass=True)
        self.gpu.stopwatch.start()
        target.begin(app.background, has_meshes=bool(opaque or glass))
        if target.has_meshes:
            self._meshes.table.update(view)
            self._meshes.draw(view, opaque, blending=False)
            self.gpu.stopwatch.lap("meshes")
        if glass:
            self._draw_among_glass(view, target, plugins, glass)
        else:
            for plugin in plugins:
                plugin.draw(view, Span(target, alone=len(plugins) == 1))
        target.compose(window)
        self.gpu.check_memory()
        return target

    def identify(self, view: View, target: Target) -> None:
        """After `render`: find the entity that gives most to each pixel, by drawing three at a time in pure colours."""
        entities = [entity for plugin in self._app.plugins for entity in plugin.entities()]
        for first in range(0, len(entities) or 1, 3):
            coded, target.is_veiled = view._replace(singled_out=tuple(entities[first : first + 3])), False
            for plugin in self._app.plugins:
                if entities and plugin.prepare(coded):
                    plugin.draw(coded, Span(target))
            target.vote([entity.number for entity in coded.singled_out], is_first=not first)
            self.gpu.stopwatch.lap("ids")

    def _draw_among_glass(self, view: View, target: Target, plugins: list[Plugin], glass: list[Batch]) -> None:
        """Peel the glass a layer at a time, and let the plugins draw what lies in front of each."""
        near = target.constant_limit(0)
        for layer in range(GLASS_LAYERS + 1):
            pane = self._next_pane(view, target, glass, near, layer) if layer < GLASS_LAYERS else None
            span = Span(target, (near, pane or target.constant_limit(NO_LIMIT)))
            self.gpu.stopwatch.lap("glass")
            for plugin in plugins:
                plugin.draw(view, span)
            span.begin()
            self._meshes.draw(view, glass, glass=True, blending=True, **span.uniforms)
            self.gpu.stopwatch.lap("glass")
            if pane is None:
                return
            near = pane

    def _next_pane(self, view: View, target: Target, glass: list[Batch], near: moderngl.Texture, layer: int) -> Any:
        """A texture with the depth of the nearest glass beyond `near`, if any shows."""
        framebuffer = target.panes[layer % 2]
        target.begin_nearest(framebuffer)
        with self._glass_found:
            limits = {"near_limit": near, "far_limit": target.inputs["opaque_depth"]}
            self._meshes.draw(view, glass, glass=True, blending=False, **limits)
        return framebuffer.color_attachments[1] if self._glass_found.samples else None

    def _target(self, view: View) -> Target:
        """The window and captures each keep their buffers from one picture to the next."""
        target = self._targets.get(view.live)
        if target is None or target.size != view.lens.size:
            target = self._targets[view.live] = Target(self.gpu, view.lens.size, with_depth=not view.live)
        return target
