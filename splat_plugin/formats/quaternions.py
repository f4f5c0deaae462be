"""The ways in which formats store a unit quaternion in three numbers."""

import numpy as np

from engine import Array


class SmallestThree:
    """The largest component is left out, and made positive. The others lie within ±1/√2."""

    def __init__(self, order: str) -> None:
        """`order` is that in which the format counts the components."""
        places = ["xyzw".index(letter) for letter in order]
        self._numbers = np.argsort(places)
        self._places = np.transpose([[*places[:index], *places[index + 1 :], places[index]] for index in range(4)])

    def encode(self, rotations: Array) -> tuple[Array, Array]:
        """The number of the largest, and the (3, N) others times √2."""
        largest = self._numbers.take(np.abs(rotations).argmax(axis=1))
        values = rotations.take(self._places.take(largest, axis=1) + np.arange(0, rotations.size, 4))
        return largest, values[:3] * np.copysign(np.float32(2**0.5), values[3])

    def decode(self, largest: Array, others: Array) -> Array:
        """Of length √2."""
        rotations = np.empty((len(largest), 4), np.float32)
        places = self._places.take(largest, axis=1) + np.arange(0, rotations.size, 4)
        rotations.ravel()[places[:3]] = others
        rotations.ravel()[places[3]] = np.sqrt(np.maximum(0, 2 - np.square(others).sum(axis=0)))
        return rotations


def with_w(xyz: Array) -> Array:
    return np.column_stack([xyz, np.sqrt(np.maximum(0, 1 - np.einsum("ij,ij->i", xyz, xyz)))])


def positive_w(rotations: Array) -> Array:
    return np.asarray(rotations * np.copysign(np.float32(1), rotations[:, 3:]))


def from_exponential(vectors: Array) -> Array:
    """From (3, N) axes whose length is the angle, in half turns."""
    lengths = np.sqrt(np.square(vectors).sum(axis=0))
    halves = lengths * np.float32(np.pi / 2)
    return np.column_stack([*(vectors * (np.sin(halves) / np.maximum(lengths, 1e-20))), np.cos(halves)])


def to_exponential(rotations: Array) -> Array:
    *xyz, w = positive_w(rotations).T
    lengths = np.sqrt(np.square(xyz).sum(axis=0))
    return np.asarray(xyz * (np.arctan2(lengths, w) / np.maximum(lengths * np.float32(np.pi / 2), 1e-20)))
