"""What plugins draw that lights and shadows meshes."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from engine.plugin import Plugin
from engine.render.view import View

LARGE = 0.1  # of the size of the largest thing


class Scenery(NamedTuple):
    plugins: list[Plugin]
    everything: frozenset[Hashable]
    """Is equal from one picture to the next while nothing changes."""
    large_things: frozenset[Hashable]
    """The same, but for things such as a thrown mug, which hardly change the light of a room."""

    @classmethod
    def of(cls, plugins: Iterable[Plugin], view: View) -> "Scenery":
        found = {plugin: things for plugin in plugins if (things := plugin.scenery(view))}
        sizes = {key: size for things in found.values() for key, size in things.items()}
        least = LARGE * max(sizes.values(), default=0)
        return cls(list(found), frozenset(sizes), frozenset(key for key, size in sizes.items() if size >= least))
