// The veil's red, green and blue are the shares of three entities. The depth test keeps the greatest share of all.
#include "sums.glsl"

uniform isampler2D opaque_id;
uniform ivec3 numbers;

out int id;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 veil = veil_at(pixel);
    float share = 0.0;
    id = 0;
#ifdef MESHES
    if (mesh_depth_at(pixel) < NO_MESH) share = 1.0 - veil.a, id = texelFetch(opaque_id, pixel, 0).r;
#endif
    if (id != 0 || veil.a >= 0.5)
        for (int channel = 0; channel < 3; channel++)
            if (veil[channel] > share) share = veil[channel], id = numbers[channel];
    gl_FragDepth = 1.0 - share;
}
