"""A reader or writer raises whatever it meets. Users get one error type, with the file's name and the cause."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


class ScanError(ValueError):
    """A file that cannot be read or written. The message names it and the cause."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # values that overflow are dropped as not finite
            yield
    except ScanError:
        raise
    except OSError as error:
        raise _named(name, error.strerror or error) from error
    except KeyError as error:
        raise _named(name, f"it lacks the entry {error}") from error
    except MemoryError as error:
        raise _named(name, "there is not enough memory for it") from error
    except (zlib.error, struct.error, EOFError) as error:
        raise _named(name, f"it is damaged or cut short ({error})") from error
    except (TypeError, IndexError, AttributeError, ArithmeticError, RecursionError) as error:
        raise _named(name, f"it is damaged ({error})") from error
    except ValueError as error:
        raise _named(name, error) from error


def _named(name: str, cause: object) -> ScanError:
    """The cause may quote the file, whose text must not reach a terminal as commands."""
    return ScanError(f"{name}: {''.join(letter if letter.isprintable() else ' ' for letter in str(cause)[:400])}")
