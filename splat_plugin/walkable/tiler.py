"""The process that makes the tiles of a streamed scan's collider, one at a time, as the game orders them."""

import hashlib
import os
import pickle
import sys
from contextlib import ExitStack, suppress

import numpy as np

from engine import Array, Geometry, split_mesh
from splat_plugin.cloud import SplatCloud
from splat_plugin.progress import silent
from splat_plugin.walkable import cache
from splat_plugin.walkable.excerpts import Excerpts
from splat_plugin.walkable.recipe import Recipe, as_key, code
from splat_plugin.walkable.region import TILE_VOXEL
from splat_plugin.walkable.tiles import Square
from splat_plugin.walkable.tiling import CONTEXT, OVERLAP, TILE, Tiling, box_around

SHAPE_TRIANGLES = 500  # pybullet takes about a millisecond for them
MOST_STARTS, FLOOR_DEPTH = 4, 0.5
NICENESS = 10


class Tiler:
    def __init__(self, tiling: Tiling, closing: ExitStack) -> None:
        self._tiling, self._excerpts = tiling, Excerpts(tiling.location, closing)
        settings = as_key(tiling.origin, tiling.righting, tiling.to_upright, tiling.boxes.crop, tiling.boxes.erase)
        self._key = code() + self._excerpts.identity() + settings

    def meshes(self, square: Square) -> list[tuple[Array, Array]]:
        """In the entity's frame, less the tiling's origin."""
        digest = hashlib.sha256(self._key + repr(square).encode()).hexdigest()[:40]
        if not (geometry := cache.read(digest, tiles=True)) and (geometry := self._build(square)):
            cache.write(digest, geometry, tiles=True)
        return list(split_mesh(geometry.vertices, geometry.triangles, SHAPE_TRIANGLES)) if geometry else []

    def starts(self) -> Array:
        """In the entity's frame: where the ground has the most splats, as it does where the camera went."""
        tiling, cloud = self._tiling, self._excerpts.overview()
        in_entity = (cloud.centers + cloud.origin) @ tiling.righting.T
        kept = tiling.boxes.keeps(in_entity)
        in_entity, points = in_entity[kept], self._upright(cloud)[kept]
        blocks = np.floor(points[:, ::2] / (TILE / 2)) @ (1 << 24, 1)
        order = np.lexsort((points[:, 1], blocks))
        grounds = []
        for rows in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1) if len(order) else ():
            heights = points[rows, 1]
            grounds.append(rows[np.abs(heights - heights[len(rows) // 10]) < FLOOR_DEPTH])
        grounds.sort(key=len, reverse=True)
        return np.reshape([np.median(in_entity[rows], axis=0) for rows in grounds[:MOST_STARTS]], (-1, 3))

    def _upright(self, cloud: SplatCloud) -> Array:
        return np.asarray((cloud.centers + (cloud.origin - self._tiling.origin)) @ self._tiling.to_upright.T)

    def _build(self, square: Square) -> Geometry | None:
        tiling = self._tiling
        column, to_file = tiling.column(square, CONTEXT), np.linalg.inv(tiling.to_upright)
        size = TILE_VOXEL * float(np.cbrt(abs(np.linalg.det(to_file))))
        cloud = self._excerpts.within(box_around(column, to_file) + tiling.origin, size)
        if cloud is None:
            return None
        points = self._upright(cloud)
        cloud = cloud[np.flatnonzero(((points >= column[0]) & (points <= column[1])).all(axis=1))]
        shift = cloud.origin - tiling.origin
        kept = (tiling.column(square, OVERLAP) - tiling.to_upright @ shift)[:, ::2]

        from splat_plugin.walkable.build import build  # brings in scipy, which tiles from the cache do without

        geometry = build(Recipe(cloud, tiling.righting, tiling.to_upright, tiling.boxes, False, kept), silent)
        return Geometry(geometry.vertices + tiling.righting @ shift, geometry.triangles) if geometry else None


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform != "win32":
        os.nice(NICENESS)
    tiler, closing = None, ExitStack()
    with suppress(OSError, EOFError):
        while True:
            tiling, square = pickle.load(sys.stdin.buffer)
            reply: object
            try:
                tiler = tiler or Tiler(tiling, closing)
                reply = tiler.starts() if square is None else tiler.meshes(square)
            except Exception as error:  # the game says so, and orders it again; by then the file may be another
                tiler, reply = None, str(error) or repr(error)
                closing.close()
            pickle.dump(reply, replies)
            replies.flush()
    os._exit(0)


if __name__ == "__main__":
    serve()
