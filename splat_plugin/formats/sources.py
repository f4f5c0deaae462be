"""Where a scan's bytes come from: a file, a folder, a ZIP, a URL or memory."""

import io
import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from copy import copy
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import IO, Any, TypeAlias

from splat_plugin.formats.limits import LONGEST_JSON, MOST_BYTES, Allowance
from splat_plugin.progress import Progress

Location: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
Folder: TypeAlias = Callable[[str, int], bytes]
"""Reads the file at a safe, relative path. It may stop once it has more than the given number of bytes."""

INDEX_NAMES = ("lod-meta.json", "meta.json", "tileset.json")
HEAD_BYTES, PIECE_BYTES = 1 << 16, 1 << 18


class Source:
    """One file, which any thread may read, and the folder that holds the parts it names."""

    def __init__(
        self, stream: IO[bytes], name: str, folder: Folder | None, allowance: Allowance | None = None, within: str = ""
    ) -> None:
        self.name, self._folder, self._within = name, folder, within
        self._stream, self._lock, self._start = stream, Lock(), stream.tell()
        self.size = stream.seek(0, os.SEEK_END) - self._start
        self.allowance = allowance or Allowance(self.size)
        self.head = b""
        self.head = self.read(0, min(self.size, HEAD_BYTES))

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Exactly `size` bytes, or all that follow."""
        size = self.size - offset if size is None else size
        self.check_holds(offset, size)
        data = self.head[offset : offset + size] if offset + size <= len(self.head) else self._read_at(offset, size)
        if len(data) < size:
            raise ValueError("it was cut short while it was being read")
        return data

    def pieces(self) -> Iterator[bytes]:
        """All of it, a little at a time."""
        return (self.read(start, min(PIECE_BYTES, self.size - start)) for start in range(0, self.size, PIECE_BYTES))

    def check_holds(self, offset: int, size: int) -> None:
        if not 0 <= offset <= offset + size <= self.size:
            raise ValueError(f"it is cut short or damaged: it has {self.size:,} bytes of {offset + max(size, 0):,}")

    def stream_at(self, offset: int) -> IO[bytes]:
        """For text, which has to be read in order, and by one thread."""
        self._stream.seek(self._start + offset)
        return self._stream

    @cached_property
    def json(self) -> dict[str, Any]:
        """Empty if the file is not a JSON object."""
        start = self.head[:64].decode(json.detect_encoding(self.head), "ignore")
        if not re.fullmatch(r'\s*\{\s*("[^\0-\x08]*)?|\s+', start):
            return {}
        if self.size > LONGEST_JSON:
            raise ValueError(f"its JSON is longer than the limit of {LONGEST_JSON:,} bytes")
        return parse_json(self.read())

    def read_part(self, name: str, most: int = MOST_BYTES) -> bytes:
        """Another file of the scan, which has to be in the scan's own folder or below it."""
        path = self._path_of(name)
        if self._folder is None:
            raise ValueError(f"it needs the file {name!r} beside it, so it must be opened by its path or URL")
        try:
            data = self._folder(path, most)
        except OSError as error:
            raise ValueError(f"its part {path} cannot be read: {error.strerror or error}") from error
        if len(data) > most:
            raise ValueError(f"its part {path} is larger than it can be: over {most:,} bytes")
        self.allowance.found(path, len(data))
        return data

    def open_part(self, name: str, most: int = MOST_BYTES) -> "Source":
        path = self._path_of(name)
        stream = io.BytesIO(self.read_part(name, most))
        return Source(stream, path, self._folder, self.allowance, posixpath.dirname(path))

    def afresh(self) -> "Source":
        """The same, with an allowance of its own: a part that is streamed may be read any number of times."""
        fresh = copy(self)
        fresh.allowance = Allowance(self.size)
        return fresh

    def _read_at(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._stream.seek(self._start + offset)
            return self._stream.read(size)

    def _path_of(self, name: str) -> str:
        path = posixpath.normpath(posixpath.join(self._within, name.replace("\\", "/")))
        if path.split("/")[0] in {"", ".", ".."} or re.match(r"[A-Za-z]+:[/\\]", name):
            raise ValueError(f"it names {name!r}, which is outside its own folder")
        return path


def parse_json(text: bytes) -> dict[str, Any]:
    try:
        return {**json.loads(text)}
    except ValueError as error:
        raise ValueError(f"its JSON is damaged or cut short ({error})") from error


def is_url(location: object) -> bool:
    return isinstance(location, str) and location.lower().startswith(("http://", "https://"))


def name_of(location: Location) -> str:
    """For messages, so without the password or the signed query that a URL may have."""
    if isinstance(location, str | os.PathLike):
        name = os.fspath(location)
        return re.sub(r"(?<=://)[^/]*@|[?#].*", "", name) if is_url(location) else name
    if isinstance(location, bytes | bytearray | memoryview):
        return "<bytes>"
    if isinstance(location, io.TextIOBase) or not hasattr(location, "read"):
        raise TypeError(f"a scan is a path, a URL, bytes or a file opened with 'rb', not {location!r}")
    return own if isinstance(own := getattr(location, "name", None), str) else "<file>"


def pinned(location: Location) -> Location:
    """The same source, but safe from a change of folder, and from being closed or written to."""
    name = name_of(location)
    if isinstance(location, str | os.PathLike):
        return location if is_url(location) else Path(location).absolute()
    stream = io.BytesIO(location if isinstance(location, bytes | bytearray | memoryview) else location.read())
    stream.name = name
    return stream


def open_source(location: Location, closing: ExitStack, progress: Progress) -> Source:
    """A folder or a ZIP gives its index."""
    name = name_of(location)
    if is_url(location):
        from splat_plugin.formats.web import open_url  # slow to import

        source = open_url(str(location), closing, progress)
    elif isinstance(location, str | os.PathLike):
        source = _open_path(Path(location), closing)
    elif isinstance(location, bytes | bytearray | memoryview):
        source = Source(io.BytesIO(location), name, None)
    else:
        source = _open_stream(location, name, None)
    return unzipped(source, closing)


def unzipped(source: Source, closing: ExitStack) -> Source:
    if source.head.startswith(b"PK\3\4"):
        from splat_plugin.formats.archives import open_zip  # slow to import

        return open_zip(source, closing)
    return source


def _open_stream(stream: IO[bytes], name: str, folder: Folder | None) -> Source:
    is_plain = isinstance(stream, io.BytesIO | io.BufferedReader | io.BufferedRandom) and stream.seekable()
    return Source(stream if is_plain else io.BytesIO(stream.read()), name, folder)


def _open_path(path: Path, closing: ExitStack) -> Source:
    if path.is_dir():
        indexes = [path / name for name in INDEX_NAMES if (path / name).exists()]
        if not indexes:
            raise ValueError(f"it is a folder with no {' or '.join(INDEX_NAMES)}")
        path = indexes[0]
    # Caches such as Hugging Face's make every file a link into one other folder.
    roots = Path(os.path.realpath(path.parent)), Path(os.path.realpath(path)).parent

    def read_beside(name: str, most: int) -> bytes:
        part = Path(os.path.realpath(path.parent / name))
        if not (part.is_relative_to(roots[0]) or (part.parent == roots[1] and path.is_symlink())):
            raise ValueError(f"its part {name} is a link to a place outside its own folder")
        size = part.stat().st_size
        if not part.is_file():
            raise ValueError(f"its part {name} is not a plain file")
        with part.open("rb") as stream:
            return stream.read(min(size, most + 1))

    return _open_stream(closing.enter_context(path.open("rb")), path.name, read_beside)
