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
shared uint notes[SEGMENT];  // their guesses, above whether their cells are whole

void counts_to_starts() {
    uint counts[EACH], sum = 0u, total;
    for (uint k = 0u; k < EACH; k++) sum += counts[k] = starts[THREAD * EACH + k];
    uint at = sum_before(sum, total);
    for (uint k = 0u; k < EACH; k++) starts[THREAD * EACH + k] = at, at += counts[k];
    starts[SEGMENT] = total;
}

// `is_whole` is false if the pair's cell reaches beyond the segment.
uint guess_for(uvec2 pair, Job job, uint base, out bool is_whole) {
    uint depth = sliced(pair.x);
    uvec2 cell = range_of(cell_of(job.bin, depth), job.first), range = clamp(cell, base, base + SEGMENT);
    is_whole = range == cell;
    return range.x - base + ((depth << SLICE_BITS >> 16) * (range.y - range.x) >> 16);
}

void main() {
    Job job;
    if (!find_job(GROUP, job) || job.count == 0u) return;
    uint base = job.first + job.segment * SEGMENT, count = min(job.count - job.segment * SEGMENT, SEGMENT);
    uvec2 own[EACH];
    uint guesses[EACH], turns[EACH];
    bool is_whole[EACH];
    for (uint k = 0u; k < EACH; k++) {
        own[k] = pairs[base + min(k * 256u + THREAD, count - 1u)];
        starts[k * 256u + THREAD] = 0u;
    }
    for (uint k = 0u; k < EACH; k++) guesses[k] = guess_for(own[k], job, base, is_whole[k]);
    barrier();
    for (uint k = 0u; k < EACH; k++)
        if (k * 256u + THREAD < count) turns[k] = atomicAdd(starts[guesses[k]], 1u);
    barrier();
    counts_to_starts();
    barrier();
    for (uint k = 0u; k < EACH; k++) {
        uint at = starts[guesses[k]] + turns[k];
        if (k * 256u + THREAD < count) guessed[at] = own[k], notes[at] = guesses[k] << 1 | uint(is_whole[k]);
    }
    barrier();

    // Now in the order of the guesses, so that neighbouring threads have like work and write side by side.
    for (uint at = THREAD; at < count; at += 256u) {
        uvec2 pair = guessed[at];
        uint slot = slot_of(pair.y), guess = notes[at] >> 1;
        uint first = starts[guess], end = starts[guess + 1u], place = base + first;
        for (uint other = first; other < end; other++) place += uint(is_before(guessed[other], pair));
        if (notes[at] % 2u == 1u) order[place] = slot;
        else pairs[place] = pair;
    }
}
