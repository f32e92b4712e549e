"""The one training loop: plan, play, record."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Arrays, nest, part
from zerosum.errors import UnlearnableError
from zerosum.games import SEATS, Environment, Transitions, play
from zerosum.games.episodes.loop import Lanes
from zerosum.games.labels import CodedLabels, keys_from_array
from zerosum.games.spec import check_count
from zerosum.hypotheses.experience import Earlier
from zerosum.hypotheses.protocol import Stream
from zerosum.learners.budget import Budget
from zerosum.learners.cutting import first_cutoff, next_cutoff
from zerosum.learners.incumbent import Incumbent
from zerosum.learners.protocol import Learner, Pair, Round, as_pair
from zerosum.learners.scoring import Evaluator, Monitor
from zerosum.learners.target import Target

Row = dict[str, float]

# The most that patience lets a round add. More saves plans, and plays a stale policy for longer.
_MOST_PATIENT_SHARE = 0.5
# Episodes side by side. More spread the cost of each call, but are begun under older policies, so
# they grow with the episodes played.
_FEWEST_LANES, _MOST_LANES, _EPISODES_PER_LANE = 16, 256, 8
# More steps of checks would see a hidden clock that matters later, and leave fewer to learn from.
_CHECKS_SHARE = 0.1
_STEPS_PER_LANE = 8  # in a round, at least: fewer would cut multi-step returns short
_MOST_DOUBLINGS = 4  # more reach a harder target, and give up later on one that is out of reach


@dataclass(frozen=True)
class Pace:
    """Both schedules are geometric, so that cost stays near linear in the budget."""

    budget: Budget | None  # None takes the default that suits the learner
    replan: float  # a round adds this share to the play so far; 0 replans as often as it can
    record: float  # the history gets a row whenever the episodes have grown by this share


class Training:
    """A run in progress. It can be saved between rounds.

    A round is whole episodes, unless the learner has a `Stream`. Then it is a number of steps, and
    the episodes under way go on in the same seat's next round.
    """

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
        self.played = self.steps = 0  # `played` counts the episodes that have ended
        self.seconds = 0.0
        self.regret = 0.0 if track_regret and evaluator is not None and learner.regret else None
        self.history: list[Row] = []
        self.cutoff = first_cutoff(environment.spec)  # of whole episodes
        if evaluator is not None and environment.spec.open_ended:
            evaluator.value()  # refuses an infinite total before the budget is spent
        self.in_round = False  # while True, its state is not fit to save
        self.target: Target | None = None
        self.monitor: Monitor | None = None
        self.incumbent: Incumbent | None = None
        # Where only so many episodes can run at once, the seats' turns share them.
        seats = SEATS if environment.spec.at_once is None else SEATS[:1]
        self.lanes = [Lanes(environment, _FEWEST_LANES) for _ in seats]

    @property
    def budget(self) -> Budget:
        """Short of a target, a default budget that is spent doubles."""
        if self.pace.budget is not None:
            return self.pace.budget
        budget = Budget.default(self.environment.spec, in_steps=self.learner.stream() is not None)
        for _ in range(0 if self.target is None else _MOST_DOUBLINGS):
            if budget.spent(self.played, self.steps, self.seconds) == 1:
                budget = budget.times(2)
        return budget

    @property
    def spent(self) -> float:
        return self.budget.spent(self.played, self.steps, self.seconds)

    @property
    def steps_for_checks(self) -> float:
        """What a test of the simulator may take out of the budget."""
        budget, cutoff = self.budget, self.environment.spec.cutoff
        return min(budget.steps, budget.episodes * cutoff) * _CHECKS_SHARE

    def warm_start(self, earlier: Earlier) -> None:
        taken = self.learner.warm_start(earlier)
        # A network forgets on few new data, so it too must show that it has improved.
        if not taken or (earlier.has_networks and earlier.q_function is not None):
            self.incumbent = Incumbent(earlier)

    @property
    def kept(self) -> Earlier | None:
        """The earlier run, while its policies are still the answer."""
        incumbent = self.incumbent
        stands = incumbent and incumbent.stands and self.steps <= incumbent.earlier.steps
        return incumbent.earlier if incumbent and stands else None

    def rounds(self) -> Iterator[None]:
        """Play on, pausing after each round, until a limit is reached or the learner stops."""
        learner, began = self.learner, time.monotonic() - self.seconds
        while self.spent < 1 and not (self.target and self.target.reached):
            self.in_round, budget = True, self.budget
            learner.pace(self.spent)
            stream, before = learner.stream(), self.played
            proposed = learner.propose(self._suggested_episodes())
            if proposed is None:  # it vouches for policies of its own
                self.in_round, self.incumbent = False, None
                return
            proposed = proposed._replace(policies=as_pair(proposed.policies, self.environment.spec))
            if stream is None:
                self._play_episodes(proposed, began)
            else:
                self._play_steps(proposed, stream)
            if self.regret is not None and self.evaluator is not None and learner.regret:
                each = self.evaluator.regret(proposed.policies, proposed.seat, learner.regret)
                self.regret += (self.played - before) * each
            last = self.history[-1]["episodes"] if self.history else 0
            if max((1 + self.pace.record) * last, last + 1) <= self.played and self.spent < 1:
                scored = self.evaluator is not None or self.track_bounds
                sampled = self.monitor is not None and self.monitor.due(self.played)
                policies = self.recommended() if scored or sampled else None
                self.history.append(self._row(policies, sampled=sampled))
            self.seconds = time.monotonic() - began
            if self.target and (self.steps >= self.target.due or self._ended(budget)):
                self.target.check(self.recommended(), self.steps)
            self.in_round = False
            yield

    def _ended(self, budget: Budget) -> bool:
        return budget.spent(self.played, self.steps, self.seconds) == 1

    def _suggested_episodes(self) -> int:
        replan = self.pace.replan
        share = max(min(replan * self.learner.patience(), _MOST_PATIENT_SHARE), replan)
        return int(min(max(math.ceil(share * self.played), 1), self.budget.episodes - self.played))

    def _play_episodes(self, proposed: Round, began: float) -> None:
        last = self.played + check_count("the episodes of a round", proposed.episodes)
        while self.played < last and self.spent < 1:
            for transitions in self._episodes(proposed.policies, last - self.played):
                self._observe(transitions)
                self.cutoff = next_cutoff(self.cutoff, transitions)
                if time.monotonic() - began >= self.budget.seconds:
                    return

    def _episodes(self, policies: Pair, most: int) -> Iterator[Transitions]:
        """Those that surely fit the budget, or else one that may: it is dropped if it does not."""
        budget, environment, rng = self.budget, self.environment, self.generators[0]
        left = budget.steps - self.steps
        if count := int(min(most, budget.episodes - self.played, left / self.cutoff)):
            yield from play(environment, policies, count, rng, self.cutoff)
            return
        transitions = Lanes(environment, 1, self.cutoff).play(policies, int(left), rng, episodes=1)
        assert transitions is not None
        if transitions.finished.all():
            yield transitions
        elif self.played:
            self.steps += len(transitions.rewards)
        else:
            raise UnlearnableError(
                f"steps={budget.steps:,} ran out in the first episode, and this learner takes "
                f"whole ones, of up to {self.cutoff:,} steps: give more"
            )

    def _play_steps(self, proposed: Round, stream: Stream) -> None:
        budget, environment = self.budget, self.environment
        lanes = self.lanes[(proposed.seat or 0) % len(self.lanes)]
        unbegun = budget.episodes - self.played - sum(x.running for x in self.lanes)
        if not (unbegun or lanes.running):
            lanes = max(self.lanes, key=lambda x: x.running)
        steps = self.pace.replan * self.steps
        lanes.widen(
            int(min(self.played / _EPISODES_PER_LANE, steps / _STEPS_PER_LANE, _MOST_LANES))
        )
        steps = max(steps, _STEPS_PER_LANE * lanes.count)
        steps = int(min(steps, stream.steps, budget.steps - self.steps))
        restarts = stream.restarts if environment.game.restartable else None
        transitions = lanes.play(proposed.policies, steps, self.generators[0], restarts, unbegun)
        if transitions is not None:
            self._observe(transitions)

    def _observe(self, transitions: Transitions) -> None:
        incumbent = self.incumbent
        if incumbent and not incumbent.overtaken and self.steps <= incumbent.earlier.steps:
            incumbent.test(self.learner.q_function(), transitions)
        self.learner.observe(transitions)
        self.steps += len(transitions.rewards)
        self.played += int(transitions.finished.sum())

    def finish(self) -> tuple[Pair, list[Row]]:
        """The policies to hand back, and the history with a last row for them."""
        policies = self.recommended()
        earlier = [row for row in self.history if row["episodes"] < self.played]
        return policies, [*earlier, self._row(policies, sampled=True)]

    def recommended(self) -> Pair:
        if kept := self.kept:
            return kept.policies
        self.learner.pace(self.spent)
        return as_pair(self.learner.recommend(), self.environment.spec)

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        """A learner's bounds need hold only for policies of its own."""
        return None if self.kept else self.learner.bounds(policies)

    def _row(self, policies: Pair | None, *, sampled: bool) -> Row:
        row: Row = {"episodes": self.played, "steps": self.steps}
        if self.evaluator is not None and policies is not None:
            row |= self.evaluator.score(policies)
        if self.monitor and sampled and policies:
            row |= self.monitor.row(policies, self.played, self.steps)
        if self.track_bounds and policies and (bounds := self.bounds(policies)):
            row["floor"], row["ceiling"] = bounds
        return row if self.regret is None else {**row, "regret": self.regret}

    def to_arrays(self) -> Arrays:
        spec = self.environment.spec
        state = {
            "played": self.played,
            "steps": self.steps,
            "seconds": self.seconds,
            "cutoff": self.cutoff,
            "regret": self.regret,
            "history": self.history,
            "target": self.target and self.target.to_json(),
            "incumbent": self.incumbent and self.incumbent.to_json(),
            "generators": [rng.bit_generator.state for rng in self.generators],
        }
        arrays = nest("learner", self.learner.to_arrays())
        if (stream := self.learner.stream()) is not None:
            arrays |= nest("stream", stream.to_arrays(self.environment.game))
            for seat, lanes in enumerate(self.lanes):
                arrays |= nest(f"lanes{seat}", lanes.to_arrays())
        if self.monitor is not None:
            arrays |= nest("monitor", self.monitor.to_arrays())
        # Learners save codes, so labels that grow during play must come back in the same order.
        labels = {
            f"labels/{number}": labels.to_array()
            for number, labels in enumerate((spec.states, *spec.actions))
            if not isinstance(labels, CodedLabels)
        }
        encoded = np.frombuffer(json.dumps(state).encode(), dtype=np.uint8)
        return {"state": encoded, **labels, **arrays}

    def restore(self, arrays: Arrays) -> None:
        spec, state = self.environment.spec, json.loads(arrays["state"].tobytes())
        for number, saved in part("labels", arrays).items():
            (spec.states, *spec.actions)[int(number)].add_keys(keys_from_array(saved))
        self.learner.restore(part("learner", arrays))
        if (stream := self.learner.stream()) is not None:
            stream.restore(part("stream", arrays), self.environment.game)
        for seat, lanes in enumerate(self.lanes):
            if paused := part(f"lanes{seat}", arrays):
                lanes.restore(paused)
        if self.monitor is not None and (kept := part("monitor", arrays)):
            self.monitor.restore(kept)
        self.played, self.steps = state["played"], state["steps"]
        self.seconds = state.get("seconds", 0.0)
        self.cutoff = state.get("cutoff", self.cutoff)
        self.regret, self.history = state["regret"], state["history"]
        for name, own in ("target", self.target), ("incumbent", self.incumbent):
            if own is not None and state.get(name):
                own.restore(state[name])
        for rng, saved in zip(self.generators, state["generators"], strict=True):
            rng.bit_generator.state = saved
