"""Chooses a cut through trees: one node on each path from a root to a leaf, so there is no hole and nothing twice.

A node is opened if its priority is above a threshold that all trees share. That is lowered, in a few rounds of array
arithmetic, until the cut is as large as the budget. The result does not depend on the rounds.
"""

from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from engine import Array
from splat_plugin.lod.branches import Branches, SplatBranches
from splat_plugin.lod.cover import Cover
from splat_plugin.lod.eyes import Eye, Judge, best_of

FINEST = 1.0  # pixels
FIRST_GUESS = 32.0
COARSE_SHARE, MOST_COARSE = 0.4, 250_000
BELOW_PARENT = np.float32(0.999)


class NoTreeError(ValueError):
    def __init__(self, branches: Branches) -> None:
        super().__init__("it is damaged: its nodes do not form a tree")
        self.branches = branches


@dataclass
class Generation:
    nodes: Array
    priorities: Array
    above: Array
    """The priority of each one's parent, which is always greater."""
    is_opened: Array


class Descent:
    """Into one tree, for one entity."""

    def __init__(self, branches: Branches, judge: Judge, by_worth: bool = False) -> None:
        self.branches, self._judge, self._by_worth = branches, judge, by_worth
        self.needs = np.zeros(len(branches.tree.part_counts), np.float32)
        self._generations: list[Generation] = []
        self._reached, self._visited = inf, 0
        roots = branches.roots(self.needs)
        self.count = int(branches.costs(roots).sum())
        self._add(roots, np.full(len(roots), inf, np.float32))

    def descend(self, threshold: float) -> list[tuple[Array, Array]]:
        """Open all nodes above it. Gives their priorities, and the splats that each has added."""
        branches, openings = self.branches, []
        due = [
            (one, np.flatnonzero((one.priorities > threshold) & (one.priorities <= self._reached)))
            for one in self._generations
        ]
        self._reached = threshold
        while due := [(one, rows) for one, rows in due if len(rows)]:
            nodes = np.concatenate([one.nodes.take(rows) for one, rows in due])
            priorities = np.concatenate([one.priorities.take(rows) for one, rows in due])
            counts, children = branches.children(nodes, priorities, self.needs)
            is_opened, start = counts > 0, 0
            for one, rows in due:
                one.is_opened[rows] = is_opened[start : (start := start + len(rows))]
            if not len(children):
                break
            firsts = (counts.cumsum() - counts)[is_opened]
            added = np.add.reduceat(branches.costs(children), firsts) - branches.costs(nodes)[is_opened]
            openings.append((priorities[is_opened], added))
            self.count += int(added.sum())
            newest = self._add(children, priorities.repeat(counts))
            due = [(newest, np.flatnonzero(newest.priorities > threshold))]
        return openings

    def cut(self, threshold: float) -> Array:
        """Addresses. Neighbours among them are mostly neighbours in space."""
        kept = [
            one.nodes[(one.above > threshold) & ~(one.is_opened & (one.priorities > threshold))]
            for one in self._generations
        ]
        return self.branches.addresses(np.concatenate(kept))

    def _add(self, nodes: Array, above: Array) -> Generation:
        self._visited += len(nodes)
        if nodes.dtype != object and self._visited > sum(self.branches.counts.values()):
            raise NoTreeError(self.branches)
        priorities = self.branches.priorities(nodes, self._judge) * (
            self.branches.worths(nodes) if self._by_worth else 1
        )
        priorities = np.fmin(priorities, np.minimum(above * BELOW_PARENT, 1e30))
        self._generations.append(Generation(nodes, priorities, above, np.zeros(len(nodes), bool)))
        return self._generations[-1]


def select(descents: list[Descent], budget: float = inf, guess: float = FIRST_GUESS) -> float:
    """The lowest threshold whose cuts keep to the budget. Roots are in them even if they alone exceed it."""
    threshold = max(2 * guess, FINEST) if budget < inf else FINEST
    while True:
        before = sum(descent.count for descent in descents)
        threshold = float(np.float32(threshold))
        openings = [opening for descent in descents for opening in descent.descend(threshold)]
        count = sum(descent.count for descent in descents)
        if count > budget and openings:
            priorities, added = map(np.concatenate, zip(*openings, strict=True))
            order = priorities.argsort()[::-1]
            return float(priorities[order[(added[order].cumsum() > budget - before).argmax()]])
        if threshold <= FINEST:
            return FINEST
        threshold = max(threshold * min(max(0.93 * sqrt(count / budget), 0.4), 0.93), FINEST)


def uncovered(sights: list[tuple[Branches, list[Eye]]], budget: float, guess: float) -> list[Descent]:
    """Descents whose first eyes know what a coarse cut hides from them. Without a budget, nothing counts as hidden."""
    hiders = [(branches, eyes[0]) for branches, eyes in sights if isinstance(branches, SplatBranches)]
    if budget < inf and hiders and not hiders[0][1].orthographic:
        cover, coarse = Cover(), [Descent(branches, best_of([eye])) for branches, eye in hiders]
        threshold = select(coarse, min(budget * COARSE_SHARE, MOST_COARSE), guess)
        for descent, (branches, eye) in zip(coarse, hiders, strict=True):
            cut = descent.cut(threshold)
            eye.add_to(cover, branches.shelf.spheres.take(cut, axis=0).T[:3], branches.shelf.areas.take(cut))
        cover.close()
        sights = [(branches, [eyes[0]._replace(cover=cover), *eyes[1:]]) for branches, eyes in sights]
    return [Descent(branches, best_of(eyes), by_worth=budget < inf) for branches, eyes in sights]
