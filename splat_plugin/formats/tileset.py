"""3D Tiles: a tileset.json whose tree points to glTF files of splats, and to further tilesets."""

import posixpath
from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from math import inf
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from engine import Array, transform_points
from splat_plugin.axes import reorienting
from splat_plugin.cloud import extremes
from splat_plugin.formats import globe, gltf
from splat_plugin.formats.common import Format, Request
from splat_plugin.formats.limits import LONGEST_JSON, checked_count
from splat_plugin.formats.sources import Source
from splat_plugin.formats.trees import Part, Tile, TileTree
from splat_plugin.lazy import LazyCloud, chained
from splat_plugin.progress import silent
from splat_plugin.threads import in_threads

UP = "+z"
ERROR_PER_SIZE = 4
"""CesiumJS refines a tile whose error covers 16 pixels, which is then when its merged splats cover 4."""
USUAL_TILE = 40_000  # splats
MOST_USES = 64  # of one file, or a few small ones that name each other would make a tree without end
CORNERS = np.array(list(product((-1, 1), repeat=3)), float)


@dataclass(frozen=True)
class Context:
    """What a tile inherits."""

    matrix: Array
    files: tuple[str, ...]
    """The tilesets that lead to it, its own last."""
    adds: bool = False
    model_up: str = "+y"


class Content(NamedTuple):
    """The files of one part: glTFs, or one tileset."""

    paths: list[str]
    context: Context


class Tileset:
    def __init__(self, source: Source) -> None:
        self._source, self._uses, self._lock = source, Counter[str](), Lock()
        self._contents: list[Content] = []
        self._linked: dict[int, Tile] = {}
        self.counts: list[int] = []
        self._from_world = _local_frame(source.json["root"])
        self.root = self._root_of(source.json, Context(np.eye(4), (posixpath.basename(source.name),)))

    def read_part(self, number: int) -> Part:
        return Part(self.splats(number, Request(self._source.afresh(), 0, silent, lambda note: None)).whole())

    def is_link(self, number: int) -> bool:
        return _is_tileset(self._contents[number].paths[0])

    def follow(self, number: int) -> Tile:
        """The root of the tileset that a part stands for, which is read only once."""
        if number not in self._linked:
            [path], context = self._contents[number]
            index = self._source.afresh().open_part(path, LONGEST_JSON).json
            with self._lock:
                if number not in self._linked:
                    self._linked[number] = self._root_of(index, replace(context, files=(*context.files, path)))
        return self._linked[number]

    def splats(self, number: int, request: Request) -> LazyCloud:
        paths, context = self._contents[number]
        matrix = self._local(context.matrix) @ reorienting(context.model_up, UP)
        return chained([_splats_in(path, matrix, request) for path in paths])

    def parts(self, is_finest: bool) -> list[int]:
        """Those of the leaves, or else any one that has splats."""
        tiles, found = [self.root], list[int]()
        while tiles and (is_finest or not found):
            tile = tiles.pop()
            tiles += reversed(tile.children)
            if tile.part is not None and self.is_link(tile.part):
                tiles.append(self.follow(tile.part))
            elif tile.part is not None and not (is_finest and tile.children):
                found.append(tile.part)
        if not found:
            raise ValueError("none of its tiles has any content")
        return found

    def _root_of(self, index: dict[str, Any], context: Context) -> Tile:
        return self._tile(index["root"], replace(context, model_up=index["asset"].get("gltfUpAxis", "+y")))

    def _tile(self, entry: dict[str, Any], above: Context) -> Tile:
        if "implicitTiling" in entry or "3DTILES_implicit_tiling" in entry.get("extensions", {}):
            raise ValueError("it uses implicit tiling, which cannot be read")
        adds = entry["refine"].upper() == "ADD" if "refine" in entry else above.adds
        context = replace(above, matrix=above.matrix @ _transform(entry), adds=adds)
        bounds = extremes(transform_points(self._from_world, _outline(entry["boundingVolume"], context.matrix)))
        size = float(entry["geometricError"] * np.linalg.norm(context.matrix[:3, :3], axis=0).max() / ERROR_PER_SIZE)
        if not (np.isfinite(bounds).all() and 0 <= size < inf):
            raise ValueError("it is damaged: a tile's bounds or error are not finite, or the error is negative")
        contents = entry.get("contents", [entry["content"]] if "content" in entry else [])
        paths = [self._path(content, context) for content in contents]
        children = [Tile(bounds, inf, self._part([path], context, 0)) for path in paths if _is_tileset(path)]
        children += [self._tile(child, context) for child in entry.get("children", [])]
        if not (models := [path for path in paths if not _is_tileset(path)]):
            return Tile(bounds, inf, children=children)
        part = self._part(models, context, _stated_count(entry) or USUAL_TILE)
        itself = [Tile(bounds, 0, part)] if adds and children else []
        return Tile(bounds, size, part, children=itself + children)

    def _path(self, content: dict[str, Any], context: Context) -> str:
        """From the first tileset's folder."""
        name = unquote((content.get("uri") or content["url"]).partition("?")[0])
        if ":" in name:
            raise ValueError(f"it names {name[:80]!r}, which is not a file in its own folder")
        path = self._source._path_of(posixpath.join(posixpath.dirname(context.files[-1]), name))
        if path in context.files:
            raise ValueError(f"it is damaged: its tileset {path} leads back to itself")
        self._uses[path] += 1
        if self._uses[path] > MOST_USES:
            raise ValueError(f"it names {path} more than the limit of {MOST_USES} times")
        return path

    def _part(self, paths: list[str], context: Context, count: int) -> int:
        self._contents.append(Content(paths, context))
        self.counts.append(count)
        return len(self.counts) - 1

    def _local(self, matrix: Array) -> Array:
        """Less the noise of the way to the globe and back."""
        local = self._from_world @ matrix
        return np.column_stack([local[:, :3].round(12), local[:, 3].round(7)])


def read(request: Request) -> LazyCloud:
    tileset = Tileset(request.source)
    parts = tileset.parts(is_finest=True)
    return chained(list(in_threads(lambda number: tileset.splats(number, request), parts, request.progress)))


def open_tree(source: Source) -> TileTree:
    tileset = Tileset(source)
    [first] = tileset.parts(is_finest=False)
    top = tileset.read_part(first)

    def read_part(number: int) -> Part:
        if tileset.is_link(number):
            return Part(top.cloud[:0], tiles=[tileset.follow(number)])
        return top if number == first else tileset.read_part(number)

    return TileTree(
        roots=[tileset.root],
        read_part=read_part,
        part_counts=tileset.counts,
        count=_stated_count(source.json) or sum(tileset.counts),
        bounds=tileset.root.bounds,
        up=UP,
        training=top.cloud.training,
        sh_degree=top.cloud.sh_degree,
    )


def _splats_in(path: str, matrix: Array, request: Request) -> LazyCloud:
    source = request.source.open_part(path)
    if not gltf.recognises(source):
        raise ValueError(f"its tile {path} is not a glTF of splats: meshes and points cannot be read")
    try:
        return gltf.read(request._replace(source=source), matrix).map(lambda batch: batch._with(up=UP))
    except ValueError as error:
        raise ValueError(f"its tile {path}: {error}") from error


def _is_tileset(path: str) -> bool:
    return path.lower().endswith(".json")


def _stated_count(entry: dict[str, Any]) -> int:
    """Our own tilesets say how many splats they hold, and each of their tiles."""
    extras = entry.get("extras")
    return checked_count(extras.get("splats", 0)) if isinstance(extras, dict) else 0


def _numbers(entry: dict[str, Any], key: str, count: int) -> Array:
    numbers = np.array(entry[key], float)
    if numbers.shape != (count,) or not np.isfinite(numbers).all():
        raise ValueError(f"it is damaged: a tile's {key} is not {count} finite numbers")
    return numbers


def _transform(entry: dict[str, Any]) -> Array:
    return _numbers(entry, "transform", 16).reshape(4, 4).T if "transform" in entry else np.eye(4)


def _outline(volume: dict[str, Any], matrix: Array) -> Array:
    """Points around a bounding volume, in the world."""
    if "box" in volume:
        box = _numbers(volume, "box", 12).reshape(4, 3)
        return transform_points(matrix, box[0] + CORNERS @ box[1:])
    if "sphere" in volume:
        sphere = _numbers(volume, "sphere", 4)
        return transform_points(matrix, sphere[:3] + CORNERS * sphere[3])
    if "region" not in volume:
        raise ValueError("a tile's bounding volume is no box, sphere or region")
    west, south, east, north, low, high = _numbers(volume, "region", 6)  # which no transform moves
    longitudes = np.linspace(west, east + 2 * np.pi * (east < west), 5)
    return globe.point_at(*np.meshgrid(np.linspace(south, north, 5), longitudes, [low, high])).reshape(-1, 3)


def _local_frame(root: dict[str, Any]) -> Array:
    """From the world to a frame that has up along +z and the scan nearby. It is the root's own if that is level."""
    matrix = _transform(root)
    middle = _outline(root["boundingVolume"], matrix).mean(axis=0)
    if not globe.DEEPEST < np.linalg.norm(middle) < 2 * globe.RADIUS:
        return np.eye(4)
    if np.linalg.norm(matrix[:3, 3]) < globe.DEEPEST:
        return np.linalg.inv(globe.frame_at(middle))
    frame = globe.frame_at(matrix[:3, 3])
    east, north = matrix[:3, 0] @ frame[:3, :2]
    return np.linalg.inv(frame @ globe.turn_about_up(np.arctan2(north, east)))


FORMAT = Format("3d-tiles", lambda source: source.json.keys() >= {"asset", "root"}, read, habit=UP, open_tree=open_tree)
