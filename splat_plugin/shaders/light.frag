#include "light.glsl"

out float light;

void main() { light = light_in(ivec2(gl_FragCoord.xy)); }
