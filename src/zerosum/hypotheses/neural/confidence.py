"""The neural class's confidence set: fitted Q-iteration from a replay, with a bonus for novelty.

The paper's set ranges over whole networks and cannot be searched. Here its optimistic members are
one network's payoffs plus or minus a learned bonus, so they give no bounds.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from zerosum.arrays import Arrays, nest, part
from zerosum.games import Policy, Spec, Transitions, UniformPolicy
from zerosum.games.spec import Range
from zerosum.hypotheses.experience import Earlier
from zerosum.hypotheses.neural import pooling, targets
from zerosum.hypotheses.neural.descent import STRIDE, Descent, Objective, Rates
from zerosum.hypotheses.neural.exploring import Estimator, ExploringPolicy, Factors
from zerosum.hypotheses.neural.legality import LegalSample
from zerosum.hypotheses.neural.network import Network
from zerosum.hypotheses.neural.noise import Noise
from zerosum.hypotheses.neural.novelty import Novelty
from zerosum.hypotheses.neural.online import JointCounts
from zerosum.hypotheses.neural.q_function import NeuralPolicy, NeuralQ, Slots
from zerosum.hypotheses.neural.refit import refitted
from zerosum.hypotheses.neural.released import released_transitions
from zerosum.hypotheses.neural.replay import RingReplay, Rows
from zerosum.hypotheses.neural.restarts import Candidates, RestartPool
from zerosum.hypotheses.neural.trunks import Trunk
from zerosum.hypotheses.neural.warm import take_over
from zerosum.hypotheses.protocol import ConfidenceSet, Member, Stream
from zerosum.hypotheses.ranges import SeenRange
from zerosum.planning.q_functions import steps_of

WARM_UP = 512  # random steps, which shape the network. More see more of the states' range.
# Each transition is replayed this often. More learns more from a step, and takes longer. Early
# ones, up to EARLY_STEPS, are replayed more, which is cheap and is all that a short run has.
REPLAYS, MOST_REPLAYS, EARLY_STEPS = 8.0, 32.0, 60_000
# The step size falls linearly over the budget. A larger one fits sharper functions, less exactly.
RATE, LAST_RATE = 0.012, 0.0004
# Where states repeat, a long run is limited by the noise of its gradient steps and not by its data,
# so past so many steps their size falls as 1 / steps too. Fewer would slow learning before then.
SETTLED_STEPS, _SOME_NEW_STATES = 1_000_000, 0.25
_RAMP = 2**15  # examples, over which the step size first rises
# Averaging the weights steadies the targets, and delays them.
OBJECTIVE = Objective(targets.outputs, targets.loss, ("payoffs",), averaging=0.95)
# The answer hedges among networks that each saw this share more data than the one before. More of
# them, further apart, show more of the error; they are also slower to ask, and older.
SNAPSHOTS, SNAPSHOT_GROWTH = 7, 0.02
_OLDEST_SNAPSHOT = 0.7  # of the data. Where rounds are long, less keeps more but worse ones.
# A payoff's error, in deviations among those networks: where states repeat, and where they never
# do. More mixes among nearly equal actions, and gives away more where they truly differ. An
# opponent can steer to a state that repeats, while errors over a continuum average out.
HEDGES = 2.0, 1.0
EXPLORING = 0.7  # the share of the budget that seeks novelty. More digs deeper, and polishes less.
# Where states never repeat, deviations and restarts fall by this share over the budget. More makes
# the policies more exact on their own path, and less so off it.
SETTLING = 0.8
BONUS_LOSS = 0.1  # more follows novelty faster, and leaves less of the trunk to the payoffs
_LEAST_SURPRISE = 1e-3  # more also restarts where the network is right
_NOISE_TO_REFIT = 0.5  # a level. With less noise, the networks' disagreement is the better hedge.
_STRIDES_AT_ONCE = 8  # fewer keep the targets fresher, and wait for the other thread more often


class NeuralSet(ConfidenceSet):
    def __init__(
        self,
        spec: Spec,
        trunk: Trunk,
        exploration: float,
        training: float,
        rng: np.random.Generator,
    ) -> None:
        self.spec, self.exploration, self.training, self.rng = spec, exploration, training, rng
        self.descent, self.replay = Descent(spec, trunk, OBJECTIVE), RingReplay()
        self.restarts = RestartPool(rng)
        self.novelty: Novelty | None = None
        self.snapshots: dict[int, Network] = {}  # by the steps that they had seen
        self.against: Policy | None = None
        self.online: JointCounts | None = None
        self.spent = 0.0
        self.steps = self.trained = self.rounds = 0
        self.earlier_steps = 0  # of the run that gave a warm start
        self.owed = 0.0  # examples
        self.noise = Noise()
        self.start_value = 0.0  # without a bonus
        self.rewards = [SeenRange(0, 0), SeenRange(0, 0)]  # of last steps, and of the others
        self._estimator: Estimator | None = None
        self._refitted: list[Network] | None = None

    def stream(self) -> Stream:
        return self.restarts

    def warm_start(self, earlier: Earlier) -> bool:
        if (network := take_over(self.descent, earlier.policies[0], earlier.steps)) is None:
            return False
        self.replay, self.earlier_steps = RingReplay(network.origin), max(earlier.steps, 1)
        self.trained = 1  # so the network answers at once, and the step size still has to rise
        return True

    def pace(self, spent: float) -> None:
        if self.earlier_steps:  # the schedules go on as if those steps had been this run's first
            budget = self.steps / spent if spent else 0
            spent = (self.earlier_steps + self.steps) / (self.earlier_steps + budget)
        self.spent = spent
        self.restarts.factors = self.factors

    @property
    def _risk(self) -> float:
        return self.noise.risk(self.steps, sum(x.mean.size for x in self.descent.moments))

    @property
    def factors(self) -> Factors:
        """Curiosity falls to 0, as what is found late cannot be learned in time."""
        curiosity = max(1 - self.spent / EXPLORING, 0.0) if self.exploration else 0.0
        deviation = 1 - SETTLING * self.noise.new_states * self.spent
        return Factors(self.exploration, curiosity, deviation)

    def focus(self, policy: Policy) -> None:
        self.against = policy

    def play_alone(self, seat: int) -> None:
        self.online = JointCounts(seat)

    def observe(self, transitions: Transitions) -> None:
        self._count(self.replay.add(transitions, self.against), transitions)
        self._train()

    def observe_rows(self, replay: RingReplay) -> None:
        """Begin from the data of another class."""
        self.replay = replay
        self._count(replay.take(slice(len(replay))), None)
        self._train()

    def _count(self, rows: Rows, transitions: Transitions | None) -> None:
        self.descent.note(rows.seen)
        for goes_on in False, True:
            paid = rows.rewards[rows.goes_on == goes_on]
            self.rewards[goes_on] = self.rewards[goes_on].including(paid)
        played = np.flatnonzero(rows.played)
        self.steps += len(played)
        replays = np.clip(REPLAYS * math.sqrt(EARLY_STEPS / self.steps), REPLAYS, MOST_REPLAYS)
        self.owed += self.training * float(replays) * len(played)
        self.rounds += 1
        self._estimator = self._refitted = None
        if self.novelty is None:
            if self.steps >= WARM_UP:
                self._begin()
            return
        seen = rows.seen.take(played)
        tiles = self.novelty.tiles(seen)
        self.novelty.count(tiles)
        self.online = self.online and self.online.including(tiles, rows.actions[played])
        visits, new_states = self.novelty.visit(seen)
        self.noise.note_states(new_states)
        if self.restarts.wanted and transitions and (raw := transitions.view.raw) is not None:
            assert self.descent.network is not None
            errors = targets.surprises(rows, self.descent.network, self.spec.discount, self._seat)
            # Where a state is met often, surprise is more likely chance than ignorance.
            priorities = (errors[played] + _LEAST_SURPRISE) / np.sqrt(visits)
            states = raw[transitions.source[np.argsort(transitions.episode, kind="stable")]]
            self.restarts.add(Candidates(states, seen.steps, tiles), priorities, self.novelty)

    @property
    def _seat(self) -> int | None:
        """Of the policy that is being exploited."""
        return None if self.against is None else self.against.seat

    def _begin(self) -> None:
        rows = self.replay.take(slice(len(self.replay)))
        self.novelty = Novelty.fitted(rows.seen, steps_of(self.spec), self.rng)
        self.novelty.count(self.novelty.tiles(rows.seen))
        if self.descent.network is None:
            self.descent.build(rows, self.replay.origin, self.rng)

    def _train(self) -> None:
        if self.novelty is None:
            return
        stride = STRIDE * self.descent.batch_size
        while (count := stride * min(int(self.owed // stride), _STRIDES_AT_ONCE)) > 0:
            self._descend(count, self.novelty)
            self.owed -= count
            self.trained += count
        if self.trained and self.steps >= (1 + SNAPSHOT_GROWTH) * max(self.snapshots, default=0):
            assert self.descent.network is not None
            self.snapshots[self.steps] = self.descent.network
            recent = [x for x in self.snapshots.items() if x[0] >= _OLDEST_SNAPSHOT * self.steps]
            self.snapshots = dict(recent[-SNAPSHOTS:])
            if self.spec.horizon and not self.spec.clocked and self.against is None:
                self.noise.timeless = pooling.timelessness(self.replay, self.novelty)

    def _descend(self, count: int, novelty: Novelty) -> None:
        assert self.descent.network is not None
        rows = self.replay.sample(count // targets.RUN, targets.RUN, self.rng)
        novel, starts = novelty.of(novelty.tiles(rows.seen)), rows.seen.steps == 0
        if share := self.noise.pooled:
            rows = pooling.shifted(rows, share, self.spec.cutoff, self.rng)
        found, values, estimates = targets.targets_of(
            rows,
            self.descent.network,
            novel,
            self.spec.discount,
            self._value_range(),
            self._seat,
            self.noise.unexplained,
        )
        if (starts := starts & (rows.seen.steps == 0)).any():
            self.start_value = float(values[starts].mean())
        found["bonus_weight"] = np.full(count, BONUS_LOSS * self.factors.curiosity, np.float32)
        order = np.resize(self.rng.permutation(np.flatnonzero(targets.has_target(rows))), count)
        self.noise.note_errors(found["payoffs"][order], estimates[order])
        batches = {name: x[order] for name, x in found.items()}
        self.descent.descend(rows.seen.take(order), batches, self._rates(count))

    def _rates(self, count: int) -> Rates:
        rate = LAST_RATE + (RATE - LAST_RATE) * (1 - self.spent)
        rate *= min((self.trained + count) / _RAMP, 1)
        repeating = max(1 - self.noise.new_states / _SOME_NEW_STATES, 0)
        rate *= min(SETTLED_STEPS / self.steps, 1) ** repeating
        return Rates(rate, rate, *self.noise.decays(self._risk))

    def _value_range(self) -> Range:
        """What the rewards seen allow: a last one, after any number of the others."""
        last, others = self.rewards
        low, high = replace(self.spec, reward_range=others).value_range() or (0.0, 0.0)
        return low + last.low, high + last.high

    def optimistic(self, seat: int) -> Member:
        return self._member(seat, None)

    def pessimistic(self, policy: Policy) -> Member:
        return self._member(1 - policy.seat, policy)

    def _member(self, seat: int, against: Policy | None) -> Member:
        if (network := self.descent.network) is None:
            return Member(UniformPolicy(self.spec, seat), self.start_value)
        if self._estimator is None:
            self._estimator = Estimator(network, Slots(self.spec), self.factors, self.rounds)
            if (online := self.online) and (novelty := self.novelty):
                self._estimator.optimism = lambda x, slots: online.bonus(novelty.tiles(x), slots)
        return Member(ExploringPolicy(self._estimator, seat, against), self.start_value)

    def q_function(self) -> NeuralQ | None:
        if not self.trained:
            return None
        networks = [*self.snapshots.values(), self.descent.latest()]
        # Without snapshots the network is a warm start's, and this run has measured no noise.
        if self.spent == 1 and self.snapshots and self.noise.level > _NOISE_TO_REFIT:
            self._refitted = networks = self._refitted or self._refit(networks[-1]) or networks
        q = NeuralQ(Slots(self.spec), networks)
        q.positions = LegalSample.sampled(self.replay, self.spec)
        return q

    def _refit(self, network: Network) -> list[Network]:
        backup = partial(targets.one_step, self.spec.discount, self._value_range(), self._seat)
        return refitted(network, self.replay, backup, self.noise.pooled)

    def recommend(self, seat: int) -> Policy:
        q, hedge = self.q_function(), float(np.interp(self.noise.new_states, [0, 1], HEDGES))
        return UniformPolicy(self.spec, seat) if q is None else NeuralPolicy(q, seat, hedge=hedge)

    def exploiter(self, policy: Policy) -> Policy:
        q, seat = self.q_function(), 1 - policy.seat
        return UniformPolicy(self.spec, seat) if q is None else NeuralPolicy(q, seat, policy)

    def to_arrays(self) -> Arrays:
        arrays = {name: np.array(getattr(self, name)) for name in (*_COUNTERS, "rewards")}
        arrays |= nest("descent", self.descent.to_arrays()) | nest("ring", self.replay.to_arrays())
        arrays["noise"] = self.noise.to_array()
        if self.online is not None:
            arrays["online"] = self.online.counters
        arrays["snapshots"] = np.array(list(self.snapshots), np.int64)
        for steps, network in self.snapshots.items():
            arrays |= nest(f"snapshot{steps}", network.to_arrays())
        return arrays | nest("novelty", {} if self.novelty is None else self.novelty.arrays)

    def restore(self, arrays: Arrays) -> None:
        if "owed" not in arrays:  # version 0.1 had another network, so only its data carry over
            if saved := part("replay", arrays):
                self._count(self.replay.add(released_transitions(saved, self.spec)), None)
            return
        for name in _COUNTERS:
            setattr(self, name, arrays[name].item())
        self.noise = Noise(*arrays["noise"].tolist())
        self.rewards = list(map(SeenRange.from_array, arrays["rewards"]))
        self.descent.restore(part("descent", arrays))
        self.replay.restore(part("ring", arrays))
        self.online = self.online and JointCounts(self.online.seat, arrays["online"])
        self.snapshots = {
            steps: Network.from_arrays(part(f"snapshot{steps}", arrays), lambda: self.descent.trunk)
            for steps in arrays["snapshots"].tolist()
        }
        if saved := part("novelty", arrays):
            self.novelty = Novelty(saved, steps_of(self.spec))


_COUNTERS = ("steps", "trained", "rounds", "owed", "start_value")
