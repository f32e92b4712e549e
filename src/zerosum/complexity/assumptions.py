"""Realizability and completeness of a finite class (Assumptions 3.1, 3.2, 4.6 and 4.7)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zerosum.arrays import Floats
from zerosum.complexity.inputs import truth_of
from zerosum.games import SEATS, Game
from zerosum.hypotheses.finite.chains import Chains
from zerosum.hypotheses.finite.product import Product
from zerosum.hypotheses.finite.truth import Truth


@dataclass(frozen=True)
class Verdict:
    """True if the assumption holds. `gap` is by how much the nearest function misses some cell."""

    holds: bool
    gap: float
    step: int  # where the gap is widest

    def __bool__(self) -> bool:
        return self.holds


@dataclass(frozen=True)
class ClassReport:
    """What `check_class` returns. Each attribute is true or false, and has a `gap` and a `step`.

    Attributes:
        realizable: The class holds Q* (Assumption 3.1).
        complete: It holds the minimax backup of each of its functions (Assumption 3.2).
        policy_realizable: It holds each of its policies' Q against a best response, for both seats
            (Assumption 4.6).
        policy_complete: It holds each function's backup under each policy (Assumption 4.7).

    Example:
        >>> arms = np.array([[0, 0], [1, 0], [0, 1]]).reshape(3, 1, 2, 1)
        >>> models = [zs.Game.from_arrays(x, np.ones((1, 2, 1, 1)), horizon=1) for x in arms]
        >>> report = zs.complexity.check_class(models[0], zs.Finite.from_models(models[1:]))
        >>> bool(report.realizable), report.realizable.gap
        (False, 1.0)
    """

    realizable: Verdict
    complete: Verdict
    policy_realizable: Verdict
    policy_complete: Verdict


def check_class(game: Game, hypotheses: Any) -> ClassReport:
    """Test realizability and completeness, on the states that play can reach at each step.

    For a class from models, completeness asks the true backups to be among the models' backups.

    Args:
        game: The true game, whose rules must be known.
        hypotheses: A `Finite` class.

    Returns:
        Whether each of the four assumptions holds, and if not, by how much it fails.

    Example:
        >>> arms = np.array([[0, 0], [1, 0], [0, 1]]).reshape(3, 1, 2, 1)
        >>> models = [zs.Game.from_arrays(x, np.ones((1, 2, 1, 1)), horizon=1) for x in arms]
        >>> bool(zs.complexity.check_class(models[0], zs.Finite.from_models(models)).realizable)
        True
    """
    truth = truth_of(game, hypotheses)

    def verdict(gaps: Floats) -> Verdict:
        gap = float(gaps.max())
        return Verdict(gap <= truth.stack.rounding, gap, int(gaps.argmax()))

    return ClassReport(
        verdict(_realizability(truth, None)),
        verdict(_completeness(truth, None)),
        verdict(np.maximum(*(_realizability(truth, seat) for seat in SEATS))),
        verdict(np.maximum(*(_completeness(truth, seat) for seat in SEATS))),
    )


def _nearest(targets: Floats, functions: Floats) -> tuple[Floats, Any]:
    """Each target's distance from the nearest function, and which that is."""
    from scipy.spatial.distance import cdist

    if not targets.size:  # no play lasts until this step
        return np.zeros(len(targets)), np.zeros(len(targets), dtype=np.int64)
    distances = cdist(targets, functions, "chebyshev")
    return distances.min(axis=1), distances.argmin(axis=1)


def _completeness(truth: Truth, seat: int | None) -> Floats:
    family, gaps = truth.family, np.zeros(len(truth.steps))
    for step, cells in enumerate(truth.reached):
        for functions, following in truth.links(step, seat):
            rivals = functions[:, cells]
            if isinstance(family, Chains):
                rivals = family.stack.backups(step, family.stack.everyone, cells, following)[..., 0]
            gap = _nearest(truth.backups(step, cells, following), rivals)[0].max()
            gaps[step] = max(gaps[step], gap)
    return gaps


def _realizability(truth: Truth, seat: int | None) -> Floats:
    family = truth.family
    if isinstance(family, Product):
        return _product_realizability(truth, family, seat)
    widest = np.zeros(len(truth.steps))
    for number, member in enumerate(truth.members(seat)):
        if seat is None:
            true = truth.stack.equilibria[0]
        else:
            policy = family.strategies(seat, (number,))
            true = truth.stack.responses(truth.stack.everyone, seat, policy)[0]
        gaps = np.array(
            [
                abs(own - right).reshape(len(own), -1)[:, cells].max(axis=1, initial=0)
                for own, right, cells in zip(
                    member.payoffs, true.payoffs, truth.reached, strict=True
                )
            ]
        )
        widest = np.maximum(widest, gaps[:, gaps.max(axis=0).argmin()])  # of the nearest chain
    return widest


def _product_realizability(truth: Truth, family: Product, seat: int | None) -> Floats:
    """Policies multiply over the steps, but while the class holds their Qs, those stay few.

    Of the true Qs that share a nearest function only the farthest is followed further. So the
    verdict is exact, and a gap before a step that already fails is a lower bound.
    """
    gaps, following = np.zeros(len(truth.steps)), np.zeros((1, truth.index.end + 1))
    for step in reversed(truth.steps):
        stage, cells, functions = truth.index.stages[step], truth.reached[step], family.functions
        true = truth.backups(step, truth.stack.all_cells(step), following)
        rivals = functions[step].reshape(len(functions[step]), -1)[:, cells]
        distances, nearest = _nearest(true[:, cells], rivals)
        gaps[step], order = distances.max(), np.argsort(-distances)
        farthest = order[np.unique(nearest[order], return_index=True)[1]]
        payoffs = true[farthest].reshape(-1, *stage.playable.shape)
        if seat is None:
            following = truth.index.spread(step, stage.solve(payoffs).value)
        else:
            following = family.pair_values(seat, step, payoffs).reshape(-1, truth.index.end + 1)
    return gaps
