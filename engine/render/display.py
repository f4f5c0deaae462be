"""Where an app's pictures go: a window, or memory. GL starts with the first picture."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

from engine.camera import Camera, picture_size
from engine.entity import Entity
from engine.maths import Array
from engine.render.context import Context, headless_context
from engine.render.overlay import Overlay
from engine.render.readback import PendingFrame, Readback
from engine.render.renderer import Renderer
from engine.render.stats import Stats
from engine.render.view import Lens
from engine.window import Window

if TYPE_CHECKING:
    from engine.app import App
    from engine.live.take import Take


class Display:
    def __init__(
        self,
        app: App,
        headless: bool,
        size: tuple[int, int],
        title: str,
        vsync: bool,
        fullscreen: bool,
        device: int | None,
        take: Take | None,
    ) -> None:
        if device is not None and not (isinstance(device, Integral) and device >= 0):
            raise ValueError(f"device must be the number of a GPU, from 0, not {device!r}")
        if device and not (headless and sys.platform == "linux"):
            raise ValueError("only a headless app on Linux can pick its device; the system picks a window's")
        self._device = device and int(device)
        self.headless, self.vsync, self.fullscreen = headless, vsync, fullscreen
        self._app, self.wanted_size, self._title, self._take = app, size, title, take
        self.owns_context = True
        """False while it has the one that outlasts a reload."""
        self._window: Window | None = None
        self._behind = self._captures_behind = 0.0
        app.hud.install(app)

    @property
    def size(self) -> tuple[int, int]:
        """Of the window's picture, in pixels."""
        return self._window.size if self._window and all(self._window.size) else self.wanted_size

    @size.setter
    def size(self, size: tuple[int, int]) -> None:
        self.wanted_size = picture_size(size)
        if self._window:
            self._window.resize(self.wanted_size)

    @property
    def density(self) -> float:
        """Pixels to a point of the HUD: more than one on a high-DPI screen."""
        return self._window.density if self._window else 1

    @property
    def driver(self) -> str:
        return self._renderer.gpu.name

    def poll(self) -> None:
        if not self.headless and isinstance(self._context, Window):
            self._context.poll(self.fullscreen)

    def take_window(self, resize: bool, steers: bool) -> None:
        """Have the events of a window that another app has had. `steers` is whether a click captures the mouse."""
        if not self.headless and isinstance(window := self._context, Window):
            window.serve(self._app.input, self._app.quit, self._title, steers)
            if resize and not self.fullscreen and self.wanted_size != window.asked_size:
                window.resize(self.wanted_size)

    def show(self, camera: Entity, behind: float) -> None:
        """Draw a live frame, `behind` the physics by that share of a step."""
        renderer, window, self._behind = self._renderer, self._window, behind
        if window and not all(window.size):
            return
        size, hud = self.size, self._app.hud
        with self._context as gl:
            view = renderer.view(camera, Lens.of(camera[Camera], size), live=True, behind=behind)
            if window is None:
                renderer.render(view)
                gl.finish()
                return
            gl.screen.viewport = gl.screen.scissor = (0, 0, *size)  # moderngl does not follow a resize
            renderer.render(view, gl.screen)
            hud.count_frame(self._app.plugins, self._measure)
            self._overlay.draw(hud.sprites(view, figures=True), gl.screen, self.density)
            window.show(self.vsync)

    def preview(self, hud: bool = False) -> Array:
        """The RGB pixels that the window would show now. Unlike a capture, it may not wait.

        With `hud`, that is in the picture, but for the figures, which are never the same twice.
        """
        renderer, camera = self._renderer, self._app.camera
        with self._context:
            view = renderer.view(camera, Lens.of(camera[Camera], self.size), live=True, behind=self._behind)
            target = renderer.render(view)
            if hud:
                self._overlay.draw(self._app.hud.sprites(view, figures=False), target.picture, self.density)
            return target.read_rgb()

    def capture(self, camera: Entity, lens: Lens, pose: Array | None, ids: bool) -> PendingFrame:
        if camera.scene is not self._app.scene:
            raise ValueError(f"{camera!r} belongs to another app")
        renderer = self._renderer
        with self._context:
            view = renderer.view(camera, lens, live=False, behind=self._captures_behind, pose=pose)
            target = renderer.render(view)
            if ids:
                renderer.identify(view, target)
            return self._readback.begin(view, target, ids)

    @contextmanager
    def capturing_behind(self, behind: float) -> Iterator[None]:
        """Meanwhile, captures lag the physics by that share of a step, as live frames do."""
        self._captures_behind = behind
        try:
            yield
        finally:
            self._captures_behind = 0

    @contextmanager
    def rendering(self) -> Iterator[Renderer]:
        renderer = self._renderer
        with self._context:
            yield renderer

    def stats(self) -> Stats:
        if "_renderer" not in vars(self):
            return Stats({}, {}, {})
        with self._context:
            return self._measure()

    def check_thread(self) -> None:
        if "_context" in vars(self):
            self._context.check_thread()

    def close(self) -> None:
        self._window = None
        started = vars(self)
        if readback := started.pop("_readback", None):
            with self._context:
                readback.close()
        started.pop("_overlay", None)
        started.pop("_renderer", None)
        if (context := started.pop("_context", None)) and self.owns_context:
            context.close()

    def _measure(self) -> Stats:
        gpu = self._renderer.gpu
        counts = {what: count for plugin in self._app.plugins for what, count in plugin.counts().items()}
        return Stats(gpu.stopwatch.milliseconds(), counts, dict(gpu.memory))

    @cached_property
    def _context(self) -> Context:
        lent = self._take.lend(self._app, (self.headless, self._device), self._open) if self._take else None
        context, self.owns_context = lent or self._open(), not lent
        self._window = context if isinstance(context, Window) else None
        return context

    def _open(self) -> Context:
        if self.headless:
            return headless_context(self._device)
        return Window(self.wanted_size, self._title, self._app.input, self._app.quit)

    @cached_property
    def _readback(self) -> Readback:
        return Readback(self._context, self._renderer.gpu)

    @cached_property
    def _renderer(self) -> Renderer:
        with self._context as gl:
            return Renderer(self._app, gl)

    @cached_property
    def _overlay(self) -> Overlay:
        return Overlay(self._renderer.gpu)
