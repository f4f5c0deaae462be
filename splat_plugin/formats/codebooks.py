"""A few values to stand for many: a codebook of numbers, and a palette of vectors."""

import numpy as np

from engine import Array
from splat_plugin.lazy import batches
from splat_plugin.progress import Progress

GROUPS = 256
ROUNDS = 5
ROWS_PER_ENTRY = 24  # to learn from; more change the entries little


def codebook(values: Array) -> tuple[Array, Array]:
    """256 ascending values, and the place there of the nearest to each."""
    distinct, counts = np.unique(values, return_counts=True)
    book = np.pad(distinct, (0, max(0, 256 - len(distinct))), "edge")
    if len(distinct) > 256:
        # A quarter of the entries go where they lower the mean error, and the rest evenly, to bound the worst.
        gaps = np.diff(distinct.astype(np.float64))
        shares = _shares(np.cbrt(gaps * gaps * counts[1:])) + 3 * _shares(gaps)
        along = np.concatenate([[0], shares.cumsum()])
        book = distinct[np.interp(np.linspace(0, along[-1], 256), along, np.arange(len(along))).round().astype(int)]
        commonest = distinct[counts.argmax()]  # such as the zero of a matt surface
        if counts.max() > values.size / 256:
            book[np.abs(book - commonest).argmin()] = commonest
    return book, _places(values, book[:-1] / 2 + book[1:] / 2)


def _shares(needs: Array) -> Array:
    """Of the entries. A gap gets one at most, however wide it is, as nothing lies within it."""
    while needs.max() > 1.01 * (most := needs.sum() / 255):
        needs = np.minimum(needs, most)
    return np.asarray(needs / needs.sum())


def _places(values: Array, borders: Array) -> Array:
    """As `searchsorted`, but with no branch to mispredict, so three times as fast."""
    places = np.zeros(values.shape, np.uint8)
    for rows in batches(len(values)):
        some, found = values[rows].copy(), np.zeros(values[rows].shape, np.intp)
        for step in 128, 64, 32, 16, 8, 4, 2, 1:
            found += step * (some > borders[step - 1 :].take(found, mode="wrap"))
        places[rows] = found
    return places


def palette(rows: Array, size: int, progress: Progress) -> tuple[Array, Array]:
    """At most `size` vectors, and the number of the one that stands for each row. Exact if so few rows differ.

    Otherwise it is k-means in two tiers: into groups, and then within each. That takes a hundredth of the work.
    """
    distinct, kind_of, weights = _distinct(rows)
    if len(distinct) <= size:
        return rows[distinct], kind_of
    groups = _nearest(rows, distinct, _means(rows, distinct, weights, GROUPS))
    counts = np.bincount(groups)
    members = [part for part in np.split(groups.argsort(kind="stable"), counts.cumsum()) if len(part)]
    # Groups with a wide spread get more entries than their share.
    needs = np.array([len(part) * rows[distinct[part[:2048]]].std(axis=0).sum() for part in members]) + 1e-20
    sizes = 1 + (needs / needs.sum() * (size - len(members))).astype(int)

    found, labels, first = [], np.empty(len(distinct), np.intp), 0
    for part, share in zip(members, sizes, strict=True):
        found.append(_means(rows, distinct[part], weights[part], share))
        labels[part] = first + _nearest(rows, distinct[part], found[-1])
        first += len(found[-1])
        progress(first / size)
    return np.concatenate(found), labels[kind_of]


def _distinct(rows: Array) -> tuple[Array, Array, Array]:
    """One row of each kind, the kind of each row, and how many there are of each. Told apart by a 64-bit hash."""
    factors = np.random.default_rng(0).integers(1 << 64, size=rows.shape[1], dtype=np.uint64) | np.uint64(1)
    hashes = np.concatenate([rows[some].view(np.uint32) @ factors for some in batches(len(rows))])
    _, kind_of, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    distinct = np.empty(len(counts), np.intp)
    distinct[kind_of] = np.arange(len(rows))
    return distinct, kind_of, counts


def _means(rows: Array, chosen: Array, weights: Array, count: int) -> Array:
    """Lloyd's rounds. `chosen` is in the order of a hash, so its first rows are a fair sample."""
    most = max(ROWS_PER_ENTRY * count, 1 << 15 if count == GROUPS else 0)
    some, weights = rows[chosen[:most]], weights[:most].astype(np.float32)
    entries, everyone = some[:count].copy(), np.arange(len(some))
    for _ in range(ROUNDS if count < len(some) else 0):
        labels = _nearest(some, everyone, entries)
        order = labels.astype(np.uint16).argsort(kind="stable")  # by radix
        used, starts = np.unique(labels[order], return_index=True)
        totals = np.add.reduceat(some[order] * weights[order, None], starts)
        entries[used] = totals / np.add.reduceat(weights[order], starts)[:, None]
    return entries


def _nearest(rows: Array, chosen: Array, entries: Array) -> Array:
    # A column of ones lets one product give r·e - |e|²/2, which is greatest for the nearest entry.
    against = np.vstack([entries.T, np.square(entries).sum(axis=1) / -2])
    step = max(64, (1 << 18) // len(entries))
    block, labels = np.ones((step, len(against)), np.float32), np.empty(len(chosen), np.intp)
    for start in range(0, len(chosen), step):
        some = chosen[start : start + step]
        block[: len(some), :-1] = rows[some]
        labels[start : start + step] = (block[: len(some)] @ against).argmax(axis=1)
    return labels
