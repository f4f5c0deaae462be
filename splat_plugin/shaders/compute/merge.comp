// Finishes the cells that lie in several windows: a pair's place is the count of those before it in each.
#include "lists.glsl"

layout(local_size_x = 256) in;

uvec2 key_at(uint at) { return uvec2(pairs[at].depth, pairs[at].id); }

// Four searches go on together, as each step waits for memory.
uint count_before(uvec2 key, uvec4 firsts, uvec4 ends) {
    uvec4 found = firsts;
    for (uint step = WINDOW; step > 0u; step >>= 1)
        for (int k = 0; k < 4; k++)
            if (found[k] + step <= ends[k] && is_before(key_at(found[k] + step - 1u), key)) found[k] += step;
    found -= firsts;
    return found.x + found.y + found.z + found.w;
}

void main() {
    uint at = GROUP * 256u + THREAD;
    if (at >= pair_count) return;
    uvec2 range = range_of(pairs[at].cell);
    uint first_window = range.x / WINDOW, last_window = (range.y - 1u) / WINDOW, place = range.x;
    if (first_window == last_window) return;
    uvec2 key = key_at(at);
    for (uint window = first_window; window <= last_window; window += 4u) {
        uvec4 starts = (window + uvec4(0u, 1u, 2u, 3u)) * WINDOW;
        place += count_before(key, clamp(starts, range.x, range.y), clamp(starts + WINDOW, range.x, range.y));
    }
    order[place] = slot_of(key.y);
}
