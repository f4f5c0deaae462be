"""An entity's share of a cut, as a draw list takes it."""

import numpy as np

from splat_plugin.lod.link import Cut
from splat_plugin.lod.stream import Stream
from splat_plugin.packing import Precision, texels_per_splat
from splat_plugin.store import Chunked, Kind


class Picked(Chunked):
    def __init__(self, cut: Cut, entity: int, stream: Stream, precision: Precision) -> None:
        self._cut, (self.count, places) = cut, cut.chosen.pieces[entity]
        self.sh_degree, self.texels_per_splat = stream.sh_degree, texels_per_splat(stream.sh_degree, precision)
        self.kind = (
            Kind.PICKED | Kind.STACKED * stream.is_stacked | Kind.ANTIALIASED * (stream.training == "antialiased")
        )
        self.is_over_opaque, self.origin, self.size, self.addresses = True, stream.origin, stream.size, cut.addresses
        self.rows_in_pool = np.arange(places.start, places.stop)
        self.chunks = ~(cut.chosen.spheres_block + self.rows_in_pool)
        self.bounds = cut.bounds[:, places.start : places.stop]
        self.look = stream.identity, self.count.bit_length() // 2  # coarse data must not light meshes for good
