// Turns one bin's counts into places for its pairs, and lists the segments that blending will need.
#include "lists.glsl"
#include "sum.glsl"
#ifdef SEGMENTED
#include "segments.glsl"
#endif

layout(local_size_x = 256) in;

const uint RUN = SLICES / 256;
shared uint first;

void size_next_dispatches() {
    scatter_groups.y = sort_groups.y = divided_up(staged_count, WINDOW * GROUPS_ACROSS);
    merge_groups.y = divided_up(staged_count, 256u * GROUPS_ACROSS);
}

#ifdef SEGMENTED
// False if there is no room for their sums.
bool add_segments(uint bin, uint count) {
    uint later = later_segments(count);
    if (later == 0u) return true;
    uint first_partial = bins[bin].partials = atomicAdd(partial_count, later + 1u);
    if (first_partial + later >= partials.length()) return false;
    uint first_job = atomicAdd(segment_count, later);
    for (uint job = 0u; job < later; job++) partials[first_job + job].job.xy = uvec2(bin, job + 1u);
    atomicMax(blend_groups.y, divided_up(bin_counts.x * bin_counts.y + first_job + later, GROUPS_ACROSS));
    return true;
}
#else
bool add_segments(uint bin, uint count) { return true; }
#endif

void main() {
    uint bin = gl_WorkGroupID.y * bin_counts.x + gl_WorkGroupID.x, own = bin * SLICES + THREAD * RUN;
    uint count = 0u, total;
    for (uint cell = own; cell < own + RUN; cell++) count += cells[cell].count;
    uint before = sum_before(count, total);
    if (THREAD == 0u) {
        bins[bin].first = first = atomicAdd(pair_count, total);
        bins[bin].count = overflowed == 0u && add_segments(bin, total) ? total : NONE;
        bins[bin].limit = limit_of(bin);
        if (cut != UNFINISHED_ONLY) bins[bin].predicted = 0u;
        if (bin == 0u && overflowed == 0u) size_next_dispatches();
    }
    barrier();
    // Each cell's end starts at its beginning, and moves up as pairs are put in.
    for (uint cell = own, at = first + before; cell < own + RUN; cell++) {
        count = cells[cell].count;
        cells[cell] = Cell(0u, at);
        at += count;
    }
}
