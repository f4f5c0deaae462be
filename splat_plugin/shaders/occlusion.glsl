// How much of a splat could still be seen, behind all that is drawn so far.
uniform sampler2D fine_light, coarse_light;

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
