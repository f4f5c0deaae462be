// The buffers through which the kernels hand on their work. lists.py makes them.
//
// The picture is cut into bins, and each bin's depth into slices. A cell is one slice of one bin, and a pair is
// a splat in a cell. Sorted, the pairs of a bin are its list. One work group takes one segment of a list.

#ifndef BINS_ACCESS
#define BINS_ACCESS
#endif
#ifndef CELL_WORD
#define CELL_WORD uint
#endif

const uint NONE = 0xFFFFFFFFu, SLICES = 1u << SLICE_BITS;

#define FRAME_WORDS \
    uint stamp;  /* tells this drawing from earlier ones */ \
    uint cut;    /* which depths the lists take: one of the three below */ \
    uint visible_count, chunk_count, staged_count, pair_count, partial_count; \
    uint nearest, farthest;  /* the bits of two depths, between which most splats lie */ \
    uint overflowed; \
    uvec4 chunk_groups, job_groups, merge_groups;  /* for indirect dispatches */

layout(std430, binding = 0) restrict buffer Frame { FRAME_WORDS uint queue_lengths[QUEUES]; vec4 entry_texels[]; };

// The same, as earlier kernels left it. Uniforms cost no wait and no register.
layout(std140, binding = 0) uniform Settled { FRAME_WORDS uvec4 queue_lengths[QUEUES / 4]; } settled;

const uint UNCUT = 0u, AS_PREDICTED = 1u, UNFINISHED_ONLY = 2u;

#define ENTRIES_IN_BUFFER
vec4 entry_texel(int index) { return entry_texels[index]; }

// Two lists side by side. A chunk that survives culling is in the second PARTS times, each for a share of its splats.
struct Chunk {
    uint place;     // of the draw list's nth chunk, among the survivors
    uint survivor;  // the nth of those, and:
    uvec2 staged;   // its first staged pair, and how many it has
    uvec4 record;   // its row of the chunk table
};
layout(std430, binding = 1) restrict buffer Chunks { Chunk chunk_lists[]; };

struct Cached { uvec4 place, look; };
layout(std430, binding = 2) restrict buffer Cache { Cached cache[]; };

// For each bin, a count for each slice, and then where each slice's pairs end.
layout(std430, binding = 3) restrict buffer Cells { CELL_WORD cells[]; };

// It holds the pairs as they are found, and later the sorted lists, as slots in the cache.
#ifdef STAGING
// A cell; and the pair's number within that cell times 256, plus the splat's within its chunk.
layout(std430, binding = 4) restrict buffer Staged { uvec2 staged[]; };
#else
layout(std430, binding = 4) restrict buffer Order { uint order[]; };
#endif

layout(std430, binding = 5) restrict buffer Pairs { uvec2 pairs[]; };  // a depth and an id

struct Bin {
    uint limit;      // the depth at which its list is cut
    uint predicted;  // where the next frame may cut it
    uint wary;       // frames for which it stays uncut, as it was lately seen through
    uint drawn;      // the stamp of the drawing that last finished it
    uint partials;   // the first of its stretches' sums, if it has several
    uint arrived;    // how many of those are done
    uint opened;     // the stamp of the drawing whose first stretch last left its sums
};
layout(std430, binding = 6) restrict BINS_ACCESS buffer Bins { Bin bins[]; };

uniform ivec2 bin_counts;

#define THREAD gl_LocalInvocationIndex
#define GROUP (gl_WorkGroupID.y * GROUPS_ACROSS + gl_WorkGroupID.x)

uint divided_up(uint count, uint size) { return (count + size - 1u) / size; }

uint slot_of(uint id) { return chunk_lists[id >> 8].place + id % PARTS << 8 | id & 255u; }

uint limit_of(uint bin) {
    if (settled.cut == UNCUT) return NONE;
    return settled.cut == AS_PREDICTED ? bins[bin].predicted : bins[bin].drawn == settled.stamp ? 0u : NONE;
}

// The first and last bin, across and up, of a box of pixels that is given from the middle of the picture.
ivec4 bins_of(vec2 low, vec2 high, vec2 half_size) {
    return ivec4(uvec4(clamp(vec4(low, high) + half_size.xyxy, vec4(0.0), 2.0 * half_size.xyxy - 1.0)) / uint(BIN));
}
