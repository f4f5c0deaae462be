// What a mesh is like at one fragment: its colour, its normal, and whether it is there at all.
#include "srgb.glsl"

#define VARYING in
#include "varyings.glsl"

uniform sampler2D color_map, normal_map;
uniform mat3 color_place, normal_place;
uniform float cutoff;
uniform vec3 strengths;  // of the emissive, normal and occlusion maps

const float LEAST_CASTING_ALPHA = 0.9;

// A map's place has its matrix in the first two rows, and then whether it takes the second u, v.
vec2 uv_for(mat3 place) { return (place * vec3(mix(picture_at.xy, picture_at.zw, place[0].z), 1.0)).xy; }

// In linear light.
vec4 base_color() {
    vec4 color = tint;
#ifdef VERTEX_COLORS
    color *= paint;
#endif
#if defined(FED)
    color.rgb *= to_linear(texture(color_map, uv_for(color_place)).rgb);
#elif defined(COLOR_MAP)
    color *= texture(color_map, uv_for(color_place));
#endif
#ifdef MASK
    color.a = step(cutoff, color.a);
#elif !defined(BLEND)
    color.a = tint.a;
#endif
    return color;
}

float side() { return gl_FrontFacing ? 1.0 : -1.0; }

bool is_missing(float alpha) {
#ifdef ONE_SIDED
    if (side() * gloss.w < 0.0) return true;
#endif
#ifdef CASTING
    return alpha < LEAST_CASTING_ALPHA;
#elif defined(MASK) || defined(BLEND)
    return alpha < 1.0 / 255.0;
#else
    return false;
#endif
}

vec3 unit(vec3 vector) { return vector * inversesqrt(max(dot(vector, vector), 1e-36)); }

// Towards the side that is seen.
vec3 plain_normal() { return unit(normal_and_depth.xyz) * side(); }

vec3 mapped_normal() {
#ifdef NORMAL_MAP
    vec2 uv = uv_for(normal_place);
    vec3 normal = unit(normal_and_depth.xyz) * gloss.w, bump = texture(normal_map, uv).rgb * 2.0 - 1.0;
#ifdef TANGENTS
    vec3 right = unit(along_u.xyz), up = cross(normal, right) * along_u.w * gloss.w;
#else
    // From how u and v change between pixels. A map's green points up the picture, where v falls.
    vec3 across = cross(dFdy(point), normal), upward = cross(normal, dFdx(point));
    float flip = dot(across, dFdx(point)) < 0.0 ? -1.0 : 1.0;
    vec3 right = unit(across * dFdx(uv.x) + upward * dFdy(uv.x)) * flip;
    vec3 up = unit(across * dFdx(uv.y) + upward * dFdy(uv.y)) * -flip;
#endif
    return unit(strengths.y * (bump.x * right + bump.y * up) + bump.z * normal) * side() * gloss.w;
#else
    return plain_normal();
#endif
}
