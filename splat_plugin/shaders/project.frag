// Projects a slab of the order into the cache, one splat to a fragment.
#include "half.glsl"
#include "splat.glsl"
#include "sh.glsl"
#include "projected.glsl"
#include "projection.glsl"
#include "occlusion.glsl"

uniform usampler2D order;
uniform int first, last;
uniform bool occluded;
uniform float faint;  // see quality.py

const float HIDDEN = 1.0 / 1024.0;  // all that lies behind adds a quarter of a grey level at most

layout(location = 0) out uvec4 place;
layout(location = 1) out uvec4 look;

float reach_that_shows(Projected splat) {
    vec2 extent = extent_of(splat);
    if (!(splat.reach > 0.0 && all(lessThan(abs(splat.center) - extent, half_size)))) return 0.0;
    vec2 middle = splat.center + half_size, edge = 2.0 * half_size - 1.0;
    float light = 1.0;
    if (occluded) light = light_through(ivec2(max(middle - extent, 0.0)), ivec2(min(middle + extent, edge)));
    float peak = light * splat.opacity;
    if (light < HIDDEN || peak <= faint) return 0.0;
    return min(splat.reach, sqrt(2.0 * log(peak / max(faint, 1e-9))));
}

void main() {
    int index = min(first + int(gl_FragCoord.y) * 256 + int(gl_FragCoord.x), last);
    Projected splat = project(fetch_splat(texelFetch(order, ivec2(index & 4095, index >> 12), 0).r));
    splat.reach = reach_that_shows(splat);
    write_projected(splat, place, look);
}
