"""The folder beside an output in which a build keeps its work, so that another run can take it up."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from engine import Array

ENDING = ".building"


class BusyError(ValueError):
    """Another build has the same output."""


class Workshop:
    """Its tables of rows are named by a digest of all that they were made from, and appear whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def write(self, name: str, rows: Array, ends: Array | list[int]) -> None:
        """`ends` divides the rows into sections."""
        unfinished = self.folder / f"{name}.part"
        with unfinished.open("wb") as stream:
            stream.write(np.array([len(ends), rows.shape[1], *ends], np.int64).data)
            stream.write(rows.ravel().data)
        unfinished.replace(self.folder / name)

    def open(self, name: str) -> "Table":
        return Table(self.folder / name)

    def keep_only(self, names: set[str]) -> None:
        for path in self.folder.iterdir():
            if path.name not in names | {"lock"}:
                path.unlink()


class Table:
    def __init__(self, path: Path) -> None:
        self._path = path
        sections, self.width = np.fromfile(path, np.int64, 2).tolist()
        self.edges: list[int] = [0, *np.fromfile(path, np.int64, sections, offset=16).tolist()]
        """Where each section starts, and the last one ends."""

    def read(self, start: int, end: int) -> Array:
        rows = np.empty((end - start, self.width), np.float32)
        self.read_into(rows, start)
        return rows

    def read_into(self, rows: Array, start: int) -> None:
        if len(rows):
            with self._path.open("rb") as stream:
                stream.seek(8 * (len(self.edges) + 1) + 4 * self.width * start)
                if stream.readinto(rows.data) < rows.nbytes:
                    raise ValueError(f"its unfinished work in {self._path.parent.name} was damaged: run it again")


@contextmanager
def open_workshop(output: Path, is_worth_resuming: bool) -> Iterator[Workshop]:
    """It is removed at the end, unless the work is cut short by something that may not happen again."""
    folder = output.with_name(f".{output.name}{ENDING}")
    folder.mkdir(mode=0o700, exist_ok=True)
    with (folder / "lock").open("wb") as lock:
        _lock(lock)
        try:
            yield Workshop(folder)
            is_worth_resuming = False
        except ValueError as error:
            is_worth_resuming &= isinstance(error.__cause__, OSError | MemoryError)
            raise
        finally:
            if not is_worth_resuming:
                Workshop(folder).keep_only(set())
                lock.close()
                shutil.rmtree(folder, ignore_errors=True)


def output_of(path: Path) -> Path:
    """The file that a workshop's folder is for, or any other path itself."""
    return path.with_name(path.stem[1:]) if path.suffix == ENDING else path


def discard_work(output: Path) -> None:
    with open_workshop(output, is_worth_resuming=False):
        pass


def _lock(file: BinaryIO) -> None:
    """The system lets go of it however the process ends."""
    with suppress(BlockingIOError, PermissionError):
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return
    raise BusyError("it is being built already, by another program")
