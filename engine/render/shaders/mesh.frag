#include "srgb.glsl"
#include "span.glsl"

// Daylight from high on one side, with some thrown back from the ground. A lit top shows its own colour.
const vec3 TO_SUN = normalize(vec3(0.4, 0.8, 0.45));
const float SUN = 0.62, SKY = 0.5, GROUND = 0.2;

uniform sampler2D picture;
uniform bool blending;

in vec4 normal_and_depth;
in vec2 picture_at;
flat in vec4 tint;
flat in float is_unlit;
flat in int entity;

layout(location = 0) out vec4 color;
layout(location = 1) out vec4 depth;
layout(location = 2) out int id;

void main() {
    vec3 albedo = tint.rgb;
#ifdef TEXTURED
    albedo *= texture(picture, picture_at).rgb;
#endif
    if (!in_span(normal_and_depth.w)) discard;

    vec3 normal = normal_and_depth.xyz * (gl_FrontFacing ? 1.0 : -1.0);
    normal *= inversesqrt(max(dot(normal, normal), 1e-36));
    float light = SUN * max(dot(normal, TO_SUN), 0.0) + mix(GROUND, SKY, 0.5 + 0.5 * normal.y);
    vec3 shade = to_srgb(albedo * mix(light, 1.0, is_unlit));
    color = blending ? into_veil(shade, tint.a) : vec4(shade, 1.0);
    depth = vec4(normal_and_depth.w, 0.0, 0.0, 1.0) * (blending ? tint.a : 1.0);
    id = entity;
}
