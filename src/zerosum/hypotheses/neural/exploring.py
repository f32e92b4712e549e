"""How the neural class plays while it learns: AOVE's optimistic policy and its exploiter.

Both add a bonus to the payoffs, which foresees novel states. Each episode draws its own weight for
the bonus and its own rate of deviations, as Ape-X and Agent57 give each actor, so that no single
rate has to suit every game.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Bools, Floats, Ints
from zerosum.games import SEATS, SIGNS, Policy, View
from zerosum.hypotheses.neural.network import Network
from zerosum.hypotheses.neural.observations import Observations, observations_of
from zerosum.hypotheses.neural.q_function import (
    NetworkPolicy,
    Slots,
    by_column,
    known_games,
    masks_of,
)
from zerosum.planning.padded import StageGames, against_each_action
from zerosum.planning.q_functions import is_stationary

# The largest rates of deviation. More covers more positions, and fewer of those that matter.
EXPLOITER_DEVIATES, POLICY_DEVIATES = 0.9, 0.3
# Deviations prefer good actions, at this temperature in units of the mean loss; some are uniform.
TEMPERATURE, UNIFORM = 1.5, 0.02
REPLY_TEMPERATURE = 0.03  # so that a best reply tries every action that is nearly as good
# The largest weight of the bonus, in units of value, and the share of episodes that use one.
BONUS, CURIOUS = 10.0, 0.5

_DRAWS = np.random.default_rng(0).random((1021, 4))  # by episode, round and round


class Factors(NamedTuple):
    """What multiplies the constants of exploration in one round."""

    bonus: float = 1.0  # on its weight
    curiosity: float = 1.0  # on the shares of episodes and restarts that seek novelty
    deviation: float = 1.0  # on the rates of deviations and restarts


class Estimates(NamedTuple):
    """Of some positions, in their view's columns and the network's units."""

    games: StageGames
    payoffs: Floats  # [n, A, B], with both seats' bonuses
    strategies: tuple[Floats, Floats]  # an equilibrium of those
    draws: Floats  # [n, 4]: each episode's own


class Estimator:
    """One network for one round. Both policies ask about the same views, so it keeps the last."""

    def __init__(self, network: Network, slots: Slots, factors: Factors, number: int) -> None:
        self.network, self.slots, self.factors = network, slots, factors
        self.number = number  # of the episode to answer for, when asked outside play
        # For a seat that plays alone: a bonus for each joint action, in place of deviations.
        self.optimism: Callable[[Observations, tuple[Ints, Ints]], Floats] | None = None
        self._last: tuple[View, Ints, Estimates] | None = None

    def __call__(self, view: View, steps: Ints) -> Estimates:
        last = self._last
        if last is None or last[0] is not view or not np.array_equal(last[1], steps):
            last = self._last = view, steps, self._estimates(view, steps)
        return last[2]

    def _estimates(self, view: View, steps: Ints) -> Estimates:
        episodes = np.full(len(view), self.number) if view.episodes is None else view.episodes
        draws, slots = _DRAWS[episodes % len(_DRAWS)], self.slots.of(view)
        seen = observations_of(view, steps, self.network.origin)
        outputs = self.network.outputs(seen)
        curious = draws[:, 3:] < CURIOUS * self.factors.curiosity
        weight = self.factors.bonus * BONUS * 30.0 ** -draws[:, 2:3] * curious
        first, second = (
            weight * np.take_along_axis(outputs[f"bonus{seat}"], slots[seat], axis=1)
            for seat in SEATS
        )
        payoffs = by_column(outputs["payoffs"], slots) + first[:, :, None] - second[:, None]
        if self.optimism is not None:
            payoffs = payoffs + self.factors.bonus * self.optimism(seen, slots)
        games = known_games(view, slots)
        return Estimates(games, payoffs, games.equilibrium(payoffs).strategies, draws)


class ExploringPolicy(NetworkPolicy):
    """The max-min policy in the optimistic payoffs, or the reply in them to `against`."""

    def __init__(self, estimator: Estimator, seat: int, against: Policy | None = None) -> None:
        spec = estimator.slots.spec
        stationary = is_stationary(spec) and (against is None or against.stationary)
        super().__init__(spec, seat, stationary=stationary)
        self.estimator, self.against = estimator, against

    def weights_by_row(self, view: View, steps: Ints) -> Floats:
        seat, against = self.seat, self.against
        games, payoffs, strategies, draws = self.estimator(view, steps)
        if against is None and self.estimator.optimism is not None:
            return strategies[seat]
        # Against its own kind, the equilibrium of the shared payoffs is already a best reply.
        twin = isinstance(against, ExploringPolicy) and against.estimator is self.estimator
        theirs = strategies[1 - seat] if against is None or twin else against.batch(view, steps)
        gains = SIGNS[seat] * against_each_action(payoffs, theirs, 1 - seat)
        losses = _relative_losses(gains, masks_of(games)[seat])
        usual = strategies[seat] if against is None or twin else _softmax(losses, REPLY_TEMPERATURE)
        legal = view.legal[seat] >= 0
        uniform = legal / legal.sum(axis=1, keepdims=True)
        deviation = (1 - UNIFORM) * _softmax(losses, TEMPERATURE) + UNIFORM * uniform
        most = POLICY_DEVIATES if against is None else EXPLOITER_DEVIATES
        rate = most * self.estimator.factors.deviation * draws[:, seat, None] ** 2
        return (1 - rate) * usual + rate * deviation


def _relative_losses(gains: Floats, legal: Bools) -> Floats:
    """How much each action loses against the best, over the mean loss. Infinite if illegal."""
    losses = np.where(legal, gains, -np.inf).max(axis=1, keepdims=True) - gains
    mean = (losses * legal).sum(axis=1, keepdims=True) / legal.sum(axis=1, keepdims=True)
    return np.where(legal, losses / (mean + 1e-12), np.inf)


def _softmax(losses: Floats, temperature: float) -> Floats:
    weights = np.exp(-losses / temperature)  # the least loss is 0, so none overflows
    return weights / weights.sum(axis=1, keepdims=True)
