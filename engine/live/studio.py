"""What all the takes of a script share."""

from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakValueDictionary

from engine.live.physics import Spares
from engine.render.context import Context


class Studio:
    def __init__(self) -> None:
        self.contexts: dict[Hashable, Context] = {}
        """The window, and those of headless apps by their device."""
        self.spares = Spares()
        self.is_setting_up = False
        self._kept: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._asked: dict[Hashable, object] = {}
        self._held: dict[Hashable, object] = {}

    def keep(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if (value := self._kept.get(key)) is None and (value := make()) is not None:
            self._kept[key] = value
        if self.is_setting_up and value is not None:
            self._asked[key] = value
        return value

    def end_set_up(self, worked: bool) -> None:
        """What a failed take has loaded waits for the fix."""
        self._held = self._asked if worked else self._held | self._asked
        self._asked, self.is_setting_up = {}, False

    def close(self) -> None:
        self._held.clear()
        self.spares.close()
        while self.contexts:
            self.contexts.popitem()[1].close()
