"""Asks batched rules, and refuses answers that they may not give."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.errors import InputError
from zerosum.games import kernels
from zerosum.games.known.expansion import END, Lotteries
from zerosum.games.known.rules import Rules
from zerosum.games.known.table import PROBABILITY_TOLERANCE
from zerosum.games.labels import CodedLabels
from zerosum.games.spec import check_count
from zerosum.games.states.reader import check_action_lists

_MOST_POSITIONS = 2**62  # their numbers must fit in 64 bits


def check_rules(rules: Any) -> Rules:
    if not isinstance(rules, Rules):
        raise InputError(f"rules must be an instance of a zerosum.Rules subclass, not {rules!r}")
    size = check_count("the rules' states", getattr(rules, "states", None), 1, _MOST_POSITIONS)
    size += check_count("the rules' chances", rules.chances, 0, _MOST_POSITIONS)
    if check_count("the rules' start", rules.start, least=0) >= size:
        raise InputError(f"the rules' start, {rules.start}, is not one of their {size} positions")
    if rules.chances and type(rules).chance is Rules.chance:
        raise InputError("rules with chance positions must define chance()")
    actions = getattr(rules, "actions", None)
    if not (
        isinstance(actions, tuple | list) and all(isinstance(x, Sized) and len(x) for x in actions)
    ):
        raise InputError(f"the rules' actions must be two lists of labels, not {actions!r}")
    check_action_lists("every state", actions)
    if CodedLabels(rules.states, rules.label, rules.code).find(rules.label(0)) != 0:
        raise InputError(f"code() must undo label(), but does not turn {rules.label(0)!r} into 0")
    return rules


def levels(rules: Rules, positions: Ints) -> Ints | None:
    found = rules.level(positions)
    if found is None:
        return None
    fitted = _fitted("level", found, positions.shape, np.int64)
    if fitted.min() < 1:
        raise InputError(
            f"level() is {fitted.min()} at position {positions[fitted.argmin()]}, "
            "but even the last step needs a level of 1"
        )
    return fitted


def legal(rules: Rules, states: Ints) -> tuple[list[Bools], list[Ints]]:
    """Each seat's mask [actions, N], and its number of actions in each state."""
    masks, counts = [], []
    both = _parts("legal", rules.legal(states), "max's mask", "min's mask")
    for mask, labels in zip(both, rules.actions, strict=True):
        masks.append(_fitted("legal", mask, (len(labels), len(states)), np.bool_))
        counts.append(kernels.count_legal(masks[-1]))
        if not counts[-1].all():
            state = rules.label(int(states[counts[-1].argmin()]))
            raise InputError(f"legal() leaves a player no action in state {state!r}")
    return masks, counts


def listings(rules: Rules, states: Ints) -> tuple[Ints, Ints]:
    """Each seat's legal actions [N, the most of them], filled up with PAD."""
    if not len(states):  # rules are never asked about none
        return np.empty((0, 1), np.int32), np.empty((0, 1), np.int32)
    masks, counts = legal(rules, states)
    first, second = (kernels.legal_rows(m, n.max()) for m, n in zip(masks, counts, strict=True))
    return first, second


def unchecked_move(rules: Rules, states: Ints, a: Ints, b: Ints) -> tuple[Ints, Array]:
    """Targets and rewards, in the shape to which the three arrays broadcast.

    Whole rewards stay whole, which spares a copy.
    """
    shape = np.broadcast_shapes(states.shape, a.shape, b.shape)
    led_to, paid = _parts("move", rules.move(states, a, b), "positions", "rewards")
    whole = isinstance(paid, np.ndarray) and paid.dtype in (np.int8, np.int64)
    kind = paid.dtype if whole else np.float64
    return _fitted("move", led_to, shape, np.int64), _fitted("move", paid, shape, kind)


def move(rules: Rules, states: Ints, a: Ints, b: Ints) -> tuple[Ints, Floats]:
    targets, rewards = unchecked_move(rules, states, a, b)
    size, shape = rules.states + rules.chances, targets.shape
    rewards = rewards.astype(np.float64, copy=False)
    if targets.min() < END or targets.max() >= size or not np.isfinite(rewards).all():
        bad = (targets < END) | (targets >= size) | ~np.isfinite(rewards)
        state, first, second = (int(np.broadcast_to(x, shape)[bad][0]) for x in (states, a, b))
        raise InputError(
            f"state {rules.label(state)!r}, actions ({rules.actions[0][first]!r}, "
            f"{rules.actions[1][second]!r}): move() must give a position below {size} or END, and "
            f"a finite reward, not {targets[bad][0]} and {rewards[bad][0]}"
        )
    return targets, rewards


def lotteries(rules: Rules, positions: Ints) -> Lotteries:
    """One for each chance position."""
    chances, successors, rewards = outcomes(rules, positions)
    return Lotteries(*kernels.pack_outcomes(chances, successors, rewards, chances.sum(axis=0)))


def outcomes(rules: Rules, positions: Ints) -> tuple[Floats, Ints, Floats]:
    """Probabilities, next states and rewards, each [outcomes, N]."""
    given = rules.chance(positions)
    if not isinstance(given, list | tuple):
        raise InputError(f"chance() must return a list of outcomes, not {type(given).__name__}")
    shape = len(given), len(positions)
    chances, successors, rewards = np.empty(shape), np.empty(shape, np.int64), np.empty(shape)
    for row, outcome in enumerate(given):
        parts = _parts("chance", outcome, "probability", "next state", "reward")
        for array, part in zip((chances, successors, rewards), parts, strict=True):
            _fill("chance", array[row], part)
    possible, totals = chances > 0, chances.sum(axis=0)
    for problem, bad in {
        "a probability is negative": chances < 0,
        "the probabilities do not sum to 1": ~(abs(totals - 1) <= PROBABILITY_TOLERANCE),
        "an outcome is neither a state nor END": (
            possible & ((successors < END) | (successors >= rules.states))
        ),
        "a reward is not finite": possible & ~np.isfinite(rewards),
    }.items():
        if bad.any():
            position = positions[bad.argmax() % len(positions)]
            raise InputError(f"chance position {position}: {problem}")
    return chances, successors, rewards


def _parts(method: str, result: Any, *names: str) -> Any:
    if not isinstance(result, tuple | list) or len(result) != len(names):
        raise InputError(f"{method}() must give its answers as ({', '.join(names)})")
    return result


def _fitted(method: str, result: Any, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Always a plain array of that type, so that kernels are seldom compiled."""
    fits = isinstance(result, np.ndarray) and result.shape == shape and result.dtype == dtype
    if fits and result.flags.carray:
        return result
    return _fill(method, np.empty(shape, dtype), result)


def _fill(method: str, array: Array, result: Any) -> Array:
    try:
        np.copyto(array, result, casting="same_kind")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{method}() must give {array.dtype} values that broadcast to {list(array.shape)}: "
            f"{error}"
        ) from None
    return array
