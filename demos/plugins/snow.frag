#include "opaque.glsl"

uniform int number;

in vec2 corner;
flat in vec4 color_and_depth;

void main() {
    if (dot(corner, corner) > 1.0) discard;
    color = vec4(color_and_depth.rgb, 1.0);
    depth = vec4(color_and_depth.a);
    id = number;
}
