// Stores a panorama: as it is, in sRGB bytes, or blurred for each roughness, one above the other.
#include "panorama.glsl"
#include "srgb.glsl"

uniform sampler2D panorama;

layout(location = 0) out vec4 stored;

const ivec2 SOURCES = ivec2(32, 16);
const int SOURCE_LEVEL = 4, BLURRED_LEVEL = 3;

void main() {
#ifdef BLUR
    vec2 place = fract(gl_FragCoord.xy / BLURRED);
    int blur = int(gl_FragCoord.y / BLURRED.y) % BLURS;
    float sharpness = 0.5 / pow(ROUGHNESSES[blur], 4.0), total = 0.0;
    vec3 ray = ray_at(place);
    vec4 sum = vec4(0.0);
    for (int source = 0; source < (blur > 0 ? SOURCES.x * SOURCES.y : 0); source++) {
        ivec2 texel = ivec2(source % SOURCES.x, source / SOURCES.x);
        vec3 from = ray_at((texel + 0.5) / SOURCES);
        float lobe = blur == BLURS - 1 ? max(dot(ray, from), 0.0) : exp(sharpness * (dot(ray, from) - 1.0));
        float weight = lobe * length(from.xz);  // texels near the poles are small
        sum += weight * texelFetch(panorama, texel, SOURCE_LEVEL);
        total += weight;
    }
    stored = blur > 0 ? sum / total : textureLod(panorama, place, BLURRED_LEVEL + 0.5);
#else
    stored = texelFetch(panorama, ivec2(mod(gl_FragCoord.xy, SHARP)), 0);
    stored.rgb = to_srgb(stored.rgb);
#endif
}
