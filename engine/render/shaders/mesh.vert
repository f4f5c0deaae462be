#include "srgb.glsl"

uniform sampler2D transforms;  // three rows of a matrix for each slot, 256 slots to a line
uniform mat4 to_view, projection;
uniform float nearer;  // the share of the way to the camera that it is pulled, which leaves its picture in place

in vec3 position, normal;
in vec2 uv;
in int slot, number;
in vec3 extent;
in vec4 color;
in float unlit;

out vec4 normal_and_depth;
out vec2 picture_at;
flat out vec4 tint;
flat out float is_unlit;
flat out int entity;

void main() {
    ivec2 at = ivec2((slot & 255) * 3, slot >> 8);
    mat4x3 model = transpose(mat3x4(
        texelFetch(transforms, at, 0),
        texelFetch(transforms, at + ivec2(1, 0), 0),
        texelFetch(transforms, at + ivec2(2, 0), 0)));
    mat3 axes = mat3(model[0] * extent.x, model[1] * extent.y, model[2] * extent.z);
    vec4 seen = to_view * vec4(axes * position + model[3], 1.0);
    seen.xyz *= 1.0 - nearer;

    // The cofactors turn a normal under any scale, and keep it on the side that the winding calls front.
    mat3 cofactors = mat3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    normal_and_depth = vec4(cofactors * normal, -seen.z);
    picture_at = uv;
    tint = vec4(to_linear(color.rgb), color.a);
    is_unlit = unlit;
    entity = number;
    gl_Position = projection * seen;
}
