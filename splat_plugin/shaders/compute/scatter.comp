// Puts each pair into its cell, in any order. This is the sort's radix pass.
#include "lists.glsl"

layout(local_size_x = 256) in;

const uint EACH = WINDOW / 256;

void main() {
    // Stage by stage, so that a thread waits for all its pairs at once.
    Pair own[EACH];
    uint places[EACH];
    for (uint k = 0u; k < EACH; k++) {
        uint at = GROUP * WINDOW + k * 256u + THREAD;
        own[k] = at < staged_count ? Pair(0u, order[2u * at + 1u], order[2u * at]) : Pair(0u, 0u, NONE);
    }
    for (uint k = 0u; k < EACH; k++) {
        if (own[k].cell == NONE) continue;
        places[k] = atomicAdd(cells[own[k].cell].end, 1u);
        own[k].depth = cache[slot_of(own[k].id)].place.z;
    }
    for (uint k = 0u; k < EACH; k++)
        if (own[k].cell != NONE) pairs[places[k]] = own[k];
}
