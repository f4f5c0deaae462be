// Makes a panorama in linear light: of a picture, or its part that one face of a cube has seen.
#include "panorama.glsl"
#include "srgb.glsl"
#include "sums.glsl"

uniform sampler2D picture;
uniform mat3 to_face;
uniform float focal;

out vec4 light;

void main() {
    vec2 place = gl_FragCoord.xy / SHARP;
#ifdef PICTURE
    light = vec4(texture(picture, place).rgb, 1.0);
#else
    vec3 seen = to_face * ray_at(place);
    if (max(abs(seen.x), abs(seen.y)) > -1.001 * seen.z) discard;
    ivec2 pixel = ivec2((clamp(seen.xy / -seen.z, -0.999, 0.999) + 1.0) * focal);
    vec4 sum = veil_at(pixel);
    if (mesh_depth_at(pixel) < NO_MESH) sum = composed_color(pixel, sum, vec3(0.0));
    light = vec4(to_linear(min(sum.rgb / max(sum.a, 1e-4), 1.0)), 1.0) * sum.a;
#endif
}
