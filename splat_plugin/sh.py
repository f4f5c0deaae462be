"""Spherical harmonics, in the order and with the signs that trainers use."""

from math import isqrt

import numpy as np

from engine import Array


def basis(directions: Array, degree: int) -> Array:
    """(N, K): the value of each harmonic along each unit vector."""
    from scipy.special import sph_harm_y  # slow to import

    polar, azimuth = np.arccos(directions[:, 2].clip(-1, 1)), np.arctan2(directions[:, 1], directions[:, 0])
    terms = []
    for band in range(degree + 1):
        for order in range(-band, band + 1):
            value = sph_harm_y(band, abs(order), polar, azimuth)  # type: ignore[arg-type]
            terms.append((value.imag if order < 0 else value.real) * (np.sqrt(2) if order else 1))
    return np.column_stack(terms)


def turned(sh: Array, turn: Array) -> Array:
    """The (N, K, 3) coefficients of splats that have been turned by a 3 x 3 rotation."""
    degree = isqrt(sh.shape[1]) - 1
    if not degree:
        return sh
    directions = np.random.default_rng(0).normal(size=(100, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    mixing = np.linalg.lstsq(basis(directions @ turn.T, degree), basis(directions, degree))[0]
    return np.asarray(mixing.astype(np.float32) @ sh)
