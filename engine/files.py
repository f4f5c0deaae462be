"""Writing a file without putting what was there at risk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, whatever a full disk or Ctrl-C does."""
    path = Path(os.path.realpath(path))
    temporary = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.part")
    try:
        with temporary.open("xb") as stream:
            if path.is_file():
                temporary.chmod(path.stat().st_mode)  # a private file stays private
            yield stream
            if path.exists():  # or a power cut could leave neither the old file nor the new
                stream.flush()
                os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
