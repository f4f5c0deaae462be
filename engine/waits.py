"""What a task can wait for, and the scopes that end it early."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from engine.events import Event

T = TypeVar("T")


def call_all(functions: Iterable[Callable[[], object]]) -> None:
    """Every one is called, even if another fails. The first failure is then raised."""
    failures = []
    for function in functions:
        try:
            function()
        except Exception as failure:
            failures.append(failure)
    if failures:
        raise failures[0]


class Wait(Generic[T]):
    """Something that ends once: with a result, or by being cancelled. A task that awaits it shares that fate."""

    def __init__(self) -> None:
        self.done = False
        """Whether it has ended, either way."""
        self.cancelled = False
        self._listeners: dict[Callable[[], object], None] = {}

    @property
    def result(self) -> T:
        """What awaiting it gives."""
        if self.cancelled or not self.done:
            raise RuntimeError(f"there is no result, as it {'was cancelled' if self.done else 'is not done'}")
        return self._result

    def cancel(self) -> None:
        """Stop it where it is, and with it any task that awaits it."""
        if not self.done:
            self.cancelled = True
            self._end()

    def finish(self, result: T) -> None:
        if not self.done:
            self._result = result
            self._end()

    def when_done(self, listener: Callable[[], object]) -> None:
        if self.done:
            listener()
        else:
            self._listeners[listener] = None

    def __await__(self) -> Generator[Wait[T], None, T]:
        if self.cancelled or not self.done:
            yield self
        return self.result

    def _end(self) -> None:
        self.done = True
        listeners, self._listeners = self._listeners, {}
        call_all(listeners)


class Scope:
    """What ends with one owner: the app, an entity or a component."""

    def __init__(self, outer: Scope | None = None, closed: bool = False) -> None:
        self.waits: dict[Wait[Any], None] = {}
        self.closed = closed
        self._outer = outer
        # Weak, or a player would keep alive every trigger that ever looked out for it.
        self._events: WeakKeyDictionary[Event, object] = WeakKeyDictionary()

    def adopt(self, wait: Wait[Any]) -> None:
        if self.closed:
            wait.cancel()
        elif wait not in self.waits:
            self.waits[wait] = None
            wait.when_done(partial(self.waits.pop, wait))
            if self._outer:
                self._outer.adopt(wait)

    def mentioned_by(self, event: Event, owner: object) -> None:
        """Have an event forget the owner when the scope closes."""
        if self.closed:
            event.forget(owner)
        else:
            self._events[event] = owner

    def close(self) -> None:
        self.closed = True
        forgetting = [partial(event.forget, owner) for event, owner in self._events.items()]
        self._events.clear()
        call_all([*(wait.cancel for wait in self.waits), *forgetting])


def scope_of(owner: object) -> Scope | None:
    """None for anything but an app, an entity, or a component that is attached."""
    scope = getattr(owner, "scope", None) if getattr(owner, "is_attached", True) else None
    return scope if isinstance(scope, Scope) else None


def holder_of(handler: object) -> object:
    """The object that a handler is a method of, if it is one."""
    return getattr(handler, "__self__", None)
