// Blends a stretch of a bin's list, a batch at a time. The batch is loaded together; then each block of pixels
// goes through only those of its splats that touch it.
#include "footprint.glsl"
#include "veil.glsl"

uniform vec2 half_size;
uniform float saturated;  // see quality.py

#define BLENDERS 256
const int PIXELS = BIN * BIN / BLENDERS;  // of one thread, in a row
const uint BATCH = BLENDERS, WORDS = BATCH / 32u;
const ivec2 BLOCK = ivec2(4, 8), BLOCKS = BIN / BLOCK;
const uint BLOCK_COUNT = BLOCKS.x * BLOCKS.y, BLOCK_THREADS = BLENDERS / BLOCK_COUNT;

// Alphas are scaled down until FAINTEST is the least normal float, so that the hardware drops what is fainter.
// Light is scaled up by as much. A GPU that kept subnormal floats would draw the faint rims too.
#ifdef EXACT
const float ALPHA_SCALE = exp2(-126.0) / FAINTEST;
#else
const float ALPHA_SCALE = 1.0;
#endif
const float FULL_LIGHT = 1.0 / ALPHA_SCALE;

// NVIDIA's driver gives a processor's work groups 48 KB in all, so four fit while this stays under 12.
// The logarithm of alpha is peak - u * u - v * v, where u and v are linear in the pixel.
shared vec4 shapes[BATCH];  // u by x, by y, and at the corner; v by y
shared vec4 looks[BATCH];   // v at the corner, peak, red and green
shared float splat_depths[BATCH];
#ifdef STACKED
shared uint blues[BATCH];  // after the number of layers, as halves
#else
shared float blues[BATCH];
#endif
shared uint touched[BATCH];  // a bit for each block that a splat touches
shared uint hits[WORDS][BLOCK_COUNT];  // a bit for each splat that touches a block, with the nearest highest
shared uint most_needed;  // entries, by any thread so far

vec4 sums[PIXELS];  // colour, and the light that still gets through
vec2 depths[PIXELS];  // and nearness, which only the veil needs
vec2 ranges[PIXELS];

#ifdef ALONE
#define NEARNESS(depth) 0.0
#else
#define NEARNESS(depth) nearness_of(depth)
#endif
#ifdef MESHES
#define is_beyond(depth, k) (depth > ranges[k].y)
#else
#define is_beyond(depth, k) false
#endif
#ifdef LIMITS
#define is_before_span(depth, k) (depth <= ranges[k].x)
#else
#define is_before_span(depth, k) false
#endif

uint blocks_of(Footprint print) {
    uint mask = 0u;
    for (int row = 0; row < BLOCKS.y; row++) {
        vec2 covered = covered_between(print, row * BLOCK.y + 0.5, (row + 1) * BLOCK.y - 0.5);
        uvec2 columns = uvec2(clamp((covered + vec2(0.5, BLOCK.x - 0.5)) / BLOCK.x, 0.0, float(BLOCKS.x)));
        mask |= ((1u << columns.y) - 1u & NONE << columns.x) << row * BLOCKS.x;
    }
    return mask;
}

uint load(uint slot, vec2 corner) {
    Projected splat = read_projected(cache[slot].place, cache[slot].look);
    Footprint print = footprint_of(splat, corner);
    vec2 center = print.center - 0.5, scale = sqrt(0.5 / log(2.0)) / vec2(print.width, print.height);
#ifndef OVER_OPAQUE
    splat.opacity = min(splat.opacity, MOST_OPAQUE);  // for each pixel, it would differ by a thousandth at most
#endif
    shapes[THREAD] = vec4(scale.x * vec3(1.0, -print.slant, print.slant * center.y - center.x), scale.y);
    looks[THREAD] = vec4(-scale.y * center.y, log2(splat.opacity) + log2(ALPHA_SCALE), splat.color.rg);
#ifdef STACKED
    if (splat.stacked) looks[THREAD].y = 0.0;
    blues[THREAD] = to_halves(vec2(splat.stacked ? splat.opacity : 0.0, splat.color.b));
#else
    blues[THREAD] = splat.color.b;
#endif
#if defined(DEPTH) || defined(MESHES)
    splat_depths[THREAD] = splat.depth;
#endif
    return blocks_of(print);
}

// From each splat's blocks to each block's splats: a transposition of 32 x 32 bits.
void note_hits(uint blocks) {
    touched[THREAD] = blocks;
    barrier();
    uint block = THREAD % BLOCK_COUNT, word = THREAD / BLOCK_COUNT, bits = 0u;
    for (uint k = 0u; k < 32u; k++) bits |= (touched[32u * word + k] >> block & 1u) << k;
    hits[word][block] = bits;
}

void blend(uint at, vec2 pixel) {
    vec4 shape = shapes[at], look = looks[at];
    float u = shape.x * pixel.x + (shape.y * pixel.y + shape.z), v = shape.w * pixel.y + look.x;
    float row_peak = look.y - v * v;
#ifdef STACKED
    vec2 layers_and_blue = from_halves(blues[at]);
    float layers = layers_and_blue.x, blue = layers_and_blue.y;
#else
    float blue = blues[at];
#endif
    for (int k = 0; k < PIXELS; k++, u += shape.x) {
        float alpha = exp2(row_peak - u * u);
#ifdef STACKED
        if (layers > 0.0) alpha = stacked_alpha(layers, alpha) * ALPHA_SCALE;
#endif
#ifdef OVER_OPAQUE
        alpha = min(alpha, MOST_OPAQUE * ALPHA_SCALE);
#endif
        float weight = alpha * sums[k].a;
        if (is_before_span(splat_depths[at], k) || is_beyond(splat_depths[at], k)) weight = 0.0;
        sums[k] += weight * vec4(look.zw, blue, -FULL_LIGHT);
#ifdef DEPTH
        depths[k] += weight * vec2(splat_depths[at], NEARNESS(splat_depths[at]));
#endif
    }
}

// Whether nothing beyond that splat can show in this thread's pixels.
bool is_closed(uint at) {
    float light = 0.0;
    for (int k = 0; k < PIXELS; k++) light = max(light, is_beyond(splat_depths[at], k) ? 0.0 : sums[k].a);
    return light < saturated * FULL_LIGHT;
}

// How many entries it took to close all pixels, or NONE. A thread stops only after a whole word, so that
// its sums never depend on where a list was cut.
uint blend_entries(uint first, uint count, vec2 corner, vec2 pixel, bool is_open) {
    uint block = THREAD / BLOCK_THREADS, own = THREAD ^ 31u, slot = order[first + min(own, max(count, 1u) - 1u)];
    if (THREAD == 0u) most_needed = 0u;
    for (uint done = 0u; done < count; done += BATCH) {
        note_hits(done + own < count ? load(slot, corner) : 0u);
        if (done + BATCH < count) slot = order[first + min(done + BATCH + own, count - 1u)];
        barrier();
        uint word = 0u, words = min(divided_up(count - done, 32u), WORDS);
        for (; is_open && word < words; word++) {
            uint bits = hits[word][block];
            for (int next = findMSB(bits); next >= 0;) {
                uint at = 32u * word + next;
                next = findMSB(bits ^= 1u << next);  // now, so that it is ready when the blend is done
                blend(at, pixel);
            }
            is_open = !is_closed(32u * word) || done + 32u * word + 32u > count;
        }
        if (word > 0u) atomicMax(most_needed, done + (is_open ? BATCH + 1u : 32u * word));
        barrier();
        if (most_needed <= done + BATCH) return most_needed;
    }
    return NONE;
}
