"""A scan that is streamed, as the game knows it."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import numpy as np

from splat_plugin.cloud import SplatCloud
from splat_plugin.formats import open_tree
from splat_plugin.formats.errors import ScanError, naming
from splat_plugin.formats.sources import name_of
from splat_plugin.formats.trees import SplatTree, Tree
from splat_plugin.kept_scans import scan_key
from splat_plugin.lod.gathering import gather

NEVER_TREES = ".ply", ".spz", ".sog", ".splat", ".ksplat", ".glb", ".gltf"
OVERVIEW_SPLATS = 500_000


class Stream:
    """It holds what the index says, and no file."""

    def __init__(self, location: str | Path, tree: Tree) -> None:
        self.location, self.name = tree.pinned_url or location, name_of(location)
        self.count, self.stored_count = tree.count, sum(tree.part_counts)
        self.bounds, self.origin, self.up = tree.bounds, tree.origin, tree.up
        self.sh_degree, self.training = tree.sh_degree, tree.training
        self.identity = scan_key(self.location, 0)
        """Streams that have the same share their parts. It changes with the file."""
        self.is_stacked = isinstance(tree, SplatTree)
        """Whether an opacity above 1 stands for that many layers."""
        self.size = float(np.linalg.norm(np.ptp(tree.bounds, axis=0)))
        self.error: ScanError | None = None
        """The first thing that went wrong while it streamed."""

    @classmethod
    def open(cls, location: str | Path) -> Stream | None:
        """None if the scan has no levels of detail."""
        if name_of(location).lower().endswith(NEVER_TREES):  # which spares asking a server twice
            return None
        with open_tree(location) as tree:
            return cls(location, tree) if tree else None

    @cached_property
    def overview(self) -> SplatCloud:
        """All of it, coarsely."""
        with open_tree(self.location) as tree, naming(self.name):
            if tree is None:
                raise ValueError("it no longer has levels of detail")
            return gather(tree, size=self.size * 1e-9 + 1e-20, most=OVERVIEW_SPLATS)
