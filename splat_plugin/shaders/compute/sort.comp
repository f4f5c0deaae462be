// Sorts a segment. A cell that reaches into other segments is finished by merge.comp.
//
// A pair's depth within its slice tells nearly where it belongs. Only those with the same guess are compared.
#define SUM_SIDE 16u
#include "slices.glsl"
#include "jobs.glsl"
#include "sum.glsl"

layout(local_size_x = 256) in;

const uint EACH = SEGMENT / 256;
shared uint starts[SEGMENT + 1];  // of the pairs with each guess
shared uvec2 guessed[SEGMENT];

void counts_to_starts() {
    uint counts[EACH], sum = 0u, total;
    for (uint k = 0u; k < EACH; k++) sum += counts[k] = starts[THREAD * EACH + k];
    uint at = sum_before(sum, total);
    for (uint k = 0u; k < EACH; k++) starts[THREAD * EACH + k] = at, at += counts[k];
    starts[SEGMENT] = total;
}

void main() {
    Job job;
    if (!find_job(GROUP, job) || job.count == 0u) return;
    uint base = job.first + job.segment * SEGMENT, count = min(job.count - job.segment * SEGMENT, SEGMENT);
    Slicing slicing = frame_slicing();
    uvec2 own[EACH];
    uint guesses[EACH], turns[EACH];
    for (uint k = 0u; k < EACH; k++) {
        own[k] = pairs[base + min(k * 256u + THREAD, count - 1u)];
        starts[k * 256u + THREAD] = 0u;
    }
    barrier();
    for (uint k = 0u; k < EACH; k++) {
        if (k * 256u + THREAD >= count) break;
        uint depth = sliced(slicing, own[k].x);
        uvec2 range = clamp(range_of(cell_of(job.bin, depth), job.first), base, base + SEGMENT) - base;
        guesses[k] = range.x + ((depth << SLICE_BITS >> 16) * (range.y - range.x) >> 16);
        turns[k] = atomicAdd(starts[guesses[k]], 1u);
    }
    barrier();
    counts_to_starts();
    barrier();
    for (uint k = 0u; k < EACH; k++)
        if (k * 256u + THREAD < count) guessed[starts[guesses[k]] + turns[k]] = own[k];
    barrier();

    // Now in the order of the guesses, so that neighbouring threads have like work and write side by side.
    for (uint at = THREAD; at < count; at += 256u) {
        uvec2 pair = guessed[at];
        uint slot = slot_of(pair.y), depth = sliced(slicing, pair.x);
        uvec2 whole = range_of(cell_of(job.bin, depth), job.first), range = clamp(whole, base, base + SEGMENT) - base;
        uint guess = range.x + ((depth << SLICE_BITS >> 16) * (range.y - range.x) >> 16);
        uint first = starts[guess], end = starts[guess + 1u], place = base + first;
        for (uint other = first; other < end; other++) place += uint(is_before(guessed[other], pair));
        if (range + base == whole) order[place] = slot;
        else pairs[place] = pair;
    }
}
