// Finishes the cells that lie in several segments: a pair's place is the count of those before it in each.
#include "slices.glsl"
#include "jobs.glsl"

layout(local_size_x = 1024) in;

// The work is quadratic in a cell's segments, which are thousands where a flat cloud faces the camera. So in
// ROUND 1 they are merged only within spans, as indices in the spare half of `order`. ROUND 2 merges the spans.
const uint SPAN = 64u * SEGMENT;
#ifndef ROUND
#define ROUND 0  // all at once
#endif
#define SPARE (order.length() / 2)
#if ROUND == 2
const uint RUN = SPAN;
uvec2 pair_at(uint at) { return pairs[order[SPARE + at]]; }
#else
const uint RUN = SEGMENT;
uvec2 pair_at(uint at) { return pairs[at]; }
#endif

// Four searches go on together, as each step waits for memory.
uint count_before(uvec2 pair, uvec4 firsts, uvec4 ends) {
    uvec4 found = firsts, lengths = ends - firsts;
    for (uint step = 1u << findMSB(lengths.x | lengths.y | lengths.z | lengths.w); step > 0u; step >>= 1) {
        uvec2 probes[4];
        for (int k = 0; k < 4; k++) probes[k] = pair_at(min(found[k] + step, ends[k]) - 1u);
        for (int k = 0; k < 4; k++)
            if (found[k] + step <= ends[k] && is_before(probes[k], pair)) found[k] += step;
    }
    found -= firsts;
    return found.x + found.y + found.z + found.w;
}

void put_in_place(uint at, uvec2 cell, Job job) {
    uint span = at - (at - job.first) % SPAN;
    uvec2 within_span = clamp(cell, span, span + SPAN), range = ROUND == 1 ? within_span : cell;
    if (ROUND == 2 && within_span == cell) return;
    uvec2 pair = pair_at(at);
    uint slot = slot_of(pair.y), place = range.x;
    for (uint first = range.x - (range.x - job.first) % RUN; first < range.y; first += 4u * RUN) {
        uvec4 starts = first + uvec4(0u, 1u, 2u, 3u) * RUN;
        place += count_before(pair, clamp(starts, range.x, range.y), clamp(starts + RUN, range.x, range.y));
    }
    if (range == cell) order[place] = slot;
    else order[SPARE + place] = at;
}

// A later segment's work group takes the cell that crosses its start, if one does: the part within the segment,
// and the part before unless that crosses another start.
void main() {
    if (GROUP >= queue_length(LATER_QUEUE)) return;
    Job job = job_at(start_of(LATER_QUEUE) + GROUP);
    uint start = job.first + job.segment * SEGMENT;
    uvec2 cell = range_of(cell_of(job.bin, sliced(pairs[start].x)), job.first);
    if (cell.x == start) return;
    uint first = start - cell.x <= SEGMENT ? cell.x : start, end = min(cell.y, start + SEGMENT);
    for (uint at = first + THREAD; at < end; at += gl_WorkGroupSize.x) put_in_place(at, cell, job);
}
