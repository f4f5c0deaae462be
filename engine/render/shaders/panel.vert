uniform vec2 corner, extent, window;  // in pixels, from the top left
out vec2 at;

void main() {
    at = extent * vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(((corner + at) / window * 2.0 - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
