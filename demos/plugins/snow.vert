#include "lighting.glsl"

uniform mat4 to_view, projection;
uniform vec3 size;
uniform float time;

out vec2 corner;
flat out vec4 color_and_depth;

const float RADIUS = 0.012, SPEED = 0.8;

// Three numbers from 0 to 1, by hashing.
vec3 scattered(uint flake) {
    uvec3 bits = (flake + 1u) * uvec3(0x9E3779B1u, 0x85EBCA77u, 0xC2B2AE3Du);
    bits = (bits ^ bits >> 15) * 0x2C1B3C6Du;
    return vec3((bits ^ bits >> 12) * 0x297A2D39u >> 8) / 16777216.0;
}

void main() {
    vec3 start = scattered(uint(gl_InstanceID));
    vec2 sway = 0.1 * sin(time + 40.0 * start.zx);
    vec3 place = (fract(start + vec3(sway.x, -SPEED * time, sway.y) / size) - 0.5) * size;
    vec3 seen = (to_view * vec4(place, 1.0)).xyz;
    corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
    color_and_depth = vec4(relit(vec3(0.95), seen, vec3(0.0), RADIUS), -seen.z);
    gl_Position = projection * vec4(seen.xy + RADIUS * corner, seen.z, 1.0);
}
