#include "surface.glsl"

layout(location = 0) out vec4 depth_and_normal;
layout(location = 1) out int id;

void main() {
    if (is_missing(base_color().a)) discard;
    depth_and_normal = vec4(normal_and_depth.w, plain_normal());
    id = entity;
}
