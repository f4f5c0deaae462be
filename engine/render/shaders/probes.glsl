// Reads the panoramas that panoramas.py keeps. The first is of the sky; probes.py takes the others.
#include "panorama.glsl"
#include "srgb.glsl"

const vec3 TO_SUN = normalize(vec3(0.4, 0.8, 0.45));

#if defined(PROBES) || defined(SKY_PICTURE)
uniform sampler2D sharp, blurred;

vec4 in_band(sampler2D bands, vec2 size, float band, vec2 place) {
    float row = band * size.y + clamp(place.y * size.y, 0.5, size.y - 0.5);
    return textureLod(bands, vec2(place.x, row / textureSize(bands, 0).y), 0.0);
}

vec4 in_panorama(float number, vec2 place, float roughness) {
    if (roughness == 1.0) return in_band(blurred, BLURRED, BLURS * (number + 1.0) - 1.0, place);
    vec4 from = vec4(0.03, ROUGHNESSES.xyz);
    float blur = min(dot(clamp((roughness - from) / (ROUGHNESSES - from), 0.0, 1.0), vec4(1.0)), BLURS - 1e-3);
    float band = BLURS * number + floor(blur);
    vec4 sharper;
    if (blur < 1.0) sharper = in_band(sharp, SHARP, number, place), sharper.rgb = to_linear(sharper.rgb);
    else sharper = in_band(blurred, BLURRED, band - 1.0, place);
    return mix(sharper, in_band(blurred, BLURRED, band, place), fract(blur));
}
#endif

#ifdef PROBES
uniform vec4 probes[24];  // where each is, from the eye, and how far it has faded in
uniform int probe_count;

// A scan's lamps are clipped to white, so its panorama has too little light in it. What is missing comes from above:
// as much as would make the scan's mean colour this share of the light on it, if that does not exceed white.
const float MEAN_ALBEDO = 0.4, BRIGHTEST = 1.0;

// The two nearest, and the second's share. That is nothing when a third is as near, so no probe comes with a jump.
vec3 nearest_probes(vec3 point) {
    vec3 pulls = vec3(0.0);
    vec2 numbers = vec2(1.0);
    for (int probe = 0; probe < probe_count; probe++) {
        vec3 offset = probes[probe].xyz - point;
        float pull = probes[probe].w / (0.05 + dot(offset, offset));
        if (pull > pulls.x) pulls = vec3(pull, pulls.xy), numbers = vec2(probe + 1, numbers.x);
        else if (pull > pulls.y) pulls.yz = vec2(pull, pulls.y), numbers.y = probe + 1;
        else pulls.z = max(pulls.z, pull);
    }
    return vec3(numbers, (pulls.y - pulls.z) / max(pulls.x + pulls.y - 2.0 * pulls.z, 1e-30));
}

vec4 in_probes(vec3 which, vec3 ray, float roughness) {
    vec2 place = place_of(ray);
    vec4 nearest = in_panorama(which.x, place, roughness);
    return which.z < 0.002 ? nearest : mix(nearest, in_panorama(which.y, place, roughness), which.z);
}

// With how much of the way to the sun is covered.
vec4 key_light_of(vec3 which) {
    vec4 above = in_probes(which, TO_SUN, 1.0), mean = 0.5 * (above + in_probes(which, -TO_SUN, 1.0));
    vec3 missing = mean.rgb * (1.0 / MEAN_ALBEDO - 1.0) * 2.0 * above.a;
    float room = BRIGHTEST * above.a - brightest(above.rgb);
    return vec4(missing * clamp(room / max(brightest(missing), 1e-6), 0.0, 1.0), above.a);
}
#endif
