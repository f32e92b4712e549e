"""What policies are worth in the true game when both seats keep to their classes (Section 4.2)."""

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import TooLargeError
from zerosum.games import SIGNS, Game, Policy
from zerosum.hypotheses.finite.product import Product
from zerosum.hypotheses.finite.truth import Truth
from zerosum.hypotheses.models.index import START

MAX_FRONTIER = 2_000


class PolicyClasses:
    """Values are in the seat's own rewards. The opponent picks state by state (Eq 2)."""

    def __init__(self, game: Game, family: Product) -> None:
        self.truth, self.family = Truth(game, family), family
        self._best: dict[int, float] = {}

    def regret(self, policy: Policy) -> float:
        return self.best(policy.seat) - self.secured(policy)

    def secured(self, policy: Policy) -> float:
        """Against the best answer in the opponent's class."""
        seat, stack, fixed = policy.seat, self.truth.stack, self.truth.index.strategies(policy)

        def worth(step: int, payoffs: Floats) -> Floats:
            return self.family.reply(seat, step, payoffs, fixed[step])[0]

        return SIGNS[seat] * float(stack.induct(stack.everyone, worth).roots[0])

    def best(self, seat: int) -> float:
        """The most that a policy of the seat's class secures."""
        if seat not in self._best:
            self._best[seat] = self._search(seat)
        return self._best[seat]

    def _search(self, seat: int) -> float:
        """One policy serves all states of a step, so keep every value function that none beats."""
        truth, sign = self.truth, SIGNS[seat]
        values = np.zeros((1, truth.index.end + 1))
        for step in reversed(truth.steps):
            values = sign * _frontier(sign * values, 1e-6 * truth.stack.rounding)
            payoffs = truth.backups(step, truth.stack.all_cells(step), values)
            payoffs = payoffs.reshape(-1, *truth.index.stages[step].playable.shape)
            values = self.family.pair_values(seat, step, payoffs).reshape(-1, values.shape[1])
        return float((sign * truth.backups(START, truth.stack.all_cells(START), values)).max())


def _frontier(rows: Floats, tolerance: float) -> Floats:
    """The rows that no other matches or beats in every column."""
    rows, kept = rows[np.argsort(-rows.sum(axis=1))], []
    while len(rows):
        kept.append(rows[0])
        rows = rows[(rows > rows[0] + tolerance).any(axis=1)]
        if len(kept) > MAX_FRONTIER:
            raise TooLargeError(
                f"more than {MAX_FRONTIER:,} policies of the class may be its best, "
                "so the policy regret is unknown: learn with regret=False"
            )
    return np.array(kept)
