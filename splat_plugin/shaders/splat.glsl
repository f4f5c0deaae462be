// Finds a splat of the draw list in the store, and unpacks what packing.py packed.
uniform usampler2DArray pool;
uniform usampler2D chunks;
uniform sampler2D entries;

struct Splat {
    vec3 center, scale;
    vec4 rotation;
    vec3 color;
    float opacity;
    int entry, sh_degree;
    bool antialiased;
    ivec3 address;
};

ivec2 in_table(int index) { return ivec2(index & 1023, index >> 10); }

Splat fetch_splat(uint id) {
    ivec4 chunk = ivec4(texelFetch(chunks, in_table(int(id >> 8)), 0));
    Splat splat;
    splat.entry = chunk.z;
    splat.sh_degree = chunk.w >> 8 & 255;
    splat.antialiased = chunk.w >> 16 != 0;
    splat.address = ivec3(chunk.x + int(id & 255u) * (chunk.w & 255), chunk.y & 31, chunk.y >> 5);

    uvec4 first = texelFetch(pool, splat.address, 0), second = texelFetch(pool, splat.address + ivec3(1, 0, 0), 0);
    vec4 look = vec4(from_halves(first.w), from_halves(second.x));
    vec2 a = unpackUnorm2x16(second.y), b = unpackUnorm2x16(second.z), c = unpackUnorm2x16(second.w);
    vec3 projected = vec3(b.y, c) * 2.0 - 1.0;
    float squared = dot(projected, projected);
    splat.center = uintBitsToFloat(first.xyz);
    splat.opacity = look.x;
    splat.color = look.yzw;
    splat.scale = exp2(vec3(a, b.x) * 48.0 - 30.0);
    splat.rotation = vec4(2.0 * projected, 1.0 - squared) / (1.0 + squared);
    return splat;
}

// Three texels of the splat's entry, as columns: `row_vector * rows` applies the matrix that they are rows of.
mat3x4 entry_rows(Splat splat, int first) {
    ivec2 at = in_table(8 * splat.entry + first);
    return mat3x4(
        texelFetch(entries, at, 0), texelFetch(entries, at + ivec2(1, 0), 0), texelFetch(entries, at + ivec2(2, 0), 0));
}

mat4x3 store_to_view(Splat splat) { return transpose(entry_rows(splat, 0)); }

mat3 view_to_scan(Splat splat) { return mat3(entry_rows(splat, 4)); }

// The splat's three axes, each one standard deviation long.
mat3 axes_of(Splat splat) {
    float x = splat.rotation.x, y = splat.rotation.y, z = splat.rotation.z, w = splat.rotation.w;
    return 2.0 * mat3(
        vec3(0.5 - y * y - z * z, x * y + w * z, x * z - w * y) * splat.scale.x,
        vec3(x * y - w * z, 0.5 - x * x - z * z, y * z + w * x) * splat.scale.y,
        vec3(x * z + w * y, y * z - w * x, 0.5 - x * x - y * y) * splat.scale.z);
}
