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

uint count_before(uvec2 pair, uint first, uint end) {
    uint found = first;
    for (uint step = 1u << findMSB(end - first); step > 0u; step >>= 1)
        if (is_before(pair_at(min(found + step, end) - 1u), pair)) found = min(found + step, end);
    return found - first;
}

void put_in_place(uint at, uvec2 cell, Job job) {
    uint span = at - (at - job.first) % SPAN;
    uvec2 within_span = clamp(cell, span, span + SPAN), range = ROUND == 1 ? within_span : cell;
    if (ROUND == 2 && within_span == cell) return;
    uvec2 pair = pair_at(at);
    uint slot = slot_of(pair.y), place = range.x;
    for (uint run = range.x - (range.x - job.first) % RUN; run < range.y; run += RUN) {
        uint first = max(run, range.x);
        place += at - run < RUN ? at - first : count_before(pair, first, min(run + RUN, range.y));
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
