// Smooths the stair steps at the edges of meshes. From where along a step a pixel lies, it works out how much of it
// the true edge leaves to its neighbour. Pixels with no such edge stay as they are, so splats are never blurred.
uniform sampler2D draft, opaque_depth, glass_depth;
uniform float focal;
uniform ivec2 last_pixel;

layout(location = 0) out vec4 color;

const float LEAST_BEND = 0.3;  // the change of slope that makes an edge
const int LONGEST_STEP = 8;    // pixels that are searched each way

ivec2 inside(ivec2 pixel) { return clamp(pixel, ivec2(0), last_pixel); }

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
    float lean = 0.0;
    int step = 0;
    while (abs(lean) < 0.5 && step < LONGEST_STEP) {
        ivec2 at = pixel + ++step * along;
        lean = dot(color_at(at) + color_at(at + across) - own - other, axis);
    }
    return vec2(step - 0.5, lean >= 0.5);
}

vec3 smoothed(ivec2 pixel, vec3 own) {
    vec3 around[9];
    for (int k = 0; k < 9; k++) around[k] = k == 4 ? own : color_at(pixel + ivec2(k % 3, k / 3) - 1);
    vec3 upright = vec3(0.0), level = vec3(0.0);
    for (int k = 0; k < 3; k++) {
        float weight = k == 1 ? 2.0 : 1.0;
        upright += weight * abs(around[3 * k] + around[3 * k + 2] - 2.0 * around[3 * k + 1]);
        level += weight * abs(around[k] + around[k + 6] - 2.0 * around[k + 3]);
    }
    bool is_level = dot(level, level) >= dot(upright, upright);
    ivec2 across = is_level ? ivec2(0, 1) : ivec2(1, 0);
    vec3 other = is_level ? around[7] : around[5], opposite = is_level ? around[1] : around[3];
    if (distance(opposite, own) > distance(other, own)) across = -across, other = opposite;
    if (distance(other, own) < 0.02) return own;
    vec2 ahead = run_of(pixel, across, across.yx, own, other), behind = run_of(pixel, across, -across.yx, own, other);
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
