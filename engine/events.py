"""Lists of handlers, for keys, triggers and contacts."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from engine.script import ScriptError

Handler = TypeVar("Handler", bound=Callable[..., object])


class Event:
    def __init__(self) -> None:
        self._handlers: list[tuple[Callable[..., object], bool, object]] = []

    def __bool__(self) -> bool:
        return bool(self._handlers)

    def subscribe(self, which: Any = None) -> Any:
        """Serves `@event`, `@event()` and `@event(about)`, the last for that one entity or key."""
        if callable(which):
            return self.subscribe()(which)

        def add(handler: Handler) -> Handler:
            if inspect.iscoroutinefunction(handler):
                raise TypeError(f"{handler.__name__} is async, but a handler must be a plain function")
            self._handlers.append((handler, _takes_subject(handler), which))
            return handler

        return add

    def emit(self, subject: object, about: object, source: object) -> None:
        for handler, takes_subject, only in list(self._handlers):
            if only is None or only == about:
                try:
                    handler(subject) if takes_subject else handler()
                except Exception as error:
                    name = getattr(handler, "__name__", "a handler")
                    raise ScriptError.blame(f"{name}, handling {source!r},", error)  # noqa: B904


def _takes_subject(handler: Callable[..., object]) -> bool:
    """Whether it has a positional parameter to fill. One with a default, as in `lambda i=i:`, is left be."""
    try:
        parameters = inspect.signature(handler).parameters.values()
    except ValueError:  # a built-in, such as print
        return True
    return any(p.default is p.empty and p.kind < p.KEYWORD_ONLY for p in parameters)
