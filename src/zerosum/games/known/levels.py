"""The positions of batched rules in the order of their levels, whatever their numbering."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.games.known import checked_rules as checked
from zerosum.games.known.large_arrays import filled
from zerosum.games.known.rules import Rules

# Positions that are sorted together. More make fewer runs to keep, and leave the cache.
_SPAN = 2**17

Run = range | Array  # positions of one level


def by_level(rules: Rules, most: int) -> Iterator[Ints]:
    """Batches of up to `most` positions of one level: its states, then its chance positions."""
    runs = _runs(rules)
    for key in sorted(runs):
        yield from _batches(runs.pop(key), most)


def _runs(rules: Rules) -> dict[tuple[int, bool], list[Run]]:
    """By level, and by whether they are chance positions."""
    size, runs = rules.states + rules.chances, defaultdict(list)
    order = cache(lambda: filled((size,), np.uint32(0)))  # rules numbered by level need none
    edges = [*range(0, rules.states, _SPAN), *range(rules.states, size, _SPAN), size]
    for first, stop in pairwise(edges):
        positions: Run = range(first, stop)
        levels = np.asarray(checked.levels(rules, np.arange(first, stop)))
        if (levels[1:] < levels[:-1]).any() and (levels[1:] > levels[:-1]).any():
            above = levels - levels.min()  # NumPy sorts short integers in linear time
            ranked = np.argsort(above.astype(np.min_scalar_type(above.max())), kind="stable")
            order()[first:stop] = first + ranked
            positions, levels = order()[first:stop], levels[ranked]
        changes = np.flatnonzero(levels[1:] != levels[:-1]) + 1
        for begin, end in pairwise([0, *changes.tolist(), len(levels)]):
            runs[int(levels[begin]), first >= rules.states].append(positions[begin:end])
    return runs


def _batches(runs: Iterable[Run], most: int) -> Iterator[Ints]:
    """Long runs are cut, and short ones joined."""
    parts, room = [], most
    for run in runs:
        done = 0
        while done < len(run):
            part = run[done : done + room]
            parts.append(np.arange(part.start, part.stop) if isinstance(part, range) else part)
            done, room = done + len(part), room - len(part)
            if not room:
                yield np.concatenate(parts, dtype=np.int64)
                parts, room = [], most
    if parts:
        yield np.concatenate(parts, dtype=np.int64)
