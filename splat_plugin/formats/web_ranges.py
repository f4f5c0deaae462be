"""One version of a file on a server, read by ranges, or else from a single download while that goes on."""

import re
from contextlib import closing
from tempfile import TemporaryFile
from threading import Condition, Lock, Thread
from typing import NamedTuple
from weakref import finalize

from splat_plugin.formats.limits import MOST_BYTES
from splat_plugin.formats.sources import HEAD_BYTES
from splat_plugin.formats.web_client import Answer, Client

CHANGED = "it has changed on the server since it was opened"
FIRST_BYTE = range(1)
"""Is asked for to learn a version. Signed URLs refuse HEAD, and If-Modified-Since misses a return to an older file."""


class Version(NamedTuple):
    tag: str
    size: int | None
    is_lasting: bool
    """Whether any change would give another tag, so that it may be cached."""

    @classmethod
    def of(cls, answer: Answer) -> "Version":
        tag = answer.headers.get("ETag", "").removeprefix("W/") or answer.headers.get("Last-Modified", "")
        size = answer.length if answer.status == 200 else (_range_of(answer) or (None, None))[1]
        return cls(tag, size, tag not in {"", answer.headers.get("Date")})

    def check(self, later: "Version") -> None:
        if self.tag != later.tag or len({self.size, later.size} - {None}) > 1:
            raise OSError(CHANGED)


class RemoteFile:
    def __init__(self, client: Client, url: str, answer: Answer) -> None:
        """`answer` is to a request for the first `HEAD_BYTES`. A download that it begins goes on until `close`."""
        self._client, self._url, self._place, self._lock = client, url, answer.url, Lock()
        self._download: Download | None = None
        self.version, self._head = Version.of(answer), b""
        self._has_ranges = bool(_range_of(answer)) and answer.encoding == "identity"
        if self._has_ranges:
            self._head = _body(answer, range(min(HEAD_BYTES, self.version.size or 0)))
        elif answer.status == 200:
            self._download = Download(answer)
        else:
            answer.skip()
        self.size = (answer.encoding == "identity" and self.version.size) or self._whole().size()

    def read(self, span: range) -> bytes:
        if not span or span.stop <= len(head := self._head):
            return head[span.start : span.stop] if span else b""
        if self._has_ranges:
            if (answer := self._get(span)).status != 200:
                return _body(answer, span)
            answer.close()
            self._has_ranges = False
        return self._whole().read(span)

    def check(self) -> None:
        """Raise if it has changed."""
        self._get(FIRST_BYTE).skip()

    def forget(self) -> None:
        """What has come may be damaged. A download that goes on is left to those who wait for the rest."""
        with self._lock:
            self._head = b""
            if self._download and self._download.is_whole:
                self._download = None

    def close(self) -> None:
        """Stop any download. A later `read` begins another."""
        with self._lock:
            download, self._download = self._download, None
        if download:
            download.stop()

    def _whole(self) -> "Download":
        with self._lock:
            if self._download is None or self._download.was_heard_to_fail:
                self._download = Download(self._get(None))
            return self._download

    def _get(self, span: range | None) -> Answer:
        place, self._place = self._place, self._url  # after a failure: where a redirect led may have expired
        answer = self._client.get(place, span)
        try:
            self.version.check(Version.of(answer))
        except OSError:
            answer.close()
            raise
        self._place = answer.url
        return answer


class Download:
    """Into a temporary file, on a thread of its own."""

    def __init__(self, answer: Answer) -> None:
        self._file, self._news, self._received = TemporaryFile(), Condition(), 0  # noqa: SIM115
        self._has_ended = self.was_heard_to_fail = False
        self._failure, self._length = "", answer.length
        finalize(self, self._file.close)
        Thread(target=self._receive, args=(answer,), name="splatwalk-download", daemon=True).start()

    @property
    def is_whole(self) -> bool:
        return self._received == self._length or (self._has_ended and not self._failure)

    def size(self) -> int:
        self.read(range(MOST_BYTES, MOST_BYTES + 1))
        return self._received

    def read(self, span: range) -> bytes:
        with self._news:
            self._news.wait_for(lambda: self._has_ended or self._received >= span.stop)
            if self._failure and self._received < span.stop:
                self.was_heard_to_fail = True
                raise OSError(self._failure)
            self._file.seek(min(span.start, self._received))
            return self._file.read(len(span))

    def stop(self) -> None:
        with self._news:
            self._file.close()

    def _receive(self, answer: Answer) -> None:
        try:
            with closing(answer):
                for piece in answer.pieces(MOST_BYTES):
                    with self._news:
                        self._file.seek(self._received)
                        self._received += self._file.write(piece)
                        self._news.notify_all()
        except Exception as error:
            self._failure = str(error)
        with self._news:
            self._has_ended = True
            self._news.notify_all()


def _range_of(answer: Answer) -> tuple[range, int] | None:
    """The bytes that it holds, and the size of the whole file."""
    found = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", answer.headers.get("Content-Range", ""))
    return (range(int(found[1]), int(found[2]) + 1), int(found[3])) if found and answer.status == 206 else None


def _body(answer: Answer, span: range) -> bytes:
    with closing(answer):
        if not (found := _range_of(answer)) or found[0] != span:
            raise OSError("the server sent other bytes than were asked for")
        return b"".join(answer.pieces(len(span)))
