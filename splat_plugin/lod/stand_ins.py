"""Trees for large plain files, which are built in the background once a window draws too many splats."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine import Entity
from splat_plugin.loading import Loading
from splat_plugin.lod.stream import Stream
from splat_plugin.progress import Progress

WORTH_IT = 1.5  # times the budget


@dataclass
class Offer:
    path: Path
    count: int
    show: Callable[[Stream], None]
    building: Loading | None = None


class StandIns:
    def __init__(self) -> None:
        self.offers: dict[Entity, Offer] = {}

    def withdraw(self, entity: Entity) -> None:
        if (offer := self.offers.pop(entity, None)) and offer.building:
            offer.building.cancel()

    def update(self, budget: int) -> None:
        for entity, offer in list(self.offers.items()):
            if offer.building is None and offer.count > WORTH_IT * budget:
                offer.building = Loading(partial(_tree_of, offer.path))
            if offer.building and offer.building.is_finished:
                del self.offers[entity]
                if error := offer.building.error:
                    print(f"{offer.path.name} is drawn whole, as it got no tree: {error}", file=sys.stderr)
                elif isinstance(stream := offer.building.result(), Stream):
                    offer.show(stream)


def _tree_of(path: Path, progress: Progress) -> Stream:
    from splat_plugin.lod.cached import cached_tree  # most games never need the builder

    stream = Stream.open(cached_tree(path, 0, progress))
    assert stream
    return stream
