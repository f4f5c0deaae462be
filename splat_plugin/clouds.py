"""The whole clouds of an app, on their way from a loader to the GPU."""

from collections.abc import Callable, Iterator
from time import perf_counter

from engine import Array, Entity
from splat_plugin.cloud import SplatCloud
from splat_plugin.draw_list import Entry
from splat_plugin.store import Store

UPLOAD_SECONDS = 0.004  # of each frame, for scans that were read in the background


class Clouds:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._shown: dict[Entity, tuple[SplatCloud, Array]] = {}
        self.arriving: dict[Entity, Iterator[None] | None] = {}
        """Those shown that a window does without until they are uploaded."""

    def __contains__(self, entity: Entity) -> bool:
        return entity in self._shown and entity not in self.arriving

    def __bool__(self) -> bool:
        return len(self._shown) > len(self.arriving)

    def add(self, entity: Entity, cloud: SplatCloud, righting: Array, gradually: bool) -> None:
        if len(cloud):
            self._shown[entity] = cloud, righting
            if gradually:
                self.arriving[entity] = None

    def remove(self, entity: Entity) -> None:
        self._shown.pop(entity, None)
        self.arriving.pop(entity, None)

    def count(self, but: Callable[[Entity], bool]) -> int:
        return sum(len(cloud) for entity, (cloud, _) in self._shown.items() if not but(entity))

    def entries(self, store: Store, but: Callable[[Entity], bool]) -> list[Entry]:
        shown = ((entity, *rest) for entity, rest in self._shown.items() if entity in self and not but(entity))
        return [Entry(entity, store.hold(cloud), righting) for entity, cloud, righting in shown]

    def upload_some(self, store: Store, is_live: bool) -> None:
        deadline = perf_counter() + UPLOAD_SECONDS
        for entity, steps in list(self.arriving.items()):
            steps = self.arriving[entity] = steps or store.uploading(self._shown[entity][0])
            for _ in steps:
                if is_live and perf_counter() > deadline:
                    return
            del self.arriving[entity]
            self._on_change()
            if is_live:  # until a draw list holds its pages, the next upload could take them
                return
