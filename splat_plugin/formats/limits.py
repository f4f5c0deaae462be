"""How much a file may ask for. docs/files.md lists these."""

MOST_SPLATS = 1_000_000_000
MOST_SPLATS_PER_BYTE = 16  # real files take four bytes a splat or more
SMALL_CLOUD = 1 << 22  # splats that any file may hold, however well it is compressed
MOST_BYTES = 1 << 39
LONGEST_JSON = 1 << 28
LONGEST_HEADER = 1 << 20


def checked_count(count: object, stored_bytes: int = MOST_BYTES) -> int:
    """A number of splats that a file claims, and the bytes that it has for them."""
    if not isinstance(count, int) or count < 0:
        raise ValueError(f"it is damaged: {count!r} is no number of splats")
    if count > MOST_SPLATS:
        raise ValueError(f"it claims {count:,} splats, and the limit is {MOST_SPLATS:,}")
    if count > SMALL_CLOUD + MOST_SPLATS_PER_BYTE * stored_bytes:
        raise ValueError(f"it is damaged or cut short: {stored_bytes:,} bytes cannot hold its {count:,} splats")
    return count
