// Slices are nearly even in the logarithm of depth. They decide how evenly the sorting is shared, never the order.
#include "lists.glsl"

struct Slicing { uint nearest, farthest, scale; };

Slicing frame_slicing() { return Slicing(nearest, farthest, NONE / (farthest - nearest + 1u)); }

// The slice in the highest bits, and the place within it below them.
uint sliced(Slicing slicing, uint depth) {
    return (clamp(depth, slicing.nearest, slicing.farthest) - slicing.nearest) * slicing.scale;
}

uint cell_of(uint bin, uint sliced_depth) { return 2u * SLICES * bin + (sliced_depth >> 32 - SLICE_BITS); }

// The first of a cell's pairs and the one after its last, within a list that starts at `first`.
uvec2 range_of(uint cell, uint first) {
    return uvec2(cell % SLICES == 0u ? first : cells[cell + SLICES - 1u], cells[cell + SLICES]);
}

bool is_before(uvec2 pair, uvec2 other) { return pair.x < other.x || pair.x == other.x && pair.y < other.y; }
