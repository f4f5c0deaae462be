#include "veil.glsl"
#include "compose.glsl"

uniform sampler2D veil_color, veil_depth;

layout(location = 0) out vec4 color;
#ifdef DEPTH
layout(location = 1) out float depth;
#endif

#ifdef VEIL
vec4 sum_in(sampler2D veil) { return texelFetch(veil, ivec2(gl_FragCoord.xy), 0); }
#else
#define sum_in(veil) vec4(0.0)
#endif

void main() {
    color = composed_color(ivec2(gl_FragCoord.xy), out_of_veil(sum_in(veil_color)));
#ifdef DEPTH
    depth = composed_depth(ivec2(gl_FragCoord.xy), sum_in(veil_depth).ra);
#endif
}
