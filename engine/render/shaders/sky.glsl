#include "panorama.glsl"

#ifdef SKY
uniform vec3 sky_color;
uniform mat3 to_sky;
uniform sampler2D sky_picture;

// `spread` is the angle between two pixels.
vec3 sky_along(vec3 ray, float spread) {
#ifdef SKY_PICTURE
    float level = log2(spread * textureSize(sky_picture, 0).y / PI);
    return sky_color * textureLod(sky_picture, place_of(to_sky * ray), level).rgb;
#else
    return sky_color;
#endif
}
#endif
