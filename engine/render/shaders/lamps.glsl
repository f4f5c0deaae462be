// The table that lamps.py writes: a row of four texels for each lamp, and then for each shadow map.
#ifdef LAMPS
uniform sampler2D lamps, shadow_maps;
uniform int lamp_count;

vec4 lamp_texel(int row, int column) { return texelFetch(lamps, ivec2(column, row), 0); }

// What a lamp gives to a point that faces it, were nothing in the way.
vec3 light_of(int lamp, vec3 point, out vec3 toward) {
    vec4 place = lamp_texel(lamp, 0), back = lamp_texel(lamp, 1), color = lamp_texel(lamp, 2);
    toward = back.xyz;
    if (place.w == 0.0) return color.rgb;
    vec3 offset = (place.xyz - point) / place.w;
    float squared = max(dot(offset, offset), 1e-12), left = max(1.0 - squared, 0.0);
    toward = offset * inversesqrt(squared);
    return color.rgb * (left * left / (1.0 + 16.0 * squared) * smoothstep(back.w, color.w, dot(toward, back.xyz)));
}

struct OnMap {
    vec2 pixel;
    float depth, texel;  // both in metres
    int side, left;      // in pixels; the side is 0 where there is no map
};

OnMap on_map(int lamp, vec3 point) {
    ivec2 maps = ivec2(lamp_texel(lamp, 3));
    int row = maps.x;
    if (maps.y == 6) {
        vec3 away = point - lamp_texel(lamp, 0).xyz, size = abs(away);
        int axis = size.x > max(size.y, size.z) ? 0 : size.y > size.z ? 1 : 2;
        row += 2 * axis + int(away[axis] < 0.0);
    }
    vec4 lens = maps.y == 0 ? vec4(0.0) : lamp_texel(row, 3);
    if (lens.y == 0.0) return OnMap(vec2(0.0), 0.0, 1.0, 0, 0);
    vec3 seen = vec4(point, 1.0) * mat3x4(lamp_texel(row, 0), lamp_texel(row, 1), lamp_texel(row, 2));
    float texel = (lens.w > 0.0 ? 1.0 : max(-seen.z, 1e-3)) / lens.x;
    return OnMap(clamp(seen.xy / texel, -1e6, 1e6) + 0.5 * lens.y, -seen.z, texel, int(lens.y), int(lens.z));
}

// The share of light that meshes let through, and the share of that which splats do. It weighs 4 x 4 texels that are
// `stride` apart, and a mesh less than `slack` nearer is taken to be the surface itself.
vec2 through(OnMap at, int stride, float slack) {
    vec2 corner = floor(at.pixel / stride - 1.5), splats = vec2(1e-4);
    float blocked = 0.0;
    for (int tap = 0; tap < (at.side > 0 ? 16 : 0); tap++) {
        vec2 cell = corner + vec2(tap & 3, tap >> 2), weights = 0.5 - 0.25 * abs(cell + 0.5 - at.pixel / stride);
        ivec2 texel = ivec2(cell) * stride + stride / 2;
        if (any(greaterThanEqual(uvec2(texel), uvec2(at.side)))) continue;
        vec2 nearest = texelFetch(shadow_maps, texel + ivec2(at.left, 0), 0).rg;
        if (nearest.x < at.depth - slack) blocked += weights.x * weights.y;
        else if (nearest.x < at.depth + slack) splats += weights.x * weights.y * vec2(nearest.y, 1.0);
    }
    return vec2(max(1.0 - blocked, 0.0), splats.x / splats.y);
}

float reaches_mesh(int lamp, vec3 point, vec3 normal, vec3 toward) {
    OnMap at = on_map(lamp, point);
    float facing = max(dot(normal, toward), 0.15);
    vec2 shares = through(at, 1, at.texel * (1.5 + 3.0 * sqrt(1.0 - min(facing * facing, 1.0)) / facing));
    return shares.x * shares.y;
}

// A scan has its own shadows in it already, so only meshes block its light.
float reaches_splat(int lamp, vec3 point, float size) {
    OnMap at = on_map(lamp, point);
    return through(at, int(clamp(size / at.texel, 1.0, 64.0)), 0.02).x;
}
#endif
