"""The size of a game's rewards, which tolerances follow so that their unit does not matter.

A forbidden action is often written as a huge penalty. A tolerance that followed it would be wider
than the value itself, so rewards that dwarf the others are left out.
"""

from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import InputError, TooLargeError
from zerosum.games import Game, Playable
from zerosum.games.known.expansion import Expansion
from zerosum.games.known.rules_engine import spread
from zerosum.games.known.schedule import Schedule

_GREATEST_VALUE = 1e300  # leaves room for sums below the largest float
# Ordinary rewards span this many powers of two. Fewer would solve ordinary games more finely than
# asked, which takes time; more would let larger penalties widen the tolerance.
_OCTAVES = 6
_THIN = 32  # a size is rare if the next few powers of two hold this many times as many rewards
_MOST_SCANNED = 5_000_000  # joint actions that are tabulated only to see their rewards


class Scale(NamedTuple):
    """Of the ordinary rewards."""

    width: float  # of their range; their size, if they are all alike
    size: float  # the largest in magnitude


_scales: WeakKeyDictionary[Playable, Scale] = WeakKeyDictionary()


def scale_of(game: Playable) -> Scale:
    """This needs the game's table."""
    if game not in _scales:
        _scales[game] = _scale_of_table(game.table, game.spec.reward_range)
    return _scales[game]


def reward_scale(game: Playable) -> float:
    """The width of the ordinary rewards; as declared or sampled, for rules that need no table."""
    with suppress(TooLargeError):
        declared = game.spec.reward_range
        if declared is None and _is_large_and_streamed(game):
            return _scale_of_table(game.expand(spread(0, len(game.spec.states))), None).width
        if declared is None or _plans_on_table(game.schedule()):
            return scale_of(game).width
    low, high = game.spec.reward_range or (0.0, 0.0)
    return high - low or abs(high)


def _is_large_and_streamed(game: Playable) -> bool:
    large = isinstance(game, Game) and game.cells > _MOST_SCANNED
    return large and game.schedule().blocks_of is not None


def _plans_on_table(schedule: Schedule) -> bool:
    blocks = () if schedule.blocks_of is not None else schedule.blocks()
    return any(block.tabulated for _, block in blocks)


def _scale_of_table(table: Expansion, declared: tuple[float, float] | None) -> Scale:
    low, high = declared or table.reward_range()
    parts = table.rewards, table.lotteries.rewards
    limit = _ordinary_limit(np.concatenate([part[part != 0] for part in parts]))
    if max(high, -low) > limit > 0:
        ordinary = np.concatenate([part[abs(part) <= limit] for part in parts])
        low, high = max(low, float(ordinary.min())), min(high, float(ordinary.max()))
        if not low < high:
            low, high = 0.0, float(abs(ordinary).max())
    return Scale(high - low or abs(high), max(high, -low))


def _ordinary_limit(rewards: Floats) -> float:
    """A few powers of two above the least common size. Continuous rewards have a thin tail of
    tiny ones, which is passed over.
    """
    if not len(rewards):
        return 0.0
    exponents = np.frexp(rewards)[1]
    counts = np.bincount(exponents - (least := int(exponents.min())))
    for octave in np.flatnonzero(counts):
        if _THIN * counts[octave] >= counts[octave + 1 : octave + 1 + _OCTAVES].sum():
            break
    return 2.0 ** min(least + int(octave) + _OCTAVES, 1023)


def check_scale(game: Playable) -> Playable:
    if not max(map(abs, game.spec.value_range() or (0,))) < _GREATEST_VALUE:
        raise InputError(f"values could pass {_GREATEST_VALUE:g}: scale the rewards down")
    return game
