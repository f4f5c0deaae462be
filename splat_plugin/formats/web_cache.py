"""Downloaded bytes, kept in the user's cache folder. Nothing that goes wrong here is an error."""

import os
import zlib
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from engine import replacing

MOST_BYTES = 4 << 30
TALLY_MARKS = 4096  # the whole cache, in marks of the tally; a file gets one at least
MARKS_BETWEEN_TRIMS = TALLY_MARKS // 16


def folder() -> Path:
    return user_cache_path("splatwalk", appauthor=False) / "streams"


def has(key: str) -> bool:
    return os.access(_path(key), os.R_OK)


def read(key: str) -> bytes | None:
    with suppress(OSError), _path(key).open("rb") as stream:
        checksum, data = stream.read(4), stream.read()
        if checksum == _checksum(data):
            os.utime(_path(key))
            return data
    return None


def write(key: str, data: bytes) -> None:
    with suppress(OSError):
        folder().mkdir(0o700, parents=True, exist_ok=True)
        with replacing(_path(key)) as stream:
            stream.writelines([_checksum(data), data])
        # Listing a full cache takes 50 ms, so all processes add to one tally of what has come since that was done.
        with (folder() / "tally").open("ab") as tally:
            tally.write(bytes(len(data) * TALLY_MARKS // MOST_BYTES + 1))
            if tally.tell() > MARKS_BETWEEN_TRIMS:
                tally.truncate(0)
                _trim(MOST_BYTES - MOST_BYTES * MARKS_BETWEEN_TRIMS // TALLY_MARKS)


def drop(key: str) -> None:
    with suppress(OSError):
        _path(key).unlink()


def _trim(room: int) -> None:
    files = []
    for path in folder().iterdir():
        with suppress(OSError):  # another process may be trimming too
            files.append(((status := path.stat()).st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        if (room := room - size) < 0:
            with suppress(OSError):
                path.unlink()


def _path(key: str) -> Path:
    return folder() / sha256(key.encode(errors="replace")).hexdigest()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
