#include "sums.glsl"
#include "lighting.glsl"
#include "shade.glsl"
#include "sky.glsl"

uniform mat3 ray_starts, ray_steps;  // from a pixel, to the point at no depth and the way on for each metre of it

layout(location = 0) out vec4 color;
#ifdef DEPTH
layout(location = 1) out float depth;
#endif

const float FOG_HEIGHT = 10.0;  // metres of it that the sky is seen through, straight up

vec3 backdrop() {
#ifdef SKY
    vec3 ray = normalize(ray_steps * vec3(gl_FragCoord.xy, 1.0));
    return filmed(ambient * sky_along(ray, length(ray_steps[1]) + 1e-6), FOG_HEIGHT / max(ray.y, 1e-4));
#else
    return background;
#endif
}

// What shade leaves of an sRGB colour, at that depth in this pixel.
float unshaded(float depth, float strength) {
    vec3 at = vec3(gl_FragCoord.xy, 1.0), point = ray_starts * at + ray_steps * at * depth;
    return pow(1.0 - shade_at(point, strength * clearness(way_to(point))), 1.0 / 2.2);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 veil = veil_at(pixel), sums = veil_depth_at(pixel);
    color = composed_color(pixel, veil, backdrop());
#ifdef SHADE
    // A scan's splats are often wider than a ball, so shade falls on the surface that they make together.
    float remoteness = sums.b / max(sums.g, 1e-6), left = unshaded(remoteness * remoteness, sums.b / max(sums.a, 1e-4));
    // What is brighter than white is taken as white, or shade would not show on it.
    color.rgb += mix(veil.rgb, min(veil.rgb, 1.0), min(100.0 * (1.0 - left), 1.0)) * left - veil.rgb;
    vec4 mesh = mesh_depth_at(pixel) < NO_MESH && veil.a < 0.99 ? texelFetch(opaque_color, pixel, 0) : vec4(0.0);
    color.rgb -= (1.0 - veil.a) * mesh.rgb * (1.0 - unshaded(min(mesh_depth_at(pixel), 1e9), mesh.a));
#endif
#ifdef DEPTH
    depth = composed_depth(pixel, sums.ra);
#endif
}
