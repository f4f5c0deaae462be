// How a kernel draws into a span: it sums what lies within `range_at` a pixel, and deposits that.
#include "span.glsl"
#include "compose.glsl"

// Beyond the first depth, and up to the second.
vec2 range_at(ivec2 pixel) { return min(span_at(pixel), mesh_depth_at(pixel)); }

#ifdef ALONE
layout(rgba8, binding = 0) uniform writeonly image2D picture_color;
layout(r32f, binding = 1) uniform writeonly image2D picture_depth;

// The colour, the depth and its `nearness_of` are all multiplied by the alpha.
void deposit(ivec2 pixel, vec4 color, vec2 depth) {
    imageStore(picture_color, pixel, composed_color(pixel, color, background));
#ifdef DEPTH
    imageStore(picture_depth, pixel, vec4(composed_depth(pixel, vec2(depth.x, color.a))));
#endif
}
#else
layout(rgba16, binding = 0) uniform image2D veil_color;
layout(rgba32f, binding = 1) uniform image2D veil_depth;
uniform bool is_first;

void deposit(ivec2 pixel, vec4 color, vec2 depth) {
    vec4 before = is_first ? vec4(0.0) : imageLoad(veil_color, pixel);
    imageStore(veil_color, pixel, before + (1.0 - before.a) * vec4(color.rgb / HEADROOM, color.a));
#ifdef DEPTH
    before = is_first ? vec4(0.0) : imageLoad(veil_depth, pixel);
    imageStore(veil_depth, pixel, before + (1.0 - before.a) * vec4(depth, color.aa));
#endif
}
#endif
