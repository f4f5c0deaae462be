"""A scan at a URL that is read a piece at a time, through the disk cache, and never from two versions."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import IO, Any, cast
from urllib.parse import urlsplit

from splat_plugin.formats import web_cache
from splat_plugin.formats.sources import HEAD_BYTES, Source
from splat_plugin.formats.web import find_index, find_part
from splat_plugin.formats.web_client import Client, without_login
from splat_plugin.formats.web_ranges import CHANGED, FIRST_BYTE, RemoteFile, Version

PATIENCE = 10  # seconds of silence
PIN = "splatwalk-version="


@dataclass
class Attempt:
    """What has been read, and is not yet known to be sound."""

    cached: list[str] = field(default_factory=list)
    downloaded: dict[str, bytes] = field(default_factory=dict)
    versions: dict[str, Version] = field(default_factory=dict)
    has_new_parts: bool = False


class RemoteScan:
    def __init__(self, url: str, stack: ExitStack) -> None:
        self._url, self._client = url, Client(url, PATIENCE)
        stack.callback(self._client.close)
        asked, answer = find_index(partial(self._client.get, span=range(HEAD_BYTES)), url)
        self._places, self._file = (asked, answer.url), RemoteFile(self._client, asked, answer)
        stack.callback(self._file.close)
        version = sha256(repr(self._file.version[:2]).encode()).hexdigest()[:16]
        self.pinned_url = f"{url.partition('#')[0]}#{PIN}{version}"
        """Opens this version, or fails. A URL's fragment is not sent to the server."""
        if f"#{PIN}" in url and url != self.pinned_url:
            raise OSError(CHANGED)
        self._versions: dict[str, Version] = {}
        self._attempt: ContextVar[Attempt] = ContextVar("attempt")
        self.size = self._file.size
        if self.size == self._file.version.size and web_cache.has(self._key(range(min(self.size, HEAD_BYTES)))):
            self._file.close()  # a server without ranges has begun to send what may all be here

    def source(self) -> Source:
        """It may be made and read only within an `attempt`."""
        return RemoteSource(self, urlsplit(self._url).path)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """What is read within it is cached only if all goes well. If not, the next try downloads it again."""
        token = self._attempt.set(attempt := Attempt())
        try:
            try:
                yield
            finally:
                if attempt.has_new_parts:  # nothing in a part says which index it belongs to
                    self._file.check()
        except Exception:
            self._file.forget()
            for key in attempt.cached:
                web_cache.drop(key)
            raise
        finally:
            self._attempt.reset(token)
        self._versions |= attempt.versions
        for key, data in attempt.downloaded.items():
            web_cache.write(key, data)

    def read(self, offset: int, size: int) -> bytes:
        key = self._key(span := range(offset, offset + size))
        if (data := self._cached(key)) is None:
            data = self._file.read(span)
            if self._file.version.is_lasting:
                self._attempt.get().downloaded[key] = data
        return data

    def read_part(self, name: str, most: int) -> bytes:
        attempt, known = self._attempt.get(), self._versions.get(name)
        if known and (data := self._cached(self._key(name, *known[:2]))) is not None:
            return data
        attempt.has_new_parts = False  # while the server is failing, it is not asked about the index too
        version, data = self._cached_part(name) or self._download_part(name, most)
        if known:
            known.check(version)
        attempt.versions[name], attempt.has_new_parts = version, True
        return data

    def _cached_part(self, name: str) -> tuple[Version, bytes] | None:
        if not web_cache.has(self._key(name)):
            return None
        (answer := find_part(partial(self._client.get, span=FIRST_BYTE), self._places, name)).skip()
        data = self._cached(self._key(name, *(version := Version.of(answer))[:2]))
        return None if data is None else (version, data)

    def _download_part(self, name: str, most: int) -> tuple[Version, bytes]:
        with closing(find_part(self._client.get, self._places, name)) as answer:
            version, data = Version.of(answer), b"".join(answer.pieces(most))
        if version.is_lasting:  # the empty entry says that it is worth asking for the version
            self._attempt.get().downloaded |= {self._key(name, *version[:2]): data, self._key(name): b""}
        return version, data

    def _cached(self, key: str) -> bytes | None:
        self._attempt.get().cached.append(key)
        return web_cache.read(key)

    def _key(self, *what: object) -> str:
        return json.dumps([without_login(self._places[0]), *self._file.version[:2], *what], default=repr)


class RemoteSource(Source):
    def __init__(self, scan: RemoteScan, name: str) -> None:
        self._scan = scan
        super().__init__(cast("IO[bytes]", _Cursor(scan)), name, scan.read_part)

    def _read_at(self, offset: int, size: int) -> bytes:
        return self._scan.read(offset, size)


class _Cursor(io.RawIOBase):
    """For a ZIP, which is read as a file."""

    def __init__(self, scan: RemoteScan) -> None:
        self._scan, self._position = scan, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._scan.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._scan.read(self._position, max(0, min(len(buffer), self._scan.size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
