// The stretches of a long list are blended side by side. Each leaves its sums here, for the last to gather.
#include "batch.glsl"

struct Partial {
    uvec2 sums[PIXELS][BLENDERS];
#ifdef DEPTH
    vec2 depths[PIXELS][BLENDERS];
#endif
};
layout(std430, binding = 8) restrict coherent buffer Partials { Partial partials[]; };

void leave_sums(uint partial) {
    for (int k = 0; k < PIXELS; k++) {
        partials[partial].sums[k][THREAD] = packed_look(sums[k].rgb, sums[k].a);
#ifdef DEPTH
        partials[partial].depths[k][THREAD] = depths[k];
#endif
    }
}

// Later stretches then count for nothing in this thread's pixels.
bool is_closed_by(uint partial) {
    float light = 0.0;
    for (int k = 0; k < PIXELS; k++) light = max(light, from_halves(partials[partial].sums[k][THREAD].y).y);
    return light < saturated;
}

void gather_sums(uint first, uint count) {
    for (int k = 0; k < PIXELS; k++) sums[k] = vec4(0.0, 0.0, 0.0, 1.0), depths[k] = vec2(0.0);
    uint end = first + (is_closed_by(first) ? 1u : count);
    for (uint partial = first; partial < end; partial++) {
        for (int k = 0; k < PIXELS; k++) {
            uvec2 next = partials[partial].sums[k][THREAD];
#ifdef DEPTH
            depths[k] += sums[k].a * partials[partial].depths[k][THREAD];
#endif
            sums[k] = vec4(sums[k].rgb, 0.0) + sums[k].a * vec4(from_halves(next.x), from_halves(next.y));
        }
    }
}
