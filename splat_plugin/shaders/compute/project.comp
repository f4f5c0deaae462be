// Projects a chunk into the cache, and stages a pair for each cell that a splat's box touches.
#define STAGING
#define SUM_SIDE 16u
#include "slices.glsl"
#include "sum.glsl"
#include "../projection.glsl"

layout(local_size_x = 256) in;

const uint EACH = 4u;  // pairs of one thread in one round

shared uvec4 boxes[256];  // the first bin, how many across, the depth, and the same sliced
shared uint firsts[256], first_staged, group_visible;

// A chunk's pairs fall in few cells. Counting them here first spares most of the atomics in memory.
#ifdef SH_1
const uint TALLY_BITS = 9u;  // with fewer, more groups fit, and NVIDIA's driver then holds back those with many fetches
#else
const uint TALLY_BITS = 8u;
#endif
const uint TALLIES = 1u << TALLY_BITS;
shared uint tallied_cells[TALLIES], tallies[TALLIES];

// One splat may touch one bin and the next a thousand, so the threads share the pairs out evenly.
uint owner_of(uint pair) {
    uint owner = 0u;
    for (int bit = 7; bit >= 0; bit--)
        if (firsts[owner + (1u << bit)] <= pair) owner += 1u << bit;
    return owner;
}

uint cell_for(uint pair, uint owner) {
    uvec4 box = boxes[owner];
    uint index = pair - firsts[owner], row = uint((float(index) + 0.5) / float(box.y));
    uint bin = box.x + index + row * (bin_counts.x - box.y);
    return box.z <= limit_of(bin) ? cell_of(bin, box.w) : NONE;
}

uint tally_for(uint cell) { return cell * 0x9E3779B1u >> 32u - TALLY_BITS; }

void stage(uint first, uint total) {
    uvec2 own[EACH];
    bool is_tallied[EACH];
    for (uint k = 0u; k < EACH; k++) {
        uint pair = first + 256u * k + THREAD;
        own[k] = uvec2(NONE, 0u), is_tallied[k] = false;
        if (pair >= total) continue;
        uint owner = owner_of(pair), cell = cell_for(pair, owner), tally = tally_for(cell);
        if (cell == NONE) continue;
        uint holder = atomicCompSwap(tallied_cells[tally], NONE, cell);
        is_tallied[k] = holder == NONE || holder == cell;
        uint turn = is_tallied[k] ? atomicAdd(tallies[tally], 1u) : atomicAdd(cells[cell], 1u);
        own[k] = uvec2(cell, turn << 8 | owner);
    }
    barrier();
    for (uint tally = THREAD; tally < TALLIES; tally += 256u)
        if (tallied_cells[tally] != NONE) tallies[tally] = atomicAdd(cells[tallied_cells[tally]], tallies[tally]);
    barrier();
    for (uint k = 0u; k < EACH; k++) {
        uint pair = first + 256u * k + THREAD;
        if (is_tallied[k]) own[k].y += tallies[tally_for(own[k].x)] << 8;
        if (pair < total && first_staged != NONE) staged[first_staged + pair] = own[k];
    }
}

uint reserve_staged(uint total) {
    uint first = atomicAdd(staged_count, total), room = staged.length();
    if (GROUP < cache.length() / 256 && first <= room && total <= room - first) return first;
    overflowed = 1u;
    return NONE;
}

// Most splats are small enough that the corners of their box are all of it.
bool is_hidden(ivec4 box, uint depth) {
    uvec4 corners = box.xzxz + box.yyww * bin_counts.x;
    uint limit = max(max(limit_of(corners.x), limit_of(corners.y)), max(limit_of(corners.z), limit_of(corners.w)));
    return depth > limit && box.z - box.x < 2 && box.w - box.y < 2;
}

// Gives the number of bins that it may show in.
uint cache_splat() {
    Splat splat = fetch_splat(ivec4(chunk_lists[GROUP].record), THREAD);
    Projected projected = project(splat);
    if (projected.reach == 0.0 || THREAD % PARTS != GROUP % PARTS) return 0u;
    vec2 extent = extent_of(projected);
    ivec4 box = bins_of(projected.center - extent, projected.center + extent, half_size);
    uint depth = floatBitsToUint(projected.depth), slot = GROUP << 8 | THREAD;
    if (is_hidden(box, depth)) return 0u;
    projected.color = color_of(splat);
    if (slot < cache.length()) write_projected(projected, cache[slot].place, cache[slot].look);
    ivec2 size = box.zw - box.xy + 1;
    boxes[THREAD] = uvec4(box.y * bin_counts.x + box.x, size.x, depth, sliced(depth));
    return size.x * size.y;
}

void main() {
    if (GROUP >= settled.chunk_count) return;
    if (THREAD == 0u) group_visible = 0u;
    uint count = cache_splat(), total;
    firsts[THREAD] = sum_before(count, total);
    if (THREAD == 0u) chunk_lists[GROUP].staged.y = total;
    if (total == 0u) return;
    if (count > 0u) atomicAdd(group_visible, 1u);
    for (uint first = 0u; first < total; first += 256u * EACH) {
        if (first > 0u) barrier();
        for (uint tally = THREAD; tally < TALLIES; tally += 256u) tallied_cells[tally] = NONE, tallies[tally] = 0u;
        barrier();
        if (first == 0u && THREAD == 255u) chunk_lists[GROUP].staged.x = first_staged = reserve_staged(total);
        stage(first, total);
    }
    if (THREAD == 0u) atomicAdd(visible_count, group_visible);
}
