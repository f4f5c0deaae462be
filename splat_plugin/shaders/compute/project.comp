// Projects a chunk into the cache, and counts its splats into the cells that they touch.
#include "lists.glsl"
#include "sum.glsl"
#include "footprint.glsl"
#include "../projection.glsl"

layout(local_size_x = 256) in;

shared Footprint prints[256];
shared uvec2 boxes[256];  // the first bin's x and y and the number across, in 10 bits each; the depth
shared uint firsts[256], first_staged, group_visible;
shared bool shows[256];

// One splat may touch one bin and the next a thousand, so the threads share them out evenly.
void stage(uint candidate, uint first_id) {
    uint owner = 0u;
    for (uint step = 128u; step > 0u; step >>= 1) owner += firsts[owner + step] <= candidate ? step : 0u;
    uint box = boxes[owner].x, depth = boxes[owner].y, across = (box >> 20) + 1u, index = candidate - firsts[owner];
    uint row = uint((float(index) + 0.5) / float(across));
    uvec2 at = uvec2(box & 1023u, box >> 10 & 1023u) + uvec2(index - row * across, row);
    uint bin = at.y * bin_counts.x + at.x, cell = NONE;

    vec2 low = vec2(at * BIN) + 0.5, high = low + (BIN - 1);
    vec2 stretch = stretch_of(prints[owner], low.y, high.y);
    if (stretch.x <= high.x && stretch.y >= low.x && depth <= limit_of(bin)) {
        cell = bin * SLICES + uint(slice_at(depth));
        atomicAdd(cells[cell].count, 1u);
        shows[owner] = true;
    }
    order[2u * (first_staged + candidate)] = cell;
    order[2u * (first_staged + candidate) + 1u] = first_id + owner;
}

void main() {
    if (GROUP >= chunk_count) return;
    uint first_id = chunk_lists[GROUP].survivor << 8;
    Splat splat = fetch_splat(first_id + THREAD);
    Projected projected = project(splat);

    vec2 extent = extent_of(projected);
    ivec4 box = bins_of(projected.center - extent, projected.center + extent, half_size);
    ivec2 size = box.zw - box.xy + 1;
    prints[THREAD] = footprint_of(projected, -half_size);
    boxes[THREAD] = uvec2(box.x | box.y << 10 | size.x - 1 << 20, floatBitsToUint(projected.depth));
    shows[THREAD] = false;
    uint total;
    firsts[THREAD] = sum_before(projected.reach > 0.0 ? size.x * size.y : 0, total);
    if (total == 0u) return;
    if (THREAD == 0u) first_staged = atomicAdd(staged_count, total), group_visible = 0u;
    barrier();
    uint room = pairs.length();
    if (GROUP >= cache.length() / 256 || first_staged > room || total > room - first_staged) {
        overflowed = 1u;
        return;
    }

    for (uint candidate = THREAD; candidate < total; candidate += 256u) stage(candidate, first_id);
    barrier();
    if (shows[THREAD]) {
        projected.color = color_of(splat);
        write_projected(projected, cache[GROUP << 8 | THREAD].place, cache[GROUP << 8 | THREAD].look);
        atomicAdd(group_visible, 1u);
    }
    barrier();
    if (THREAD == 0u) atomicAdd(visible_count, group_visible);
}
