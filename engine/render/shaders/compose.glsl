// Lays the veil over the opaque meshes, or over the background.
uniform sampler2D opaque_color, opaque_depth;
uniform vec3 background;

const float NO_MESH = 1e29;

float mesh_depth_at(ivec2 pixel) {
#ifdef MESHES
    return texelFetch(opaque_depth, pixel, 0).r;
#else
    return NO_MESH;
#endif
}

vec4 composed_color(ivec2 pixel, vec4 veil, vec3 behind) {
#ifdef MESHES
    if (mesh_depth_at(pixel) < NO_MESH) behind = texelFetch(opaque_color, pixel, 0).rgb;
#endif
    return vec4(veil.rgb + (1.0 - veil.a) * behind, 1.0);
}

// `weighted` is the veil's depth times its alpha, and that alpha.
float composed_depth(ivec2 pixel, vec2 weighted) {
    float mesh_depth = mesh_depth_at(pixel);
    if (mesh_depth < NO_MESH) weighted += (1.0 - weighted.y) * vec2(mesh_depth, 1.0);
    return weighted.y < 0.5 ? uintBitsToFloat(0x7F800000u) : weighted.x / weighted.y;
}
