// A tinted picture, over a backing with round corners or over a dark outline of itself.
uniform sampler2D picture;  // times its alpha
uniform vec2 extent;
uniform vec4 tint, backing;
uniform float radius, outline;  // in pixels
in vec2 at;
out vec4 color;

const float OUTLINE_ALPHA = 0.6;

void main() {
    vec2 past_straight = max(abs(at - extent / 2.0) - extent / 2.0 + radius, 0.0);
    vec4 under = vec4(backing.rgb, 1.0) * backing.a * clamp(radius + 0.5 - length(past_straight), 0.0, 1.0);
    if (outline > 0.0) {
        for (int i = 0; i < 9; i++) {
            float ink = textureLod(picture, (at + outline * vec2(i % 3 - 1, i / 3 - 1)) / extent, 0.0).a;
            under.a = max(under.a, OUTLINE_ALPHA * tint.a * ink);
        }
    }
    vec4 over = textureLod(picture, at / extent, 0.0) * vec4(tint.rgb, 1.0) * tint.a;
    color = over + (1.0 - over.a) * under;
}
