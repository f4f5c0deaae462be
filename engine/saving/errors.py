"""What goes wrong with a scene file, and where."""

from collections.abc import Iterator
from contextlib import contextmanager


class SceneError(Exception):
    """A scene could not be saved or loaded. The message names the file, the entity and the cause."""


@contextmanager
def within(place: object) -> Iterator[None]:
    try:
        yield
    except SceneError as error:
        raise SceneError(f"{place}: {error}") from error.__cause__
    except Exception as error:  # a component's constructor may raise anything
        raise SceneError(f"{place}: {error!r}" if type(error) is KeyError else f"{place}: {error}") from error
