"""Tells whether a scan is the one that was read before a reload."""

import os
from collections.abc import Hashable
from pathlib import Path

from splat_plugin.formats.sources import Location, is_url

INDEX_ENDINGS = ".json", ".gltf", ".rad"
PARTS = "*meta.json", "*.webp", "*.bin", "*.radc", "*/meta.json", "*/*.webp"


def scan_key(source: Location, level: int) -> Hashable:
    """It changes with the file, or with any of its parts. For bytes and streams it is never the same."""
    if is_url(source):
        return str(source), level
    if not isinstance(source, str | os.PathLike):
        return object()
    try:
        path = Path(source).absolute()
        folder = path if path.is_dir() else path.parent
        files = [] if path is folder else [path]
        if path is folder or path.suffix.lower() in INDEX_ENDINGS:
            files += [part for pattern in PARTS for part in folder.glob(pattern)]
        stats = {file: file.stat() for file in files}
    except (OSError, ValueError):  # reading it will say what is wrong
        return object()
    return path, level, frozenset((file, one.st_mtime_ns, one.st_size, one.st_ino) for file, one in stats.items())
