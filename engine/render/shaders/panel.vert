uniform vec2 corner, extent;  // as shares of the window
out vec2 at;

void main() {
    vec2 unit = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    at = vec2(unit.x, 1.0 - unit.y);
    gl_Position = vec4((corner + unit * extent) * 2.0 - 1.0, 0.0, 1.0);
}
