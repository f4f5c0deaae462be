// A Gaussian at an offset from its centre, in standard deviations.
float falloff_at(vec2 offset) {
#ifdef EXACT
    return exp(-0.5 * dot(offset, offset));
#else
    // (1 - x / n)^16 is within 1% of it, and much cheaper where exp is not done in hardware.
    float falloff = max(0.0, 1.0 - dot(offset, offset) * (1.0 / 33.4));
    falloff *= falloff;
    falloff *= falloff;
    falloff *= falloff;
    return falloff * falloff;
#endif
}

// A stacked splat's opacity is given as less than zero.
float alpha_at(vec2 offset, float opacity) {
    float falloff = falloff_at(offset), alpha = min(MOST_OPAQUE, opacity * falloff);
#ifdef STACKED
    if (opacity < 0.0) alpha = stacked_alpha(-opacity, falloff);
#endif
#ifdef EXACT
    if (alpha < FAINTEST) alpha = 0.0;
#endif
    return alpha;
}
