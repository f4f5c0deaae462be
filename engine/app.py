"""The app: it owns the systems, and the order of a frame is written here."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Self, TypeVar

from engine.audio import Audio
from engine.camera import Camera, picture_size
from engine.camera_path import CameraPath
from engine.color import Color, rgba
from engine.entity import Entity
from engine.events import Occasion
from engine.hud import Hud
from engine.input import Input
from engine.lights import Lights
from engine.live.keeping import TAKE
from engine.maths import Numbers, not_negative, positive
from engine.owner import Timekeeper
from engine.physics.world import Physics
from engine.plugin import Plugin
from engine.recording import record
from engine.render.batches import MeshBatches
from engine.render.display import Display
from engine.render.frame import Frame
from engine.render.poses import from_opencv
from engine.render.readback import IN_FLIGHT, PendingFrame
from engine.render.stats import Stats
from engine.render.view import Lens
from engine.scene import Scene
from engine.script import Scripts

P = TypeVar("P", bound=Plugin)

LONGEST_FRAME = 0.25
"""Seconds of game time that one frame may cover. The rest of a stall is dropped, never caught up."""


class App(Timekeeper):
    """A game: its scene, input, physics and window. With `headless`, it draws into memory."""

    def __init__(
        self,
        plugins: Iterable[Plugin] = (),
        *,
        headless: bool = False,
        size: tuple[int, int] = (1280, 720),
        title: str = "Splatwalk",
        background: Color = "black",
        vsync: bool = True,
        fullscreen: bool = False,
        physics_rate: float = 60,
        device: int | None = None,
    ) -> None:
        super().__init__()
        self.time = 0.0
        """Seconds of game time so far."""
        self.fixed_dt = 1 / positive(physics_rate, "physics_rate")
        self.background = rgba(background, "background")
        self.input, self.hud = Input(), Hud()
        self.input.on_press.scope = self.input.on_release.scope = self.scope
        self.scripts, self.meshes, self.lights = Scripts(), MeshBatches(), Lights()
        self.audio = Audio(self)
        self.scene = Scene(self)
        self._take = take = TAKE.get()
        self.physics = take.physics_for(self) if take else Physics(self.scene, self.fixed_dt)
        self.display = Display(self, headless, picture_size(size), title, vsync, fullscreen, device, take)
        self._camera = self.scene.spawn(Camera(), name="camera")
        self._unsimulated = 0.0
        self._unstepped = 0.0
        self._running, self._closed = True, False
        self.plugins = tuple(plugins)
        if take:
            take.join(self)
        for plugin in self.plugins:
            plugin.install(self)
        if not headless:
            self._bind_window_keys()

    @property
    def camera(self) -> Entity:
        """The entity that is drawn from."""
        return self._camera

    @camera.setter
    def camera(self, entity: Entity) -> None:
        self._camera = entity[Camera].entity

    def plugin(self, kind: type[P]) -> P:
        """The app's plugin of that class."""
        for plugin in self.plugins:
            if isinstance(plugin, kind):
                return plugin
        raise LookupError(f"this needs a {kind.__name__}: make the app with App(plugins=[{kind.__name__}()])")

    def on_press(self, name: str) -> Occasion:
        """Decorate a function to be called when a key, button or action goes down, or await that."""
        self.input.keys_of(name)
        return Occasion(self.input.on_press, name)

    def on_release(self, name: str) -> Occasion:
        """As `on_press`, for when it comes up."""
        self.input.keys_of(name)
        return Occasion(self.input.on_release, name)

    def run(self) -> None:
        """Play until the window is closed or `quit` is called, then close the app."""
        with self:
            last = perf_counter()
            while self._running:
                now = perf_counter()
                self.tick(now - last)
                last = now

    @property
    def running(self) -> bool:
        """False once the window is closed or `quit` is called. For a loop of your own around `tick`."""
        return self._running

    def quit(self) -> None:
        """End `run` after this frame."""
        self._running = False

    def tick(self, dt: float) -> None:
        """One frame of `run`, `dt` seconds after the last."""
        self._check_open()
        dt, take = min(not_negative(dt, "dt"), LONGEST_FRAME), self._take
        if take and take.begin_frame(self):
            dt = max(dt, self.fixed_dt)  # so that physics is tried too, while events stay with the old game
        else:
            self.display.poll()
        self.physics.patient = False
        try:
            self._advance(dt, interpolate=True)
        except Exception as error:
            if not (take and take.has_begun and take.app is self):
                raise
            take.on_error(error)
        finally:
            self.physics.patient = True
        if not self._closed:
            self.display.show(self._camera, behind=1 - self._unsimulated / self.fixed_dt)
        if take:
            take.end_frame(self)

    def step(self, seconds: float | None = None) -> None:
        """Run scripts and physics in whole fixed steps (one, by default), repeatably, and draw nothing."""
        self._check_open()
        seconds = self.fixed_dt if seconds is None else not_negative(seconds, "seconds")
        steps, self._unstepped = self._whole_steps(self._unstepped + seconds)
        for _ in range(steps):
            if not self._closed:
                self._wait_for_plugins()
                self._advance(self.fixed_dt, interpolate=False)

    def advance(self, dt: float) -> float:
        """As `tick`, but it waits as `step` does, and draws nothing. Gives the share of a step still to go."""
        self._check_open()
        self._wait_for_plugins()
        self._advance(not_negative(dt, "dt"), interpolate=True)
        return 1 - self._unsimulated / self.fixed_dt

    def _advance(self, dt: float, interpolate: bool) -> None:
        """The first half of a frame. `Renderer.render` goes on: transforms, meshes, splats and glass, HUD."""
        self.clock.begin_frame()
        self.input.begin_frame()
        steps, self._unsimulated = self._whole_steps(self._unsimulated + dt)
        self.physics.begin_frame(steps)
        for remaining in reversed(range(steps)):
            self.scripts.run("fixed_update", self.fixed_dt)
            if self._closed:
                return
            self.physics.step(interpolate=interpolate and not remaining)
        self.time += dt
        self.clock.advance(dt)
        self.scripts.run("update", dt)
        for plugin in self.plugins:
            plugin.update(dt)
        self.audio.update(dt)

    def _whole_steps(self, seconds: float) -> tuple[int, float]:
        steps = int(seconds / self.fixed_dt + 1e-6)  # 0.1 s is six steps, whatever the rounding
        return steps, max(0.0, seconds - steps * self.fixed_dt)

    def capture(
        self,
        size: tuple[int, int] | None = None,
        camera: Entity | None = None,
        *,
        intrinsics: Numbers | None = None,
        pose: Numbers | None = None,
        ids: bool = False,
    ) -> Frame:
        """Draw the scene as it is now, waiting for all that the picture needs.

        `intrinsics` and `pose` are as a `Frame` has them, and take the place of the camera's own.
        """
        return self._begin_capture(size, camera, intrinsics, pose, ids).result()

    def stream(
        self,
        poses: Iterable[Numbers | None],
        size: tuple[int, int] | None = None,
        camera: Entity | None = None,
        *,
        intrinsics: Numbers | None = None,
        ids: bool = False,
    ) -> Iterator[Frame]:
        """A `capture` for each pose, or from the camera for each None. Frames come back while the next are drawn.

        So `poses` is read two ahead of the frames. It may be a generator that moves things and steps the app.
        """
        pending: deque[PendingFrame] = deque()
        failure = None
        try:
            for pose in poses:
                pending.append(self._begin_capture(size, camera, intrinsics, pose, ids))
                if len(pending) == IN_FLIGHT:
                    yield pending.popleft().result()
        except Exception as error:  # the frames before a bad pose are not lost
            failure = error
        yield from map(PendingFrame.result, pending)
        if failure:
            raise failure

    def record(
        self,
        file: str | PathLike[str],
        path: CameraPath | None = None,
        seconds: float | None = None,
        *,
        size: tuple[int, int] | None = None,
        fps: float = 30,
    ) -> None:
        """Write a video at a fixed rate, along a smooth path or from the camera, while the game goes on."""
        record(self, file, path, seconds, size, fps)

    @property
    def stats(self) -> Stats:
        """Of the last picture, or for times the last that was timed. Asking waits for the GPU."""
        return self.display.stats()

    def close(self) -> None:
        """Stop the tasks and scripts, and give back the window, the GPU memory and any processes."""
        if self._closed:
            return
        self.display.check_thread()
        if self._take:
            self._take.leave(self)
        self._running, self._closed = False, True
        with ExitStack() as last_first:
            for close in (
                self.display.close,
                self.audio.close,
                self.physics.close,
                *(plugin.close for plugin in self.plugins),
            ):
                last_first.callback(close)
            last_first.callback(self.scripts.stop_all)
            self.scope.close()

    def __enter__(self) -> Self:
        self._check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _begin_capture(
        self,
        size: tuple[int, int] | None,
        camera: Entity | None,
        intrinsics: Numbers | None,
        pose: Numbers | None,
        ids: bool,
    ) -> PendingFrame:
        self._check_open()
        camera = camera or self._camera
        lens = Lens.of(camera[Camera], picture_size(size) if size else self.display.size, intrinsics)
        self._wait_for_plugins()
        return self.display.capture(camera, lens, None if pose is None else from_opencv(pose), ids)

    def _wait_for_plugins(self) -> None:
        for plugin in self.plugins:
            plugin.wait()

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError("the app is closed")

    def _bind_window_keys(self) -> None:
        @self.on_press("f1")
        def toggle_hud() -> None:
            self.hud.visible = not self.hud.visible

        @self.on_press("f3")
        def toggle_stats() -> None:
            self.hud.detailed = not self.hud.detailed

        @self.on_press("f11")
        def toggle_fullscreen() -> None:
            self.display.fullscreen = not self.display.fullscreen

        @self.on_press("f12")
        def save_screenshot() -> None:
            path = Path(f"screenshot-{datetime.now():%Y%m%d-%H%M%S-%f}.png").resolve()
            try:
                self.capture().save(path)
                print(f"Saved {path}")
            except OSError as error:  # no reason to end a game
                print(f"No screenshot was saved: {error}")
