"""Runs coroutines. Each goes on at the moment that what it awaits happens, so there is no loop or queue."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from engine.blame import ScriptError
from engine.waits import Scope, Wait, call_all, holder_of, scope_of

T = TypeVar("T")

NO_ASYNCIO = "a game runs without asyncio: await app.sleep(...), a tween, an event or a task"


class Task(Wait[T]):
    """A coroutine under way, from `app.start` or `entity.start`. Awaiting it gives what it returns."""

    def __init__(self, work: Awaitable[T], scopes: Iterable[Scope | None] = (), name: str | None = None) -> None:
        super().__init__()
        self._coroutine = work if inspect.iscoroutine(work) else _awaiting(_awaitable(work))
        self._name = name or name_of(work)
        self._awaited: Wait[Any] | None = None
        self._doomed = False
        for scope in filter(None, scopes):
            scope.adopt(self)
        self._run()

    def __repr__(self) -> str:
        return f"<Task {self._name}>"

    def cancel(self) -> None:
        """Stop it at its await, and run its `finally` blocks. If it is running, it goes on to its next await."""
        self._doomed = True
        awaited, self._awaited = self._awaited, None
        if awaited:
            awaited._listeners.pop(self._wake, None)
            call_all([self._close, super().cancel])

    def _wake(self) -> None:
        if self._awaited and self._awaited.cancelled:
            self.cancel()
        elif self._awaited:
            self._awaited = None
            self._run()

    def _run(self) -> None:
        try:
            awaited = self._coroutine.send(None)
            while not isinstance(awaited, Wait):
                awaited = self._coroutine.throw(TypeError(NO_ASYNCIO))
        except StopIteration as end:
            result = end.value
        except BaseException as error:
            super().cancel()
            if not isinstance(error, Exception):
                raise
            wants_asyncio = isinstance(error, RuntimeError) and "event loop" in str(error)
            raise ScriptError.blame(self._name, error, NO_ASYNCIO if wants_asyncio else "")  # noqa: B904
        else:
            self._awaited = awaited
            return self.cancel() if self._doomed else awaited.when_done(self._wake)
        return self.finish(result)

    def _close(self) -> None:
        try:
            try:
                self._coroutine.close()
            except RuntimeError:
                if inspect.getcoroutinestate(self._coroutine) == inspect.CORO_CLOSED:
                    raise
                self._coroutine.throw(RuntimeError("a task cannot await once it is cancelled"))  # at the user's line
        except Exception as error:
            raise ScriptError.blame(self._name, error)  # noqa: B904


def name_of(function: object) -> str:
    return getattr(function, "__name__", "a handler")


def call(handler: Callable[..., object], arguments: tuple[object, ...], source: object, scope: Scope | None) -> None:
    """Call a user's handler. If it is async, it goes on as a task of its source, its own object, and `scope`."""
    try:
        outcome = handler(*arguments)
    except Exception as error:
        raise ScriptError.blame(_handling(handler, source), error)  # noqa: B904
    if inspect.iscoroutine(outcome):
        Task(outcome, (scope, scope_of(source), scope_of(holder_of(handler))), _handling(handler, source))


async def all_of(*awaitables: Awaitable[Any]) -> list[Any]:
    failed: list[Task[Any]] = []

    def give_up_if_cancelled(task: Task[Any]) -> None:
        if task.cancelled and not failed:
            failed.append(task)
            _cancel(tasks)

    with _started(awaitables) as tasks:
        for task in tasks:
            task.when_done(partial(give_up_if_cancelled, task))
        return [await task for task in tasks]


async def first_of(*awaitables: Awaitable[Any]) -> Any:
    if not awaitables:
        raise ValueError("first_of needs something to wait for")
    race: Wait[Any] = Wait()

    def judge() -> None:
        if winner := next((task for task in tasks if task.done and not task.cancelled), None):
            race.finish(winner.result)
        elif all(task.done for task in tasks):
            race.cancel()

    with _started(awaitables) as tasks:
        for task in tasks:
            task.when_done(judge)
        return await race


@contextmanager
def _started(awaitables: Iterable[Awaitable[Any]]) -> Iterator[list[Task[Any]]]:
    tasks: list[Task[Any]] = []
    try:
        tasks.extend(map(Task, awaitables))
        yield tasks
    finally:
        _cancel(tasks)


def _cancel(tasks: list[Task[Any]]) -> None:
    call_all(task.cancel for task in tasks)


def _handling(handler: object, source: object) -> str:
    return f"{name_of(handler)}, handling {source!r},"


def _awaitable(work: Awaitable[T]) -> Awaitable[T]:
    if not inspect.isawaitable(work):
        hint = f": call it, as in {name_of(work)}()" if inspect.iscoroutinefunction(work) else ""
        raise TypeError(f"{work!r} cannot be awaited{hint}")
    return work


async def _awaiting(work: Awaitable[T]) -> T:
    return await work
