"""A model's animations, as tables from which all channels are sampled at once."""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from engine.maths import Array
from engine.model.source import Source

PATHS = "translation", "rotation", "scale"
ROTATION = PATHS.index("rotation")
STRAIGHT = 1e-6  # radians: an arc so short that going along it is linear
HERMITE = np.array([(1, 0, 0, 0), (0, 1, 0, 0), (-3, -2, 3, -1), (2, 1, -2, 1)])


class Curve(NamedTuple):
    """One channel: a polynomial for before the first key, and for after each."""

    times: Array
    terms: Array
    """(keys + 1, 2 or 4, 4), the constant first."""
    arcs: Array
    """The angle between the quaternions at the ends of each piece."""


class Clip:
    def __init__(self, curves: dict[int, Curve], rest: Array, seconds: float) -> None:
        """`curves` is by the row of a pose that each one moves."""
        self.seconds, self._rest, self._rows = seconds, rest, np.array(list(curves), np.intp)
        if not curves:
            return
        # The channels are laid end to end in time, so that one search finds the piece of each.
        self._offsets = np.arange(len(curves)) * (seconds + 2)
        self._starts = np.concatenate(
            [np.append(-1, curve.times) + offset for curve, offset in zip(curves.values(), self._offsets, strict=True)]
        )
        rates = 1 / np.diff(self._starts, append=np.inf).clip(1e-9)
        arcs = np.concatenate([curve.arcs for curve in curves.values()]).clip(STRAIGHT)
        self._pieces = np.column_stack([self._starts + 0.5 / rates.clip(1e-9), rates * arcs, 0.5 / np.tan(arcs / 2)])
        degree = max(curve.terms.shape[1] for curve in curves.values())
        padded = [np.pad(c.terms, ((0, 0), (0, degree - c.terms.shape[1]), (0, 0))) for c in curves.values()]
        self._terms = np.concatenate(padded).transpose(1, 0, 2).copy()

    def pose(self, time: float) -> Array:
        """A row for each of the rig's channels. Quaternions are not yet of unit length."""
        pose = self._rest.copy()
        if len(self._rows):
            times = self._offsets + time
            pieces = self._starts.searchsorted(times, "right") - 1
            middles, rates, gains = self._pieces.take(pieces, 0).T
            # The share of the chord that lies under that share of the arc, which makes a slerp of a lerp.
            shares = (0.5 + gains * np.tan((times - middles) * rates))[:, None]
            values, *lower = self._terms.take(pieces, 1)[::-1]
            for term in lower:
                values = values * shares + term
            pose[self._rows] = values
        return pose


class Rig:
    """The clips of a model, and the channels that any of them moves. A pose has a row of four for each."""

    def __init__(self, source: Source, places: dict[int, int], rest: tuple[Array, Array, Array]) -> None:
        """`places` takes the file's node numbers to rows of `rest`: positions, rotations and scales."""
        animations = source.json.get("animations", [])
        samplers = [dict(_channels(animation, places)) for animation in animations]
        channels = sorted(set().union(*samplers))
        paths, nodes = np.array(channels, np.intp).reshape(-1, 2).T
        self.rows = [slice(*paths.searchsorted([path, path + 1])) for path in range(len(PATHS))]
        self.nodes = [nodes[rows] for rows in self.rows]
        """For positions, rotations and scales: which nodes those rows of a pose are of."""
        at_rest = self.gather(rest, self.nodes)
        row_of = {channel: row for row, channel in enumerate(channels)}
        self.clips: dict[str, Clip] = {}
        for number, (animation, used) in enumerate(zip(animations, samplers, strict=True)):
            source.claim(at_rest.size)
            curves = {row_of[channel]: _curve(source, sampler, channel[0]) for channel, sampler in used.items()}
            inputs = {sampler["input"] for sampler in animation["samplers"]}
            seconds = max((float(source.floats(times).max()) for times in inputs), default=0)
            name = str(animation.get("name") or f"animation {number}")
            names = (f"{name} {copy}" if copy > 1 else name for copy in count(1))
            self.clips[next(name for name in names if name not in self.clips)] = Clip(curves, at_rest, max(seconds, 0))

    def gather(self, arrays: tuple[Array, Array, Array], places: list[Array]) -> Array:
        """The pose that those places of positions, rotations and scales hold."""
        pose = np.zeros((self.rows[-1].stop, 4))
        for rows, array, chosen in zip(self.rows, arrays, places, strict=True):
            pose[rows, : array.shape[1]] = array[chosen]
        return pose

    def normalise(self, pose: Array) -> Array:
        turns = pose[self.rows[ROTATION]]
        turns[:, 3] += 1e-30  # a cubic can pass through zero
        turns /= np.sqrt((turns * turns).sum(axis=1, keepdims=True))
        return pose

    def blend(self, start: Array, end: Array, share: float) -> Array:
        rows, end = self.rows[ROTATION], end.copy()
        end[rows] *= np.copysign(1, (start[rows] * end[rows]).sum(axis=1, keepdims=True))  # the short way round
        return self.normalise(start + share * (end - start))


def _channels(animation: dict[str, Any], places: dict[int, int]) -> Iterator[tuple[tuple[int, int], dict[str, Any]]]:
    for channel in animation["channels"]:
        path, node = channel["target"]["path"], channel["target"].get("node")
        if path in PATHS and node in places:
            yield (PATHS.index(path), places[node]), animation["samplers"][channel["sampler"]]


def _curve(source: Source, sampler: dict[str, Any], path: int) -> Curve:
    times, values = source.floats(sampler["input"])[:, 0].astype(float), source.floats(sampler["output"]).astype(float)
    kind = sampler.get("interpolation", "LINEAR")
    per_key = {"STEP": 1, "LINEAR": 1, "CUBICSPLINE": 3}[kind]
    if values.shape != (per_key * len(times), 4 if path == ROTATION else 3) or (np.diff(times) < 0).any():
        raise ValueError("it is damaged: an animation's times are out of order, or do not match its values")
    values = np.pad(values, ((0, 0), (0, 4 - values.shape[1])))
    keys = values[per_key // 2 :: per_key]
    terms, arcs = np.zeros((len(keys) + 1, per_key + 1, 4)), np.zeros(len(keys) + 1)
    if kind == "CUBICSPLINE":
        spans = np.diff(times)[:, None]
        terms[1:-1] = HERMITE @ np.stack([keys[:-1], spans * values[2:-1:3], keys[1:], spans * values[3::3]], axis=1)
    elif kind == "LINEAR":
        ends = keys[1:]
        if path == ROTATION:
            keys = keys / np.linalg.norm(keys, axis=1, keepdims=True).clip(1e-30)
            cosines = (keys[:-1] * keys[1:]).sum(axis=1)
            ends, arcs[1:-1] = keys[1:] * np.copysign(1, cosines)[:, None], np.arccos(np.abs(cosines).clip(0, 1))
        terms[1:-1, 1] = ends - keys[:-1]
    terms[0, 0], terms[1:, 0] = keys[0], keys
    return Curve(times.clip(0), terms, arcs)
