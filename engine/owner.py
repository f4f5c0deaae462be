"""The parts of `App` and `Entity` that start tasks and timers, and wait."""

from collections.abc import Awaitable, Callable, Iterable
from itertools import repeat
from typing import Any, TypeVar

from engine import tasks
from engine.clock import SHORTEST, Clock
from engine.maths import not_negative
from engine.tasks import Task
from engine.waits import Scope, holder_of, scope_of

T = TypeVar("T")


class Owner:
    """Its tasks and timers are cancelled when it is destroyed or closed."""

    __slots__ = ()

    @property
    def scope(self) -> Scope:
        raise NotImplementedError

    @property
    def clock(self) -> Clock:
        raise NotImplementedError

    def start(self, coroutine: Awaitable[T]) -> Task[T]:
        """Run a coroutine: at once up to its first await, and from then on in game time."""
        return Task(coroutine, [self.scope])

    def after(self, seconds: float, handler: Callable[[], object]) -> Task[None]:
        """Call a function once, that much later. Cancel the task to call it off."""
        return self._timer([not_negative(seconds, "seconds")], handler)

    def every(self, seconds: float, handler: Callable[[], object]) -> Task[None]:
        """Call a function at the end of each period, without drift, until the task is cancelled."""
        if not_negative(seconds, "seconds") < SHORTEST:
            raise ValueError(f"seconds must be at least {SHORTEST}, not {seconds!r}; for each frame, use a Script")
        return self._timer(repeat(seconds), handler)

    def _timer(self, pauses: Iterable[float], handler: Callable[[], object]) -> Task[None]:
        if not callable(handler):
            raise TypeError(f"a timer needs a function to call, not {handler!r}")

        async def timer() -> None:
            for seconds in pauses:
                await self.clock.sleep(seconds)
                tasks.call(handler, (), "a timer", self.scope)

        return Task(timer(), [self.scope, scope_of(holder_of(handler))])


class Timekeeper(Owner):
    """The owner of a clock."""

    def __init__(self) -> None:
        self._clock = Clock()

    @property
    def scope(self) -> Scope:
        return self._clock.scope

    @property
    def clock(self) -> Clock:
        return self._clock

    def sleep(self, seconds: float) -> Awaitable[None]:
        """Await that much game time."""
        return self._clock.sleep(not_negative(seconds, "seconds"))

    def next_frame(self) -> Awaitable[float]:
        """Await the next frame, and get its length in seconds."""
        return self._clock.next_frame()

    async def until(self, condition: Callable[[], T]) -> T:
        """Await a function's first true value. It is called at once, and then in each frame."""
        while not (value := condition()):
            await self._clock.next_frame()
        return value

    def all_of(self, *awaitables: Awaitable[Any]) -> Awaitable[list[Any]]:
        """Await several things at once, and get their results in the order given."""
        return tasks.all_of(*awaitables)

    def first_of(self, *awaitables: Awaitable[Any]) -> Awaitable[Any]:
        """Await whichever ends first, and get its result. Other coroutines are cancelled; tasks and tweens go on."""
        return tasks.first_of(*awaitables)
