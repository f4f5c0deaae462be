// Reads what has been drawn into a target.
#include "veil.glsl"
#include "compose.glsl"

uniform sampler2D veil_color, veil_depth;

#ifdef VEIL
vec4 veil_at(ivec2 pixel) { return out_of_veil(texelFetch(veil_color, pixel, 0)); }

vec4 veil_depth_at(ivec2 pixel) { return texelFetch(veil_depth, pixel, 0); }
#else
vec4 veil_at(ivec2 pixel) { return vec4(0.0); }

vec4 veil_depth_at(ivec2 pixel) { return vec4(0.0); }
#endif
