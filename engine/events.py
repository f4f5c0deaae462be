"""Things that happen, such as keys, triggers and contacts: to be handled, or awaited."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from engine.tasks import call, name_of
from engine.waits import Scope, Wait, call_all, holder_of, scope_of

if TYPE_CHECKING:
    from engine.component import Component

Handler = TypeVar("Handler", bound=Callable[..., object])


class Listener(NamedTuple):
    handler: Callable[..., object]
    takes_subject: bool
    about: object
    wait: Wait[Any] | None = None


class Event:
    """An async handler goes on as a task, which ends with `scope`, and with the `source` if that is an entity."""

    def __init__(self, scope: Scope | None = None) -> None:
        self.scope = scope
        self._listeners: dict[object, Listener] = {}
        self._component: Component | None = None

    def __bool__(self) -> bool:
        return bool(self._listeners)

    def subscribe(self, which: Any = None) -> Any:
        """Serves `@event`, `@event()` and `@event(about)`, the last for that one entity or key. Also `await`."""
        return Occasion(self, None)(which) if callable(which) else Occasion(self, which)

    def emit(self, subject: object, about: object, source: object) -> None:
        for key, (handler, takes_subject, only, _) in list(self._listeners.items()):
            if (only is None or only == about) and key in self._listeners:
                call(handler, (subject,) if takes_subject else (), source, self.scope)

    def forget(self, gone: object) -> None:
        """Drop whatever listens for an entity that was destroyed, or is a method of a script that was."""
        self._drop(lambda listener: listener.about is gone or holder_of(listener.handler) is gone)

    def abandon(self, component: Component | None = None) -> None:
        """Cancel the tasks that await it, as its source is gone. An entity does this for its components' events."""
        self._component = component
        self._drop(lambda listener: listener.wait is not None)

    def _add(self, listener: Listener) -> None:
        key = object()
        self._listeners[key] = listener
        if listener.wait:
            listener.wait.when_done(lambda: self._listeners.pop(key, None))
            if self.scope:
                self.scope.adopt(listener.wait)
            if self._component and not self._component.is_attached:
                listener.wait.cancel()
        for owner in listener.about, holder_of(listener.handler):
            if scope := scope_of(owner):
                scope.mentioned_by(self, owner)

    def _drop(self, is_meant: Callable[[Listener], bool]) -> bool:
        dropped = [self._listeners.pop(key) for key, listener in list(self._listeners.items()) if is_meant(listener)]
        call_all(listener.wait.cancel for listener in dropped if listener.wait)
        return bool(dropped)


class Occasion:
    """What `on_press(name)` and its kin give. Decorate a handler with it, or await it for the next subject."""

    def __init__(self, event: Event, about: object) -> None:
        self._event, self._about = event, about

    def __call__(self, handler: Handler) -> Handler:
        self._event._add(Listener(handler, _takes_subject(handler), self._about))
        return handler

    def __await__(self) -> Generator[Any, None, Any]:
        wait: Wait[Any] = Wait()
        self._event._add(Listener(wait.finish, True, self._about, wait))
        try:
            return (yield from wait.__await__())
        finally:
            wait.cancel()

    def unsubscribe(self, handler: Callable[..., object]) -> None:
        """Call that handler no more. Tasks that it has begun go on."""
        if not self._event._drop(lambda listener: listener.handler == handler and listener.about == self._about):
            raise ValueError(f"{name_of(handler)} is not subscribed to this")


def _takes_subject(handler: Callable[..., object]) -> bool:
    """Whether it has a positional parameter to fill. One with a default, as in `lambda i=i:`, is left be."""
    try:
        parameters = inspect.signature(handler).parameters.values()
    except ValueError:  # a built-in, such as print
        return True
    return any(p.default is p.empty and p.kind < p.KEYWORD_ONLY for p in parameters)
