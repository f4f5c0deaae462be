// From mesh.vert to any of its fragment shaders. Places are along the world's axes, and from the eye.
VARYING vec3 point;
VARYING vec4 normal_and_depth, picture_at;
flat VARYING vec4 tint;
flat VARYING vec4 gloss;  // metallic, roughness, whether it is lit, and -1 if it is mirrored
flat VARYING int entity;
#ifdef GLOWS
flat VARYING vec3 glow;
#endif
#ifdef VERTEX_COLORS
VARYING vec4 paint;
#endif
#ifdef TANGENTS
VARYING vec4 along_u;
#endif
#ifdef PROBES
flat VARYING vec3 probe_mix;
flat VARYING vec4 key_light;
#endif
