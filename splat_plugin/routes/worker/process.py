"""The game's side of the worker: it starts the process, restarts it, and shares memory with it."""

import pickle
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from splat_plugin.child import Child
from splat_plugin.draw_list import DrawList
from splat_plugin.packing import CHUNK
from splat_plugin.routes.worker import sorter
from splat_plugin.shared import SharedArray

MOST_RESTARTS = 5  # for one job; by then it is the job or the installation that kills the worker


class WorkerError(RuntimeError):
    pass


class Worker:
    """Does one job at a time."""

    def __init__(self, arena: SharedArray | None = None) -> None:
        self._arena = arena
        self.spheres, self.order = SharedArray(np.float32, (4, CHUNK)), SharedArray(np.uint32, ())
        self.spheres.reserve(1)  # an empty file cannot be mapped
        self._listener = ThreadPoolExecutor(1, "splatwalk-worker")
        self._restarts = 0
        self._known_version: int | None = None
        self._start()

    @property
    def pid(self) -> int:
        return self._child.process.pid

    @property
    def busy(self) -> bool:
        return not self._reply.done()

    def submit(self, draw_list: DrawList, job: sorter.Job) -> None:
        self._task = draw_list, job
        known, self._known_version = self._known_version == draw_list.version, draw_list.version
        chunks = None if known else (draw_list.chunks, draw_list.bounds, draw_list.owners)
        with suppress(OSError):  # if it is dead, there will be no reply either
            pickle.dump((chunks, tuple(job)), self._child.jobs)
            self._child.jobs.flush()
        self._reply: Future[tuple[int, float]] = self._listener.submit(pickle.load, self._child.replies)

    def result(self, wait: bool) -> tuple[int, float] | None:
        """How many ids are in `order`, and the seconds that they took. A dead worker is replaced."""
        while wait or not self.busy:
            try:
                reply = self._reply.result()
            except (EOFError, pickle.UnpicklingError):
                self._restart()
            else:
                self._restarts = 0
                del self._task
                return reply
        return None

    def close(self) -> None:
        self._child.stop()
        self._listener.shutdown()
        for shared in self.spheres, self.order:
            shared.close()

    def replace(self) -> None:
        """Start afresh, dropping any job."""
        self._child.stop()
        self._start()

    def _restart(self) -> None:
        dead = self._child.process
        self.replace()
        self._restarts += 1
        if self._restarts > MOST_RESTARTS:
            raise WorkerError(f"the process that sorts splats keeps dying (exit status {dead.returncode})")
        self.submit(*self._task)

    def _start(self) -> None:
        shared = self.spheres, self.order, self._arena or self.spheres
        self._child = Child([sorter.__file__, *(one.name for one in shared)], [one.descriptor for one in shared])
        self._known_version = None
