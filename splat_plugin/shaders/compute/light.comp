#include "../light.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(r32f, binding = 0) uniform writeonly image2D cells;

void main() {
    ivec2 cell = ivec2(gl_GlobalInvocationID.xy);
    imageStore(cells, cell, vec4(light_in(cell)));
}
