// How much of the light from above the meshes keep from a point. shade.py draws the map.
#ifdef SHADE
uniform sampler2D overhead;
uniform vec4 overhead_place;  // its middle, from the eye, and its side in metres

const float OVERHEAD_SIDE = 1024.0;
const int OVERHEAD_LEVELS = 7;
const float SHADE_OF_A_LEVEL = 0.65, DARKEST = 0.9;

// A cubic B-spline from four bilinear taps, as the coarse levels would show their squares.
vec3 overhead_at(vec2 uv, int level) {
    float side = OVERHEAD_SIDE / float(1 << level);
    vec2 texel = uv * side - 0.5, f = fract(texel), g = 1.0 - f;
    vec2 first = g * g * g / 6.0, last = f * f * f / 6.0, second = 2.0 / 3.0 + f * f * (0.5 * f - 1.0);
    vec2 share = 1.0 - first - second;
    vec4 taps = (floor(texel).xyxy + vec4(second / (1.0 - share) - 0.5, last / share + 1.5)) / side;
    return mix(
        mix(textureLod(overhead, taps.xy, level), textureLod(overhead, taps.zy, level), share.x),
        mix(textureLod(overhead, taps.xw, level), textureLod(overhead, taps.zw, level), share.x), share.y).rgb;
}

float shade_at(vec3 point, float strength) {
    vec3 within = (point - overhead_place.xyz) / overhead_place.w;
    strength *= 1.0 - smoothstep(0.4, 0.48, max(abs(within.x), max(abs(within.y), abs(within.z))));
    vec2 uv = vec2(within.x, -within.z) + 0.5;
    float light = 1.0;
    // From coarse to fine, as most points have nothing near them. A level counts for meshes about as high as its blur.
    for (int level = strength > 0.0 ? OVERHEAD_LEVELS - 1 : 0; level > 0; level--) {
        vec3 column = overhead_at(uv, level);
        if (column.r < 1e-3 && level < OVERHEAD_LEVELS - 2 || column.r == 0.0) break;
        float blur = float(1 << level) / OVERHEAD_SIDE;
        float top = column.g / column.r - 0.5 - within.y, bottom = 0.5 - column.b / column.r - within.y;
        float near = smoothstep(0.0, blur, top) * (1.0 - smoothstep(0.0, 8.0 * blur, bottom));
        light *= 1.0 - SHADE_OF_A_LEVEL * (1.0 - exp(-4.0 * column.r)) * near;
    }
    return DARKEST * strength * (1.0 - light);
}
#else
float shade_at(vec3 point, float strength) { return 0.0; }
#endif
