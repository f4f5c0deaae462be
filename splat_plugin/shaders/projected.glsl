// A splat on the screen, and the two texels that hold it between projection and blending.
#include "half.glsl"

const float FAINTEST = 1.0 / 255.0, MOST_OPAQUE = 0.999;

struct Projected {
    vec2 center;   // pixels from the middle of the picture
    float depth;   // metres along the view axis
    vec2 major;    // the long axis, one standard deviation of it
    float minor;   // the standard deviation across that
    float reach;   // standard deviations to draw; 0 draws nothing
    vec3 color;
    float opacity;
    bool stacked;  // it is drawn as `opacity` layers, each of which is opaque in its middle
};

uvec2 packed_look(vec3 color, float alpha) { return uvec2(to_halves(color.rg), to_halves(vec2(color.b, alpha))); }

void write_projected(Projected splat, out uvec4 place, out uvec4 look) {
    place = uvec4(floatBitsToUint(vec3(splat.center, splat.depth)), to_halves(vec2(splat.minor, splat.reach)));
    look = uvec4(floatBitsToUint(splat.major), packed_look(splat.color, splat.opacity));
#ifdef STACKED
    look.w |= uint(splat.stacked) << 31;
#endif
}

Projected read_projected(uvec4 place, uvec4 look) {
    bool stacked = false;
#ifdef STACKED
    stacked = look.w >> 31 != 0u, look.w &= 0x7FFFFFFFu;
#endif
    vec2 size = from_halves(place.w), blue_opacity = from_halves(look.w);
    return Projected(
        uintBitsToFloat(place.xy), uintBitsToFloat(place.z), uintBitsToFloat(look.xy), size.x, size.y,
        vec3(from_halves(look.z), blue_opacity.x), blue_opacity.y, stacked);
}

float stacked_alpha(float layers, float falloff) { return min(MOST_OPAQUE, 1.0 - pow(max(1.0 - falloff, 1e-9), layers)); }

// Half the size of the box around what is drawn, in pixels.
vec2 extent_of(Projected splat) {
    vec2 minor = splat.minor * normalize(splat.major).yx;
    return splat.reach * sqrt(splat.major * splat.major + minor * minor);
}

ivec2 in_cache(int index) { return ivec2(index & 255, index >> 8); }
