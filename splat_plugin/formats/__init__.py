"""Files to clouds. One module for each format, and none of them needs GL."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from PIL.Image import DecompressionBombError

from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import ply, sog, splat, streamed_sog
from splat_plugin.formats.common import Format, Progress, Request, ScanError

FORMATS = (ply.FORMAT, splat.FORMAT, streamed_sog.FORMAT, sog.FORMAT)
INDEX_NAMES = ("lod-meta.json", "meta.json")
IMPOSTORS = {
    b"version https://git-lfs": "it is a Git LFS pointer, not the scan: fetch that with `git lfs pull`",
    b"<!doctype html": "it is a web page, not a scan: the download failed",
    b"<html": "it is a web page, not a scan: the download failed",
}


def load(path: str | PathLike[str], level: int = 0, progress: Progress = lambda done: None) -> SplatCloud:
    """Read a scan, in the file's own coordinates. The format is told by the content."""
    with _naming(path), np.errstate(all="ignore"):  # values that overflow are dropped as not finite
        file, format = _identify(path)
        if level and not format.count_levels:
            raise ValueError(f"it has no level {level}: only a streamed SOG has levels")
        return format.read(Request(file, level, progress))


def describe(path: str | PathLike[str]) -> tuple[str, list[int]]:
    """The name of a file's format, and the splats in each of its levels if it has any."""
    with _naming(path):
        file, format = _identify(path)
        return format.name, format.count_levels(file) if format.count_levels else []


def _identify(path: str | PathLike[str]) -> tuple[Path, Format]:
    file = Path(path)
    if file.is_dir():
        indexes = [file / name for name in INDEX_NAMES if (file / name).exists()]
        if not indexes:
            raise ValueError(f"it is a folder with no {' or '.join(INDEX_NAMES)}")
        file = indexes[0]
    with file.open("rb") as stream:
        head = stream.read(512)
    if not head:
        raise ValueError("the file is empty")
    for start, cause in IMPOSTORS.items():
        if head.lstrip().lower().startswith(start):
            raise ValueError(cause)
    for format in FORMATS:
        if format.recognises(file, head):
            return file, format
    raise ValueError(f"it is none of the formats that can be read: {', '.join(f.name for f in FORMATS)}")


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        part = f" ({error.filename})" if error.filename and Path(error.filename) != Path(path) else ""
        raise ScanError(f"{path}: {error.strerror or error}{part}") from error
    except KeyError as error:
        raise ScanError(f"{path}: it lacks the entry {error}") from error
    except (BadZipFile, zlib.error, LZMAError, EOFError, NotImplementedError) as error:
        raise ScanError(f"{path}: its ZIP archive is damaged or cut short ({error})") from error
    except (TypeError, IndexError, AttributeError, OverflowError, RecursionError, DecompressionBombError) as error:
        raise ScanError(f"{path}: it is damaged ({error})") from error
    except ValueError as error:
        raise ScanError(f"{path}: {error}") from error
