"""The PLY container: a text header, then tables. It knows nothing of splats."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from engine import Array
from splat_plugin.formats.common import side_by_side
from splat_plugin.formats.limits import LONGEST_HEADER
from splat_plugin.formats.sources import Source
from splat_plugin.lazy import batches

ENCODINGS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": ""}
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
TYPES |= {"float": "f4", "double": "f8"}
TYPES |= {np.dtype(code).name: code for code in TYPES.values()}

Rows: TypeAlias = Callable[[slice], Array]
"""Gives a run of a table's rows, as a structured array."""


@dataclass
class Table:
    name: str
    count: int
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The type of each; for a list, the types of its length and of its items."""

    @property
    def has_lists(self) -> bool:
        return any(len(types) > 1 for types in self.columns.values())

    def require(self, names: Iterable[str]) -> None:
        if missing := [name for name in names if name not in self.columns]:
            raise ValueError(f"it lacks the columns {', '.join(missing)}")


def is_ply(source: Source) -> bool:
    return source.head.removeprefix(b"\xef\xbb\xbf").split(maxsplit=1)[:1] == [b"ply"]


class PlyFile:
    def __init__(self, source: Source) -> None:
        self._source, self._stream = source, source.stream_at(0)
        self._start = self._stream.tell()
        self.comments: list[str] = []
        self.tables: dict[str, Table] = {}
        self._byte_order: str | None = None
        while (line := self._stream.readline(LONGEST_HEADER).decode("utf-8-sig", "replace")).strip() != "end_header":
            if not line or self._offset > LONGEST_HEADER:
                raise ValueError("its header has no end: the file is cut short or damaged")
            self._declare(line.split())
        if self._byte_order is None:
            raise ValueError("its header has no format line")

    def open(self, *names: str) -> list[Rows]:
        """The tables of those names. Call it once."""
        opened: dict[str, Rows] = {}
        for table in self.tables.values():
            if opened.keys() >= set(names):
                break
            self._check_size(table)
            if table.name not in names:
                self._skip(table)
            elif table.has_lists:
                raise ValueError(f"its {table.name} rows hold lists, which splats never do")
            else:
                opened[table.name] = self._binary(table) if self._byte_order else self._text(table)
        return [opened[name] for name in names]

    @property
    def _offset(self) -> int:
        return self._stream.tell() - self._start

    def _declare(self, words: list[str]) -> None:
        match words:
            case [] | ["ply"]:
                pass
            case ["comment" | "obj_info", *text]:
                self.comments.append(" ".join(text))
            case ["format", encoding, _] if encoding in ENCODINGS:
                self._byte_order = ENCODINGS[encoding]
            case ["element", name, count] if count.isdecimal() and name not in self.tables:
                self.tables[name] = Table(name, int(count))
            case ["property", "list", *types, name] | ["property", *types, name] if (
                self.tables and len(types) == 1 + (words[1] == "list") and TYPES.keys() >= set(types)
            ):
                columns = next(reversed(self.tables.values())).columns
                if name in columns:
                    raise ValueError(f"it has two columns named {name}")
                columns[name] = tuple(TYPES[kind] for kind in types)
            case _:
                raise ValueError(f"its header has a line that is not PLY: {' '.join(words)[:60]!r}")

    def _row_type(self, table: Table) -> np.dtype[np.void]:
        if not self._byte_order:  # a "float" in text can have all the digits of a survey coordinate
            return np.dtype([(name, types[0].replace("f4", "f8")) for name, types in table.columns.items()])
        return np.dtype([(name, self._byte_order + types[0]) for name, types in table.columns.items()])

    def _check_size(self, table: Table) -> None:
        """Before any memory is set aside for what the header claims."""
        least_row = self._row_type(table).itemsize if self._byte_order else len(table.columns)
        left = self._source.size - self._offset
        if table.count * least_row > max(left, 0):
            raise ValueError(f"it is cut short: {left:,} bytes cannot hold its {table.count:,} {table.name} rows")

    def _binary(self, table: Table) -> Rows:
        row, start, size = self._row_type(table), self._offset, self._row_type(table).itemsize
        self._skip(table)
        return lambda rows: np.frombuffer(
            self._source.read(start + rows.start * size, (rows.stop - rows.start) * size), row
        )

    def _text(self, table: Table) -> Rows:
        parsed = np.empty(table.count, self._row_type(table))
        for rows in batches(table.count):
            lines = list(self._lines(rows.stop - rows.start))
            if rows.start + len(lines) < rows.stop:
                raise ValueError(f"it is cut short after {rows.start + len(lines):,} of {table.count:,} rows")
            try:
                parsed[rows] = np.loadtxt(lines, parsed.dtype, comments=None, ndmin=1)
            except ValueError as error:
                raise ValueError(f"its rows from {rows.start:,} on are damaged or cut short ({error})") from error
        return parsed.__getitem__

    def _lines(self, count: int) -> Iterable[str]:
        return islice(filter(str.strip, (line.decode("ascii", "replace") for line in self._stream)), count)

    def _skip(self, table: Table) -> None:
        if not table.columns:
            return
        if not self._byte_order:
            sum(1 for _ in self._lines(table.count))
        elif not table.has_lists:
            self._stream.seek(table.count * self._row_type(table).itemsize, os.SEEK_CUR)
        else:
            sizes = [[np.dtype(kind).itemsize for kind in types] for types in table.columns.values()]
            for _ in range(table.count):
                for first, *items in sizes:
                    value = int.from_bytes(self._stream.read(first), "big" if self._byte_order == ">" else "little")
                    self._stream.seek(value * sum(items), os.SEEK_CUR)


def picker(row: Any, names: Sequence[str], kind: type = np.float32) -> Callable[[Array], Array]:
    """Takes some columns out of structured rows, as one contiguous array."""
    types, offsets = zip(*(row.fields[name][:2] for name in names), strict=True)
    size = types[0].itemsize
    if len(set(types)) > 1 or any(offset % size for offset in (*offsets, row.itemsize)):
        return lambda rows: side_by_side([rows[name] for name in names], kind)
    places = np.floor_divide(offsets, size)

    def pick(rows: Array) -> Array:
        table = rows.view(types[0]).reshape(len(rows), row.itemsize // size)
        return np.asarray(table.take(places, axis=1, mode="wrap"), kind)  # the mode that checks least

    return pick


def header(comments: Iterable[str], tables: Mapping[str, tuple[int, Mapping[str, str]]]) -> bytes:
    """Each table has its count, and the type of each column."""
    lines = ["ply", "format binary_little_endian 1.0", *(f"comment {comment}" for comment in comments)]
    for table, (count, columns) in tables.items():
        lines += [f"element {table} {count}", *(f"property {kind} {name}" for name, kind in columns.items())]
    return "\n".join([*lines, "end_header\n"]).encode()
