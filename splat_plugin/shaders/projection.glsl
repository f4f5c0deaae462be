// The picture contract's projection of one splat. docs/rendering.md has the equations.
#include "lens.glsl"
#include "projected.glsl"
#include "sh.glsl"
#include "lighting.glsl"

uniform float faint;  // see quality.py

const float OBLONG = 2.5;  // a splat's length over its width, plus the inverse of that

// How far out a splat is worth drawing, when that much light gets through to it.
float reach_of(float opacity, float light) {
    return sqrt(2.0 * log(max(1.0, opacity / max(FAINTEST, faint / light))));
}

// All but its colour, which only those that show need.
Projected project(Splat splat) {
    mat4x3 to_view = store_to_view(splat.entry);
    vec3 seen = to_view * vec4(splat.center, 1.0);
    mat3 rows = transpose(mat3(to_view) * axes_of(splat));

    Projected result;
    result.depth = -seen.z;
    result.center = on_screen(seen.xy, result.depth);
    vec2 scale = pixels_per_metre(result.depth), slope = slope_at(result.center);
    vec3 across = scale.x * (rows[0] + slope.x * rows[2]), upward = scale.y * (rows[1] + slope.y * rows[2]);

    float xx = dot(across, across), xy = dot(across, upward), yy = dot(upward, upward);
    float lean = 0.5 * (xx - yy), spread = length(vec2(lean, xy));
    float major = 0.5 * (xx + yy) + spread + 1e-12;
    // From the determinant: taking `spread` from the mean would lose a needle's width to rounding.
    vec3 area = cross(across, upward) * inversesqrt(major);
    vec2 heading = lean > 0.0 ? vec2(lean + spread, xy) : vec2(xy, spread - lean + 1e-12);
    result.major = normalize(heading) * sqrt(major + DILATION);
    result.minor = sqrt(dot(area, area) + DILATION);

    // Antialiased training makes a splat fainter by as much as the dilation makes it larger.
    float undilated = sqrt(major / (major + DILATION)) * length(area) / result.minor;
    result.opacity = splat.antialiased ? splat.opacity * undilated : splat.opacity;
#ifdef STACKED
    if (splat.crowd > 0.0 && !splat.antialiased) {
        // Each of its leaves would be dilated, so small ones cover far more than their area. They are oblong.
        float leaf = splat.opacity * sqrt(major) * length(area) / splat.crowd;
        float dilated = sqrt(leaf * (leaf + OBLONG * DILATION) + DILATION * DILATION);
        result.opacity = min(splat.crowd * dilated / (sqrt(major + DILATION) * result.minor), 1000.0);
    }
#endif
    result.stacked = splat.stacked && result.opacity > 1.0;
    result.color = vec3(0.0);
    result.reach = reach_of(result.opacity, 1.0);
    bool in_picture = all(lessThan(abs(result.center) - extent_of(result), half_size));
    if (!(in_picture && result.depth >= near && result.depth <= far)) result.reach = 0.0;
    return result;
}

vec3 color_of(Splat splat) {
    mat4x3 to_view = store_to_view(splat.entry);
    vec3 seen = to_view * vec4(splat.center, 1.0), ray = ray_to(seen);
    vec4 tint = tint_of(splat.entry);
    vec3 color = max(splat.color + view_dependent_color(splat, ray), 0.0) * tint.a + tint.rgb;
#ifdef LIGHTING
    Disc disc = disc_of(mat3(to_view) * axes_of(splat));
    color = relit(color, seen, faceforward(disc.normal, ray, disc.normal), disc.size);
#endif
    return color;
}
