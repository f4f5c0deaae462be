// What draw_list.py says of each chunk and entry. Kernels find the entries in a buffer.
uniform usampler2D chunks;

// A chunk's row in the pool, nothing, its entry, and its kind.
ivec4 chunk_record(uint chunk) { return ivec4(texelFetch(chunks, ivec2(chunk & 1023u, chunk >> 10), 0)); }

#ifndef ENTRIES_IN_BUFFER
uniform sampler2D entries;

vec4 entry_texel(int index) { return texelFetch(entries, ivec2(index & 1023, index >> 10), 0); }
#endif

// Three texels of an entry, as columns: `row_vector * rows` applies the matrix that they are rows of.
mat3x4 entry_rows(int first) { return mat3x4(entry_texel(first), entry_texel(first + 1), entry_texel(first + 2)); }

mat4x3 store_to_view(int entry) { return transpose(entry_rows(8 * entry)); }

mat3 view_to_scan(int entry) { return mat3(entry_rows(8 * entry + 4)); }

// A colour to add, and what to multiply the splat's own by.
vec4 tint_of(int entry) { return entry_texel(8 * entry + 7); }
