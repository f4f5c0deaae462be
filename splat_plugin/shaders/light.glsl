// The most light that gets through anywhere in a cell of 4 x 4 pixels, or of 4 x 4 such cells.
uniform sampler2D source;

#ifdef FINE
float light_at(ivec2 at) { return 1.0 - texelFetch(source, at, 0).a; }
#else
float light_at(ivec2 at) { return texelFetch(source, at, 0).r; }
#endif

float light_in(ivec2 cell) {
    ivec2 last = textureSize(source, 0) - 1;
    float light = 0.0;
    for (int y = 0; y < 4; y++)
        for (int x = 0; x < 4; x++) light = max(light, light_at(min(4 * cell + ivec2(x, y), last)));
    return light;
}
