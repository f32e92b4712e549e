"""The one training loop: plan, play, record."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Arrays, nest, part
from zerosum.games import Environment, play
from zerosum.games.labels import CodedLabels, keys_from_array
from zerosum.games.spec import check_count
from zerosum.learners.protocol import Learner, Pair, as_pair
from zerosum.learners.scoring import Evaluator

Row = dict[str, float]

# The most that patience lets a round add. More saves plans, and plays a stale policy for longer.
_MOST_PATIENT_SHARE = 0.5


@dataclass(frozen=True)
class Pace:
    """Both schedules are geometric, so that cost stays near linear in the episodes."""

    episodes: int
    replan: float  # a round adds this share to the episodes played; 0 replans every episode
    record: float  # the history gets a row whenever the episodes have grown by this share


class Training:
    """A run in progress. It can be saved between rounds."""

    def __init__(
        self,
        environment: Environment,
        learner: Learner,
        pace: Pace,
        generators: tuple[np.random.Generator, np.random.Generator],  # play's, and the learner's
        evaluator: Evaluator | None,
        track_regret: bool,
        track_bounds: bool = False,
    ) -> None:
        self.environment, self.learner, self.pace = environment, learner, pace
        self.generators, self.evaluator, self.track_bounds = generators, evaluator, track_bounds
        self.played = self.steps = 0
        self.regret = 0.0 if track_regret and evaluator is not None and learner.regret else None
        self.history: list[Row] = []

    def rounds(self) -> Iterator[None]:
        """Play on, pausing after each round, until the budget is spent or the learner stops."""
        pace, learner = self.pace, self.learner
        while (left := pace.episodes - self.played) > 0:
            share = max(min(pace.replan * learner.patience(), _MOST_PATIENT_SHARE), pace.replan)
            proposed = learner.propose(min(max(math.ceil(share * self.played), 1), left))
            if proposed is None:
                return
            policies = as_pair(proposed.policies, self.environment.spec)
            count = min(check_count("the episodes of a round", proposed.episodes), left)
            for transitions in play(self.environment, policies, count, self.generators[0]):
                learner.observe(transitions)
                self.steps += len(transitions.rewards)
            self.played += count
            if self.regret is not None and self.evaluator is not None and learner.regret:
                self.regret += count * self.evaluator.regret(
                    policies, proposed.seat, learner.regret
                )
            last = self.history[-1]["episodes"] if self.history else 0
            if (1 + pace.record) * last <= self.played < pace.episodes:
                scored = self.evaluator is not None or self.track_bounds
                self.history.append(self._row(self._recommended() if scored else None))
            yield

    def finish(self) -> tuple[Pair, list[Row]]:
        """The policies to hand back, and the history with a last row for them."""
        policies = self._recommended()
        earlier = [row for row in self.history if row["episodes"] < self.played]
        return policies, [*earlier, self._row(policies)]

    def _recommended(self) -> Pair:
        return as_pair(self.learner.recommend(), self.environment.spec)

    def _row(self, policies: Pair | None) -> Row:
        row: Row = {"episodes": self.played, "steps": self.steps}
        if self.evaluator is not None and policies is not None:
            row |= self.evaluator.score(policies)
        if self.track_bounds and policies and (bounds := self.learner.bounds(policies)):
            row["floor"], row["ceiling"] = bounds
        return row if self.regret is None else {**row, "regret": self.regret}

    def to_arrays(self) -> Arrays:
        spec = self.environment.spec
        state = {
            "played": self.played,
            "steps": self.steps,
            "regret": self.regret,
            "history": self.history,
            "generators": [rng.bit_generator.state for rng in self.generators],
        }
        # Learners save codes, so labels that grow during play must come back in the same order.
        labels = {
            f"labels/{number}": labels.to_array()
            for number, labels in enumerate((spec.states, *spec.actions))
            if not isinstance(labels, CodedLabels)
        }
        encoded = np.frombuffer(json.dumps(state).encode(), dtype=np.uint8)
        return {"state": encoded, **labels, **nest("learner", self.learner.to_arrays())}

    def restore(self, arrays: Arrays) -> None:
        spec, state = self.environment.spec, json.loads(arrays["state"].tobytes())
        for number, saved in part("labels", arrays).items():
            (spec.states, *spec.actions)[int(number)].add_keys(keys_from_array(saved))
        self.learner.restore(part("learner", arrays))
        self.played, self.steps = state["played"], state["steps"]
        self.regret, self.history = state["regret"], state["history"]
        for rng, saved in zip(self.generators, state["generators"], strict=True):
            rng.bit_generator.state = saved
