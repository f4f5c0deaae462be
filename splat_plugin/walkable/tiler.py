"""The process that makes the tiles of a streamed scan's collider, one at a time, as the game orders them."""

import hashlib
import os
import pickle
import sys
from contextlib import ExitStack, suppress

import numpy as np

from engine import Array, Geometry, split_mesh
from splat_plugin.boxes import Boxes
from splat_plugin.cloud import SplatCloud
from splat_plugin.progress import silent
from splat_plugin.walkable import cache
from splat_plugin.walkable.excerpts import Excerpts
from splat_plugin.walkable.recipe import Recipe, as_key, code
from splat_plugin.walkable.region import TILE_VOXEL
from splat_plugin.walkable.tiles import Square
from splat_plugin.walkable.tiling import CONTEXT, OVERLAP, Tiling, box_around

SHAPE_TRIANGLES = 500  # pybullet takes about a millisecond for them
SKY_SPLAT = 1.0  # metres of standard deviation. One tile cannot tell the backdrop by how thin it is, as the whole can
MOST_STARTS = 4
BLOCK, GROUND_DEPTH, GROUND_DETAIL = 6.0, 0.5, 0.25  # metres
NICENESS = 10


class Tiler:
    def __init__(self, tiling: Tiling, closing: ExitStack) -> None:
        self._tiling, self._excerpts = tiling, Excerpts(tiling.location, closing)
        self._to_file = np.linalg.inv(tiling.to_upright)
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
        tiling, starts = self._tiling, []
        for x, _, z in self._grounds(self._excerpts.sample()) or [tiling.extent.mean(axis=0)]:
            # The sample may have a treetop and not the ground under it.
            block = np.array([(x, 0, z), (x, 0, z)]) + np.array([[-BLOCK / 2], [BLOCK / 2]])
            block[:, 1] = tiling.extent[:, 1]
            if cloud := self._within(block, GROUND_DETAIL):
                starts += self._grounds(cloud.centers + cloud.origin)[:1]
        return np.asarray((np.reshape(starts, (-1, 3)) @ self._to_file.T + tiling.origin) @ tiling.righting.T)

    def _grounds(self, centers: Array) -> list[Array]:
        """In the upright frame, the middle of the ground of each block. Those with the most splats are first."""
        tiling = self._tiling
        points = (centers[tiling.boxes.keeps(centers @ tiling.righting.T)] - tiling.origin) @ tiling.to_upright.T
        blocks = np.floor(points[:, ::2] / BLOCK) @ (1 << 24, 1)
        order = np.lexsort((points[:, 1], blocks))
        columns = np.split(points[order], np.flatnonzero(np.diff(blocks[order])) + 1) if len(order) else []
        grounds = [one[np.abs(one[:, 1] - one[len(one) // 10, 1]) < GROUND_DEPTH] for one in columns]
        return [np.median(one, axis=0) for one in sorted(grounds, key=len, reverse=True)[:MOST_STARTS]]

    def _within(self, box: Array, metres: float) -> SplatCloud | None:
        """Splats about that wide, in a box of the upright frame, less the sky."""
        size = metres * float(np.cbrt(abs(np.linalg.det(self._to_file))))
        if (cloud := self._excerpts.within(box_around(box, self._to_file) + self._tiling.origin, size)) is None:
            return None
        points = (cloud.centers + (cloud.origin - self._tiling.origin)) @ self._tiling.to_upright.T
        is_sky = np.median(cloud.scales, axis=1) > size * SKY_SPLAT / metres
        return cloud[np.flatnonzero(Boxes.of(box).keeps(points) & ~is_sky)]

    def _build(self, square: Square) -> Geometry | None:
        tiling = self._tiling
        if not (cloud := self._within(tiling.column(square, CONTEXT), TILE_VOXEL)):
            return None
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
