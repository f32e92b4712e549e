"""Games in which the seats observe different things, for classes that know nothing of that."""

from dataclasses import replace
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints, nest, part
from zerosum.games import SEATS, Environment, Policy, Step, Transitions, View, kernels
from zerosum.games.labels import action_labels
from zerosum.hypotheses.protocol import ConfidenceSet, Member
from zerosum.planning.q_functions import QFunction


class SetForEachSeat(ConfidenceSet):
    """One set for each seat, over that seat's observations. All episodes feed both."""

    def __init__(self, max_set: ConfidenceSet, min_set: ConfidenceSet) -> None:
        self.sets = max_set, min_set

    def observe(self, transitions: Transitions) -> None:
        for seat in SEATS:
            self.sets[seat].observe(replace(transitions, view=transitions.view.seen_by(seat)))

    def optimistic(self, seat: int) -> Member:
        return self.sets[seat].optimistic(seat)

    def pessimistic(self, policy: Policy) -> Member:
        reply, value = self.sets[policy.seat].pessimistic(policy)
        return Member(_OnOpponentsView(reply), value)

    def recommend(self, seat: int) -> Policy:
        return self.sets[seat].recommend(seat)

    def exploiter(self, policy: Policy) -> Policy:
        return _OnOpponentsView(self.sets[policy.seat].exploiter(policy))

    def q_function(self) -> QFunction | None:
        """Over max's observations."""
        return self.sets[0].q_function()

    def patience(self) -> float:
        return min(own.patience() for own in self.sets)

    def needs_audit(self) -> bool:
        return any(own.needs_audit() for own in self.sets)

    def details(self) -> dict[str, Any]:
        return self.sets[1].details() | self.sets[0].details()

    def bound(self, policy: Policy) -> None:
        """One seat's observation need not be Markov, and every bound rests on that."""

    def to_arrays(self) -> Arrays:
        return nest("0", self.sets[0].to_arrays()) | nest("1", self.sets[1].to_arrays())

    def restore(self, arrays: Arrays) -> None:
        for seat in SEATS:
            self.sets[seat].restore(part(str(seat), arrays))


class _OnOpponentsView(Policy):
    """An exploiter that acts on the observation of the seat that it exploits."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.spec, policy.seat, stationary=policy.stationary)
        self.policy = policy

    def weights(self, view: View, step: int) -> Floats:
        return self.policy.batch(view.seen_by(1 - self.seat), step)

    batch = weights


class Facing:
    """The game as one seat meets it when the other's policy is part of the dynamics."""

    def __init__(self, environment: Environment, policy: Policy) -> None:
        self.environment, self.policy = environment, policy
        spec, actions = environment.spec, list(environment.spec.actions)
        actions[policy.seat] = action_labels([None])
        self.spec = replace(
            spec,
            actions=(actions[0], actions[1]),
            shared_view=True,
            clocked=spec.clocked or not policy.stationary,
        )

    def reset(self, count: int, rng: np.random.Generator) -> View:
        self._rng, self._steps = rng, 0
        self._view = self.environment.reset(count, rng)
        return self._narrowed(self._view)

    def step(self, a: Ints, b: Ints) -> Step:
        chances, columns = self.policy.batch(self._view, self._steps), [a, b]
        columns[self.policy.seat] = kernels.draw_columns(chances, self._rng.random(len(a)))
        step = self.environment.step(*columns)
        self._steps += 1
        self._view = step.view if step.truncated is None else step.view.take(~step.truncated)
        return step._replace(view=self._narrowed(step.view))

    def _narrowed(self, view: View) -> View:
        own, legal = 1 - self.policy.seat, list(view.legal)
        legal[1 - own] = legal[own].max(axis=1, keepdims=True).clip(max=0)  # PAD where own is
        return View(self.spec, view.seen_by(own).states, (legal[0], legal[1]))
