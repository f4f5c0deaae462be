#include "veil.glsl"

// The range of depth, in metres, that a draw is to fill. It has limits only where there is glass.
#ifdef LIMITS
uniform sampler2D near_limit, far_limit;

float limit_here(sampler2D limit) {  // a limit that is the same everywhere has one texel
    return texelFetch(limit, min(ivec2(gl_FragCoord.xy), textureSize(limit, 0) - 1), 0).r;
}

bool in_span(float depth) { return depth > limit_here(near_limit) && depth <= limit_here(far_limit); }
#else
bool in_span(float depth) { return true; }
#endif
