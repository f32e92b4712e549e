"""An attack for large games: fitted value iteration with a network.

The network gives the payoffs of joint actions, which are smoother than a reply's gain: that follows
every turn of the policy, whose mix is known and need not be learned. Only the differences between
replies decide, and common random numbers measure those best, so they weigh most in the loss. Values
are carried back along the episode as in Tree Backup (Precup, Sutton and Singh 2000).
"""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints
from zerosum.evaluation.attacks.problem import (
    Exploring,
    Greedy,
    Prior,
    Problem,
    Trainer,
    runs_of,
    searching,
)
from zerosum.games import PAD, Policy, Transitions, View
from zerosum.hypotheses.neural.descent import STRIDE, Descent, Objective, Rates
from zerosum.hypotheses.neural.libraries import jnp
from zerosum.hypotheses.neural.network import Network
from zerosum.hypotheses.neural.observations import Observations, observations_of, origin_of
from zerosum.hypotheses.neural.options import TrunkOptions
from zerosum.hypotheses.neural.replay import rows_of
from zerosum.planning.padded import in_columns

# More of each of these gives a stronger exploiter, later.
_MOST_NUMBERS, _ROUNDS, _REPLAYS = 2**28, 40, 6
_MOST_POSITIONS = 300_000, 700_000  # without chance, and with it
_DRAWN = 3  # of the policy's actions at a position. More measure it better, and fewer positions.
_GUIDED = 0.15  # the share of play that follows the guide. More begins better, and finds less.
_KEPT = 12  # rounds. More remember more states, by older targets.
_LEVELS = 0.1  # the weight of values in the loss, beside the differences between replies
_TRACE, _LAST_TRACE = 0.9, 0.2  # more carries values back faster, with more noise
_DEVIATED = 0.5
_RATE, _LAST_RATE = 0.012, 0.0004  # larger steps fit sharper functions, less exactly
_DECAY = 0.02, 0.15  # without chance, and with it. More resists noise, and blurs the values.
_DEVIATES = 0.5  # at first. More covers more states, and fewer of those that matter.


def _loss(predicted: dict[str, Any], targets: Arrays) -> Any:
    """Targets are [n, 1 + drawn, replies], for the `rows` of the output."""
    rows = jnp.take_along_axis(predicted["payoffs"], targets["rows"][:, :, None], axis=1)
    errors, weights = rows - targets["payoffs"], targets["weights"]
    levels = (weights * errors).sum(2, keepdims=True) / (weights.sum(2, keepdims=True) + 1e-9)
    return (weights * ((errors - levels) ** 2 + _LEVELS * levels**2)).mean()


def _outputs(seat: int, *counts: int) -> dict[str, tuple[int, ...]]:
    """The first row begins with the position's value. The policy's actions have the others."""
    return {"payoffs": (1 + counts[1 - seat], counts[seat])}


_OBJECTIVES = [Objective(partial(_outputs, s), _loss, ("payoffs",), averaging=0.9) for s in (0, 1)]


class FittedNetwork(Trainer):
    hypotheses = "Neural"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        trunk = TrunkOptions().trunk(problem.spec)
        self.descent = Descent(problem.spec, trunk, _OBJECTIVES[problem.seat])
        self.kept: deque[tuple[Observations, Arrays]] = deque(maxlen=_KEPT)

    def rounds(self, steps: int) -> Iterator[None]:
        problem, meter, descent = self.problem, self.problem.meter, self.descent
        began, positions, episodes, spent = meter.steps, 0, 16, 0.0
        size = problem.state_size + _DRAWN * len(problem.spec.actions[problem.seat])
        most = min(_MOST_POSITIONS[problem.has_chance], _MOST_NUMBERS // size)
        while spent < 1:
            attacker = self.exploiters()["network"] if spent > _GUIDED else problem.guide
            deviates = _DEVIATES * (1 - 0.8 * spent)
            played = problem.play(Exploring(attacker, deviates, problem.rng), episodes)
            origin = descent.network.origin if descent.network else origin_of(played.view)
            view = played.view.take(played.source)
            seen = observations_of(view, played.steps[played.source], origin)
            descent.note(seen)
            if descent.network is None:
                descent.build(rows_of(played, origin), origin, problem.rng)
            self.kept.append((seen, self._targets(played, view, spent)))
            self._train(_REPLAYS * len(view), _LAST_RATE + (_RATE - _LAST_RATE) * (1 - spent))
            positions, before = positions + len(view), spent
            spent = max(positions / most, (meter.steps - began) / steps)
            episodes = int(episodes / (spent - before) / _ROUNDS) + 1
            yield

    def _targets(self, played: Transitions, view: View, spent: float) -> Arrays:
        problem, network, each = self.problem, self.descent.latest(), np.arange(len(view))
        steps, legal = played.steps[played.source], view.legal[problem.seat]
        mixes = problem.policy.batch(view, steps)
        theirs, shares = _drawn(mixes, problem.rng)
        found = self._sampled(network, view, steps, theirs, shares)
        payoffs, values = self._payoffs(network, view, steps)
        estimates = _gains(mixes, payoffs, legal)
        surprises = found - payoffs[each[:, None], theirs]
        gains = estimates + np.einsum("nk,nkb->nb", shares, surprises)
        taken = (legal == played.actions[problem.seat][:, None]).argmax(axis=1)
        # Under chance, the best of single samples would be too high.
        best = (estimates if problem.has_chance else gains + estimates).argmax(axis=1)
        best = taken if spent <= _GUIDED else best
        followed = (taken == best) | (taken == estimates.argmax(axis=1))
        trace = _TRACE + (_LAST_TRACE - _TRACE) * spent
        traces = trace * problem.discount * np.where(followed, 1, _DEVIATED)
        errors = np.append(gains[each, best] - values, 0)
        for rows in reversed(runs_of(steps)):
            errors[:-1][rows] += traces[rows] * errors[played.following[rows]]
        return self._by_code(view, values + errors[:-1], found, theirs, shares)

    def _sampled(
        self, network: Network, view: View, steps: Ints, theirs: Ints, shares: Floats
    ) -> Floats:
        """[n, drawn, columns]: what each reply earns in one step, and then by the network."""
        problem, (rows, draws) = self.problem, np.nonzero(shares)
        places = np.full(view.legal[1 - problem.seat].shape, -1)
        places[rows, theirs[rows, draws]] = draws
        earned = np.zeros((*theirs.shape, view.legal[problem.seat].shape[1]))
        for found in problem.successors(view, steps, problem.cells(view, places + 1)):
            cells = found.rows, places[found.rows, found.theirs], found.replies
            earned[cells] = problem.earned(found, partial(_values, network))
        return earned

    def _by_code(
        self, view: View, values: Floats, found: Floats, theirs: Ints, shares: Floats
    ) -> Arrays:
        """As `_loss` takes them."""
        seat, each = self.problem.seat, np.arange(len(view))[:, None]
        legal, width = view.legal[seat], len(self.problem.spec.actions[seat])
        payoffs, weights = np.zeros((2, len(view), 1 + _DRAWN, width + 1), np.float32)
        payoffs[:] = values[:, None, None]
        cells = each[:, None], 1 + np.arange(_DRAWN)[:, None], legal[:, None]
        payoffs[cells] = np.where(shares[:, :, None] > 0, found, values[:, None, None])
        weights[:, 0, 0], weights[cells] = (legal != PAD).sum(1), shares[:, :, None]
        rows = np.pad(1 + view.legal[1 - seat][each, theirs], [(0, 0), (1, 0)])
        return {"payoffs": payoffs[:, :, :-1], "weights": weights[:, :, :-1], "rows": rows}

    def _train(self, examples: int, rate: float) -> None:
        descent, (parts, tables) = self.descent, zip(*self.kept, strict=True)
        descent.note(parts[-1].take(slice(1)))  # the replies may have shown new actions
        steps, flat, *shaped = map(
            np.concatenate, zip(*((x.steps, *x.fields()) for x in parts), strict=True)
        )
        room, stride = descent.counts[self.problem.seat], STRIDE * descent.batch_size
        for table in (x for x in tables if x["payoffs"].shape[2] < room):
            more = (0, 0), (0, 0), (0, room - table["payoffs"].shape[2])
            table["payoffs"] = np.pad(table["payoffs"], more, "edge")
            table["weights"] = np.pad(table["weights"], more)
        order = np.resize(
            self.problem.rng.permutation(len(steps)), stride * (examples // stride + 1)
        )
        targets = {name: np.concatenate([x[name] for x in tables])[order] for name in tables[0]}
        seen = Observations(steps, flat, tuple(shaped)).take(order)
        descent.descend(seen, targets, Rates(rate, rate, _DECAY[self.problem.has_chance]))

    def _payoffs(self, network: Network, view: View, steps: Ints) -> tuple[Floats, Floats]:
        """In the view's columns, and the values. An action never met counts as the last."""
        table, seat = _table(network, view, steps), self.problem.seat
        rows = (1 + view.legal[1 - seat]).clip(0, table.shape[1] - 1)
        payoffs = in_columns(table, (rows, view.legal[seat].clip(0, table.shape[2] - 1)))
        return network.values(payoffs), network.values(table[:, 0, 0])

    def _gains(self, network: Network, view: View, steps: Ints) -> Floats:
        problem, payoffs = self.problem, self._payoffs(network, view, steps)[0]
        return _gains(problem.policy.batch(view, steps), payoffs, view.legal[problem.seat])

    def prior(self) -> Prior:
        network = self.descent.latest()

        def payoffs(view: View, steps: Ints) -> Floats:
            """Their level is fitted loosely, so it is taken from the value."""
            payoffs, values = self._payoffs(network, view, steps)
            mixes, legal = self.problem.policy.batch(view, steps), view.legal[self.problem.seat]
            return payoffs + (values - _gains(mixes, payoffs, legal).max(axis=1))[:, None, None]

        return Prior(self.exploiters()["network"], partial(_values, network), payoffs)

    def exploiters(self) -> dict[str, Policy]:
        network, problem = self.descent.latest(), self.problem
        search = {"network with search": searching(problem, partial(_values, network))}
        alone: dict[str, Policy] = {"network": Greedy(problem, partial(self._gains, network))}
        if not problem.sees_all:
            return alone
        return alone | search if problem.has_chance else search | alone


def _table(network: Network, view: View, steps: Ints) -> Floats:
    return network.outputs(observations_of(view, steps, network.origin))["payoffs"]


def _values(network: Network, view: View, steps: Ints) -> Floats:
    return network.values(_table(network, view, steps)[:, 0, 0])


def _gains(mixes: Floats, payoffs: Floats, legal: Ints) -> Floats:
    return np.where(legal != PAD, np.einsum("na,nab->nb", mixes, payoffs), -np.inf)


def _drawn(mixes: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """[n, drawn]: columns by systematic sampling, and their shares. A repeat has none."""
    points = (rng.random((len(mixes), 1)) + np.arange(_DRAWN)) / _DRAWN
    ends = mixes.cumsum(axis=1)
    columns = (ends[:, None] <= (points * ends[:, -1:])[:, :, None]).sum(axis=2)
    same = columns[:, :, None] == columns[:, None]
    return columns, same.mean(axis=2) * (same.argmax(axis=2) == np.arange(_DRAWN))
