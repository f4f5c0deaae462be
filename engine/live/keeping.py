"""What a script that is reloaded finds of its last run. Outside `run_live` there is nothing."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar, overload

if TYPE_CHECKING:
    from engine.live.take import Take

T = TypeVar("T")

TAKE: ContextVar[Take | None] = ContextVar("take", default=None)


@overload
def kept(key: Hashable) -> Any: ...
@overload
def kept(key: Hashable, make: Callable[[], T]) -> T: ...
def kept(key: Hashable, make: Callable[[], Any] = lambda: None) -> Any:
    """What `make` gives, or under `run_live`, what it gave for that key before. With no `make`, that or None.

    The value must take weak references. It lasts while it is in use, or while the script asks for it as it sets up.
    """
    take = TAKE.get()
    return take.studio.keep(key, make) if take else make()
