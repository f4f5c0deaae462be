#include "projected.glsl"
#include "falloff.glsl"
#include "span.glsl"

in vec2 offset;
flat in vec4 look;
#if defined(DEPTH) || defined(LIMITS)
flat in float depth;
#endif

layout(location = 0) out vec4 color;
#ifdef DEPTH
layout(location = 1) out vec4 weighted_depth;
#endif

void main() {
    float alpha = alpha_at(offset, look.a);
#ifdef LIMITS
    if (!in_span(depth)) alpha = 0.0;  // blending nothing is cheaper than discarding
#endif
    color = into_veil(look.rgb, alpha);
#ifdef DEPTH
    weighted_depth = into_veil_depth(depth, alpha, true);
#endif
}
