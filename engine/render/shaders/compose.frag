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

// A scan's splats are often wider than a ball, so shade falls on the surface that they make together.
vec4 shaded(vec4 veil, ivec2 pixel) {
#ifdef SHADE
    vec4 sums = veil_depth_at(pixel);
    vec2 splats = sums.ra - sums.gb;
    vec3 at = vec3(gl_FragCoord.xy, 1.0), point = ray_starts * at + ray_steps * at * (splats.x / max(splats.y, 1e-4));
    float shade = shade_at(point, splats.y > 0.0 ? clearness(length(point)) : 0.0);
    // What is brighter than white is taken as white, or shade would not show on it.
    veil.rgb = mix(veil.rgb, min(veil.rgb, 1.0), min(shade * 50.0, 1.0));
    veil.rgb *= mix(1.0, pow(1.0 - shade, 1.0 / 2.2), splats.y / max(sums.a, 1e-4));
#endif
    return veil;
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    color = composed_color(pixel, shaded(veil_at(pixel), pixel), backdrop());
#ifdef DEPTH
    depth = composed_depth(pixel, veil_depth_at(pixel).ra);
#endif
}
