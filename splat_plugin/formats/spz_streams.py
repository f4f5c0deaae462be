"""SPZ's two containers: one gzip stream up to version 3, and a zstd stream for each column in version 4."""

import struct
import zlib
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from engine import Array
from splat_plugin.formats.limits import LONGEST_HEADER
from splat_plugin.formats.sources import Source
from splat_plugin.sh import SH_SIZES

MAGIC, GZIP = b"NGSP", b"\x1f\x8b\x08"
HEADER, TABLE_PLACE, RECORD = struct.Struct("<4sIIBBBB"), struct.Struct("<I12x"), struct.Struct("<II")
ANTIALIASED, EXTENDED, TREE = 0x01, 0x02, 0x80


class Header(NamedTuple):
    version: int
    splats: int
    sh_degree: int
    fraction_bits: int
    flags: int

    @property
    def widths(self) -> list[int]:
        """A splat's bytes of position, alpha, colour, scale, rotation and SH; in a tree, then of its links."""
        own = [6 if self.version == 1 else 9, 1, 3, 3, 3 if self.version < 3 else 4, 3 * SH_SIZES[self.sh_degree] - 3]
        return own + ([2, 4] if self.flags & TREE else [])


def unpack(source: Source) -> tuple[Header, list[Array], dict[int, bytes]]:
    """The columns, as (splats, width) bytes, and the extensions by their type."""
    is_gzip = source.head.startswith(GZIP)
    start = zlib.decompressobj(31).decompress(source.head, HEADER.size) if is_gzip else source.head
    if len(start) >= len(MAGIC) and not start.startswith(MAGIC):
        raise ValueError("it is a gzip file that holds no SPZ: unpack it first")
    header = Header(*HEADER.unpack_from(start)[1:-1])
    if header.version not in {1, 2, 3, 4}:
        raise ValueError(f"it is SPZ version {header.version}, and only versions 1 to 4 can be read")
    if header.sh_degree >= len(SH_SIZES):
        raise ValueError(f"it is damaged: it claims SH degree {header.sh_degree}")
    source.allowance.claim(header.splats)
    sizes = [header.splats * width for width in header.widths]
    columns, records = _zstd_columns(source, sizes) if header.version == 4 else _joined_columns(source, sizes, is_gzip)
    shaped = [column.reshape(header.splats, width) for column, width in zip(columns, header.widths, strict=True)]
    return header, shaped, _extensions(records) if header.flags & EXTENDED else {}


def _joined_columns(source: Source, sizes: list[int], is_gzip: bool) -> tuple[list[Array], bytes]:
    end = HEADER.size + sum(sizes)
    data = _inflated(source, end) if is_gzip else memoryview(source.read())
    if len(data) < end:
        raise ValueError(f"it is cut short: it holds {len(data):,} bytes of {end:,}")
    return np.split(np.asarray(data[HEADER.size : end]), np.cumsum(sizes)[:-1]), bytes(data[end:])


def _inflated(source: Source, end: int) -> memoryview:
    """Into numpy's memory, whose huge pages are quicker to fill than those of a large `bytes`."""
    data, filled, inflater = np.empty(end + LONGEST_HEADER, np.uint8).data, 0, zlib.decompressobj(31)
    for piece in source.pieces():
        if inflater.eof or filled == len(data):
            break
        plain = inflater.decompress(piece, len(data) - filled)
        data[filled : filled + len(plain)] = plain
        filled += len(plain)
    if not inflater.eof and filled >= end:
        raise ValueError("it is cut short, or it holds more than its header says")
    return data[:filled].toreadonly()


def _zstd_columns(source: Source, sizes: list[int]) -> tuple[list[Array], bytes]:
    import zstandard

    [table_start], streams = TABLE_PLACE.unpack_from(source.head, HEADER.size), source.head[HEADER.size - 1]
    table = np.frombuffer(source.read(table_start, 16 * streams), "<u8").reshape(-1, 2).tolist()
    if [plain for _, plain in table] != [size for size in sizes if size]:
        raise ValueError("it is damaged: its streams are not of the sizes that its header gives")
    offset, columns = table_start + 16 * streams, []
    source.check_holds(offset, sum(stored for stored, _ in table))
    for size in sizes:
        stored = table.pop(0)[0] if size else 0
        try:
            data = zstandard.ZstdDecompressor().stream_reader(source.read(offset, stored)).read(size + 1)
        except zstandard.ZstdError as error:
            raise ValueError(f"it is damaged ({error})") from error
        if len(data) != size:
            raise ValueError("it is damaged: a stream is not of the size that its header gives")
        columns.append(np.frombuffer(data, np.uint8))
        offset += stored
    return columns, source.read(0, table_start)[HEADER.size + TABLE_PLACE.size :]


def _extensions(records: bytes) -> dict[int, bytes]:
    extensions, offset = {}, 0
    while offset < min(len(records), LONGEST_HEADER):
        kind, length = RECORD.unpack_from(records, offset)
        offset += RECORD.size + length
        extensions[kind] = records[offset - length : offset]
    return extensions


def pack(header: Header, columns: Sequence[Array], extensions: dict[int, bytes], stream: BinaryIO) -> None:
    records = b"".join(RECORD.pack(kind, len(payload)) + payload for kind, payload in extensions.items())
    header = header._replace(flags=header.flags | EXTENDED * bool(records))
    columns = [column for column in columns if column.size]
    if header.version < 4:
        # The bytes are mostly noise with runs in it, where a search for longer matches takes ten times as long.
        deflater = zlib.compressobj(1, wbits=31, strategy=zlib.Z_RLE)
        stream.write(deflater.compress(HEADER.pack(MAGIC, *header, 0)))
        stream.writelines(deflater.compress(column.data) for column in columns)
        stream.write(deflater.compress(records) + deflater.flush())
        return
    import zstandard

    frames = [zstandard.ZstdCompressor(level=1, write_checksum=True).compress(column.data) for column in columns]
    table = np.array([(len(frame), column.size) for frame, column in zip(frames, columns, strict=True)], "<u8")
    place = TABLE_PLACE.pack(HEADER.size + TABLE_PLACE.size + len(records))
    stream.writelines([HEADER.pack(MAGIC, *header, len(frames)), place, records, table.tobytes(), *frames])
