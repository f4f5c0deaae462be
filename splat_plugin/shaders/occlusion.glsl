// How much of a splat could still be seen, behind all that is drawn so far.
uniform sampler2D fine_light, coarse_light;

float most_light(sampler2D cells, ivec2 low, ivec2 high) {
    float light = 0.0;
    for (ivec2 at = low; at.y <= high.y; at = at.x < high.x ? at + ivec2(1, 0) : ivec2(low.x, at.y + 1)) {
        light = max(light, texelFetch(cells, at, 0).r);
        if (light > 0.7) return 1.0;  // too much to be worth knowing exactly
    }
    return light;
}

// Within a box of pixels.
float light_through(ivec2 low, ivec2 high) {
    bool small = all(lessThan((high >> 3) - (low >> 3), ivec2(4)));
    return small ? most_light(fine_light, low >> 3, high >> 3) : most_light(coarse_light, low >> 5, high >> 5);
}
