// Depth of field. Each pixel gathers those around it whose own blur reaches it.
#include "srgb.glsl"

uniform sampler2D draft, depths;
uniform float focus;
uniform float spread, widest;  // a blur's radius in pixels: for each dioptre out of focus, and at most

layout(location = 0) out vec4 color;

const int TAPS = 96;
const float GOLDEN_ANGLE = 2.39996323;

float radius_at(float depth) { return min(spread * abs(1.0 / focus - 1.0 / depth), widest); }

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy), last = textureSize(draft, 0) - 1;
    float own_depth = texelFetch(depths, pixel, 0).r, own_radius = radius_at(own_depth);
    vec4 sum = vec4(to_linear(texelFetch(draft, pixel, 0).rgb), 1.0) / max(own_radius * own_radius, 0.25);
    for (int tap = 0; tap < TAPS; tap++) {
        // The taps crowd towards the middle, where small blurs need them, so the outer ones stand for more pixels.
        float away = 0.7 + widest * (tap + 0.5) / TAPS, pixels = 6.283 * away * widest / TAPS;
        vec2 offset = away * vec2(cos(tap * GOLDEN_ANGLE), sin(tap * GOLDEN_ANGLE));
        ivec2 at = clamp(ivec2(gl_FragCoord.xy + offset), ivec2(0), last);
        float depth = texelFetch(depths, at, 0).r, radius = radius_at(depth);
        if (depth > own_depth) radius = min(radius, own_radius);  // what is behind does not spill over what is sharp
        float weight = clamp(radius - away + 0.5, 0.0, 1.0) * pixels / max(radius * radius, 0.25);
        sum += weight * vec4(to_linear(texelFetch(draft, at, 0).rgb), 1.0);
    }
    color = vec4(to_srgb(sum.rgb / sum.a), 1.0);
}
