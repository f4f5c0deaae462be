// Copies one slab of the order into the quads' cache, without what the nearer slabs hide, and says how many to draw.
#include "lists.glsl"
#include "../occlusion.glsl"

layout(local_size_x = 256) in;
layout(rgba32ui, binding = 0) uniform writeonly uimage2D places;
layout(rgba32ui, binding = 1) uniform writeonly uimage2D looks;
layout(std430, binding = 8) buffer Command { uint index_count; };

uniform uint slab, slabs;

void main() {
    uint count = settled.pair_count, size = divided_up(count, slabs), first = min(slab * size, count);
    uint index = gl_GlobalInvocationID.x;
    size = min(size, count - first);
    if (index == 0u) index_count = 6u * size;
    if (index >= size) return;
    Cached cached = cache[order[first + index]];
    Projected splat = read_projected(cached.place, cached.look);
    splat.reach = reach_that_shows(splat);
    write_projected(splat, cached.place, cached.look);
    imageStore(places, in_cache(int(index)), cached.place);
    imageStore(looks, in_cache(int(index)), cached.look);
}
