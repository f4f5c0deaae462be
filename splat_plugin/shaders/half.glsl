// Half floats, two to a word. GLSL has these built in only from 4.20.
#if __VERSION__ >= 420
vec2 from_halves(uint word) { return unpackHalf2x16(word); }

uint to_halves(vec2 not_negative) { return packHalf2x16(min(not_negative, 65000.0)); }
#else
// Values under 0.00006 may become 0.
vec2 from_halves(uint word) {
    uvec2 halves = uvec2(word, word >> 16);
    return uintBitsToFloat((halves & 0x7FFFu) << 13 | (halves & 0x8000u) << 16) * exp2(112.0);
}

uint to_halves(vec2 not_negative) {
    uvec2 halves = (floatBitsToUint(min(not_negative, 65000.0) * exp2(-112.0)) + 0x1000u) >> 13 & 0x7FFFu;
    return halves.x | halves.y << 16;
}
#endif
