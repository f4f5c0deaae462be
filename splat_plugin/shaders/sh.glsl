// View-dependent colour. SH_1 to SH_4 are defined up to the highest degree in the draw list.
#include "splat.glsl"

#ifdef SH_1
uvec4 sh_texel(Splat splat, int index) { return texelFetch(pool, splat.address + ivec3(0, 2 + index, 0), 0); }

// Four of the splat's numbers, in each precision of packing.py.
#if SH_BYTES == 4
vec4 sh_four(Splat splat, int index) { return uintBitsToFloat(sh_texel(splat, index)); }
#elif SH_BYTES == 2
vec4 sh_four(Splat splat, int index) {
    uvec4 texel = sh_texel(splat, index / 2);
    uvec2 words = index % 2 == 0 ? texel.xy : texel.zw;
    return vec4(from_halves(words.x), from_halves(words.y));
}
#else
vec4 sh_four(Splat splat, int index) {
    float scale = from_halves(sh_texel(splat, splat.sh_texels - 1).w).y;
    return scale * unpackSnorm4x8(sh_texel(splat, index / 4)[index % 4]);
}
#endif

// Four coefficients. Those beyond the splat's degree are never used.
mat4x3 sh_terms(Splat splat, int group) {
    return mat4x3(sh_four(splat, 3 * group), sh_four(splat, 3 * group + 1), sh_four(splat, 3 * group + 2));
}

// `ray` is the unit vector from the camera to the splat, in view space.
vec3 view_dependent_color(Splat splat, vec3 ray) {
    if (splat.sh_degree == 0) return vec3(0.0);
    vec3 direction = view_to_scan(splat.entry) * ray;
    float x = direction.x, y = direction.y, z = direction.z, xx = x * x, yy = y * y, zz = z * z;

    vec3 color = mat3(sh_terms(splat, 0)) * (0.48860251 * vec3(-y, z, -x));
#ifdef SH_2
    if (splat.sh_degree == 1) return color;
    color += sh_terms(splat, 0)[3] * 1.09254843 * x * y + sh_terms(splat, 1) * vec4(
        -1.09254843 * y * z, 0.31539157 * (2.0 * zz - xx - yy), -1.09254843 * x * z, 0.54627422 * (xx - yy));
#endif
#ifdef SH_3
    if (splat.sh_degree == 2) return color;
    color += sh_terms(splat, 2) * vec4(
        -0.59004359 * y * (3.0 * xx - yy), 2.89061144 * x * y * z,
        -0.45704580 * y * (4.0 * zz - xx - yy), 0.37317633 * z * (2.0 * zz - 3.0 * xx - 3.0 * yy));
    color += mat3(sh_terms(splat, 3)) * vec3(
        -0.45704580 * x * (4.0 * zz - xx - yy), 1.44530572 * z * (xx - yy), -0.59004359 * x * (xx - 3.0 * yy));
#endif
#ifdef SH_4
    if (splat.sh_degree == 3) return color;
    color += sh_terms(splat, 3)[3] * 2.50334294 * x * y * (xx - yy);
    color += sh_terms(splat, 4) * vec4(
        -1.77013077 * y * z * (3.0 * xx - yy), 0.94617470 * x * y * (7.0 * zz - 1.0),
        -0.66904654 * y * z * (7.0 * zz - 3.0), 0.10578555 * (35.0 * zz * zz - 30.0 * zz + 3.0));
    color += sh_terms(splat, 5) * vec4(
        -0.66904654 * x * z * (7.0 * zz - 3.0), 0.47308735 * (xx - yy) * (7.0 * zz - 1.0),
        -1.77013077 * x * z * (xx - 3.0 * yy), 0.62583574 * (xx * xx - 6.0 * xx * yy + yy * yy));
#endif
    return color;
}
#else
vec3 view_dependent_color(Splat splat, vec3 ray) { return vec3(0.0); }
#endif
