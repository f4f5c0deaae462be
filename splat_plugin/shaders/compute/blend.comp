// Blends one segment of a bin's list. Whichever finishes the bin writes its pixels.
#define BINS_ACCESS coherent
#include "jobs.glsl"
#include "partials.glsl"
#include "deposit.glsl"

layout(local_size_x = BLENDERS) in;

// The next frame may need this many entries more, and see this much further.
const uint SPARE_ENTRIES = 48u;
const float SPARE_DEPTH = 1.06;

shared struct { uint limit, partials; bool is_drawn; } known;
shared bool is_last;

void finish(uint bin, ivec2 pixel) {
    for (int k = 0; k < PIXELS; k++, pixel.x++) {
        if (any(greaterThanEqual(pixel, ivec2(2.0 * half_size)))) break;
        // What was left out behind a closed pixel is taken to look like the rest.
        float alpha = 1.0 - sums[k].a, scale = sums[k].a < saturated ? 1.0 / alpha : 1.0;
        deposit(pixel, vec4(sums[k].rgb, alpha) * scale, depths[k] * scale);
    }
    if (THREAD == 0u) bins[bin].drawn = stamp;
}

// Tells this bin and those around it how deep the next frame's lists must go.
void predict(Job job, ivec2 at, uint needed) {
    at += ivec2(THREAD % 3u, THREAD / 3u) - 1;
    if (THREAD >= 9u || any(greaterThanEqual(uvec2(at), uvec2(bin_counts)))) return;
    uint depth = NONE;
    if (needed < SEGMENT * 7u / 8u) {
        uint last = needed + SPARE_ENTRIES;
        depth = last < job.count ? cache[order[job.first + last]].place.z : known.limit;
    }
    if (depth != NONE) depth = floatBitsToUint(uintBitsToFloat(depth) * SPARE_DEPTH);
    atomicMax(bins[at.y * bin_counts.x + at.x].predicted, depth);
}

// True for the segment that is last to be done, unless the first has finished the bin alone.
bool arrive(uint bin, uint segments) {
    memoryBarrierBuffer();
    barrier();
    if (THREAD == 0u) {
        is_last = atomicAdd(bins[bin].arrived, 1u) == segments - 1u;
        memoryBarrierBuffer();
        if (is_last) bins[bin].arrived = 0u;
        is_last = is_last && bins[bin].drawn != stamp;
    }
    barrier();
    return is_last;
}

// The first of this thread's, within the bin. Neighbouring threads share a block.
uvec2 own_pixel() {
    uint block = THREAD / BLOCK_THREADS, within = THREAD % BLOCK_THREADS * PIXELS;
    return uvec2(block % BLOCKS.x, block / BLOCKS.x) * BLOCK + uvec2(within % BLOCK.x, within / BLOCK.x);
}

uint blend_segment(Job job, ivec2 corner) {
    ivec2 pixel = corner + ivec2(own_pixel()), last = ivec2(2.0 * half_size) - 1;
    for (int k = 0; k < PIXELS; k++) {
        sums[k] = vec4(0.0, 0.0, 0.0, pixel.x + k <= last.x ? FULL_LIGHT : 0.0), depths[k] = 0.0;
        ranges[k] = range_at(min(pixel + ivec2(k, 0), last));
    }
    uint skipped = job.segment * SEGMENT, count = min(job.count - skipped, SEGMENT);
    vec2 within = vec2(pixel) - vec2(corner);
    uint needed = blend_entries(job.first + skipped, count, corner - half_size, within, all(lessThanEqual(pixel, last)));
    for (int k = 0; k < PIXELS; k++) sums[k].a *= ALPHA_SCALE;
    return needed;
}

void main() {
    Job job;
    if (!find_job(GROUP, job)) return;
    if (overflowed != 0u || partial_count > partials.length()) {
        unfinished = 1u;
        return;
    }
    if (job.segment > 0u && bins[job.bin].limit != NONE) return;  // a list that is cut must close within its first
    if (THREAD == 0u) {
        known.limit = bins[job.bin].limit, known.partials = bins[job.bin].partials;
        known.is_drawn = bins[job.bin].drawn == stamp;
    }
    barrier();
    ivec2 at = ivec2(job.bin % bin_counts.x, job.bin / bin_counts.x);
    uint segments = divided_up(job.count, SEGMENT);
    if (!known.is_drawn) {
        uint needed = blend_segment(job, at * BIN);
        if (job.segment == 0u) predict(job, at, needed);
        if (job.segment == 0u && (needed != NONE || segments <= 1u && known.limit == NONE))
            finish(job.bin, at * BIN + ivec2(own_pixel()));
        else if (known.limit == NONE)
            leave_sums(known.partials + job.segment);
        else if (job.segment == 0u)
            unfinished = 1u;
    }
    if (segments > 1u && known.limit == NONE && arrive(job.bin, segments)) {
        gather_sums(known.partials, segments);
        finish(job.bin, at * BIN + ivec2(own_pixel()));
    }
}
