// Finishes the cells that lie in several segments: a pair's place is the count of those before it in each.
#include "slices.glsl"
#include "jobs.glsl"

layout(local_size_x = 256) in;

// Four searches go on together, as each step waits for memory.
uint count_before(uvec2 pair, uvec4 firsts, uvec4 ends) {
    uvec4 found = firsts;
    uvec4 lengths = ends - firsts;
    for (uint step = 1u << findMSB(lengths.x | lengths.y | lengths.z | lengths.w); step > 0u; step >>= 1) {
        uvec2 probes[4];
        for (int k = 0; k < 4; k++) probes[k] = pairs[min(found[k] + step, ends[k]) - 1u];
        for (int k = 0; k < 4; k++)
            if (found[k] + step <= ends[k] && is_before(probes[k], pair)) found[k] += step;
    }
    found -= firsts;
    return found.x + found.y + found.z + found.w;
}

// Several work groups, along z, share each later segment. Those of a list's second segment do its first too.
void main() {
    if (GROUP >= queue_lengths[LATER_QUEUE]) return;
    Job job = job_at(start_of(LATER_QUEUE) + GROUP);
    uint at = (job.segment - 1u) * SEGMENT + gl_WorkGroupID.z * 256u + THREAD;
    if (at >= job.count || job.segment > 1u && gl_WorkGroupID.z < SEGMENT / 256) return;
    uvec2 pair = pairs[job.first + at];
    uvec2 range = range_of(cell_of(job.bin, sliced(frame_slicing(), pair.x)), job.first);
    uint first_segment = (range.x - job.first) / SEGMENT, last_segment = (range.y - 1u - job.first) / SEGMENT;
    if (first_segment == last_segment) return;
    uint place = range.x;
    for (uint segment = first_segment; segment <= last_segment; segment += 4u) {
        uvec4 starts = job.first + (segment + uvec4(0u, 1u, 2u, 3u)) * SEGMENT;
        place += count_before(pair, clamp(starts, range.x, range.y), clamp(starts + SEGMENT, range.x, range.y));
    }
    order[place] = slot_of(pair.y);
}
