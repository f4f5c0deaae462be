// What a fragment shader writes in the opaque pass.
layout(location = 0) out vec4 color;  // sRGB, and the share of that which the shade of meshes may darken
layout(location = 1) out vec4 depth;  // metres along the view axis, in its first number
layout(location = 2) out int id;      // the entity's number
