#include "sums.glsl"

uniform int left;

layout(location = 0) out vec4 depth_and_light;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy) - ivec2(left, 0);
    depth_and_light = vec4(mesh_depth_at(pixel), 1.0 - veil_at(pixel).a, 0.0, 0.0);
}
