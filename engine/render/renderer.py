"""The passes of one picture, in order."""

from __future__ import annotations

from typing import TYPE_CHECKING

import moderngl

from engine.camera import Camera
from engine.entity import Entity
from engine.live.keeping import kept
from engine.maths import Array
from engine.render.bounds import MeshBounds
from engine.render.feeds import Feeds
from engine.render.finishing import finish
from engine.render.glass import GlassPass
from engine.render.gpu import Gpu
from engine.render.light.stage import DAYLIGHT, Stage
from engine.render.meshes import MeshPass
from engine.render.poses import rigid_and_inverse
from engine.render.shader import NO_SETUP
from engine.render.target import Span, Target
from engine.render.textures import Textures
from engine.render.view import Lens, View

if TYPE_CHECKING:
    from engine.app import App


class Renderer:
    def __init__(self, app: App, gl: moderngl.Context) -> None:
        self._app = app
        self.gpu = kept((Gpu, gl), lambda: Gpu(gl))  # with its compiled shaders
        self._textures = textures = Textures(self.gpu)
        self.meshes, self.bounds = MeshPass(self.gpu, textures), MeshBounds(app.meshes)
        self._glass = GlassPass(self.gpu, self.meshes)
        self._stage = Stage(app, self.gpu, self.meshes, self.bounds, textures)
        self._feeds = Feeds(app.meshes, self.meshes, self.bounds, self._draw)
        self.ray_target = Target(self.gpu, (1, 1))
        self._targets: dict[bool, Target] = {}

    def view(self, camera: Entity, lens: Lens, live: bool, behind: float = 0, pose: Array | None = None) -> View:
        """From a camera, or with its settings from a world matrix of its own."""
        transforms = self.resolve(behind)
        target = self._targets.get(live)  # the window and captures each keep their buffers
        if target is None or target.size != lens.size:
            target = self._targets[live] = Target(self.gpu, lens.size, with_ids=not live)
        matrices = rigid_and_inverse(transforms[camera.slot] if pose is None else pose)
        return View(self.gpu, lens, live, transforms, *matrices, target, camera[Camera])

    def resolve(self, behind: float) -> Array:
        """Each entity's world matrix, `behind` the physics by that share of a step."""
        transforms = self._app.scene.transforms
        if moved := transforms.resolve(behind):
            self.meshes.table.note(moved)
            self.bounds.note(moved)
        return transforms.drawn

    def render(self, view: View, window: moderngl.Framebuffer | None = None) -> Target:
        self.gpu.stopwatch.start()
        if self._app.meshes.all:
            self.meshes.table.update(view)
        while self._app.meshes.edited:
            self._textures.refresh(self._app.meshes.edited.popitem()[1])
        self._feeds.draw(view)
        self._draw(view, window, with_depth=not view.live)
        self.gpu.check_memory()
        return view.target

    def identify(self, view: View, target: Target) -> None:
        """After `render`: find the entity that gives most to each pixel, by drawing three at a time in pure colours."""
        entities = [entity for plugin in self._app.plugins for entity in plugin.entities()]
        for first in range(0, len(entities) or 1, 3):
            coded, target.is_veiled = view._replace(singled_out=tuple(entities[first : first + 3])), False
            if entities:
                coded.draw(self._app.plugins)
            target.vote([entity.number for entity in coded.singled_out], is_first=not first)
            self.gpu.stopwatch.lap("ids")

    def _draw(self, view: View, window: moderngl.Framebuffer | None = None, with_depth: bool = False) -> None:
        app, target, camera, batches = self._app, view.target, view.camera, self._app.meshes.all
        if (lit := self._stage.light(view)) is not DAYLIGHT:
            view = view._replace(light=lit.light)
        has_meshes = bool(batches) or any(plugin.has_opaque() for plugin in app.plugins)
        is_blurred = camera.focus is not None
        is_draft = is_blurred or (has_meshes and camera.antialias)
        target.begin(lit.background or app.background, has_meshes, with_depth or is_blurred, is_draft)
        glass = [batch for batch in batches if batch.is_glass]
        if has_meshes:
            opaque = [batch for batch in batches if not batch.is_glass]
            self.meshes.draw(view, opaque, "mesh.frag", lit.meshes.defines, **lit.meshes.uniforms)
            view.draw_opaque(app.plugins)
            self.gpu.stopwatch.lap("meshes")
        backdrop = NO_SETUP if lit is DAYLIGHT else self._stage.backdrop(view, lit)
        target.with_depth |= "SHADE" in backdrop.defines
        plugins = [plugin for plugin in app.plugins if plugin.prepare(view)]
        self.gpu.stopwatch.skip()
        if glass:
            self._glass.draw(view, plugins, glass, lit.meshes)
        else:
            for plugin in plugins:
                plugin.draw(view, Span(target, alone=len(plugins) == 1 and not backdrop.defines))
        target.compose(None if is_draft else window, backdrop)
        if is_draft:
            finish(view, window, has_glass=bool(glass))
