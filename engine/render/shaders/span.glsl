#include "veil.glsl"

// The range of depth, in metres, that a draw is to fill. It has limits only where there is glass.
#ifdef LIMITS
uniform sampler2D near_limit, far_limit;

float limit_at(sampler2D limit, ivec2 pixel) {  // a limit that is the same everywhere has one texel
    return texelFetch(limit, min(pixel, textureSize(limit, 0) - 1), 0).r;
}

vec2 span_at(ivec2 pixel) { return vec2(limit_at(near_limit, pixel), limit_at(far_limit, pixel)); }

#define in_span(depth) ((depth) > span_at(ivec2(gl_FragCoord.xy)).x && (depth) <= span_at(ivec2(gl_FragCoord.xy)).y)
#else
vec2 span_at(ivec2 pixel) { return vec2(0.0, 1e30); }

#define in_span(depth) true
#endif
