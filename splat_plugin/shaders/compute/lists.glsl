// The buffers through which the kernels hand on their work. lists.py makes them.
//
// The picture is cut into bins, and each bin's depth into slices. A cell is one slice of one bin.
// A pair is a splat in a cell. Sorted, the pairs of a bin are its list.

layout(std430, binding = 0) buffer Frame {
    uint stamp;         // tells this drawing from earlier ones
    uint cut;           // which depths the lists take: one of the three below
    uint unfinished;    // bins whose list was cut too short, or did not fit
    uint visible_count;
    uint chunk_count, staged_count, pair_count, segment_count;
    uint nearest, farthest;  // the bits of two depths, between which all splats lie
    uint partial_count, overflowed;
    uvec4 project_groups, scatter_groups, sort_groups, merge_groups, blend_groups;
    vec4 entry_texels[];
};
const uint UNCUT = 0u, AS_PREDICTED = 1u, UNFINISHED_ONLY = 2u;

#define ENTRIES_IN_BUFFER
vec4 entry_texel(int index) { return entry_texels[index]; }

// Two lists side by side: the chunks that survive culling, and each chunk's place among those.
struct Chunk { uint survivor, place; };
layout(std430, binding = 1) buffer Chunks { Chunk chunk_lists[]; };

struct Cached { uvec4 place, look; };
layout(std430, binding = 2) buffer Cache { Cached cache[]; };

struct Cell { uint count, end; };
layout(std430, binding = 3) buffer Cells { Cell cells[]; };

// First, pairs as they are found: a cell and an id. Then the sorted lists, of slots in the cache.
layout(std430, binding = 4) buffer Order { uint order[]; };

struct Pair { uint depth, id, cell; };
layout(std430, binding = 5) buffer Pairs { Pair pairs[]; };

struct Bin {
    uint first, count;
    uint limit;        // the depth at which its list is cut
    uint predicted;    // where the next frame may cut it
    uint drawn;        // the stamp of the drawing that last finished it
    uint partials;     // the first of its segments' sums, if it has several
    uint arrived;      // how many of those are done
    uint unused;
};
#ifndef BINS_ACCESS
#define BINS_ACCESS
#endif
layout(std430, binding = 6) BINS_ACCESS buffer Bins { Bin bins[]; };

uniform ivec2 bin_counts;

const uint NONE = 0xFFFFFFFFu;
const uint GROUPS_ACROSS = 64u;  // as a dispatch may have only 65,535 along one axis

#define THREAD gl_LocalInvocationIndex
#define GROUP (gl_WorkGroupID.y * GROUPS_ACROSS + gl_WorkGroupID.x)

uint divided_up(uint count, uint size) { return (count + size - 1u) / size; }

uint slot_of(uint id) { return chunk_lists[id >> 8].place << 8 | id & 255u; }

uint limit_of(uint bin) {
    if (cut == UNCUT) return NONE;
    return cut == AS_PREDICTED ? bins[bin].predicted : bins[bin].drawn == stamp ? 0u : NONE;
}

// From 0 to SLICES, nearly by the logarithm. It decides how evenly the sorting is shared, but never the order.
float slice_at(uint depth) {
    return float(clamp(depth, nearest, farthest) - nearest) * ((SLICES - 0.5) / float(farthest - nearest + 1u));
}

// Once the pairs are scattered: the first of a cell's, and the one after its last.
uvec2 range_of(uint cell) {
    return uvec2(cell % SLICES == 0u ? bins[cell / SLICES].first : cells[cell - 1u].end, cells[cell].end);
}

// Keys are a depth and an id.
bool is_before(uvec2 key, uvec2 other) { return key.x < other.x || key.x == other.x && key.y < other.y; }

// The first and last bin, across and up, of a box of pixels that is given from the middle of the picture.
ivec4 bins_of(vec2 low, vec2 high, vec2 half_size) {
    return ivec4(clamp(vec4(low, high) + half_size.xyxy, vec4(0.0), 2.0 * half_size.xyxy - 1.0)) / BIN;
}
