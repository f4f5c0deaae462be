// Meets the splats of some chunks with a ray, which runs from the origin of the view along its -z.
#include "splat.glsl"

uniform usampler2D candidates;

layout(location = 0) out vec4 meeting;  // how far along the ray, the alpha there, and the splat's size
layout(location = 1) out vec4 place;    // its centre, and its opacity
layout(location = 2) out vec4 flatness;

const float RAY_WIDTH = 0.0005;  // metres, so that a flat splat that is seen edge on has some

void main() {
    uint chunk = texelFetch(candidates, ivec2(0, gl_FragCoord.y), 0).r;
    Splat splat = fetch_splat(chunk_record(chunk), uint(gl_FragCoord.x));
    mat4x3 to_view = store_to_view(splat.entry);
    vec3 seen = to_view * vec4(splat.center, 1.0);
    mat3 axes = mat3(to_view) * axes_of(splat), spread = axes * transpose(axes);
    float width = RAY_WIDTH * RAY_WIDTH + 1e-5 * (spread[0].x + spread[1].y);
    vec2 pull = inverse(mat2(spread) + mat2(width)) * seen.xy;
    Disc disc = disc_of(axes);
    meeting = vec4(dot(spread[2].xy, pull) - seen.z, splat.opacity * exp(-0.5 * dot(pull, seen.xy)), disc.size, 0.0);
    place = vec4(seen, splat.opacity);
    flatness = vec4(disc.normal * disc.size, 0.0);
}
