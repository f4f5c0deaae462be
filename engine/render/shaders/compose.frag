// Lays the veil over the opaque meshes, or over the background.
#include "veil.glsl"

uniform sampler2D opaque_color, opaque_depth, veil_color, veil_depth;
uniform vec3 background;

layout(location = 0) out vec4 color;
#ifdef DEPTH
layout(location = 1) out float depth;
#endif

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float mesh_depth = texelFetch(opaque_depth, pixel, 0).r;
    bool on_mesh = mesh_depth < 1e29;
    vec4 veil = vec4(0.0);
    vec2 weighted = vec2(0.0);  // depth times alpha, and alpha
#ifdef VEIL
    veil = out_of_veil(texelFetch(veil_color, pixel, 0));
#endif
    vec3 behind = on_mesh ? texelFetch(opaque_color, pixel, 0).rgb : background;
    color = vec4(veil.rgb + (1.0 - veil.a) * behind, 1.0);

#ifdef DEPTH
#ifdef VEIL
    weighted = texelFetch(veil_depth, pixel, 0).ra;
#endif
    if (on_mesh) weighted += (1.0 - weighted.y) * vec2(mesh_depth, 1.0);
    depth = weighted.y < 0.5 ? uintBitsToFloat(0x7F800000u) : weighted.x / weighted.y;
#endif
}
