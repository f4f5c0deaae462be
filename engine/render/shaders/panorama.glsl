// A panorama runs from -z round to the right, with that direction in its middle, and from the top down.
const float PI = 3.14159265;
const vec2 SHARP = vec2(512.0, 256.0), BLURRED = vec2(64.0, 32.0);
const int BLURS = 4;
const vec4 ROUGHNESSES = vec4(0.2, 0.4, 0.65, 1.0);  // that each blur is for; the last is also what a matte surface gets

vec2 place_of(vec3 ray) { return vec2(0.5 + atan(ray.x, 1e-20 - ray.z) / (2.0 * PI), acos(clamp(ray.y, -1.0, 1.0)) / PI); }

vec3 ray_at(vec2 place) {
    vec2 angles = (place - 0.5) * vec2(2.0 * PI, -PI);
    return vec3(sin(angles.x) * cos(angles.y), sin(angles.y), -cos(angles.x) * cos(angles.y));
}
