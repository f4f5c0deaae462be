"""Gets a collider: from the cache, by building it here, or from a process that builds it meanwhile.

A thread would not do: simplifying the mesh holds the GIL for seconds.
"""

import os
import pickle
import sys
import weakref
from contextlib import suppress
from threading import Thread

from engine import Geometry, kept
from splat_plugin.child import Child
from splat_plugin.progress import Progress
from splat_plugin.walkable import cache
from splat_plugin.walkable.recipe import Recipe


class Job:
    def __init__(self, recipe: Recipe, progress: Progress) -> None:
        self.recipe, self._progress = recipe, progress
        self._key = Job, weakref.ref(recipe.cloud), recipe.settings
        self._found: list[Geometry | None] = [geometry] if (geometry := kept(self._key)) else []
        self._thread: Thread | None = None
        self._child: Child | None = None
        self._cancelled = False

    def poll(self) -> bool:
        """Start it in the background, if it is not started. True once `result` need not wait for that."""
        if self._thread is None and not self._found:
            self._thread = Thread(target=self._fetch, name="splatwalk-collider", daemon=True)
            self._thread.start()
        return self._thread is None or not self._thread.is_alive()

    def result(self) -> Geometry | None:
        if self._thread:
            self._thread.join()
        if not self._found:  # also if the process failed: building it here succeeds, or says why not
            digest = self.recipe.digest()
            self._found.append(cache.read(digest) or _build(self.recipe, digest, self._progress))
        return kept(self._key, lambda: self._found[0])

    def cancel(self) -> None:
        self._cancelled = True
        if self._child:
            self._child.process.kill()

    def _fetch(self) -> None:
        digest = self.recipe.digest()
        if geometry := cache.read(digest):
            self._found.append(geometry)
            return
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._child = child = Child(["-c", f"from {__name__} import serve; serve()"])
            try:
                if not self._cancelled:
                    pickle.dump((self.recipe, digest), child.jobs, protocol=5)
                    child.jobs.flush()
                    while isinstance(reply := pickle.load(child.replies), float):
                        self._progress(reply)
                    self._found.append(reply)
            finally:
                child.stop()


def _build(recipe: Recipe, digest: str, progress: Progress) -> Geometry | None:
    from splat_plugin.walkable.build import build  # brings in scipy, which is slow

    if geometry := build(recipe, progress):
        cache.write(digest, geometry)
    return geometry


def serve() -> None:
    def reply(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    def end_with_the_game() -> None:
        os.read(0, 1)
        os._exit(0)

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        recipe, digest = pickle.load(sys.stdin.buffer)
        Thread(target=end_with_the_game, daemon=True).start()
        reply(_build(recipe, digest, lambda done: reply(float(done))))
    os._exit(0)
