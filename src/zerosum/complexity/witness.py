"""Witness rank (Definitions 4.1 and 4.4), from exact occupancies."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.complexity.rank import LowRank, rank_between
from zerosum.errors import InputError
from zerosum.games import MAX, Game
from zerosum.games.spec import check_count, check_number, check_seat
from zerosum.hypotheses.finite.truth import occupancies
from zerosum.hypotheses.models import Models
from zerosum.hypotheses.models.stack import Stack
from zerosum.hypotheses.models.witnesses import UserTests, Witnesses
from zerosum.planning.solving import check_known

MAX_MODELS = 64  # the work grows as their fourth power


class Misfits(NamedTuple):
    """[m^2, m]: a row for each (M1, M2), and a column for each M."""

    bellman: Floats  # E, of Eq 7
    witnessed: Floats  # W, of Eq 6


@dataclass(frozen=True)
class WitnessRank:
    """The largest witness rank over the steps, as an interval.

    Attributes:
        lower: The rank is at least this, whatever the factors' norms.
        upper: And at most this, with factors whose norms are within `beta`.
        beta: The largest product of the factors' row norms.
        factors: By step, a matrix of that rank that lies from kappa |E| to W.
        misfits: By step, the matrices `bellman` (E, of Eq 7) and `witnessed` (W, of Eq 6).

    Example:
        >>> arms = np.array([[0, 0], [1, 0], [0, 1]]).reshape(3, 1, 2, 1)
        >>> models = [zs.Game.from_arrays(x, np.ones((1, 2, 1, 1)), horizon=1) for x in arms]
        >>> zs.complexity.witness_rank(models[0], models).misfits[0].bellman.shape
        (9, 3)
    """

    lower: int
    upper: int
    beta: float
    factors: dict[int, LowRank] = field(repr=False)
    misfits: dict[int, Misfits] = field(repr=False)


def witness_rank(
    game: Game, models: Any, tests: Any = None, *, kappa: float = 1.0, seat: str | int = "max"
) -> WitnessRank:
    """The witness rank of some candidate games (Definition 4.4).

    At each step, take a row for each pair of models and a column for each model. The rank is the
    least of any matrix between `kappa` times the Bellman errors and the misfits that the tests
    witness. If the tests miss a Bellman error, Assumption 4.3 fails, and an `InputError` names the
    step and the models. The work grows as the fourth power of the models. `upper` and `beta` are
    AOE's `witness_rank` and `factor_norm`.

    Args:
        game: The true game, whose rules must be known.
        models: `Models`, or a list of at most 64 games.
        tests: Functions of (state, a, b, reward, next_state), which with their negatives are the
            test class. By default it is r + V(x'), for the played pair's value V in each model.
        kappa: The share of each Bellman error that the matrix must reach, from 0 to 1.
        seat: Whose policy the first model of a pair gives.

    Returns:
        The interval, with the matrices that prove its upper end.

    Example:
        >>> arms = np.array([[0, 0], [1, 0], [0, 1]]).reshape(3, 1, 2, 1)
        >>> models = [zs.Game.from_arrays(x, np.ones((1, 2, 1, 1)), horizon=1) for x in arms]
        >>> zs.complexity.witness_rank(models[0], models).upper
        2
    """
    models = models if isinstance(models, Models) else Models(models)
    check_count("the number of models", models.count, most=MAX_MODELS)
    kappa, seat = check_number("kappa", kappa, 1e-9, 1), check_seat(seat)
    names = [f"model {name}" for name in models.names]
    stack = Stack.of([check_known(game), *models.games], ["the game", *names])
    misfits = _misfits(stack, UserTests(tests, stack.index), seat)
    zero = 1e-5 * stack.rounding
    lower, factors = 0, {}
    for step, (bellman, witnessed) in misfits.items():
        low = np.where(abs(bellman) > zero, kappa * abs(bellman), 0.0)
        if len(failures := np.argwhere(low > witnessed + zero)):
            row, column = failures[0]
            first, second = divmod(row, len(names))
            raise InputError(
                f"Assumption 4.3 fails at step {step}: when the policy of {names[first]} meets its "
                f"best response in {names[second]}, {names[column]} has the Bellman error "
                f"{abs(bellman[row, column]):.4g}, but the tests witness only "
                f"{witnessed[row, column]:.4g}; add tests, or lower kappa"
            )
        limits = np.hstack([low, np.maximum(low, witnessed)])
        distinct, places = np.unique(limits, axis=0, return_inverse=True)
        least, (left, right) = rank_between(*np.hsplit(distinct, 2))
        lower, factors[step] = max(lower, least), LowRank(left[places], right)
    upper, beta = max(x.rank for x in factors.values()), max(x.beta for x in factors.values())
    return WitnessRank(lower, upper, beta, factors, misfits)


def _misfits(stack: Stack, tests: UserTests, seat: int) -> dict[int, Misfits]:
    """The truth is the stack's first game."""
    models, everyone = stack.everyone[1:], stack.everyone
    count, order = len(models), slice(None, None, 1 if seat == MAX else -1)
    found = {step: Misfits(*np.zeros((2, count**2, count))) for step in stack.steps}
    own = Witnesses.of_user(stack, tests)
    predicted = {h: own.predict(h, everyone, stack.all_cells(h))[0] for h in found if len(tests)}
    policies = [[step[model] for step in stack.equilibria[1][seat]] for model in models]
    answers = [stack.responses(models, seat, policy)[1] for policy in policies]
    rows: dict[bytes, int] = {}
    for row, (first, second) in enumerate(product(range(count), repeat=2)):
        pair = (policies[first], [step[second] for step in answers[first]])[order]
        same = rows.setdefault(b"".join(step.tobytes() for policy in pair for step in policy), row)
        if same != row:
            for matrix in (matrix for misfits in found.values() for matrix in misfits):
                matrix[row] = matrix[same]
            continue
        laws, values = occupancies(stack, *pair), stack.meetings(models, *pair).values
        for step, (bellman, witnessed) in found.items():
            (cells,), weight = laws[step][0].nonzero(), stack.index.spec.discount ** max(step, 0)
            law = laws[step][0, cells]
            means = weight * law @ stack.backups(step, everyone, cells, values[step + 1])
            errors = means[1:] - means[0]  # [M, the model whose value is the test]
            bellman[row] = errors.diagonal()
            if len(tests):
                means = (predicted[step][..., cells] @ law).T
            witnessed[row] = abs(means[1:] - means[0]).max(axis=1)
    return found
