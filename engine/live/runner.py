"""Plays a script, and starts it again whenever it is saved."""

import gc
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path
from time import sleep

from engine.app import App
from engine.live.errors import Fault
from engine.live.place import Place
from engine.live.sources import Sources
from engine.live.studio import Studio
from engine.live.take import Take
from engine.render.context import GraphicsError

IDLE_SECONDS = 1 / 30


def run_live(script: str | PathLike[str], arguments: Sequence[str] = ()) -> None:
    """Run a game as `python script arguments` would, and reload it in the same window whenever it is saved."""
    Path(script).read_bytes()  # a wrong name is not worth waiting on
    sources = Sources(Path(script), arguments)
    with sources.installed(), closing(Studio()) as studio, closing(Runner(sources, studio)) as runner:
        runner.run()


class Runner:
    def __init__(self, sources: Sources, studio: Studio) -> None:
        self._sources, self._studio = sources, studio
        self._game: Take | None = None
        self._stand_in: Take | None = None
        """An empty app that shows the error while there is no game."""
        self._place: Place | None = None
        self._is_first = True
        self._error = ""
        self._told: set[object] = set()

    def run(self) -> None:
        going = self._load()
        while going:
            going = self._load() if self._sources.watch.has_changed() else self._play_frame()

    def close(self) -> None:
        for take in self._stand_in, self._game:
            self._end(take)

    def _load(self) -> bool:
        """False if there is nothing more to do."""
        old, sources, is_first = self._game, self._sources, self._is_first
        self._is_first, self._told = False, set()
        if old and old.place and old.app and old.app.running:
            old.place.note(old.app)
        restore, self._studio.is_setting_up = sources.set_aside(), True
        take = Take(sources.run, self._studio, old.place if old else self._place, self._report)
        try:
            if not take.play_frame():
                if is_first or take.app:
                    self._end(take)
                    return False
                raise RuntimeError(f"{sources.script.name} ended before its first frame: does it call app.run()?")
        except BaseException as error:
            self._end(take)
            if not isinstance(error, Exception):
                raise
            self._report(error)
            self._studio.end_set_up(worked=False)
            restore()
            if not old:
                self._wait_for_a_fix(take, error)
        else:
            self._studio.end_set_up(worked=True)
            self._begin(take)
            if not is_first:
                print(f"Reloaded {sources.script.name}", file=sys.stderr)
        del old, take, restore
        gc.collect()  # an app is full of cycles, and Python does not know how much of the GPU they hold
        return True

    def _begin(self, take: Take) -> None:
        old, stand_in = self._game, self._stand_in
        self._game, self._stand_in, self._error = take, None, ""
        take.take_over(old or stand_in)
        self._end(stand_in)
        self._end(old)
        take.release_idle_contexts()
        self._sources.forget_unread()

    def _play_frame(self) -> bool:
        if (game := self._game) is None:
            sleep(IDLE_SECONDS)
            return self._stand_in is None or self._stand_in.play_frame()
        try:
            return game.play_frame()
        except Exception as error:  # in the script's own loop, or in drawing
            self._game, self._place = None, game.place
            self._end(game)
            self._report(error)
            if game.has_quit:
                raise SystemExit(1) from None
            self._wait_for_a_fix(game, error)
            return True

    def _wait_for_a_fix(self, failed: Take, error: Exception) -> None:
        if self._stand_in:
            return
        if not failed.is_headless:
            fullscreen = bool(failed.has_begun and failed.app and failed.app.display.fullscreen)
            self._stand_in = Take(partial(self._show_error, fullscreen), self._studio, None, self._report)
            try:
                self._stand_in.play_frame()
                self._stand_in.take_over(failed, may_resize=False)
            except GraphicsError:
                self._stand_in = None
                if isinstance(error, GraphicsError):  # no edit will bring a display
                    raise SystemExit(1) from None
        print(f"Waiting for {self._sources.script.name} to be saved. Ctrl-C quits.", file=sys.stderr)

    def _show_error(self, fullscreen: bool) -> None:
        app = App(title=self._sources.script.name, fullscreen=fullscreen)
        app.hud.error, app.hud.figures = self._error, False
        app.run()

    def _end(self, take: Take | None) -> None:
        try:
            if take:
                take.close()
        except Exception as error:  # in a script's `stop`, or a `finally`
            print(self._fault(error).in_full(), end="", file=sys.stderr)

    def _report(self, error: Exception) -> None:
        if (fault := self._fault(error)).key in self._told:
            return
        self._told.add(fault.key)
        print(fault.in_full(), end="", file=sys.stderr)
        self._error = fault.brief()
        if (take := self._game or self._stand_in) and take.app:
            take.app.hud.error = self._error
        cause = error.__cause__ or error
        if isinstance(cause, ImportError) and cause.name:  # the fix may be a new file
            module = self._sources.folder.joinpath(*cause.name.split("."))
            for path in module.with_suffix(".py"), module / "__init__.py":
                self._sources.note(path)

    def _fault(self, error: Exception) -> Fault:
        return Fault(error, self._sources.watch.states, self._sources.folder)
