// A long list is cut into segments that are blended side by side, so that no work group holds up the frame.
// The first is longer, as most lists turn opaque within it.
const int PIXELS = BIN * BIN / BLENDERS;  // of one thread, in a row

struct Partial {
    vec4 sums[PIXELS][BLENDERS];  // colour, and the light that gets through
    float depths[PIXELS][BLENDERS];
    uvec4 job;  // unrelated to the sums: the bin and the number of the nth segment that is not a first one
};
layout(std430, binding = 7) coherent buffer Partials { Partial partials[]; };

uint later_segments(uint count) { return divided_up(max(count, FIRST_SEGMENT) - FIRST_SEGMENT, LATER_SEGMENT); }

uint start_of(uint segment) { return segment == 0u ? 0u : FIRST_SEGMENT + (segment - 1u) * LATER_SEGMENT; }
