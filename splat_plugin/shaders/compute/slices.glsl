// Slices are even in the square of depth's logarithm, as far splats crowd into few bins. They decide how evenly
// the sorting is shared, never the order.
#include "lists.glsl"

// The slice in the highest bits, and the place within it below them.
uint sliced(uint depth) {
    uint scale = NONE / (settled.farthest - settled.nearest + 1u);
    uint share = (clamp(depth, settled.nearest, settled.farthest) - settled.nearest) * scale, squared, low;
    umulExtended(share, share, squared, low);
    return squared;
}

uint cell_of(uint bin, uint sliced_depth) { return 2u * SLICES * bin + (sliced_depth >> 32 - SLICE_BITS); }

// The first of a cell's pairs and the one after its last, within a list that starts at `first`.
uvec2 range_of(uint cell, uint first) {
    uvec2 ends = uvec2(cells[cell + SLICES - 1u], cells[cell + SLICES]);
    return uvec2(cell % SLICES == 0u ? first : ends.x, ends.y);
}

bool is_before(uvec2 pair, uvec2 other) { return pair.x < other.x || pair.x == other.x && pair.y < other.y; }
