// Blends one segment of a bin's list. Whichever finishes the bin writes its pixels.
#define BINS_ACCESS coherent
#include "lists.glsl"
#include "segments.glsl"
#include "batch.glsl"
#include "deposit.glsl"

layout(local_size_x = BLENDERS) in;

// The next frame may need this many entries more, and see this much further.
const uint SPARE_ENTRIES = 48u;
const float SPARE_DEPTH = 1.06;

shared Bin known;
shared bool is_last;

void finish(uint bin, ivec2 pixel) {
    for (int k = 0; k < PIXELS; k++, pixel.x++) {
        if (any(greaterThanEqual(pixel, ivec2(2.0 * half_size)))) break;
        // What was left out behind a closed pixel is taken to look like the rest.
        float alpha = 1.0 - sums[k].a, scale = sums[k].a < saturated ? 1.0 / alpha : 1.0;
        deposit(pixel, vec4(sums[k].rgb, alpha) * scale, depths[k] * MOST_OPAQUE * scale);
    }
    if (THREAD == 0u) bins[bin].drawn = stamp;
}

// Tells this bin and those around it how deep the next frame's lists must go.
void predict(ivec2 at, uint needed) {
    at += ivec2(THREAD % 3u, THREAD / 3u) - 1;
    if (THREAD >= 9u || any(greaterThanEqual(uvec2(at), uvec2(bin_counts)))) return;
    uint depth = NONE;
    if (needed < FIRST_SEGMENT * 7u / 8u) {
        uint last = needed + SPARE_ENTRIES;
        depth = last < known.count ? cache[order[known.first + last]].place.z : known.limit;
    }
    if (depth != NONE) depth = floatBitsToUint(uintBitsToFloat(depth) * SPARE_DEPTH);
    atomicMax(bins[at.y * bin_counts.x + at.x].predicted, depth);
}

void leave_sums(uint partial) {
    for (int k = 0; k < PIXELS; k++) {
        partials[partial].sums[k][THREAD] = sums[k];
#ifdef DEPTH
        partials[partial].depths[k][THREAD] = depths[k];
#endif
    }
}

void gather_sums(uint segments) {
    for (int k = 0; k < PIXELS; k++) sums[k] = vec4(0.0, 0.0, 0.0, 1.0), depths[k] = 0.0;
    for (uint partial = known.partials; partial < known.partials + segments; partial++) {
        for (int k = 0; k < PIXELS; k++) {
            vec4 next = partials[partial].sums[k][THREAD];
#ifdef DEPTH
            depths[k] += sums[k].a * partials[partial].depths[k][THREAD];
#endif
            sums[k] = vec4(sums[k].rgb, 0.0) + sums[k].a * next;
        }
    }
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

// Whether any of this thread's pixels is in the picture.
bool begin_sums(ivec2 corner) {
    uint block = THREAD / BLOCK_THREADS, within = THREAD % BLOCK_THREADS * PIXELS;
    own_pixel = ivec2(block % BLOCKS.x, block / BLOCKS.x) * BLOCK + ivec2(within % BLOCK.x, within / BLOCK.x);
    ivec2 pixel = corner + own_pixel, last = ivec2(2.0 * half_size) - 1;
    for (int k = 0; k < PIXELS; k++) {
        sums[k] = vec4(0.0, 0.0, 0.0, pixel.x + k <= last.x), depths[k] = 0.0;
        ranges[k] = range_at(min(pixel + ivec2(k, 0), last));
    }
    return all(lessThanEqual(pixel, last));
}

void main() {
    uint bin_total = bin_counts.x * bin_counts.y;
    if (GROUP >= bin_total + segment_count) return;
    uvec2 job = GROUP < bin_total ? uvec2(GROUP, 0u) : partials[GROUP - bin_total].job.xy;
    uint bin = job.x, segment = job.y;
    if (THREAD == 0u) known = bins[bin];
    barrier();
    if (known.count == NONE) {
        if (THREAD == 0u && known.drawn != stamp) atomicAdd(unfinished, 1u);
        return;
    }
    ivec2 at = ivec2(bin % bin_counts.x, bin / bin_counts.x);
    uint segments = later_segments(known.count) + 1u, needed = NONE;
    bool is_inside = begin_sums(at * BIN), is_wanted = known.drawn != stamp;
    if (is_wanted) {
        uint first = start_of(segment), end = min(start_of(segment + 1u), known.count);
        needed = blend_entries(known.first + first, end - first, vec2(at * BIN) - half_size, is_inside);
    }

    if (is_wanted && segment == 0u) {
        predict(at, needed);
        if (needed != NONE || segments == 1u && known.limit == NONE) {
            finish(bin, at * BIN + own_pixel);
            is_wanted = false;
        } else if (known.limit != NONE && THREAD == 0u) {
            atomicAdd(unfinished, 1u);
        }
    }
    if (segments == 1u) return;
    if (is_wanted) leave_sums(known.partials + segment);
    if (arrive(bin, segments) && known.limit == NONE) {
        gather_sums(segments);
        finish(bin, at * BIN + own_pixel);
    }
}
