"""A ZIP as a scan's folder."""

import io
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from splat_plugin.formats.limits import LONGEST_JSON, Allowance, check_inflation
from splat_plugin.formats.sources import INDEX_NAMES, Source


def open_zip(source: Source, closing: ExitStack) -> Source:
    """Its index. People who zip a folder get the folder's name in front of that."""
    with _explained():
        archive = closing.enter_context(ZipFile(source.stream_at(0)))
    entries = {posixpath.normpath(entry.filename.replace("\\", "/")): entry for entry in archive.infolist()}
    indexes = [name for name in entries if posixpath.basename(name) in INDEX_NAMES]
    if not indexes:
        raise ValueError(f"it is a ZIP archive with no {' or '.join(INDEX_NAMES)}: unpack it first")
    root, index = posixpath.split(min(indexes, key=lambda name: (name.count("/"), name)))

    def read_entry(name: str, most: int) -> bytes:
        entry = entries.get(posixpath.join(root, name))
        if entry is None:
            raise FileNotFoundError("it is not in the archive")
        if entry.flag_bits & 1:
            raise ValueError("its ZIP archive is locked with a password")
        if entry.compress_type not in {ZIP_STORED, ZIP_DEFLATED}:  # the others unpack without a bound
            raise ValueError("its ZIP archive is compressed by a method other than deflate: unpack it first")
        if entry.file_size > most:
            raise ValueError(f"its part {name} is larger than it can be: over {most:,} bytes")
        check_inflation(entry.file_size, entry.compress_size)
        source.check_holds(entry.header_offset, entry.compress_size)
        with _explained(), archive.open(entry) as stream:
            return stream.read(entry.file_size)

    return Source(
        io.BytesIO(read_entry(index, LONGEST_JSON)), index, read_entry, Allowance(source.size, is_archive=True)
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, NotImplementedError) as error:
        raise ValueError(f"its ZIP archive is damaged or cut short ({error})") from error
