"""How much a file may ask for. docs/files.md lists these."""

from threading import Lock

MOST_SPLATS = 1_000_000_000
MOST_SPLATS_PER_BYTE = 16  # real files take four bytes a splat or more
SMALL_CLOUD = 1 << 22  # splats that any file may hold, however well it is compressed
MOST_INFLATION, SMALL_FILE = 50, 1 << 22
MOST_BYTES = 1 << 39
LONGEST_JSON = 1 << 28
LONGEST_HEADER = 1 << 20


def checked_count(count: object) -> int:
    """A number of splats that a file claims."""
    if not isinstance(count, int) or count < 0:
        raise ValueError(f"it is damaged: {count!r} is no number of splats")
    if count > MOST_SPLATS:
        raise ValueError(f"it claims {count:,} splats, and the limit is {MOST_SPLATS:,}")
    return count


def check_inflation(unpacked: int, stored: int) -> None:
    """For compression around a scan's files, such as a ZIP's or a web server's."""
    if unpacked > SMALL_FILE + MOST_INFLATION * stored:
        raise ValueError(f"it unpacks to more than the limit of {MOST_INFLATION} times its size")


class Allowance:
    """Keeps all the splats that a scan's parts claim in proportion to the bytes that it really has."""

    def __init__(self, stored_bytes: int, is_archive: bool = False) -> None:
        self._bytes, self._is_archive, self._parts = stored_bytes, is_archive, set[str]()
        self._claimed, self._lock = 0, Lock()

    def found(self, part: str, stored_bytes: int) -> None:
        with self._lock:
            if not self._is_archive and part not in self._parts:
                self._parts.add(part)
                self._bytes += stored_bytes

    def claim(self, count: object) -> int:
        """Before anything is unpacked or allocated for them."""
        with self._lock:
            self._claimed = total = self._claimed + checked_count(count)
        if total > SMALL_CLOUD + MOST_SPLATS_PER_BYTE * self._bytes:
            raise ValueError(f"it is damaged or cut short: {self._bytes:,} bytes cannot hold {total:,} splats")
        return checked_count(count)
