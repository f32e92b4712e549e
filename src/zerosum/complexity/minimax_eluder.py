"""The Eluder dimension of a class's Bellman residuals (Definitions 3.5 and 4.8)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.complexity.eluder import EFFORT, Dimension, distinct_rows, eluder_dimension
from zerosum.complexity.inputs import truth_of
from zerosum.errors import TooLargeError
from zerosum.games import MAX, SIGNS, Game
from zerosum.games.spec import check_number, check_seat
from zerosum.hypotheses.finite.chains import Chains
from zerosum.hypotheses.finite.product import Product
from zerosum.hypotheses.finite.truth import Truth, next_states, occupancies, occupancy

MAX_RESIDUALS = 20_000_000  # entries of one step's table
# Beyond these, a sample gives a lower bound only. More keep the upper bound too, and take longer.
_MOST_ROLL_INS = 400


def minimax_eluder_dimension(
    game: Game,
    hypotheses: Any,
    epsilon: float,
    *,
    coordinated: bool = False,
    seat: str | int = "max",
    effort: int = EFFORT,
) -> Dimension:
    """The minimax Eluder dimension of a finite class (Definition 3.5).

    It is the longest sequence of state-action pairs in which each can still show a Bellman error
    above `epsilon`, although the earlier ones showed little. A step may have 20 million residuals:
    pairs of functions times states times pairs of actions. Past 400 roll-in distributions a sample
    is used, which serves the lower bound only.

    Args:
        game: The true game, whose rules must be known.
        hypotheses: A `Finite` class.
        epsilon: Bellman errors of at most this size count as zero.
        coordinated: Use Definition 4.8, for the seat's policies. The sequence then proves the bound
            for single state-action pairs; `lower` is less if roll-in distributions allow only a
            shorter one.
        seat: Whose policies those are.
        effort: About how many subsets to try at each step, before settling for an interval.

    Returns:
        The interval. Its sequence lists (state, a, b) at the step where it is longest.

    Example:
        >>> arms = np.array([[0, 0], [1, 0], [0, 1]]).reshape(3, 1, 2, 1)
        >>> models = [zs.Game.from_arrays(x, np.ones((1, 2, 1, 1)), horizon=1) for x in arms]
        >>> zs.complexity.minimax_eluder_dimension(models[0], zs.Finite.from_models(models), 0.1)
        Dimension(lower=2, upper=2, step=0)
    """
    truth, seat = truth_of(game, hypotheses), check_seat(seat)
    # Residuals that are zero come out as rounding.
    epsilon = max(check_number("epsilon", epsilon), 1e-5 * truth.stack.rounding)
    roll_ins = _roll_ins(truth, seat)
    found = []
    for step in truth.steps:
        cells = np.flatnonzero(truth.stack.known(step))
        table = _residuals(truth, step, cells, seat if coordinated else None)
        dimension = eluder_dimension(table, epsilon, effort=effort)
        sequence = tuple(truth.index.labels_of(step, cells[x]) for x in dimension.sequence)
        lower, upper = dimension.lower, dimension.upper
        if coordinated:
            distributions, every = next(roll_ins)
            most = max(MAX_RESIDUALS // len(table), 1)
            other = eluder_dimension(table @ distributions[:most, cells].T, epsilon, effort=effort)
            lower = min(lower, other.lower)
            upper = min(upper, other.upper) if every and len(distributions) <= most else upper
        found.append(Dimension(lower, upper, sequence, step))
    longest = max(found, key=lambda dimension: dimension.lower)
    return replace(longest, upper=max(dimension.upper for dimension in found))


def _residuals(truth: Truth, step: int, cells: Ints, seat: int | None) -> Floats:
    tables, size = [], 0
    for functions, following in truth.links(step, seat):
        following = distinct_rows(following)
        if (size := size + len(functions) * len(following) * len(cells)) > MAX_RESIDUALS:
            raise TooLargeError(
                f"step {step} passes the limit of {MAX_RESIDUALS:,} residuals "
                "(pairs of functions x states x pairs of actions)"
            )
        table = functions[:, None, cells] - truth.backups(step, cells, following)
        tables.append(table.reshape(len(functions) * len(following), len(cells)))
    return np.concatenate(tables)


def _roll_ins(truth: Truth, seat: int) -> Iterator[tuple[Floats, bool]]:
    """By step: the laws [D, cells] of f's policy against its answer in g, and if that is all."""
    family, order = truth.family, slice(None, None, 1 if seat == MAX else -1)
    if isinstance(family, Chains):
        models, by_policy = family.stack.everyone, []
        for model in range(len(models)):
            policy = family.strategies(seat, (model,))
            responses = family.stack.responses(models, seat, policy)[1]
            first, second = [policy, responses][order]
            by_policy.append(occupancies(truth.stack, first, second))
        yield from (_some(np.concatenate([x[step] for x in by_policy])) for step in truth.steps)
        return
    laws, every = np.ones((1, 1)), True
    for step in truth.steps:
        states, all_states = _some(next_states(truth.stack, step - 1, laws))
        functions, joints = family.functions[step], []
        for own in _max_min_policies(family, seat, step):
            answers = family.reply(seat, step, functions, own)[1]
            joints.append(occupancy(np.ones(len(own)), *(own, answers)[order]))
        pairs, all_pairs = _some(np.concatenate(joints))
        states, few = _some(states, max(MAX_RESIDUALS // pairs.size, 1))
        spread = states.repeat(pairs.shape[1] // states.shape[1], axis=1)
        laws, all_laws = _some((spread[:, None] * pairs).reshape(-1, pairs.shape[1]))
        every = every and all_states and all_pairs and few and all_laws
        yield laws, every


def _max_min_policies(family: Product, seat: int, step: int) -> Floats:
    """[n, N, actions]: each function's best choice from the seat's class, state by state."""
    policies = family.policy_class(seat, step)
    if not family.paired:
        return policies
    codes = family.index.stages[step].codes
    choices = (SIGNS[seat] * family.nodes(seat)[step][..., codes]).argmax(axis=1)
    return policies[choices, np.arange(len(codes))]


def _some(rows: Floats, most: int = _MOST_ROLL_INS) -> tuple[Floats, bool]:
    rows = distinct_rows(rows)
    return rows[:: -(-len(rows) // most)], len(rows) <= most
