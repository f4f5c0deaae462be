// Puts a chunk's pairs into their cells. This is the sort's radix pass.
#define STAGING
#include "slices.glsl"

layout(local_size_x = 256) in;

const uint EACH = 4u;

void main() {
    if (GROUP >= settled.chunk_count || settled.overflowed != 0u) return;
    uint first_id = chunk_lists[GROUP].survivor << 8;
    uvec2 range = chunk_lists[GROUP].staged;
    for (uint first = THREAD; first < range.y; first += 256u * EACH) {
        // Step by step, so that a thread waits for all its pairs at once.
        uvec2 own[EACH];
        uint places[EACH], depths[EACH];
        for (uint k = 0u; k < EACH; k++) own[k] = staged[range.x + min(first + 256u * k, range.y - 1u)];
        for (uint k = 0u; k < EACH; k++) {
            uint cell = own[k].x == NONE ? 0u : own[k].x;
            places[k] = cells[cell + SLICES] - 1u - (own[k].y >> 8);
            depths[k] = cache[GROUP << 8 | own[k].y & 255u].place.z;
        }
        for (uint k = 0u; k < EACH; k++)
            if (own[k].x != NONE && first + 256u * k < range.y)
                pairs[places[k]] = uvec2(depths[k], first_id | own[k].y & 255u);
    }
}
