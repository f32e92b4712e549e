"""Moves in a `pyspiel.State`: listed for a table, drawn for an episode, or tried to judge size."""

import math
import random
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from zerosum.errors import InputError
from zerosum.games.states.reader import ActionLists
from zerosum.interop.openspiel_keys import StateKey, history_key, state_key

_Outcome = tuple[float, Any, float]
_CHANCE, _TERMINAL = -1, -4  # what OpenSpiel gives there as the player to move
_TRIED_PATHS, _MARGIN = 10, 1e10  # their ratio limits the chance of a wrong refusal
_STEPS_PER_ROUND = 2000  # between looks at how many states are new: more is surer, and slower
_LENGTH_STEPS = 200  # of random play at loading, which shows up a short game's wrong length


def legal_actions(state: Any) -> ActionLists:
    """Where chance ends the game before anyone moves, that end is a start, and both play None."""
    player = state.current_player() if hasattr(state, "legal_actions") else _CHANCE
    if player >= 0:
        own = tuple(state.legal_actions())
        return ((None,), own) if player else (own, (None,))
    if player == _CHANCE:
        raise InputError(f"expected a pyspiel.State in which a player is to move, not {state!r}")
    return tuple(state.legal_actions(0)) or (None,), tuple(state.legal_actions(1)) or (None,)


def _apply(state: Any, a: int | None, b: int | None) -> None:
    if (a is not None and b is not None) or state.is_simultaneous_node():
        state.apply_actions([a or 0, b or 0])
    else:
        state.apply_action(b if a is None else a)


def outcomes(state: Any, a: int | None, b: int | None) -> list[_Outcome]:
    if a is None and b is None:
        return [(1.0, None, state.player_return(0))]
    child, before = state.clone(), state.player_return(0)
    _apply(child, a, b)
    return [
        (chance, None if end.is_terminal() else end, end.player_return(0) - before)
        for end, chance in after_chance(child, 1.0)
    ]


def after_chance(state: Any, probability: float) -> list[tuple[Any, float]]:
    """Follow chains of chance nodes to the next decision or the end."""
    if not state.is_chance_node():
        return [(state, probability)]
    return [
        reached
        for action, chance in state.chance_outcomes()
        for reached in after_chance(state.child(action), probability * chance)
    ]


def checked_start(state: Any) -> Any:
    if not state.is_terminal() and state.player_return(0):
        raise InputError(
            f"cannot use OpenSpiel's {state.get_game()}: it pays before the first move"
        )
    return state


def longest(game: Any) -> int | None:
    """The most steps of an episode. OpenSpiel's own figure is wrong for some games."""
    declared = game.max_game_length()
    if declared < 0:  # no limit
        return None
    declared += "swap=True" in str(game)  # Hex leaves out the swap
    rng, paths = random.Random(0), _LENGTH_STEPS // max(declared, 1)
    return max(declared, 1, *(sum(1 for _ in _random_path(game, rng)) for _ in range(paths)))


def sample(state: Any, rng: np.random.Generator | random.Random) -> Any:
    while state.is_chance_node():
        left = rng.random()
        for action, chance in state.chance_outcomes():  # noqa: B007
            left -= chance
            if left < 0:
                break
        state.apply_action(action)
    return state


def step(
    states: Iterable[Any], first: list[Any], second: list[Any], rng: np.random.Generator
) -> tuple[list[Any], list[float]]:
    """Each state's successor, or None at the end, and max's reward."""
    successors: list[Any] = []
    rewards = []
    for state, a, b in zip(states, first, second, strict=True):
        if a is None and b is None:
            successors.append(None)
            rewards.append(state.player_return(0))
            continue
        child = state.clone()
        _apply(child, a, b)
        if (player := child.current_player()) == _CHANCE:
            player = sample(child, rng).current_player()
        successors.append(None if player == _TERMINAL else child)
        rewards.append(child.player_return(0) - state.player_return(0))
    return successors, rewards


def outgrows(game: Any, limit: int, key: StateKey | None = None) -> bool:
    """Whether random play shows more states than the limit, at a fraction of a walk's cost.

    False says nothing: the walk then finds out.
    """
    key, rng = key or state_key(game), random.Random(0)
    if key is history_key:
        # Knuth's estimate of a tree. Its mean is at most the tree's size, so by Markov's
        # inequality a tree within the limit is refused with a chance of at most 1e-9.
        paths = ([cells for _, cells in _random_path(game, rng)] for _ in range(_TRIED_PATHS))
        return any(math.prod(path[:-1]) > _MARGIN * limit for path in paths)
    if game.get_type().short_name == "oshi_zumo":
        # Random bids soon end the game, but bids of 0 hold any two purses for any time.
        rules = game.get_parameters()
        if rules["min_bid"] == 0 and rules["size"] > 0:
            return (rules["horizon"] - 1) * rules["coins"] ** 2 > limit
    if game.get_type().short_name == "pig":
        # Random play seldom rolls on for long, but any two scores go with any total of the turn.
        rules = game.get_parameters()
        if rules["diceoutcomes"] > 2 and rules["horizon"] > 3 * rules["winscore"]:
            return (rules["winscore"] - 2) ** 3 > limit
    seen: set[int] = set()
    while len(seen) <= limit:
        known, hashes = len(seen), list[int]()
        while len(hashes) < _STEPS_PER_ROUND:
            hashes += [hash(key(state)) for state, _ in _random_path(game, rng)] or [0]
        seen.update(hashes)
        if len(seen) - known < len(hashes) / 4:
            return False
    return True


def _random_path(game: Any, rng: random.Random) -> Iterator[tuple[Any, int]]:
    """One state, changed in place, with its number of joint actions."""
    state = sample(game.new_initial_state(), rng)
    while not state.is_terminal():
        first, second = (state.legal_actions(seat) or [None] for seat in (0, 1))
        yield state, len(first) * len(second)
        _apply(state, rng.choice(first), rng.choice(second))
        sample(state, rng)
