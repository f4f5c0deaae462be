#include "probes.glsl"

uniform sampler2D transforms;  // three rows of a matrix for each slot, 256 slots to a line
uniform vec3 eye, middle, halves;  // the last two are of the geometry's box
uniform mat3 to_view;
uniform mat4 projection;
uniform float nearer;  // the share of the way to the camera that it is pulled, which leaves its picture in place
uniform int lamp_number;  // a lamp's own mesh does not block it
uniform float widest;     // a mesh that is wider both ways is a floor or a ceiling, and casts no shade
uniform usampler2D ignored;  // by a ray, for each slot

in vec3 position, normal;
in vec4 uvs, tangent, vertex_color, joints, weights;
in int slot, number;
in vec3 extent, emissive;
in vec4 color, finish;

const vec4 NOWHERE = vec4(0.0, 0.0, 2.0, 1.0);

#define VARYING out
#include "varyings.glsl"

mat4x3 matrix_at(sampler2D rows, ivec2 at) {
    return transpose(mat3x4(
        texelFetch(rows, at, 0), texelFetch(rows, at + ivec2(1, 0), 0), texelFetch(rows, at + ivec2(2, 0), 0)));
}

mat4x3 matrix_of(int slot) { return matrix_at(transforms, ivec2((slot & 255) * 3, slot >> 8)); }

#ifdef SKINNED
uniform isampler2D joint_slots;
uniform sampler2D inverse_binds;

mat4x3 joint_matrix(int joint) {
    int slot = texelFetch(joint_slots, ivec2(joint, gl_InstanceID), 0).r;
    return matrix_of(slot) * mat4(matrix_at(inverse_binds, ivec2(0, joint)));
}

mat4x3 placing() {
    mat4x3 sum = mat4x3(0.0);
    for (int k = 0; k < 4; k++) sum += weights[k] * joint_matrix(int(joints[k]));
    return sum;
}

vec3 whereabouts() { return joint_matrix(0) * vec4(middle, 1.0); }
#else
mat4x3 placing() {
    mat4x3 matrix = matrix_of(slot);
    return mat4x3(matrix[0] * extent.x, matrix[1] * extent.y, matrix[2] * extent.z, matrix[3]);
}

vec3 whereabouts() { return placing() * vec4(middle, 1.0); }
#endif

void main() {
    mat4x3 model = placing();
    mat3 axes = mat3(model);
    point = (axes * position + (model[3] - eye)) * (1.0 - nearer);
    vec3 seen = to_view * point;
    gl_Position = projection * vec4(seen, 1.0);
#ifdef CASTING
    if (finish.w == 0.0 || number == lamp_number) gl_Position = NOWHERE;
#endif
#if defined(ROUGH) && !defined(SKINNED)
    vec3 spans = 2.0 * halves * vec3(length(axes[0].xz), length(axes[1].xz), length(axes[2].xz));
    if (dot(step(widest, spans), vec3(1.0)) > 1.5) gl_Position = NOWHERE;
#endif
#ifdef IGNORING
    if (texelFetch(ignored, ivec2(slot & 255, slot >> 8), 0).r != 0u) gl_Position = NOWHERE;
#endif

    // The cofactors turn a normal under any scale, and keep it on the side that the winding calls front.
    mat3 cofactors = mat3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    float handedness = dot(axes[0], cofactors[0]) < 0.0 ? -1.0 : 1.0;
    vec3 turned = cofactors * normal;
    normal_and_depth = vec4(turned * inversesqrt(max(dot(turned, turned), 1e-36)), -seen.z);
    picture_at = uvs;
    tint = color;
    gloss = vec4(finish.xyz, handedness);
#ifdef GLOWS
    glow = emissive;
#endif
    entity = number;
#ifdef VERTEX_COLORS
    paint = vertex_color;
#endif
#ifdef TANGENTS
    along_u = vec4(normalize(axes * tangent.xyz + 1e-20), tangent.w);
#endif
#ifdef PROBES
    probe_mix = nearest_probes(whereabouts() - eye);
    key_light = key_light_of(probe_mix);
#endif
}
