// The light on a mesh that no lamp gives: from the scenery, and where there is none, from the sky or from daylight.
#include "probes.glsl"
#include "sky.glsl"

// Daylight comes from high on one side, with some thrown back from the ground. A lit top shows its own colour.
const float SUNLIGHT = 0.62, SKYLIGHT = 0.5, GROUNDLIGHT = 0.2;

vec3 light_beyond(vec3 ray, float roughness) {
#if defined(SKY_PICTURE)
    return sky_color * in_panorama(0.0, place_of(to_sky * ray), roughness).rgb;
#else
    vec3 daylight = vec3(mix(GROUNDLIGHT, SKYLIGHT, clamp(0.5 + 0.5 * ray.y / max(roughness, 0.02), 0.0, 1.0)));
#ifdef SKY
    daylight *= mix(sky_color, vec3(brightest(sky_color)), 0.5);  // a real sky is paler than it is painted
#endif
    return daylight;
#endif
}

vec3 light_around(vec3 ray, float roughness) {
#ifdef PROBES
    vec4 scenery = in_probes(probe_mix, ray, roughness);
    return scenery.rgb + (1.0 - scenery.a) * light_beyond(ray, roughness);
#else
    return light_beyond(ray, roughness);
#endif
}

// Along TO_SUN.
vec3 light_from_above() {
#if defined(OWN_SUN)
    vec3 sun = vec3(0.0);
#elif defined(SKY)
    vec3 sun = vec3(min(SUNLIGHT, 1.5 * brightest(light_beyond(TO_SUN, 1.0))));
#else
    vec3 sun = vec3(SUNLIGHT);
#endif
#ifdef PROBES
    return key_light.rgb + (1.0 - key_light.a) * sun;
#else
    return sun;
#endif
}
