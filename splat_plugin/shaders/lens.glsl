uniform vec2 half_size, focal, shift;  // pixels
uniform float near, far;

const float DILATION = 0.3, GUARD_BAND = 1.3;

#ifdef ORTHOGRAPHIC
vec2 pixels_per_metre(float depth) { return focal; }

vec2 slope_at(vec2 pixel) { return vec2(0.0); }

vec3 ray_to(vec3 seen) { return vec3(0.0, 0.0, -1.0); }
#else
vec2 pixels_per_metre(float depth) { return focal / depth; }

// The x/z and y/z at which a splat's projection is linearised, if its centre is at that pixel.
vec2 slope_at(vec2 pixel) { return (clamp(pixel, -GUARD_BAND * half_size, GUARD_BAND * half_size) - shift) / focal; }

vec3 ray_to(vec3 seen) { return normalize(seen); }
#endif

// Pixels from the middle of the picture.
vec2 on_screen(vec2 across, float depth) { return across * pixels_per_metre(depth) + shift; }
