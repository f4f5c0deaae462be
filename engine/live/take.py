"""One run of a script, which stops after each frame until it is told to go on.

It is a greenlet: the new script has to reach its first frame before the old one unwinds, and both need the main thread.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import ExitStack
from contextvars import copy_context
from typing import TYPE_CHECKING

from greenlet import getcurrent, greenlet

from engine.live.keeping import TAKE
from engine.live.physics import ThriftyPhysics
from engine.live.place import Place
from engine.live.studio import Studio
from engine.physics.world import Physics
from engine.render.context import Context

if TYPE_CHECKING:
    from engine.app import App


class Take:
    def __init__(
        self, play: Callable[[], object], studio: Studio, place: Place | None, on_error: Callable[[Exception], None]
    ) -> None:
        self.studio, self.on_error = studio, on_error
        self.app: App | None = None
        """The game: of the script's apps, the one that ticks."""
        self.place, self._old_place = place, place
        self.is_headless = False
        """Whether the last app that it made was."""
        self.has_begun = self.has_quit = self._is_over = False
        self._apps: list[App] = []
        self._borrowers: dict[Hashable, App] = {}
        self._greenlet = greenlet(play)
        self._greenlet.gr_context = context = copy_context()
        context.run(TAKE.set, self)

    def play_frame(self) -> bool:
        """False once the script has ended. It raises what the script does."""
        self._greenlet.switch()
        return not self._greenlet.dead

    def take_over(self, old: Take | None, may_resize: bool = True) -> None:
        """Its first frame has worked, so the window is its own from now on."""
        assert self.app and self.place
        self.has_begun = True
        if old and old.app:
            self.app.input.take_over(old.app.input)
        is_resized = self._old_place is None or self._old_place.size != self.place.size
        if self.app.running:
            self.app.display.take_window(resize=may_resize and is_resized, steers=self.place.steers)

    def release_idle_contexts(self) -> None:
        for key in self.studio.contexts.keys() - self._borrowers.keys():
            self.studio.contexts.pop(key).close()

    def close(self) -> None:
        """Unwind the script from where it is, and close its apps."""
        self._is_over = True
        with ExitStack() as last_first:
            for app in self._apps:
                last_first.callback(app.close)
            if not self._greenlet.dead:
                self._greenlet.throw()

    def join(self, app: App) -> None:
        self._apps.append(app)
        self.is_headless = app.display.headless

    def physics_for(self, app: App) -> Physics:
        return ThriftyPhysics(app.scene, app.fixed_dt, self.studio.spares)

    def lend(self, app: App, key: Hashable, make: Callable[[], Context]) -> Context | None:
        """None if another of the script's apps has it."""
        if key in self._borrowers or self._is_over:
            return None
        if key not in self.studio.contexts:
            self.studio.contexts[key] = make()
        self._borrowers[key] = app
        return self.studio.contexts[key]

    def begin_frame(self, app: App) -> bool:
        """Whether it is the first, which only tries the game out."""
        if getcurrent() is not self._greenlet:
            return False
        if self._is_over:  # the script has caught its end, and would go on for ever
            self._pause()
        is_free = self.app not in self._apps
        if is_free and (not app.display.headless or all(other.display.headless for other in self._apps)):
            self.app, self.place, self.has_quit = app, Place(app), False
            if self._old_place and not self.has_begun:
                self.place.follow(self._old_place, app)
            elif self.has_begun:
                app.display.take_window(resize=True, steers=self.place.steers)
        if app is self.app and self.has_begun:
            app.scripts.on_error = self.on_error
        return app is self.app and not self.has_begun

    def end_frame(self, app: App) -> None:
        if app is self.app and getcurrent() is self._greenlet:
            app.scripts.on_error = None
            if self.has_begun and app.running and isinstance(app.physics, ThriftyPhysics):
                app.physics.prepare_for_reload()
            self._pause()

    def leave(self, app: App) -> None:
        """An app is closing. The window stays for the next take, unless the game has quit."""
        self._apps = [other for other in self._apps if other is not app]
        if app is self.app and self.place:
            self.place.note(app)
            self.has_quit = not (app.running or self._is_over)
        for key in [key for key, borrower in self._borrowers.items() if borrower is app]:
            del self._borrowers[key]
            if self.has_begun and self.has_quit and app is self.app:
                del self.studio.contexts[key]
                app.display.owns_context = True

    def _pause(self) -> None:
        assert self._greenlet.parent is not None
        self._greenlet.parent.switch()
