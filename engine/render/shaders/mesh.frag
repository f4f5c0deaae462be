// glTF's metallic-roughness model. docs/light.md says where each light comes from.
#include "surface.glsl"
#include "opaque.glsl"
#include "span.glsl"
#include "lighting.glsl"
#include "surroundings.glsl"

uniform sampler2D finish_map, emissive_map, occlusion_map;
uniform mat3 finish_place, emissive_place, occlusion_place, to_view;
uniform bool blending, orthographic;

const float PLASTIC_REFLECTS = 0.04;
// A light's size is taken for roughness. That from above stands for all of a scan's lamps and windows.
#ifdef PROBES
const float LAMP_SIZE = 0.12, OVERHEAD_SIZE = 0.45;
#else
const float LAMP_SIZE = 0.12, OVERHEAD_SIZE = LAMP_SIZE;
#endif

struct Surface {
    vec3 normal, to_eye;
    vec3 diffuse, reflects;  // the second when seen head on
    float roughness, sheen;
};

// The light that the surface gives to the eye: what has been inside it, and what comes straight off.
vec3 scattered = vec3(0.0), reflected = vec3(0.0);
float shadable = 0.0;

Surface surface_of(vec3 albedo) {
    vec2 finish = gloss.xy;
#ifdef FINISH_MAP
    finish *= texture(finish_map, uv_for(finish_place)).bg;
#endif
    vec3 to_eye = orthographic ? transpose(to_view)[2] : -unit(point);
    float sheen = max(finish.x, min(1.0, 4.0 * (1.0 - finish.y)));  // so that a wholly rough surface is matte
    vec3 reflects = mix(vec3(PLASTIC_REFLECTS), albedo, finish.x);
    return Surface(mapped_normal(), to_eye, albedo * (1.0 - finish.x), reflects, finish.y, sheen);
}

void take_lamp(Surface surface, vec3 toward, vec3 light, float size) {
    float facing = max(dot(surface.normal, toward), 0.0);
    scattered += surface.diffuse * light * facing;
#ifdef GLOSSY
    vec3 halfway = unit(toward + surface.to_eye);
    float slope = pow(max(surface.roughness, size), 2.0), aligned = dot(surface.normal, halfway);
    float seen = max(dot(surface.normal, surface.to_eye), 1e-3);
    float peak = slope / (1.0 + aligned * aligned * (slope * slope - 1.0));
    float unhidden = 0.5 / mix(2.0 * facing * seen, facing + seen, slope);  // GGX, with Hammon's fit of Smith's term
    vec3 fresnel = mix(surface.reflects, vec3(1.0), pow(clamp(1.0 - dot(halfway, toward), 0.0, 1.0), 5.0));
    reflected += light * fresnel * (facing * peak * peak * unhidden * surface.sheen);
#endif
}

void take_surroundings(Surface surface, vec3 share) {
    vec3 reflects = vec3(0.0);
#ifdef GLOSSY
    // Rough surfaces brighten less towards their rim, and reflect from nearer their normal.
    float rim = pow(clamp(1.0 - dot(surface.normal, surface.to_eye), 0.0, 1.0), 5.0);
    float smoothness = 1.0 - surface.roughness;
    reflects = mix(surface.reflects, max(vec3(smoothness * smoothness), surface.reflects), rim) * surface.sheen;
    vec3 ray = mix(reflect(-surface.to_eye, surface.normal), surface.normal, pow(surface.roughness, 3.0));
    reflected += reflects * share * light_around(unit(ray), surface.roughness);
#endif
    scattered += surface.diffuse * (1.0 - reflects) * share * light_around(surface.normal, 1.0);
}

void take_all_light(Surface surface) {
    vec3 share = ambient;
    take_lamp(surface, TO_SUN, share * light_from_above(), OVERHEAD_SIZE);
#ifdef PROBES
    reflected *= clamp(surface.roughness / 0.35, 0.0, 1.0);  // a mirror shows the lamps and windows themselves
#endif
#ifdef OCCLUSION_MAP
    share *= mix(1.0, texture(occlusion_map, uv_for(occlusion_place)).r, strengths.z);
#endif
    take_surroundings(surface, share);
#ifdef PROBES
    shadable = brightest(scattered + reflected) * smoothstep(0.7, 0.95, plain_normal().y);  // only tops take shade
#endif
#ifdef LAMPS
    for (int lamp = 0; lamp < lamp_count; lamp++) {
        vec3 toward, light = light_of(lamp, point, toward);
        if (brightest(light) > 0.0 && dot(surface.normal, toward) > 0.0)
            take_lamp(surface, toward, light * reaches_mesh(lamp, point, plain_normal(), toward), LAMP_SIZE);
    }
#endif
}

void main() {
    vec4 base = base_color();
    Surface surface = surface_of(base.rgb);
#ifdef GLOWS
    vec3 emitted = glow * strengths.x;
#else
    vec3 emitted = vec3(0.0);
#endif
#ifdef EMISSIVE_MAP
    emitted *= texture(emissive_map, uv_for(emissive_place)).rgb;
#endif
    take_all_light(surface);
#if defined(LIMITS) || defined(MASK) || defined(ONE_SIDED)
    if (is_missing(base.a) || !in_span(normal_and_depth.w)) discard;
#endif

    scattered = mix(base.rgb, scattered + emitted, gloss.z);
    reflected *= gloss.z;
    float alpha = base.a;
#if defined(LIMITS) && !defined(BLEND)
    // Glass lets light through, but reflects no less for that.
    alpha = mix(alpha, 1.0, min(1.0, brightest(reflected)));
    scattered *= base.a / max(alpha, 1e-4), reflected /= max(alpha, 1e-4);
#endif
#ifdef MIRROR
    vec3 shown = to_srgb(scattered);  // its picture has all the fog and exposure in it
#else
    vec3 shown = filmed(scattered + reflected, way_to(point));
#endif
    color = vec4(shown, shadable * gloss.z / max(brightest(scattered + reflected), 1e-9)), depth = vec4(normal_and_depth.w), id = entity;
#ifdef LIMITS
    if (blending) color = into_veil(min(shown, 1.0), alpha), depth = into_veil_depth(depth.x, alpha, false);
#endif
}
