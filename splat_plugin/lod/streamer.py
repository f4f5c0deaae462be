"""The streaming process. It chooses cuts, fetches the parts that they lack, and decides where those go in the pool.

The game has only to copy what it is sent to the GPU, in the order in which it comes.
"""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic

import numpy as np

from splat_plugin.formats.sources import name_of
from splat_plugin.lod.arena import Arena
from splat_plugin.lod.branches import Branches, Shelf
from splat_plugin.lod.cuts import write_cut, write_upload
from splat_plugin.lod.fetching import INDEX, Failed, Fetched, Fetcher, Opened
from splat_plugin.lod.messages import Ask, Close, Done, Grant, Open, Refused, Short, Shown, Trouble, open_arena
from splat_plugin.lod.pool import Key, Pool, pages_for
from splat_plugin.lod.selection import FIRST_GUESS, Descent, NoTreeError, select, uncovered
from splat_plugin.packing import CHUNKS_PER_PAGE, Precision, texels_per_splat
from splat_plugin.routes.worker.sorter import open_shared

MOST_UNTAKEN = 12288  # blocks of uploads that the game has yet to copy
LONGEST_HOLD, LOOK_SECONDS = 1.5, 0.05  # the second is for retries, and the end of the first
CAPTURE_TRIES = 4
WINDOW_SHARE = 0.85  # of the pool; the rest is for the cut that is still drawn while the next arrives


@dataclass
class Scan:
    location: str | Path
    branches: Branches | None = None
    closing: ExitStack = field(default_factory=ExitStack)
    is_troubled: bool = False
    damage: str = ""
    """What makes its tree impossible to walk."""


class Streamer:
    def __init__(self, arena: Arena, most_pages: int, precision: Precision, send: Callable[[object], None]) -> None:
        self.inbox: SimpleQueue[object] = SimpleQueue()
        self._arena, self._precision, self._send = arena, precision, send
        self._pool, self._shelf = Pool(most_pages, self._forget), Shelf(most_pages * CHUNKS_PER_PAGE)
        self._fetcher = Fetcher(precision, self.inbox.put)
        self._scans: dict[int, Scan] = {}
        self._window: Ask | None = None
        self._capture: Ask | None = None
        self._wanted: dict[Key, float] = {}  # with their priorities, the highest first
        self._homeless: list[Fetched] = []
        self._uploads: set[range] = set()
        self._cuts: dict[range, list[int]] = {}
        self._is_stale = self._window_is_busy = self._is_short = False
        self._is_under_way = False
        """Until a window has drawn its first cut, finer parts would only take the processor from that."""
        self._guess, self._started = FIRST_GUESS, monotonic()

    def run(self) -> None:
        while True:
            with suppress(Empty):
                self._hear(self.inbox.get(timeout=self._pause()))
                while True:
                    self._hear(self.inbox.get_nowait())
            self._house()
            self._fetch()
            if self._has_work():
                self._choose()
                self._house()
                self._fetch()

    def _has_work(self) -> bool:
        return self._is_stale and bool(
            self._capture or (self._window and not (self._window_is_busy or self._is_held()))
        )

    def _is_held(self) -> bool:
        """A window's first cut waits a little, so as to have no gaps."""
        is_ready = self._cuts or (all(scan.branches for scan in self._scans.values()) and not self._missing_roots())
        return not is_ready and monotonic() < self._started + LONGEST_HOLD

    def _pause(self) -> float | None:
        is_waiting = self._missing() or not all(scan.branches for scan in self._scans.values())
        return 0 if self._has_work() else LOOK_SECONDS if is_waiting else None

    def _hear(self, message: object) -> None:
        match message:
            case Open(number, location):
                self._scans[number] = Scan(location)
            case Close(number):
                self._close(number)
            case Grant(pages):
                self._pool.grant(pages)
                self._is_short = False
            case Ask(is_whole=True):
                self._capture, self._window, self._is_stale = message, None, True  # a window asks again
                self._fetcher.forgive()
            case Ask():
                self._window, self._is_stale = message, True
            case Shown():
                self._window_is_busy, self._is_under_way = False, True
            case Done(blocks):
                self._arena.give_back(blocks)
                self._uploads.discard(blocks)
                self._pool.unpin(self._cuts.pop(blocks, []))
            case Opened() | Fetched() | Failed() if message.key[0] not in self._scans:
                self._fetcher.settle(message.key)
                if isinstance(message, Opened):
                    message.closing.close()
            case Opened(key, tree, closing):
                self._fetcher.settle(key)
                scan = self._scans[key[0]]
                scan.branches, scan.closing, self._is_stale = Branches.of(tree, self._shelf), closing, True
                self._wanted |= dict.fromkeys(self._roots_of(key[0], scan.branches), inf)
            case Fetched():
                self._homeless.append(message)
            case Failed(key, text):
                self._fail(key, text)

    def _close(self, number: int) -> None:
        scan = self._scans[number]
        for part in list(scan.branches.chunks) if scan.branches else ():
            self._pool.evict((number, part))
        del self._scans[number]
        scan.closing.close()
        for key in [key for key in self._fetcher.under_way if key[0] == number]:
            self._fetcher.settle(key)
        self._homeless = [fetched for fetched in self._homeless if fetched.key[0] != number]
        self._wanted = {key: need for key, need in self._wanted.items() if key[0] != number}

    def _fail(self, key: Key, text: str) -> None:
        self._fetcher.settle(key, has_failed=True)
        self._report(key[0], text)
        if self._capture and (key in self._wanted or key[1] == INDEX) and self._fetcher.failures[key] >= CAPTURE_TRIES:
            self._refuse(text)

    def _report(self, number: int, text: str) -> None:
        if not self._scans[number].is_troubled:
            self._scans[number].is_troubled = True
            self._send(Trouble(number, text))

    def _refuse(self, text: str = "") -> None:
        assert self._capture
        self._send(Refused(self._capture.number, text))
        self._capture, self._is_stale = None, True

    def _branches(self, key: Key) -> Branches:
        branches = self._scans[key[0]].branches
        assert branches
        return branches

    def _forget(self, key: Key) -> None:
        self._branches(key).drop(key[1])

    def _pages(self, key: Key) -> int:
        tree = self._branches(key).tree
        return pages_for(tree.part_counts[key[1]], texels_per_splat(tree.sh_degree, self._precision))

    @staticmethod
    def _roots_of(scan: int, branches: Branches) -> list[Key]:
        """They can be fetched before there is a view."""
        branches.roots(needs := np.zeros(len(branches.tree.part_counts)))
        return [(scan, part) for part in np.flatnonzero(needs).tolist()]

    def _missing(self) -> list[Key]:
        return [key for key in self._wanted if key[1] not in self._branches(key).chunks]

    def _missing_roots(self) -> list[Key]:
        return [key for key in self._missing() if self._wanted[key] == inf]

    def _fetch(self) -> None:
        for number, scan in self._scans.items():
            if scan.branches is None and self._fetcher.may_start((number, INDEX)):
                self._fetcher.open(number, scan.location)
        if sum(map(len, self._uploads)) < MOST_UNTAKEN:
            for key in self._missing() if self._is_under_way or self._capture else self._missing_roots():
                if self._fetcher.may_start(key):
                    self._fetcher.fetch(key, self._branches(key).tree)

    def _house(self) -> None:
        """Give pages to the parts that have come."""
        pool, arrived, self._homeless = self._pool, self._homeless, []
        is_whole = len(pool.store_pages) == pool.most_pages
        for fetched in arrived:
            key, part, texels = fetched
            branches = self._branches(key)
            self._is_stale |= branches.tree.part_counts[key[1]] != len(part.cloud)
            branches.tree.part_counts[key[1]] = len(part.cloud)
            chunks = pool.place(key, len(part.cloud), texels.shape[1], self._wanted.keys(), may_evict=is_whole)
            if chunks is None and key in self._wanted:
                self._homeless.append(fetched)
                continue
            self._fetcher.settle(key)
            if chunks is not None:
                branches.put(key[1], part, chunks)
                self._send(upload := write_upload(self._arena, texels, pool.rows[chunks]))
                self._uploads.add(upload.blocks)
                self._is_stale = True
        if self._homeless and not is_whole and not self._is_short:
            self._is_short = True
            self._send(Short())
        elif self._homeless and is_whole and self._capture and not self._is_stale:
            self._refuse()  # older cuts hold the pages, and the game cannot let go of them while it waits

    def _choose(self) -> None:
        ask, self._is_stale = self._capture or self._window, False
        assert ask
        sights = {entity: sight for entity, sight in ask.sights.items() if sight.scan in self._scans}
        if damages := [self._scans[sight.scan].damage for sight in sights.values() if self._scans[sight.scan].damage]:
            if ask.is_whole:
                self._refuse(damages[0])
                return
            sights = {entity: sight for entity, sight in sights.items() if not self._scans[sight.scan].damage}
        try:
            opened = {entity: sight for entity, sight in sights.items() if self._scans[sight.scan].branches}
            seen = [(self._branches((sight.scan, INDEX)), sight.eyes) for sight in opened.values()]
            descents = dict(zip(opened, uncovered(seen, ask.budget, 2 * self._guess), strict=True))
            threshold = select(list(descents.values()), ask.budget, self._guess)
        except NoTreeError as error:
            number, scan = next((n, scan) for n, scan in self._scans.items() if scan.branches is error.branches)
            scan.damage, self._is_stale = f"{name_of(scan.location)}: {error}", True
            self._report(number, scan.damage)
            return
        self._guess = threshold if ask.budget < inf else self._guess
        if not self._want(ask, {entity: (sights[entity].scan, one) for entity, one in descents.items()}, threshold):
            return
        missing = len(self._missing()) + len(sights) - len(descents)
        if ask.is_whole and missing:
            return
        cuts = {entity: descent.cut(threshold) for entity, descent in descents.items()}
        self._send(chosen := write_cut(self._arena, ask, cuts, self._shelf, self._pool.rows, missing))
        self._cuts[chosen.blocks] = self._pool.pin(self._wanted)
        if ask.is_whole:
            self._capture, self._is_stale = None, True
        else:
            self._window_is_busy = True

    def _want(self, ask: Ask, descents: dict[int, tuple[int, Descent]], threshold: float) -> bool:
        """Note the parts that a cut needs, as far as they fit. False if it has to be chosen again, or cannot be."""
        needs: dict[Key, float] = {}
        for scan, descent in descents.values():
            for part in np.flatnonzero(descent.needs > threshold).tolist():
                needs[scan, part] = max(needs.get((scan, part), 0), descent.needs[part])
        keys = sorted(needs, key=needs.__getitem__, reverse=True)
        room = self._pool.most_pages * (1 if ask.is_whole else WINDOW_SHARE)
        fitting = int(np.searchsorted(np.cumsum([self._pages(key) for key in keys]), room, "right"))
        # Under a budget, the parts that are missing may turn out to leave no need for the rest.
        is_known = ask.budget == inf or all(key[1] in self._branches(key).chunks for key in keys[:fitting])
        if ask.is_whole and fitting < len(keys) and is_known:
            self._refuse()
            return False
        if fitting < len(keys) and needs[keys[fitting]] == inf:
            self._report(
                keys[fitting][0], "the pool is too small even for the coarsest detail: give SplatPlugin a larger one"
            )
        self._wanted = {key: needs[key] for key in keys[:fitting]}
        self._pool.want(reversed(self._wanted))
        for key in keys[fitting:]:
            if key[1] in self._branches(key).chunks:
                self._pool.evict(key)
                self._is_stale = True
        return not self._is_stale


def serve(arena_name: str, most_pages: str, precision: str) -> None:
    def send(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                streamer.inbox.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    np.seterr(all="ignore")
    streamer = Streamer(Arena(open_arena(open_shared(arena_name))), int(most_pages), Precision[precision], send)
    Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError):
        streamer.run()
    os._exit(0)
