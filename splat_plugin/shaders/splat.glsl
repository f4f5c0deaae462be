// Finds a splat of the draw list in the store, and unpacks what packing.py packed.
#include "half.glsl"
#include "entries.glsl"

uniform usampler2DArray pool;
uniform usampler2D addresses;  // of a cut's splats, 16 chunks to a line: a row of the pool, times 256, plus a lane

const int ANTIALIASED = 1 << 16, IS_PICKED = 2 << 16, IS_STACKED = 4 << 16;

struct Splat {
    vec3 center, scale;
    vec4 rotation;
    vec3 color;
    float opacity;
    float crowd;  // of a merged splat, the sum of its leaves' opacities; otherwise 0
    int entry, sh_degree, sh_texels;
    bool antialiased, stacked;
    ivec3 address;
};

Splat fetch_splat(ivec4 chunk, uint lane) {
    Splat splat;
    splat.entry = chunk.z;
    splat.sh_degree = chunk.w >> 8 & 255;
    splat.sh_texels = (chunk.w & 255) - 2;
    splat.antialiased = (chunk.w & ANTIALIASED) != 0;
    splat.stacked = (chunk.w & IS_STACKED) != 0;
    uint address = uint(chunk.x) << 8 | lane;
#ifdef PICKED
    if ((chunk.w & IS_PICKED) != 0) address = texelFetch(addresses, ivec2(address & 4095u, address >> 12), 0).r;
    bool is_padding = address == 0xFFFFFFFFu;
    if (is_padding) address = 0u;
#endif
    splat.address = ivec3(address & 255u, address >> 8 & 1023u, address >> 18);

    uvec4 first = texelFetch(pool, splat.address, 0), second = texelFetch(pool, splat.address + ivec3(0, 1, 0), 0);
    vec4 look = vec4(from_halves(first.w), from_halves(second.x));
    vec2 a = unpackUnorm2x16(second.y), b = unpackUnorm2x16(second.z), c = unpackUnorm2x16(second.w);
    vec3 projected = vec3(b.y, c) * 2.0 - 1.0;
    float squared = dot(projected, projected);
    splat.center = uintBitsToFloat(first.xyz);
    splat.opacity = look.x;
#ifdef PICKED
    if (is_padding) splat.opacity = 0.0;
#endif
    splat.crowd = 0.0;
#ifdef STACKED
    uint code = second.y & 7u | second.y >> 13 & 56u | (second.z & 7u) << 6;
    if (splat.stacked && splat.opacity > 0.0 && code != 0u) splat.crowd = exp2((float(code) - 49.0) / 12.0);
#endif
    splat.color = look.yzw;
    splat.scale = exp2(vec3(a, b.x) * 48.0 - 30.0);
    splat.rotation = vec4(2.0 * projected, 1.0 - squared) / (1.0 + squared);
    return splat;
}

// The splat's three axes, each one standard deviation long.
mat3 axes_of(Splat splat) {
    float x = splat.rotation.x, y = splat.rotation.y, z = splat.rotation.z, w = splat.rotation.w;
    return 2.0 * mat3(
        vec3(0.5 - y * y - z * z, x * y + w * z, x * z - w * y) * splat.scale.x,
        vec3(x * y - w * z, 0.5 - x * x - z * z, y * z + w * x) * splat.scale.y,
        vec3(x * z + w * y, y * z - w * x, 0.5 - x * x - y * y) * splat.scale.z);
}

struct Disc {
    vec3 normal;  // either way; it is 1 long for a flat splat, and 0 for a ball or a needle
    float size;
};

Disc disc_of(mat3 axes) {
    vec3 lengths = vec3(length(axes[0]), length(axes[1]), length(axes[2])) + 1e-12;
    int thinnest = lengths.x < min(lengths.y, lengths.z) ? 0 : lengths.y < lengths.z ? 1 : 2;
    int first = (thinnest + 1) % 3, second = (thinnest + 2) % 3;
    float flatness = 1.0 - lengths[thinnest] / min(lengths[first], lengths[second]);
    vec3 normal = cross(axes[first] / lengths[first], axes[second] / lengths[second]);
    return Disc(flatness * normal, sqrt(lengths[first] * lengths[second]));
}
