"""The PLY container: a text header, then tables. It knows nothing of splats."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import BinaryIO

import numpy as np

from engine import Array

ENCODINGS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": ""}
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
TYPES |= {"float": "f4", "double": "f8"}
TYPES |= {np.dtype(code).name: code for code in TYPES.values()}
LONGEST_HEADER = 1 << 20
BLOCK_BYTES = 1 << 19  # stays in the cache while its columns are picked out


@dataclass
class Table:
    name: str
    count: int
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The type of each; for a list, the types of its length and of its items."""

    @property
    def has_lists(self) -> bool:
        return any(len(types) > 1 for types in self.columns.values())


class PlyFile:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.comments: list[str] = []
        self.tables: dict[str, Table] = {}
        self._byte_order: str | None = None
        while (line := stream.readline(LONGEST_HEADER).decode("utf-8-sig", "replace")).strip() != "end_header":
            if not line or stream.tell() > LONGEST_HEADER:
                raise ValueError("its header has no end: the file is cut short or damaged")
            self._declare(line.split())
        if self._byte_order is None:
            raise ValueError("its header has no format line")

    def blocks(self, name: str) -> Iterator[Array]:
        """A table's rows, a few thousand at a time, as structured arrays. Call it once."""
        for table in self.tables.values():
            self._check_size(table)
            if table.name == name:
                break
            self._skip(table)
        if table.has_lists:
            raise ValueError(f"its {name} rows hold lists, which splats never do")
        return self._read(table)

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
        return np.dtype([(name, f"{self._byte_order}{types[0]}") for name, types in table.columns.items()])

    def _check_size(self, table: Table) -> None:
        """Before any memory is set aside for what the header claims."""
        least_row = self._row_type(table).itemsize if self._byte_order else len(table.columns)
        left = os.fstat(self._stream.fileno()).st_size - self._stream.tell()
        if table.count * least_row > left:
            raise ValueError(f"it is cut short: {left:,} bytes cannot hold its {table.count:,} {table.name} rows")

    def _read(self, table: Table) -> Iterator[Array]:
        row = self._row_type(table)
        step = max(1, BLOCK_BYTES // row.itemsize)
        for start in range(0, table.count, step):
            count = min(step, table.count - start)
            if self._byte_order:
                block = np.frombuffer(self._stream.read(count * row.itemsize), row)
            else:
                lines = self._lines(count)
                block = np.loadtxt(lines, row, comments=None, ndmin=1) if lines else np.empty(0, row)
            if len(block) < count:
                raise ValueError(f"it is cut short after {start + len(block):,} of {table.count:,} rows")
            yield block

    def _lines(self, count: int) -> list[bytes]:
        return list(islice(filter(bytes.strip, self._stream), count))

    def _skip(self, table: Table) -> None:
        if not table.columns:
            return
        if not table.has_lists:
            deque(self._read(table), 0)
        elif not self._byte_order:
            self._lines(table.count)
        else:
            for _ in range(table.count):
                for first, *items in table.columns.values():
                    value = self._stream.read(np.dtype(first).itemsize)
                    if items:
                        length = int(np.frombuffer(value, f"{self._byte_order}{first}")[0])
                        self._stream.seek(length * np.dtype(items[0]).itemsize, os.SEEK_CUR)
