// A splat's alpha at an offset from its centre, in standard deviations.
float alpha_at(vec2 offset, float opacity) {
#ifdef EXACT
    float alpha = min(MOST_OPAQUE, opacity * exp(-0.5 * dot(offset, offset)));
    return alpha < FAINTEST ? 0.0 : alpha;
#else
    // (1 - x / n)^16 is within 1% of the Gaussian, and much cheaper where exp is not done in hardware.
    float falloff = max(0.0, 1.0 - dot(offset, offset) * (1.0 / 33.4));
    falloff *= falloff;
    falloff *= falloff;
    falloff *= falloff;
    return min(MOST_OPAQUE, opacity * falloff * falloff);
#endif
}
