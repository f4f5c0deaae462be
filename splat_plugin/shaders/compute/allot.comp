// Turns one bin's counts into places for its pairs, and queues the jobs for its list.
#define CELL_WORD uvec4
#define SUM_SIDE 8u
#include "jobs.glsl"
#include "sum.glsl"

layout(local_size_x = 64) in;

const uint FOURS = SLICES / 4u, RUN = FOURS / 64u;
shared uint first, first_later;

void queue_first_job(uint bin, uint count, uint later) {
    uint queue = queue_for(count);
    jobs[start_of(queue) + atomicAdd(queue_lengths[queue], 1u)] = uvec4(bin, 0u, first, count);
    if (later == 0u) return;
    if (count > STRETCH) bins[bin].partials = atomicAdd(partial_count, divided_up(count, STRETCH));
    first_later = atomicAdd(queue_lengths[LATER_QUEUE], later);
    atomicMax(job_groups.y, divided_up(bin_counts.x * bin_counts.y + first_later + later, GROUPS_ACROSS));
    atomicMax(merge_groups.y, divided_up(first_later + later, GROUPS_ACROSS));
}

void main() {
    uint bin = gl_WorkGroupID.y * bin_counts.x + gl_WorkGroupID.x, own = 2u * FOURS * bin + THREAD * RUN;
    bool fits = settled.overflowed == 0u;
    uvec4 counts = uvec4(0u);
    for (uint k = 0u; k < RUN; k++) counts += cells[own + k];
    uint total, at = sum_before(counts.x + counts.y + counts.z + counts.w, total);
    if (!fits) total = 0u;
    uint later = max(divided_up(total, SEGMENT), 1u) - 1u;
    if (THREAD == 0u) {
        first = atomicAdd(pair_count, total);
        queue_first_job(bin, total, later);
    } else if (THREAD == 32u) {
        bins[bin].limit = limit_of(bin);
        if (settled.cut != UNFINISHED_ONLY) bins[bin].predicted = 0u;
        if (settled.cut == UNCUT) bins[bin].wary = 0u;
    }
    barrier();
    for (uint job = THREAD; job < later; job += 64u)
        jobs[start_of(LATER_QUEUE) + first_later + job] = uvec4(bin, job + 1u, first, total);
    at += first;
    for (uint k = 0u; k < RUN; k++) {
        counts = cells[own + k];
        cells[own + k] = uvec4(0u);
        uvec4 ends = at + counts.x + uvec4(0u, counts.y, counts.y + counts.z, counts.y + counts.z + counts.w);
        cells[own + k + FOURS] = ends, at = ends.w;
    }
}
