#include "surface.glsl"

layout(location = 1) out float depth;

void main() {
    if (is_missing(base_color().a)) discard;
    depth = normal_and_depth.w;
}
