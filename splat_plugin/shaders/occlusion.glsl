// How much of a splat could still be seen, behind all that is drawn so far.
#include "projection.glsl"

uniform sampler2D fine_light, coarse_light;
uniform bool occluded;

const float HIDDEN = 1.0 / 1024.0;  // all that lies behind adds a quarter of a grey level at most
const int MOST_CELLS = 1024;  // its neighbours wait while one splat looks through more

float most_light(sampler2D cells, ivec2 low, ivec2 high) {
    if ((high.x - low.x) * (high.y - low.y) > MOST_CELLS) return 1.0;
    float light = 0.0;
    for (ivec2 at = low; at.y <= high.y; at = at.x < high.x ? at + ivec2(1, 0) : ivec2(low.x, at.y + 1)) {
        light = max(light, texelFetch(cells, at, 0).r);
        if (light > 0.7) return 1.0;  // too much to be worth knowing exactly
    }
    return light;
}

// Within a box of pixels.
float light_through(ivec2 low, ivec2 high) {
    bool small = all(lessThan((high >> 2) - (low >> 2), ivec2(4)));
    return small ? most_light(fine_light, low >> 2, high >> 2) : most_light(coarse_light, low >> 4, high >> 4);
}

float reach_that_shows(Projected splat) {
    if (!(occluded && splat.reach > 0.0)) return splat.reach;
    vec2 extent = extent_of(splat), middle = splat.center + half_size, edge = 2.0 * half_size - 1.0;
    float light = light_through(ivec2(max(middle - extent, 0.0)), ivec2(min(middle + extent, edge)));
    return light < HIDDEN ? 0.0 : reach_of(splat.opacity, light);
}
