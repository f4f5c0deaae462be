// Projects a slab of the order into the cache, one splat to a fragment.
#include "occlusion.glsl"

uniform usampler2D order;
uniform int first, last;

layout(location = 0) out uvec4 place;
layout(location = 1) out uvec4 look;

void main() {
    int index = min(first + int(gl_FragCoord.y) * 256 + int(gl_FragCoord.x), last);
    uint id = texelFetch(order, ivec2(index & 4095, index >> 12), 0).r;
    Splat splat = fetch_splat(chunk_record(id >> 8), id & 255u);
    Projected projected = project(splat);
    projected.reach = reach_that_shows(projected);
    projected.color = color_of(splat);
    write_projected(projected, place, look);
}
