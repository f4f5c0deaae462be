// Blended by taking the greatest: whether any mesh is here, how high the highest is, and how low the lowest.
#include "surface.glsl"

uniform float metres;

out vec4 column;

void main() {
    if (is_missing(base_color().a)) discard;
    float down = normal_and_depth.w / metres;
    column = vec4(1.0, 1.0 - down, down, 0.0);
}
