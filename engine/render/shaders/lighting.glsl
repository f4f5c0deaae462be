// Lamps, dimming, fog and exposure. Where none is in use, LIGHTING is not defined, and nothing is done.
// Points are along the world's axes, and from the eye.
#include "srgb.glsl"
#include "lamps.glsl"

#ifdef LIGHTING
uniform vec3 ambient;
uniform vec4 fog;  // its light, and how often it halves what is behind in a metre
uniform float exposure;
uniform mat3 view_to_world;
uniform bool parallel_rays;

float way_to(vec3 point) { return parallel_rays ? -dot(point, view_to_world[2]) : length(point); }

float clearness(float distance) { return exp2(-fog.a * distance); }

// From the light that leaves a point to what the picture shows of it.
vec3 filmed(vec3 light, float distance) { return to_srgb(exposure * mix(fog.rgb, light, clearness(distance))); }

// For a colour that has its own light in it, as a splat's has. `normal` is in view space, like `seen`, and is as long
// as the thing is flat. Shadows are blurred to its `size` in metres.
vec3 relit(vec3 color, vec3 seen, vec3 normal, float size) {
    vec3 light = ambient, point = view_to_world * seen;
#ifdef LAMPS
    // Scanned normals are rough, so a light wraps well round them.
    const float EDGE_ON = 0.45;
    float flatness = length(normal);
    normal = view_to_world * normal;
    for (int lamp = 0; lamp < lamp_count; lamp++) {
        vec3 toward, added = light_of(lamp, point, toward);
        added *= clamp(1.0 - (1.0 - EDGE_ON) * (flatness - dot(normal, toward)), 0.0, 1.0);
        if (added != vec3(0.0)) light += added * reaches_splat(lamp, point, size);
    }
#endif
    return filmed(to_linear(color) * light, way_to(point));
}
#else
const vec3 ambient = vec3(1.0);

float way_to(vec3 point) { return 0.0; }

float clearness(float distance) { return 1.0; }

vec3 filmed(vec3 light, float distance) { return to_srgb(light); }

vec3 relit(vec3 color, vec3 seen, vec3 normal, float size) { return color; }
#endif
