"""The tiles of a streamed scan's collider, as the game knows them. Another process makes them."""

import pickle
import sys
from collections import Counter
from collections.abc import Callable
from threading import Condition, Thread
from time import monotonic
from typing import Any, TypeAlias

from engine import Array, Geometry, Shape, Terrain
from splat_plugin.child import Child
from splat_plugin.formats.errors import ScanError
from splat_plugin.formats.sources import name_of
from splat_plugin.walkable.tiling import TILE, Tiling

Square: TypeAlias = tuple[int, int]
Order: TypeAlias = Square | None
"""None is for the starts."""

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 15.0  # seconds before another try
TRIES_WAITED_FOR = 4


class Tiles(Terrain):
    def __init__(self, tiling: Tiling, guards_edges: bool, show: Callable[[Square, list[Shape]], None]) -> None:
        """`show` is told the shapes of each square as physics takes them, and then none as it lets go."""
        self.to_grid, self.bounds = tiling.to_grid, tiling.extent / TILE
        self._tiling, self._guards_edges, self._show = tiling, guards_edges, show
        self._news = Condition()
        self._orders: list[Order] = []
        self._made: dict[Order, Any] = {}
        self._shown: set[Square] = set()
        self._failures = Counter[Order]()
        self._next_tries: dict[Order, float] = {}
        self._trouble = ""
        self._is_closed = False
        self._child: Child | None = None
        self._thread = Thread(target=self._work, name="splatwalk-tiles", daemon=True)
        self._thread.start()

    def ask(self, squares: list[Square]) -> None:
        with self._news:
            self._orders = [*[None] * (None in self._orders), *squares]
            for known in self._made, self._failures, self._next_tries:
                for order in known.keys() - set(self._orders):
                    del known[order]
            self._news.notify_all()
        for square in self._shown.difference(squares):
            self._shown.remove(square)
            self._show(square, [])

    def shapes(self, square: Square, wait: bool) -> list[Shape] | None:
        shapes: list[Shape] | None = self._result(square, wait)
        if shapes:
            self._shown.add(square)
            self._show(square, shapes)
        return shapes

    def starts(self, wait: bool) -> Array | None:
        with self._news:
            if None not in self._orders:
                self._orders.insert(0, None)
                self._news.notify_all()
        starts: Array | None = self._result(None, wait)
        return starts

    def close(self) -> None:
        with self._news:
            self._is_closed = True
            if self._child:
                self._child.process.kill()
        self.ask([])
        self._thread.join()

    def _result(self, order: Order, wait: bool) -> Any:
        if wait:
            with self._news:
                self._next_tries.pop(order, None)
                self._failures.pop(order, None)
                self._news.notify_all()
                self._news.wait_for(lambda: order in self._made or self._failures[order] >= TRIES_WAITED_FOR)
                if order not in self._made:
                    raise ScanError(self._trouble)
        return self._made.get(order)

    def _work(self) -> None:
        while due := self._next_due():
            (order,) = due
            made = self._make(order)
            with self._news:
                if isinstance(made, str):
                    self._note_failure(order, made)
                elif order in self._orders:
                    self._made[order] = made
                self._news.notify_all()
        if self._child:
            self._child.stop()

    def _next_due(self) -> list[Order]:
        """Wait for one. There is none once it is closed."""
        with self._news:
            while not self._is_closed:
                now = monotonic()
                pauses = {one: self._next_tries.get(one, now) - now for one in self._orders if one not in self._made}
                if due := [order for order, pause in pauses.items() if pause <= 0]:
                    return due[:1]
                self._news.wait(min(pauses.values(), default=None))
        return []

    def _make(self, order: Order) -> object:
        """The shapes or the starts, or else what went wrong."""
        try:
            with self._news:
                if self._is_closed:
                    raise EOFError
                child = self._child = self._child or Child(["-m", f"{__package__}.tiler"])
            pickle.dump((self._tiling, order), child.jobs)
            child.jobs.flush()
            reply = pickle.load(child.replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._news:
                if self._child:
                    self._child.stop()
                self._child = None
            return f"{name_of(self._tiling.location)}: the process that makes it solid has died"
        if not isinstance(reply, list):
            return reply
        x, y, z = (self._tiling.righting @ self._tiling.origin).tolist()
        return [Shape(Geometry(*mesh), offset=(x, y, z), guards_edges=self._guards_edges) for mesh in reply]

    def _note_failure(self, order: Order, text: str) -> None:
        if not (self._trouble or self._is_closed):
            print(f"{text}. That ground cannot be walked on while it is tried again.", file=sys.stderr)
        self._trouble = text
        self._next_tries[order] = monotonic() + min(FIRST_PAUSE * 2 ** min(self._failures[order], 9), LONGEST_PAUSE)
        self._failures[order] += 1
