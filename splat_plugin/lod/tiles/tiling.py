"""What a tileset says of a tree's tiles, whether it is written or served."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from engine import Array
from splat_plugin.axes import Up, reorienting
from splat_plugin.cloud import FAR_FROM_ORIGIN
from splat_plugin.formats import open_tree
from splat_plugin.formats.errors import ScanError
from splat_plugin.formats.gltf_writing import COMPRESSION, EXTENSION
from splat_plugin.formats.sources import name_of
from splat_plugin.formats.tileset import ERROR_PER_SIZE, UP
from splat_plugin.formats.trees import SplatTree
from splat_plugin.lod.gathering import gather
from splat_plugin.lod.tiles.content import glb_of
from splat_plugin.lod.tiles.cutting import MOST, Cutter, Piece
from splat_plugin.lod.tiles.place import Place

THINNEST = 1e-4  # half of a box, as viewers cannot use a flat one
SURVEYED = 500_000  # splats, to find which way is up


class Tiling:
    def __init__(self, tree: SplatTree, place: Place | None, up: Up, most: int) -> None:
        self.tree, self._place, self._up = tree, place, up
        self.losses: dict[str, None] = {}
        self._shift = np.zeros(3)
        if np.abs(np.clip(0, *tree.bounds)).max() > FAR_FROM_ORIGIN:  # a viewer would put it that far from its place
            self._shift = -tree.origin
            self.losses[f"the scan is moved so that its point {tree.origin.tolist()} is the origin"] = None
        self.matrix = reorienting(up, UP)
        """From the scan's coordinates to the tileset's."""
        self.matrix[:3, 3] = self.matrix[:3, :3] @ self._shift
        self.cutter = Cutter(tree, self.matrix, most)

    def glb(self, piece: Piece) -> bytes:
        cloud = self.cutter.cloud(piece)
        data, losses = glb_of(cloud._with(up=self._up, origin=cloud.origin + self._shift))
        self.losses |= dict.fromkeys(losses)
        return data

    def top(self, root: dict[str, Any], count: int) -> bytes:
        """The tileset.json that a viewer is given."""
        placing = {"transform": self._place.matrix.T.ravel().tolist()} if self._place else {}
        return tileset_of(root | placing, extras={"splats": count})


@contextmanager
def open_tiling(
    rad: Path | str, place: Place | None = None, up: Up | None = None, most: int = MOST
) -> Iterator[Tiling]:
    """`up` is in place of the file's own, and may be "auto"."""
    with open_tree(rad) as tree:
        if not isinstance(tree, SplatTree):
            raise ScanError(f"{name_of(rad)}: it is not a RAD with levels of detail: `splatwalk lod` makes one")
        if isinstance(up, str) and up == "auto":
            from splat_plugin.survey.up import find_up  # slow to import

            up = tuple(find_up(gather(tree, THINNEST, SURVEYED)))
        yield Tiling(tree, place, tree.up if up is None else up, most)


def entry_of(
    bounds: Array, size: float, uri: str = "", splats: int = 0, children: Sequence[object] = ()
) -> dict[str, Any]:
    """A tile, as JSON."""
    halves = np.maximum(np.ptp(bounds, axis=0) / 2, THINNEST)
    entry = {
        "boundingVolume": {"box": [*bounds.mean(axis=0), *np.diag(halves).flat]},
        "geometricError": ERROR_PER_SIZE * size,
        "content": uri and {"uri": uri},
        "extras": splats and {"splats": splats},
        "children": children,
    }
    return {key: value for key, value in entry.items() if value or key == "geometricError"}


def tileset_of(root: dict[str, Any], **more: object) -> bytes:
    needed = [EXTENSION, COMPRESSION]
    diagonal = 2 * float(np.linalg.norm(root["boundingVolume"]["box"][3:]))
    index = {
        "asset": {"version": "1.1"},
        "extensionsUsed": ["3DTILES_content_gltf"],  # by which alone CesiumJS knows that the tiles are splats
        "extensions": {"3DTILES_content_gltf": {"extensionsUsed": needed, "extensionsRequired": needed}},
        "geometricError": max(diagonal, root["geometricError"]),
        "root": root | {"refine": "REPLACE"},
    }
    return json.dumps(index | more, separators=(",", ":"), allow_nan=False).encode()
