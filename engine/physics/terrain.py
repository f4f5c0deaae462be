"""What a collider gives in place of a shape when it is too large to hold whole."""

from abc import ABC, abstractmethod
from typing import TypeAlias

from engine.maths import Array
from engine.physics.shape import Shape

Square: TypeAlias = tuple[int, int]


class Terrain(ABC):
    """Static ground in squares, of which physics holds only those near something that moves.

    `to_grid` is 4 x 4, from the entity's frame to one with y up, where square (i, j) runs from x = i and z = j to the
    next whole numbers. `bounds` are two corners there, with nothing outside them.
    """

    to_grid: Array
    bounds: Array

    @abstractmethod
    def ask(self, squares: list[Square]) -> None:
        """Get these ready, the first ones first, and let go of all others."""

    @abstractmethod
    def shapes(self, square: Square, wait: bool) -> list[Shape] | None:
        """Of a square that was asked for, or None if they are still to come.

        Physics takes one in each step, so they should be small. They reach half a metre into the next squares.
        """

    @abstractmethod
    def starts(self, wait: bool) -> Array | None:
        """Points in the entity's frame near which there may be a place to stand, or None if they are still to come."""

    @abstractmethod
    def close(self) -> None:
        """Physics has no more use for it."""
