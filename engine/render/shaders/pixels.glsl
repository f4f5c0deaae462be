// What shader.py puts around a fragment shader to run it as a kernel.
layout(local_size_x = 16, local_size_y = 8) in;

uniform ivec4 viewport;

ivec2 pixel_of_thread() { return viewport.xy + ivec2(gl_GlobalInvocationID.xy); }

FRAGMENT

void main() {
    if (any(greaterThanEqual(ivec2(gl_GlobalInvocationID.xy), viewport.zw))) return;
    ivec2 pixel = pixel_of_thread();
    shade();
STORES
}
