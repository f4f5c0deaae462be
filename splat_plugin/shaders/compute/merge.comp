// Finishes the cells that lie in several segments: a pair's place is the count of those before it in each.
#include "slices.glsl"
#include "jobs.glsl"

layout(local_size_x = 1024) in;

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

uvec2 cell_at(uint at, Job job) { return range_of(cell_of(job.bin, sliced(pairs[at].x)), job.first); }

void put_in_place(uint at, uvec2 cell, Job job) {
    uvec2 pair = pairs[at];
    uint slot = slot_of(pair.y), place = cell.x;
    for (uint first = cell.x - (cell.x - job.first) % SEGMENT; first < cell.y; first += 4u * SEGMENT) {
        uvec4 starts = first + uvec4(0u, 1u, 2u, 3u) * SEGMENT;
        place += count_before(pair, clamp(starts, cell.x, cell.y), clamp(starts + SEGMENT, cell.x, cell.y));
    }
    order[place] = slot;
}

// A later segment's work group takes the cell that crosses its start, if one does: the part within the segment,
// and the part before unless that crosses another start.
void main() {
    if (GROUP >= queue_length(LATER_QUEUE)) return;
    Job job = job_at(start_of(LATER_QUEUE) + GROUP);
    uint start = job.first + job.segment * SEGMENT;
    uvec2 cell = cell_at(start, job);
    if (cell.x == start) return;
    uint first = start - cell.x <= SEGMENT ? cell.x : start, end = min(cell.y, start + SEGMENT);
    for (uint at = first + THREAD; at < end; at += gl_WorkGroupSize.x) put_in_place(at, cell, job);
}
