// Smooths the stair steps at the edges of meshes. From where along a step a pixel lies, it works out how much of it
// the true edge leaves to its neighbour. Pixels with no such edge stay as they are, so splats are never blurred.
uniform sampler2D draft, opaque_depth, glass_depth;
uniform float focal;

layout(location = 0) out vec4 color;

const float LEAST_BEND = 0.3;  // the change of slope that makes an edge
const int LONGEST_STEP = 12;   // pixels that are searched each way

ivec2 inside(ivec2 pixel) { return clamp(pixel, ivec2(0), textureSize(draft, 0) - 1); }

vec3 color_at(ivec2 pixel) { return texelFetch(draft, inside(pixel), 0).rgb; }

// It changes evenly from pixel to pixel on a flat face.
float nearness_at(ivec2 pixel) {
    float depth = texelFetch(opaque_depth, inside(pixel), 0).r;
#ifdef GLASS
    depth = min(depth, texelFetch(glass_depth, inside(pixel), 0).r);
#endif
#ifdef ORTHOGRAPHIC
    return depth;
#else
    return 1.0 / depth;
#endif
}

bool is_on_an_edge(ivec2 pixel) {
    float own = nearness_at(pixel);
    vec2 bends = abs(2.0 * own - vec2(
        nearness_at(pixel + ivec2(1, 0)) + nearness_at(pixel - ivec2(1, 0)),
        nearness_at(pixel + ivec2(0, 1)) + nearness_at(pixel - ivec2(0, 1))));
#ifndef ORTHOGRAPHIC
    bends /= own;
#endif
    return max(bends.x, bends.y) * focal > LEAST_BEND;
}

// How far the edge between a pixel and its neighbour runs, and whether it then turns towards the pixel's own side.
vec2 run_of(ivec2 pixel, ivec2 across, ivec2 along, vec3 own, vec3 other) {
    vec3 axis = (other - own) / dot(other - own, other - own);
    for (int step = 1; step <= LONGEST_STEP; step++) {
        float lean = dot(color_at(pixel + step * along) + color_at(pixel + step * along + across) - own - other, axis);
        if (abs(lean) > 0.5) return vec2(step - 0.5, lean > 0.0);
    }
    return vec2(LONGEST_STEP, 0.0);
}

vec3 smoothed(ivec2 pixel, vec3 own) {
    vec3 upright = vec3(0.0), level = vec3(0.0);
    for (int k = -1; k <= 1; k++) {
        float weight = k == 0 ? 2.0 : 1.0;
        upright += weight * abs(color_at(pixel + ivec2(-1, k)) + color_at(pixel + ivec2(1, k)) - 2.0 * color_at(pixel + ivec2(0, k)));
        level += weight * abs(color_at(pixel + ivec2(k, -1)) + color_at(pixel + ivec2(k, 1)) - 2.0 * color_at(pixel + ivec2(k, 0)));
    }
    ivec2 across = length(level) >= length(upright) ? ivec2(0, 1) : ivec2(1, 0), along = across.yx;
    if (distance(color_at(pixel - across), own) > distance(color_at(pixel + across), own)) across = -across;
    vec3 other = color_at(pixel + across);
    if (distance(other, own) < 0.02) return own;
    vec2 ahead = run_of(pixel, across, along, own, other), behind = run_of(pixel, across, -along, own, other);
    vec2 nearer = ahead.x < behind.x ? ahead : behind;
    float share = nearer.y * (0.5 - nearer.x / (ahead.x + behind.x));
    if (ahead.x + behind.x == 1.0) share = 0.125 * (ahead.y + behind.y);  // a step of one pixel, as on a diagonal
    return mix(own, other, share);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    color = vec4(color_at(pixel), 1.0);
    // As a loop, because llvmpipe skips no branch, but does leave a loop that no pixel needs.
    for (bool is_rough = is_on_an_edge(pixel); is_rough; is_rough = false) color.rgb = smoothed(pixel, color.rgb);
}
