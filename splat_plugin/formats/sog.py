"""SOG: a meta.json and lossless images, loose or in a ZIP."""

from typing import Any

import numpy as np

from engine import Array
from splat_plugin.axes import Up
from splat_plugin.cloud import TRAINED_UP, SplatCloud, origin_of, sigmoid
from splat_plugin.formats import sog_images, sog_writing
from splat_plugin.formats.common import Format, Request, as_records, side_by_side
from splat_plugin.formats.limits import checked_count
from splat_plugin.formats.quaternions import from_exponential
from splat_plugin.formats.sog_writing import MODELS, PALETTE_ROW, ROTATIONS
from splat_plugin.formats.sources import Source
from splat_plugin.lazy import LazyCloud
from splat_plugin.progress import Progress
from splat_plugin.sh import SH_SIZES

IMAGES = ("means", 0), ("means", 1), ("scales", 0), ("quats", 0), ("sh0", 0), ("shN", 1)
LARGEST_PALETTE = 1 << 25  # pixels; five times what any writer makes
BYTES = np.arange(256, dtype=np.float32)


def read(request: Request) -> LazyCloud:
    return decode(request.source, request.progress)


def decode(source: Source, progress: Progress, model: str | None = None) -> LazyCloud:
    meta = source.json
    version = meta.get("version", 1)
    if version not in {1, 2, 3}:
        raise ValueError(f"it is SOG version {version!r}, and only versions 1 to 3 can be read")
    count = checked_count(meta["means"]["shape"][0] if version == 1 else meta["count"])
    names = [meta[section]["files"][index] for section, index in IMAGES if section != "shN" or section in meta]
    images = []
    for image in sog_images.splat_images(source, names, count):
        images.append(image)
        progress(len(images) / len(names))

    positions, origin = _position_tables(meta["means"], *images[:2])
    scale_tables, color_tables = np.exp(_tables(meta["scales"])), _tables(meta["sh0"])
    alphas = sigmoid(color_tables[-1]) if version == 1 else BYTES / 255 if version == 2 else (BYTES / 204) ** 2
    palette = _palette(source, meta["shN"]) if "shN" in meta else None
    up, training = up_of(meta), training_of(meta, model)

    def cut(rows: slice) -> SplatCloud:
        low, high, scales, rotations, colors, *labels = (image[rows] for image in images)
        sh = _looked_up(color_tables, colors)[:, None]
        if palette is not None:
            label = labels[0].view("<u4")[:, 0] & (0xFFFFFF if version == 3 else 0xFFFF)
            sh, constant = palette.take(label, axis=0, mode="clip"), sh
            as_records(sh[:, 0])[:] = as_records(constant[:, 0])
        return SplatCloud(
            _looked_up(positions, high.astype(np.uint16) << 8 | low),
            _looked_up(scale_tables, scales),
            _rotations(rotations, version),
            alphas.take(colors[:, 3]),
            sh=sh,
            up=up,
            origin=origin,
            training=training,
            copy=False,
        )

    return LazyCloud(count, cut)


def up_of(meta: dict[str, Any]) -> Up:
    up = meta.get("asset", {}).get("up", TRAINED_UP)
    return up if isinstance(up, str) else tuple(up)


def training_of(meta: dict[str, Any], model: str | None) -> str:
    return {name: training for training, name in MODELS.items()}.get(model or meta.get("model", ""), "plain")


def _looked_up(tables: Array, codes: Array) -> Array:
    return side_by_side([tables[channel].take(codes[:, channel], mode="wrap") for channel in range(3)])


def _tables(section: dict[str, Any]) -> Array:
    """(channels, 256): what each byte stands for."""
    if "codebook" not in section:
        low, high = (np.resize(section[end], max(3, np.size(section[end]))) for end in ("mins", "maxs"))
        return np.linspace(low, high, 256, axis=1, dtype=np.float32)
    values = np.array(section["codebook"], np.float32)
    known = np.flatnonzero(np.isfinite(values))  # JSON has null where the writer had an infinity
    if values.shape != (256,) or not len(known):
        raise ValueError("one of its codebooks does not hold 256 numbers")
    filled = np.interp(BYTES, known, values[known])
    if known[0]:
        filled[: known[0]] -= (filled[-1] - filled[0]) / 255
    return np.tile(filled.astype(np.float32), (3, 1))


def _position_tables(means: dict[str, Any], low: Array, high: Array) -> tuple[Array, Array]:
    """(3, 65536) coordinates, and the origin that they count from."""
    logs = np.linspace(np.reshape(means["mins"], 3), np.reshape(means["maxs"], 3), 65536, axis=1)
    tables = np.copysign(np.expm1(np.abs(logs)), logs)
    codes = high[:: len(high) // 256 + 1].astype(int) << 8 | low[:: len(low) // 256 + 1]
    origin = origin_of(np.take_along_axis(tables.T, codes[:, :3], axis=0))
    return (tables - origin[:, None]).astype(np.float32, order="C"), origin


def _rotations(pixels: Array, version: int) -> Array:
    channels = pixels.T[:3].astype(np.float32, order="C")
    if version == 3:
        return from_exponential((channels - 128) / 127)
    rotations = ROTATIONS.decode(pixels[:, 3] & 3, channels / np.float32(127.5) - 1)
    rotations[pixels[:, 3] < 252] = 0, 0, 0, 1
    return rotations


def _palette(source: Source, section: dict[str, Any]) -> Array:
    """Its entries with room for the constant term, and one of zeros for any label beyond them."""
    name = section["files"][0]

    def claim(pixels: int) -> None:
        source.allowance.claim(pixels // 4)  # a pixel takes less memory than a quarter of a splat

    image = sog_images.decode(name, source.read_part(name, 8 * LARGEST_PALETTE), LARGEST_PALETTE, claim)
    terms = image.shape[1] / PALETTE_ROW
    if terms + 1 not in SH_SIZES:
        raise ValueError(f"its SH palette is {image.shape[1]} pixels wide, which fits no degree")
    entries = _looked_up(_tables(section), image.reshape(-1, 4)).reshape(-1, int(terms), 3)
    return np.pad(entries[: section.get("count")], ((0, 1), (1, 0), (0, 0)))


FORMAT = Format(
    "sog",
    lambda source: "means" in source.json,
    read,
    {".sog": sog_writing.write_zip, "meta.json": sog_writing.write_folder},
    versions=(2, 3),
)
