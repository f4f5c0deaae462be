// A splat's ellipse as a sheared one, in which each row of pixels is a simple interval.
#include "../projected.glsl"

struct Footprint {
    vec2 center;
    float slant;   // how far a row's middle moves across, for each pixel up
    float width;   // the standard deviation along a row
    float height;  // that from row to row
    float reach;
};

// In pixels from `corner`, which is itself given from the middle of the picture.
Footprint footprint_of(Projected splat, vec2 corner) {
    vec2 major = splat.major;
    float squared = dot(major, major), thinness = splat.minor * splat.minor / squared;
    float yy = major.y * major.y + thinness * major.x * major.x, xy = major.x * major.y * (1.0 - thinness);
    return Footprint(splat.center - corner, xy / yy, splat.minor * sqrt(squared / yy), sqrt(yy), splat.reach);
}

// The least and greatest x that it covers between two heights. The least is greater if it covers none.
vec2 covered_between(Footprint print, float low, float high) {
    vec2 band = (vec2(low, high) - print.center.y) / print.height;
    if (band.x > print.reach || band.y < -print.reach) return vec2(1e9, -1e9);
    float lean = print.slant * print.height;
    float tip = print.reach * lean * inversesqrt(lean * lean + print.width * print.width);
    vec2 rows = clamp(vec2(-tip, tip), band.x, band.y);
    vec2 halves = print.width * sqrt(max(print.reach * print.reach - rows * rows, 0.0));
    return print.center.x + lean * rows + vec2(-halves.x, halves.y);
}
