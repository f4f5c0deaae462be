"""Spherical harmonics, in the order and with the signs that trainers use."""

from functools import lru_cache
from math import factorial, isqrt, pi, prod, sqrt

import numpy as np

from engine import Array

SH_CONSTANT = 0.28209479177387814
SH_SIZES = (1, 4, 9, 16, 25)


def from_colors(colors: Array) -> Array:
    """The constant term that gives these colours."""
    return np.asarray((colors - 0.5) / np.float32(SH_CONSTANT))


def basis(directions: Array, degree: int) -> Array:
    """(N, K): the value of each harmonic along each unit vector."""
    x, y, z = np.transpose(directions)
    terms = np.empty((SH_SIZES[degree], len(z)))
    for order in range(degree + 1):
        around = (x + 1j * y) ** order * (sqrt(2) if order else 1)
        before, legendre = 0, (-1) ** order * prod(range(1, 2 * order, 2))
        for band in range(order, degree + 1):
            size = sqrt((2 * band + 1) / (4 * pi) * factorial(band - order) / factorial(band + order))
            terms[band * (band + 1) - order] = size * legendre * around.imag
            terms[band * (band + 1) + order] = size * legendre * around.real
            before, legendre = legendre, ((2 * band + 1) * z * legendre - (band + order) * before) / (band + 1 - order)
    return terms.T


def turned(sh: Array, turn: Array) -> Array:
    """The (N, K, 3) coefficients of splats that have been turned, or mirrored, by an orthogonal 3 x 3 matrix."""
    count, terms, _ = sh.shape
    if terms == 1:
        return sh
    mixing = _mixing(tuple(turn.flat), isqrt(terms) - 1)
    return np.asarray(sh.reshape(count, 3 * terms) @ mixing).reshape(sh.shape)


@lru_cache(8)
def _mixing(turn: tuple[float, ...], degree: int) -> Array:
    directions = np.sin(np.outer(np.arange(1, 101), np.sqrt([2, 3, 5])))  # any will do that are spread all round
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    mixing = np.linalg.lstsq(basis(directions @ np.reshape(turn, (3, 3)).T, degree), basis(directions, degree))[0]
    return np.kron(mixing.T.round(12), np.eye(3)).astype(np.float32)
