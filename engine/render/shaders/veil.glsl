// The veil is summed in 16-bit integers, which stop at 1. Colour is scaled down so that it may be brighter.
const float HEADROOM = 4.0;

vec4 into_veil(vec3 color, float alpha) { return vec4(color * (alpha / HEADROOM), alpha); }

vec4 out_of_veil(vec4 sum) { return vec4(sum.rgb * HEADROOM, sum.a); }

// A mean of this, unlike one of depth, hardly moves when a little of a far sky shows through a floor.
float nearness_of(float depth) { return inversesqrt(depth); }

// The veil's second layer sums depth; nearness and alpha, for what takes shade; and alpha.
vec4 into_veil_depth(float depth, float alpha, bool takes_shade) {
    return vec4(depth, takes_shade ? vec2(nearness_of(depth), 1.0) : vec2(0.0), 1.0) * alpha;
}
