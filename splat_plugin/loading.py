"""Reads a scan on a thread of its own."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextvars import copy_context
from threading import Event, Thread
from typing import TypeAlias

from splat_plugin.cloud import SplatCloud
from splat_plugin.lod.stream import Stream
from splat_plugin.progress import Progress

Loaded: TypeAlias = SplatCloud | Stream


class Loading:
    def __init__(self, load: Callable[[Progress], Loaded]) -> None:
        self.done = 0.0
        self._load, self._wanted = load, Event()
        self.resume()

    def resume(self) -> None:
        """Begin again, if it was cancelled."""
        if not self._wanted.is_set():
            self._wanted = Event()
            self._wanted.set()
            self._future: Future[Loaded] = Future()
            job = self._run, self._future, self._wanted
            Thread(target=copy_context().run, args=job, name="splatwalk-load", daemon=True).start()

    def cancel(self) -> None:
        if not self._future.done():
            self._wanted.clear()

    @property
    def is_finished(self) -> bool:
        return self._wanted.is_set() and self._future.done()

    @property
    def error(self) -> BaseException | None:
        return self._future.exception() if self.is_finished else None

    def result(self) -> Loaded:
        """Waits, and raises what the reader raised."""
        self.resume()
        return self._future.result()

    def _run(self, future: Future[Loaded], wanted: Event) -> None:
        def report(done: float) -> None:
            if not wanted.is_set():
                raise CancelledError
            self.done = done

        try:
            future.set_result(self._load(report))
        except BaseException as error:
            future.set_exception(error)
