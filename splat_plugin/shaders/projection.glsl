// The picture contract's projection of one splat. docs/rendering.md has the equations.
uniform vec2 half_size;
uniform float focal, near, far;

const float DILATION = 0.3, GUARD_BAND = 1.3;

Projected project(Splat splat) {
    mat4x3 to_view = store_to_view(splat);
    vec3 seen = to_view * vec4(splat.center, 1.0);
    mat3 rows = transpose(mat3(to_view) * axes_of(splat));

    Projected result;
    result.depth = -seen.z;
#ifdef ORTHOGRAPHIC
    vec3 ray = vec3(0.0, 0.0, -1.0);
    vec3 across = focal * rows[0], upward = focal * rows[1];
    result.center = focal * seen.xy;
#else
    vec3 ray = normalize(seen);
    vec2 slope = seen.xy / result.depth;
    vec2 clamped = clamp(slope, -GUARD_BAND * half_size / focal, GUARD_BAND * half_size / focal);
    vec3 across = focal / result.depth * (rows[0] + clamped.x * rows[2]);
    vec3 upward = focal / result.depth * (rows[1] + clamped.y * rows[2]);
    result.center = focal * slope;
#endif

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
    result.color = max(splat.color + view_dependent_color(splat, ray), 0.0);
    bool shows = result.depth >= near && result.depth <= far && result.opacity > FAINTEST;
    result.reach = shows ? sqrt(2.0 * log(result.opacity / FAINTEST)) : 0.0;
    return result;
}

// Half the size of the box around what is drawn, in pixels.
vec2 extent_of(Projected splat) {
    vec2 minor = splat.minor * normalize(splat.major).yx;
    return splat.reach * sqrt(splat.major * splat.major + minor * minor);
}
