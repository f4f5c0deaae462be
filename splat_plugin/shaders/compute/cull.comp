// Lists the chunks that may show: those in view, and not beyond the limit of every bin that they touch.
#include "lists.glsl"
#include "../entries.glsl"
#include "../lens.glsl"

layout(local_size_x = CULLED_TOGETHER) in;

uniform sampler2D bounds;
uniform uint chunk_total;

const int MOST_BINS = 48;  // a chunk that touches more is kept without looking
const float DILATION_PIXELS = 4.0;

shared uint kept, first_place, group_nearest, group_farthest;

bool is_hidden(ivec4 box, uint depth) {
    ivec2 size = box.zw - box.xy + 1;
    if (settled.cut == UNCUT || size.x * size.y > MOST_BINS) return false;
    uint limit = 0u;
    for (int y = box.y; y <= box.w && limit < depth; y++)
        for (int x = box.x; x <= box.z; x++) limit = max(limit, limit_of(y * bin_counts.x + x));
    return limit < depth;
}

// `usual` is a range of depths around its middle: unlike its ends, that is not drawn out by a stray splat.
bool may_show(uint chunk, out uvec2 usual) {
    ivec2 at = ivec2(2u * chunk & 1023u, chunk >> 9);
    vec4 first = texelFetch(bounds, at, 0), second = texelFetch(bounds, at + ivec2(1, 0), 0);
    mat4x3 to_view = store_to_view(chunk_record(chunk).z);
    mat3 rows = transpose(mat3(to_view));
    vec3 middle = to_view * vec4(first.xyz, 1.0);
    vec3 halves = vec3(first.w, second.xy) * mat3(abs(rows[0]), abs(rows[1]), abs(rows[2]));
    halves += 1e-6 * abs(to_view[3]);  // for rounding
    vec2 depths = vec2(max(near, -middle.z - halves.z), min(far, halves.z - middle.z));
    if (depths.x > depths.y) return false;

    // A splat's picture is widest where the slope is steepest.
    vec2 left = slope_at(-2.0 * half_size), right = slope_at(2.0 * half_size);
    for (int axis = 0; axis < 2; axis++) {
        vec3 leftmost = rows[axis] + left[axis] * rows[2], rightmost = rows[axis] + right[axis] * rows[2];
        halves[axis] += second.z * max(length(leftmost), length(rightmost));
    }
    vec2 low = middle.xy - halves.xy, high = middle.xy + halves.xy;
    low = min(on_screen(low, depths.x), on_screen(low, depths.y)) - DILATION_PIXELS;
    high = max(on_screen(high, depths.x), on_screen(high, depths.y)) + DILATION_PIXELS;
    if (any(greaterThan(low, half_size)) || any(lessThan(high, -half_size))) return false;
    usual = floatBitsToUint(clamp(-middle.z * vec2(0.8, 1.25), depths.x, depths.y));
    return !is_hidden(bins_of(low, high, half_size), floatBitsToUint(depths.x));
}

void main() {
    if (THREAD == 0u) kept = 0u, group_nearest = NONE, group_farthest = 0u;
    barrier();
    uint chunk = gl_GlobalInvocationID.x, place = NONE;
    uvec2 depths;
    if (chunk < chunk_total && may_show(chunk, depths)) {
        place = atomicAdd(kept, uint(PARTS));
        atomicMin(group_nearest, depths.x);
        atomicMax(group_farthest, depths.y);
    }
    barrier();
    if (THREAD == 0u && kept > 0u) {
        first_place = atomicAdd(chunk_count, kept);
        atomicMax(chunk_groups.y, divided_up(first_place + kept, GROUPS_ACROSS));
        atomicMin(nearest, group_nearest);
        atomicMax(farthest, group_farthest);
    }
    barrier();
    if (place == NONE) return;
    chunk_lists[chunk].place = place += first_place;
    for (uint part = 0u; part < PARTS; part++)
        chunk_lists[place + part].survivor = chunk, chunk_lists[place + part].record = chunk_record(chunk);
}
