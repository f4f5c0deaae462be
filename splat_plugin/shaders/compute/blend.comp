// Blends one stretch of a bin's list. Whichever finishes the bin writes its pixels.
#define BINS_ACCESS coherent
#include "jobs.glsl"
#include "partials.glsl"
#include "deposit.glsl"

layout(local_size_x = BLENDERS) in;

// The next frame may need this many entries more, and see this much further.
const uint SPARE_ENTRIES = 128u;
const float SPARE_DEPTH = 1.1;
const uint WARY_FRAMES = 8u;  // a bin that was seen through a moment ago is likely to be again

// The host reads these, and draws the bins that are left.
layout(std430, binding = 9) restrict writeonly buffer Alarm { uint was_cut_short, has_overflowed; };

// In shared memory, as registers decide how many work groups run at once.
shared Job job;
shared ivec2 corner;
shared uint limit, first_partial, wary;
shared bool is_idle, is_drawn, is_opened, is_last;

void take_job() {
    is_idle = !find_job(GROUP, job) || job.segment % SEGMENTS_TOGETHER != 0u;
    if (settled.overflowed != 0u || settled.partial_count > partials.length()) has_overflowed = 1u, is_idle = true;
    if (is_idle) return;
    Bin bin = bins[job.bin];
    corner = ivec2(job.bin % bin_counts.x, job.bin / bin_counts.x) * BIN;
    limit = bin.limit, first_partial = bin.partials, wary = bin.wary;
    is_drawn = bin.drawn == settled.stamp, is_opened = bin.opened == settled.stamp;
    is_idle = job.segment > 0u && bin.limit != NONE;  // a list that is cut must close within its first stretch
}

// The first of this thread's, within the bin. Neighbouring threads share a block.
ivec2 own_pixel() {
    uint block = THREAD / BLOCK_THREADS, within = THREAD % BLOCK_THREADS * PIXELS;
    return ivec2(uvec2(block % BLOCKS.x, block / BLOCKS.x) * BLOCK + uvec2(within % BLOCK.x, within / BLOCK.x));
}

uint blend_stretch() {
    ivec2 pixel = corner + own_pixel(), last = ivec2(2.0 * half_size) - 1;
    for (int k = 0; k < PIXELS; k++) {
        sums[k] = vec4(0.0, 0.0, 0.0, pixel.x + k <= last.x && pixel.y <= last.y ? FULL_LIGHT : 0.0), depths[k] = vec2(0.0);
        ranges[k] = range_at(min(pixel + ivec2(k, 0), last));
    }
    bool is_open = sums[0].a > 0.0 && !(is_opened && is_closed_by(first_partial));
    uint skipped = job.segment * SEGMENT, count = min(job.count - skipped, STRETCH);
    uint needed = blend_entries(job.first + skipped, count, corner - half_size, own_pixel(), is_open);
    for (int k = 0; k < PIXELS; k++) sums[k].a *= ALPHA_SCALE;
    return needed;
}

// Tells this bin and those around it how deep the next frame's lists must go.
void predict(uint needed) {
    ivec2 at = corner / BIN + ivec2(THREAD % 3u, THREAD / 3u) - 1;
    if (THREAD >= 9u || any(greaterThanEqual(uvec2(at), uvec2(bin_counts)))) return;
    if (THREAD == 0u) bins[job.bin].wary = needed == NONE ? WARY_FRAMES : max(wary, 1u) - 1u;
    uint depth = NONE;
    if (needed < STRETCH * 7u / 8u && wary == 0u) {
        uint last = needed + SPARE_ENTRIES;
        depth = last < job.count ? cache[order[job.first + last]].place.z : limit;
    }
    if (depth != NONE) depth = floatBitsToUint(uintBitsToFloat(depth) * SPARE_DEPTH);
    atomicMax(bins[at.y * bin_counts.x + at.x].predicted, depth);
}

// True for the stretch that is last to be done, unless the first has finished the bin alone.
bool arrive(uint stretches) {
    memoryBarrierBuffer();
    barrier();
    if (THREAD == 0u) {
        if (job.segment == 0u) bins[job.bin].opened = settled.stamp;
        is_last = atomicAdd(bins[job.bin].arrived, 1u) == stretches - 1u;
        memoryBarrierBuffer();
        if (is_last) bins[job.bin].arrived = 0u;
        is_last = is_last && bins[job.bin].drawn != settled.stamp;
    }
    barrier();
    return is_last;
}

void finish() {
    ivec2 pixel = corner + own_pixel();
    for (int k = 0; k < PIXELS; k++, pixel.x++) {
        // What was left out behind a closed pixel is taken to look like the rest.
        float alpha = 1.0 - sums[k].a, scale = sums[k].a < saturated ? 1.0 / alpha : 1.0;
        if (all(lessThan(pixel, ivec2(2.0 * half_size))))
            deposit(pixel, vec4(sums[k].rgb, alpha) * scale, depths[k] * scale);
    }
    if (THREAD == 0u) bins[job.bin].drawn = settled.stamp;
}

void main() {
    if (THREAD == 0u) take_job();
    barrier();
    if (is_idle) return;
    if (!is_drawn) {
        uint needed = blend_stretch();
        if (job.segment == 0u && (needed != NONE || job.count <= STRETCH && limit == NONE)) finish();
        else if (limit == NONE) leave_sums(first_partial + job.segment / SEGMENTS_TOGETHER);
        else if (THREAD == 0u) was_cut_short = 1u;
        if (job.segment == 0u) predict(needed);
    }
    uint stretches = divided_up(job.count, STRETCH);
    if (stretches > 1u && limit == NONE && arrive(stretches)) {
        gather_sums(first_partial, stretches);
        finish();
    }
}
