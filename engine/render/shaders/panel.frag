// White letters on a dark, half-clear ground.
uniform sampler2D letters;
in vec2 at;
out vec4 color;

void main() {
    float ink = texture(letters, at).r;
    color = vec4(vec3(ink), mix(0.55, 1.0, ink));
}
