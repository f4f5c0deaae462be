// Sorts a window of the pairs, each within its cell. A cell that crosses the window's edge is left to merge.comp.
//
// A pair's depth within its slice tells nearly where it belongs. Only those with the same guess are compared.
#include "lists.glsl"
#include "sum.glsl"

layout(local_size_x = 256) in;

const uint EACH = WINDOW / 256;
shared uint starts[WINDOW + 1];  // of the pairs with each guess
shared uvec2 keys[WINDOW];

void counts_to_starts() {
    uint count = 0u, total;
    for (uint k = 0u; k < EACH; k++) count += starts[THREAD * EACH + k];
    uint at = sum_before(count, total);
    for (uint k = 0u; k < EACH; k++) {
        count = starts[THREAD * EACH + k];
        starts[THREAD * EACH + k] = at;
        at += count;
    }
    starts[WINDOW] = total;
}

void main() {
    uint base = GROUP * WINDOW;
    if (base >= pair_count) return;
    uint count = min(pair_count - base, WINDOW);
    Pair own[EACH];
    for (uint k = 0u; k < EACH; k++) {
        own[k] = pairs[base + min(k * 256u + THREAD, count - 1u)];
        starts[k * 256u + THREAD] = 0u;
    }
    uint guesses[EACH], turns[EACH];
    bool is_whole[EACH];
    for (uint k = 0u; k < EACH; k++) {
        uvec2 range = range_of(own[k].cell), within = clamp(range, base, base + WINDOW);
        float share = clamp(slice_at(own[k].depth) - float(own[k].cell % SLICES), 0.0, 0.9999);
        guesses[k] = within.x - base + uint(share * float(within.y - within.x));
        is_whole[k] = range == within;
    }
    barrier();
    for (uint k = 0u; k < EACH; k++)
        if (k * 256u + THREAD < count) turns[k] = atomicAdd(starts[guesses[k]], 1u);
    barrier();
    counts_to_starts();
    barrier();
    for (uint k = 0u; k < EACH; k++)
        if (k * 256u + THREAD < count) keys[starts[guesses[k]] + turns[k]] = uvec2(own[k].depth, own[k].id);
    barrier();

    for (uint k = 0u; k < EACH; k++) {
        if (k * 256u + THREAD >= count) continue;
        uint first = starts[guesses[k]], end = starts[guesses[k] + 1u], place = base + first;
        for (uint other = first; other < end; other++) place += uint(is_before(keys[other], uvec2(own[k].depth, own[k].id)));
        if (is_whole[k]) order[place] = slot_of(own[k].id);
        else pairs[place] = own[k];
    }
}
