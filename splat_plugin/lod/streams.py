"""The streamed scans of an app: it asks for the cuts that views need, and keeps the latest."""

import sys
from collections.abc import Callable
from itertools import count
from math import inf
from time import perf_counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from engine import Array, Entity, GraphicsError, Lens, Target, View
from splat_plugin.formats.errors import ScanError
from splat_plugin.lod.eyes import MOVING, NONE_IN_VIEW, STEADY, Eye
from splat_plugin.lod.link import Cut, Link
from splat_plugin.lod.messages import Ask, Close, Open, Refused, Shown, Sight, Trouble
from splat_plugin.lod.pool import pages_for
from splat_plugin.lod.stream import Stream
from splat_plugin.packing import PAGE_BYTES, Precision, texels_per_splat
from splat_plugin.shared import SharedArray
from splat_plugin.store import Store

FIRST_PAGES = 384  # the rest of the pool is taken when these are full, so the first picture does not wait for it
MOST_RESTARTS = 3
FIRST_SECONDS, IDLE_SECONDS = 0.004, 0.05  # of a frame, for uploads: until the first cut, and if there is no other work
PATIENCE = 0.01  # with nothing to draw, a frame waits this long, rather than take a core from the decoders
CHANGE_SECONDS = 0.002  # a frame with less for its uploads has no time to change to a new cut as well
REST_SECONDS = 0.5
SIDE_VIEW_SECONDS = 1.0  # for which a mirror or monitor that was drawn still counts


class Placed(NamedTuple):
    stream: Stream
    righting: Array
    bias: float
    is_stand_in: bool
    """For a whole cloud, which captures draw instead."""


class Viewpoint(NamedTuple):
    lens: Lens
    world_to_view: Array


class Streams:
    def __init__(
        self, arena: SharedArray, pool_megabytes: float, precision: Precision, let_go: Callable[[], None]
    ) -> None:
        """`let_go` makes all others forget the cuts that they hold."""
        self._arena, self._precision, self._let_go = arena, precision, let_go
        self._megabytes, self._most_pages = pool_megabytes, max(1, int(pool_megabytes * 1e6 / PAGE_BYTES))
        self.placed: dict[Entity, Placed] = {}
        self.cuts: dict[bool, Cut] = {}
        """The window's under True, and the last capture's."""
        self.link: Link | None = None
        self._scans: dict[object, int] = {}
        self._since: dict[Entity, int] = {}
        """Cuts that were asked for before this are of what the entity showed earlier."""
        self._settled: set[Entity] = set()
        self._is_untold = self._is_current = self._has_skipped = self._is_moving = False
        self._last_pose, self._moved_at = b"", 0.0
        self._arrived: Cut | None = None
        self._numbers = count()
        self._asked: dict[bool, object] = {}
        self._last_ask, self._restarts = -1, 0
        self._side_views: WeakKeyDictionary[Target, tuple[float, Viewpoint]] = WeakKeyDictionary()
        self._answer: Cut | Refused | None = None

    @property
    def are_captured(self) -> bool:
        return not all(placed.is_stand_in for placed in self.placed.values())

    def shown_by(self, cut: Cut) -> dict[Entity, Placed]:
        """A stand-in takes its cloud's place only once it has been complete, or the picture would blur for a moment."""
        pieces = cut.chosen.pieces
        known = (entity for entity in self.placed if entity.number in pieces and cut.chosen.ask > self._since[entity])
        shown = {entity: self.placed[entity] for entity in known}
        self._settled = (self._settled & self.placed.keys()) | (set() if cut.chosen.missing else shown.keys())
        return {
            entity: placed
            for entity, placed in shown.items()
            if pieces[entity.number].splats and (entity in self._settled or not placed.is_stand_in)
        }

    def missing(self, cut: Cut | None) -> int:
        """Parts that the view lacks. A cut that is still to come counts as one."""
        if cut and cut.chosen.is_whole:
            return 0
        return (
            (cut.chosen.missing or int(cut.chosen.ask != self._last_ask or not self._is_current or self._is_moving))
            if cut
            else 1
        )

    def add(self, entity: Entity, placed: Placed) -> None:
        if entity not in self.placed:
            self._since[entity] = next(self._numbers)
        self.placed[entity] = placed
        self._match_scans()

    def remove(self, entity: Entity) -> None:
        if self.placed.pop(entity, None):
            del self._since[entity]
            self._match_scans()

    def close(self) -> None:
        self.placed.clear()
        self._since.clear()
        self._match_scans()

    def note_side_view(self, view: View) -> None:
        self._side_views[view.target] = perf_counter(), Viewpoint(view.lens, view.world_to_view)

    def follow(self, view: View, store: Store, budget: float, with_spheres: bool, seconds: float | None) -> None:
        """A window's share of the work, which is about that long. None says that the frame has nothing to draw.

        A frame that has less time than they take does only one of three things: copy, change to a new cut, or ask.
        """
        link, patience = self._ready_link(store), PATIENCE if seconds is None else 0
        self.cuts.pop(False, None)
        if seconds is None or not (True in self.cuts and len(self.cuts[True].bounds.T)):
            seconds = IDLE_SECONDS if seconds is None else max(seconds, FIRST_SECONDS)
        deadline, is_hurried = perf_counter() + seconds, seconds < CHANGE_SECONDS
        if not self._arrived:
            has_asked = self._keep_asking(link, view, budget, with_spheres)
            self._has_skipped = has_asked and is_hurried and not self._has_skipped  # never twice in a row
            if self._has_skipped:
                return
            while self.link is link and self._step(link, view, store, patience):
                if self._arrived or perf_counter() > deadline:
                    break
            if is_hurried:
                return
        if self._arrived:
            self.cuts[True], self._arrived, self._is_untold = self._arrived, None, True

    def _keep_asking(self, link: Link, view: View, budget: float, with_spheres: bool) -> bool:
        """Ask for a cut if the view has changed, unless one is under way. True if anything was sent."""
        cut, now = self.cuts.get(True), perf_counter()
        sides = [side for when, side in self._side_views.values() if now - when < SIDE_VIEW_SECONDS]
        if self._last_pose != (pose := view.world_to_view.tobytes()):
            self._last_pose, self._moved_at = pose, now if self._last_pose else 0
        self._is_moving = now < self._moved_at + REST_SECONDS and budget < inf
        is_free = True not in self._asked or not cut or cut.chosen.ask == self._last_ask or self._is_untold
        self._is_current = self._asked.get(True) == (key := (self._key(view, sides, budget), self._is_moving))
        if is_asking := is_free and not self._is_current:
            self._asked, self._is_current = {True: key}, True
            link.send(self._ask(view, sides, budget, with_spheres))
        was_untold, self._is_untold = self._is_untold, False
        if was_untold:
            link.send(Shown())
        return is_asking or was_untold

    def wait_for(self, view: View, store: Store, budget: float, with_spheres: bool) -> None:
        """For a capture: get the cut that it needs, with nothing missing."""
        if self._asked.get(False) == (key := self._key(view, [], budget)) and False in self.cuts:
            return
        self._asked = {}
        self.cuts.pop(False, None)
        for is_last_try in False, True:
            answer = self._whole_cut(view, store, budget, with_spheres)
            if isinstance(answer, Cut):
                self.cuts[False], self._asked[False] = answer, key
                return
            if answer.text:
                raise ScanError(answer.text)
            if not is_last_try:
                self._is_untold |= self._arrived is not None
                self.cuts, self._arrived = {}, None
                self._let_go()
        cure = 'give SplatPlugin a larger pool, or quality="fast" and a budget'
        raise GraphicsError(f"the pool of {self._megabytes:g} MB cannot hold the detail that this view needs: {cure}")

    def _whole_cut(self, view: View, store: Store, budget: float, with_spheres: bool) -> Cut | Refused:
        while True:
            link, ask = self._ready_link(store), self._ask(view, [], budget, with_spheres)
            link.send(ask)
            while self.link is link:
                self._step(link, view, store, patience=None)
                link.give_back()
                answer, self._answer = self._answer, None
                if answer and (answer.chosen if isinstance(answer, Cut) else answer).ask == ask.number:
                    return answer

    def _key(self, view: View, sides: list[Viewpoint], budget: float) -> object:
        poses = view.transforms.take([entity.slot for entity in self.placed], axis=0).tobytes()
        return (
            poses,
            budget,
            view.lens,
            view.world_to_view.tobytes(),
            [(lens, to_view.tobytes()) for lens, to_view in sides],
        )

    def _ask(self, view: View, sides: list[Viewpoint], budget: float, with_spheres: bool) -> Ask:
        viewpoints = [Viewpoint(view.lens, view.world_to_view), *sides]
        sights, foveation = {}, NONE_IN_VIEW if budget == inf else MOVING if view.live and self._is_moving else STEADY
        for entity, (stream, righting, bias, is_stand_in) in self.placed.items():
            if is_stand_in and not view.live:
                continue
            to_world = view.transforms[entity.slot] @ righting
            to_world[:, 3] = to_world @ np.append(stream.origin, 1)
            eyes = [Eye.of(to_view @ to_world, lens, bias, foveation) for lens, to_view in viewpoints]
            sights[entity.number] = Sight(self._scans[stream.identity], eyes)
        self._last_ask = next(self._numbers)
        return Ask(self._last_ask, sights, budget, not view.live, with_spheres)

    def _ready_link(self, store: Store) -> Link:
        if self.link is None:
            self._match_scans()
        assert self.link
        self.link.give_back()
        if not self._asked:
            streams = {placed.stream.identity: placed.stream for placed in self.placed.values()}.values()
            pages = sum(
                pages_for(one.stored_count, texels_per_splat(one.sh_degree, self._precision)) + 1 for one in streams
            )
            self.link.likely_pages = pages + pages // 8
            self.link.grant(store, min(self.link.likely_pages, FIRST_PAGES))
        return self.link

    def _match_scans(self) -> None:
        """Have the process open just the scans that are shown. With none, there is no process."""
        self._asked, locations = {}, {one.stream.identity: one.stream.location for one in self.placed.values()}
        if not locations:
            self._drop_link()
            return
        self.link = self.link or Link(self._arena, self._most_pages, self._precision)
        for identity in self._scans.keys() - locations.keys():
            self.link.send(Close(self._scans.pop(identity)))
        for identity, location in locations.items():
            if identity not in self._scans:
                self._scans[identity] = next(self._numbers)
                self.link.send(Open(self._scans[identity], location))

    def _step(self, link: Link, view: View, store: Store, patience: float | None) -> bool:
        try:
            return link.step(view.gpu, store, self._hear, patience)
        except BaseException:  # after Ctrl-C in a notebook, a part might be half uploaded
            self._drop_link()
            self._let_go()
            raise

    def _drop_link(self) -> None:
        if self.link:
            self.link.close()
            self.link, self._scans, self._asked, self.cuts, self._arrived = None, {}, {}, {}, None

    def _hear(self, message: object) -> None:
        match message:
            case Cut() if not message.chosen.is_whole:
                self._arrived, self._restarts = message, 0
            case Cut() | Refused():
                self._answer, self._restarts = message, 0
            case Trouble(scan, text):
                streams = [one.stream for one in self.placed.values() if self._scans[one.stream.identity] == scan]
                if streams and not any(stream.error for stream in streams):
                    print(f"{text}. Coarser detail is drawn while it is tried again.", file=sys.stderr)
                for stream in streams:
                    stream.error = stream.error or ScanError(text)
            case None:
                self._drop_link()
                self._let_go()
                self._restarts += 1
                if self._restarts > MOST_RESTARTS:
                    raise GraphicsError("the process that streams scans keeps dying")
