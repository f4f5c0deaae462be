// The veil is summed in 16-bit integers, which stop at 1. Colour is scaled down so that it may be brighter.
const float HEADROOM = 4.0;

vec4 into_veil(vec3 color, float alpha) { return vec4(color * (alpha / HEADROOM), alpha); }

vec4 out_of_veil(vec4 sum) { return vec4(sum.rgb * HEADROOM, sum.a); }
