// One corner of a projected splat's quad.
#include "projected.glsl"

uniform usampler2D places, looks;
uniform vec2 half_size;
uniform mat2 depth_to_clip;

const float SPECK_PIXELS = 7.0;

// In standard deviations. Not `noperspective`, which Mesa clips wrongly.
out vec2 offset;
flat out vec4 look;
#if defined(DEPTH) || defined(LIMITS)
flat out float depth;
#endif

void main() {
    ivec2 at = in_cache(gl_VertexID >> 2);
    Projected splat = read_projected(texelFetch(places, at, 0), texelFetch(looks, at, 0));
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1 & 1) * 2.0 - 1.0;
    // A speck costs by its triangles, not its pixels. It gets one; its fourth corner falls on its third.
    if (splat.reach * length(splat.major) < SPECK_PIXELS)
        corner = corner.y > 0.0 ? vec2(0.0, 2.0) : vec2(1.7320508 * corner.x, -1.0);
    corner *= splat.reach;
    vec2 minor = normalize(vec2(-splat.major.y, splat.major.x)) * splat.minor;
    vec2 pixel = splat.center + corner.x * splat.major + corner.y * minor;
    vec2 clip = depth_to_clip * vec2(-splat.depth, 1.0);

    offset = corner;
    look = vec4(splat.color, splat.stacked ? -splat.opacity : splat.opacity);
#if defined(DEPTH) || defined(LIMITS)
    depth = splat.depth;
#endif
    gl_Position = splat.reach > 0.0 ? vec4(pixel / half_size, clamp(clip.x / clip.y, -1.0, 1.0), 1.0) : vec4(0, 0, 2, 1);
}
