"""Trees of plain files, kept in the user's cache folder, and built by a process that gives way to the game."""

import json
import os
import sys
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Thread

from platformdirs import user_cache_path

from splat_plugin.child import Child
from splat_plugin.formats import open_scan
from splat_plugin.formats.errors import ScanError
from splat_plugin.kept_scans import scan_key
from splat_plugin.lod.building import build_tree
from splat_plugin.lod.building.pipeline import code_digest
from splat_plugin.lod.building.workshop import BusyError, discard_work, output_of
from splat_plugin.progress import Progress, Stages

MOST_BYTES = 8 << 30  # some 250 million splats without SH
WINDOWS_IDLE_PRIORITY = 0x40


def folder() -> Path:
    return user_cache_path("splatwalk", appauthor=False) / "trees"


def cached_tree(path: Path, level: int, progress: Progress) -> Path:
    """The RAD of a scan. A build that is stopped, by `progress` or by the end of the game, goes on the next time."""
    match scan_key(path, level):
        case (_, _, frozenset() as files):
            digest = sha256(repr([sorted(files), level, code_digest()]).encode()).hexdigest()
        case _:
            raise ScanError(f"{path}: it cannot be found")
    tree = folder() / f"{digest[:32]}.rad"
    if tree.exists():
        with suppress(OSError):
            os.utime(tree)
        return tree
    tree.parent.mkdir(parents=True, exist_ok=True)
    child = Child(["-c", f"from {__name__} import serve; serve()", str(path), str(level), str(tree)])
    try:
        for reply in map(json.loads, child.replies):
            if isinstance(reply, str):
                raise ScanError(reply)
            progress(reply)
    finally:
        child.stop()
        _trim(tree)
    if not tree.exists():
        raise ScanError(f"{path}: the process that built its tree was ended")
    return tree


def _trim(wanted: Path) -> None:
    """Of trees and unfinished work, the least recently used go first."""
    with suppress(OSError):
        total = 0
        for entry in sorted(folder().iterdir(), key=lambda entry: -entry.stat().st_mtime):
            total += sum(file.stat().st_size for file in (entry.iterdir() if entry.is_dir() else [entry]))
            if total > MOST_BYTES and output_of(entry) != wanted:
                with suppress(OSError, BusyError):
                    discard_work(output_of(entry)) if entry.is_dir() else entry.unlink()


def serve() -> None:
    def end_with_the_game() -> None:
        os.read(0, 1)
        os._exit(0)

    def reply(message: float | str) -> None:
        print(json.dumps(message), flush=True)

    Thread(target=end_with_the_game, daemon=True).start()
    if sys.platform == "win32":
        from ctypes import c_void_p, windll

        windll.kernel32.SetPriorityClass(c_void_p(-1), WINDOWS_IDLE_PRIORITY)
    else:
        os.nice(19)
    with suppress(BrokenPipeError):
        try:
            _build(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]), Stages(reply))
        except ScanError as error:
            reply(str(error))
    os._exit(0)


def _build(path: Path, level: int, tree: Path, stages: Stages) -> None:
    with open_scan(path, stages.next(0.2)) as scan:
        cloud, progress = scan.read(level), stages.next(1)
        while not tree.exists():
            try:
                build_tree(cloud, tree, "quick", progress)
            except ScanError as error:
                if not isinstance(error.__cause__, BusyError):
                    raise
                progress(0)  # another entity or game is building it
                time.sleep(0.2)
