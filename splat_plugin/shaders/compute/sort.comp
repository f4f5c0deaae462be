// Sorts a segment. A cell that reaches into other segments is finished by merge.comp.
//
// A pair's depth within its slice tells nearly where it belongs. Only those with the same guess are compared.
#define SUM_SIDE 16u
#include "slices.glsl"
#include "jobs.glsl"
#include "sum.glsl"

layout(local_size_x = 256) in;

const uint EACH = SEGMENT / 256, GUESSES = SEGMENT / 2;
shared uint starts[GUESSES + 1];  // of the pairs with each guess
shared uvec2 guessed[SEGMENT];

void counts_to_starts() {
    const uint RUN = GUESSES / 256;
    uint counts[RUN], sum = 0u, total;
    for (uint k = 0u; k < RUN; k++) sum += counts[k] = starts[THREAD * RUN + k];
    uint at = sum_before(sum, total);
    for (uint k = 0u; k < RUN; k++) starts[THREAD * RUN + k] = at, at += counts[k];
    starts[GUESSES] = total;
}

// `is_whole` is false if the pair's cell reaches beyond the segment.
uint guess_for(uvec2 pair, Job job, uint base, out bool is_whole) {
    uint depth = sliced(pair.x);
    uvec2 cell = range_of(cell_of(job.bin, depth), job.first), range = clamp(cell, base, base + SEGMENT);
    is_whole = range == cell;
    return (range.x - base + ((depth << SLICE_BITS >> 16) * (range.y - range.x) >> 16)) / (SEGMENT / GUESSES);
}

void main() {
    Job job;
    if (!find_job(GROUP, job) || job.count == 0u) return;
    uint base = job.first + job.segment * SEGMENT, count = min(job.count - job.segment * SEGMENT, SEGMENT);
    uvec2 own[EACH];
    uint slots[EACH], guesses[EACH], turns[EACH];
    bool is_whole[EACH];
    for (uint k = 0u; k < EACH; k++) own[k] = pairs[base + min(k * 256u + THREAD, count - 1u)];
    for (uint k = 0u; k < GUESSES; k += 256u) starts[k + THREAD] = 0u;
    for (uint k = 0u; k < EACH; k++)
        slots[k] = slot_of(own[k].y), guesses[k] = guess_for(own[k], job, base, is_whole[k]);
    barrier();
    for (uint k = 0u; k < EACH; k++)
        if (k * 256u + THREAD < count) turns[k] = atomicAdd(starts[guesses[k]], 1u);
    barrier();
    counts_to_starts();
    barrier();
    for (uint k = 0u; k < EACH; k++)
        if (k * 256u + THREAD < count) guessed[starts[guesses[k]] + turns[k]] = own[k];
    barrier();
    for (uint k = 0u; k < EACH; k++) {
        if (k * 256u + THREAD >= count) return;
        uint first = starts[guesses[k]], end = starts[guesses[k] + 1u], place = base + first;
        for (uint other = first; other < end; other++) place += uint(is_before(guessed[other], own[k]));
        if (is_whole[k]) order[place] = slots[k];
        else pairs[place] = own[k];
    }
}
