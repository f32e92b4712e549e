"""The tabular confidence set. Each question to it is one backward pass over the states seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Arrays, Floats, nest, part
from zerosum.errors import InputError
from zerosum.games import MAX, Policy, Spec, Transitions, UniformPolicy
from zerosum.games.known.induction import settle
from zerosum.games.known.schedule import Block, TableBlock
from zerosum.games.policies.table import Layer, PolicyRecorder, TablePolicy
from zerosum.games.ragged import Index
from zerosum.games.spec import check_number
from zerosum.hypotheses.counts import Counts
from zerosum.hypotheses.experience import Earlier, Experience
from zerosum.hypotheses.hedging import hedge
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses, Member
from zerosum.hypotheses.ranges import SeenRange
from zerosum.hypotheses.tabular.bounds import robust_value
from zerosum.hypotheses.tabular.endless import without_leaks
from zerosum.hypotheses.tabular.exploring import Explorer
from zerosum.hypotheses.tabular.imputation import impute
from zerosum.hypotheses.tabular.pooling import pooled
from zerosum.hypotheses.tabular.posterior import Posterior
from zerosum.planning.discounted import only_block
from zerosum.planning.q_table import QRecorder, QTable
from zerosum.planning.stages import best_reply, equilibria, strategies_of

# (step, block, next values [K, nodes + 1]) -> (values [K, states], the seat's strategies)
Choice = Callable[[int, TableBlock, Floats], tuple[Floats, Floats]]
Chosen = dict[tuple[int, Block], Floats]  # a seat's strategies, by step and block

# Where play can cycle, these trade accuracy against time. Exploring passes go on from where the
# last round left off.
_SWEEPS = 15
_TOLERANCE = 1e-5  # of the width of the returns
# To the mean cell. Rounds lengthen below the first, which saves time and costs episodes. Audits run
# up to the second, which does the opposite.
_FEW_VISITS, _MANY_VISITS = 2.0, 20.0
_MOST_PATIENCE = 10.0


@dataclass(frozen=True)
class Tabular(Hypotheses):
    """The class of all functions on the states seen, for games whose states repeat.

    A cell is a state with a pair of actions. The table holds at most 50 million, and needs a few
    visits to each that matters. Experience pools across steps, unless the dynamics depend on the
    clock. The scale and the offset of rewards do not matter.

    Each cell gets a posterior mean and standard error, under priors that are fitted to all cells.
    The answer is the policy that is least exploitable on average over the games that those errors
    allow. The bounds use no prior: they rest on Kullback-Leibler balls for transitions and
    empirical Bernstein intervals for rewards, which hold at all times.

    No number of draws shows that a cell hides no prize, so AOVE never stops trying one. With m
    visits to the mean cell, each has a quota that tends to m / 4. Once m is in the thousands, an
    outcome of chance q, in a cell that one player can reach alone with chance p, stays unseen with
    probability about exp(-q p m / 8). ONEMG pays for exploring in regret, and finds it more slowly.

    Args:
        exploration: Multiplies every bonus.

    Example:
        >>> game = "random:states=2,actions=2,horizon=2"
        >>> zs.learn(game, hypotheses=zs.Tabular(), episodes=2000).nash_conv < 0.05
        True
    """

    exploration: float = 1.0

    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> "TabularSet":
        exploration = check_number("exploration", self.exploration, 0, 1e6)
        if spec.continuous:
            raise InputError("these states are continuous, so no table can hold them")
        return TabularSet(spec, exploration, failure_probability)


class TabularSet(ConfidenceSet):
    """Counts, with a posterior for play and separate confidence sets for `bound`."""

    def __init__(self, spec: Spec, exploration: float, failure_probability: float) -> None:
        self.spec, self.exploration = spec, exploration
        self.failure_probability = failure_probability
        self.counts = Counts(spec)
        self.returns_seen = self.rewards_seen = SeenRange()
        self._last_values: Arrays = {}
        self._posterior: Posterior | None = None
        self.earlier: Experience | None = None  # shapes the answer, but not exploration or bounds
        self._pooled: TabularSet | None = None
        self._latest: tuple[Policy | None, Chosen] = None, {}  # planned on today's blocks
        self._indexes: dict[Block, Index] = {}

    def observe(self, transitions: Transitions) -> None:
        self.counts.observe(transitions)
        self.returns_seen = self.returns_seen.including(transitions.returns)
        self.rewards_seen = self.rewards_seen.including(transitions.rewards)
        self._posterior = self._pooled = None
        self._latest, self._indexes = (None, {}), {}

    def warm_start(self, earlier: Earlier) -> bool:
        if earlier.experience is not None and earlier.experience.clocked == self.spec.clocked:
            self.earlier = earlier.experience
        return self.earlier is not None

    def experience(self) -> Experience | None:
        counts = self._with_earlier().counts
        return Experience.of(counts) if len(counts) else None

    def _with_earlier(self) -> "TabularSet":
        if self.earlier is None:
            return self
        if self._pooled is None:
            fresh = Experience.of(self.counts) if len(self.counts) else None
            both = self._pooled = TabularSet(self.spec, self.exploration, self.failure_probability)
            both.counts = pooled(self.earlier, fresh, self.spec)
            both.returns_seen = self.returns_seen
            both.rewards_seen = self.rewards_seen.including(self.earlier.entries.mean_rewards)
        return self._pooled

    def optimistic(self, seat: int) -> Member:
        return self._explore(seat, None)

    def pessimistic(self, policy: Policy) -> Member:
        return self._explore(1 - policy.seat, policy)

    def recommend(self, seat: int) -> Policy:
        if self.earlier is not None:
            return self._with_earlier().recommend(seat)
        if not len(self.counts):
            return UniformPolicy(self.spec, seat)

        def plain(_: int, block: TableBlock, following: Floats) -> tuple[Floats, Floats]:
            stage = equilibria(block, self.posterior.of(block, following[0]).means)
            return stage.value, (stage.max_strategy, stage.min_strategy)[seat]

        def hedged(_: int, block: TableBlock, following: Floats) -> tuple[Floats, Floats]:
            rows, columns = (legal.lengths for legal in block.legal)
            estimates = self.posterior.of(block, following[0])
            impute(block, self.counts.empirical.visits[block.cells] > 0, *estimates)
            return hedge(*estimates, rows, columns, seat)

        schedule = self.counts.empirical.schedule
        values = schedule.initial_values(1)
        if schedule.cyclic:
            self._plan(seat, plain, values, self.spec.cutoff)
        if not (schedule.cyclic and self.spec.open_ended):
            return self._plan(seat, hedged, values, _SWEEPS).policy
        planned, block = values[0].copy(), only_block(schedule)
        strategies = self._played(self._plan(seat, hedged, values, _SWEEPS).policy, block, 0)
        plan = self.posterior.of(block, planned).means, planned, strategies
        recorder = PolicyRecorder(seat)
        recorder.add(0, block, without_leaks(block.table, *plan, seat, self.posterior.width))
        return recorder.finish(self.spec, self.counts.states, stationary=True)

    def exploiter(self, policy: Policy) -> Policy:
        def reply(step: int, block: TableBlock, following: Floats) -> tuple[Floats, Floats]:
            means = self.posterior.of(block, following[0]).means
            return best_reply(block, means, self._played(policy, block, step), policy.seat)

        values = self.counts.empirical.schedule.initial_values(1)
        return self._plan(1 - policy.seat, reply, values, self.spec.cutoff).policy

    def q_function(self) -> QTable | None:
        if self.earlier is not None:
            return self._with_earlier().q_function()
        if not len(self.counts):
            return None
        recorder, schedule = QRecorder(), self.counts.empirical.schedule

        def plain(step: int, block: TableBlock, following: Floats) -> tuple[Floats, Floats]:
            means = self.posterior.of(block, following[0]).means
            stage = equilibria(block, means)
            recorder.add(step, block.codes, block.legal, means, stage.value)
            return stage.value, stage.max_strategy

        self._plan(MAX, plain, schedule.initial_values(1), self.spec.cutoff)
        return recorder.finish(self.spec, self.counts.states, stationary=schedule.steps is None)

    def patience(self) -> float:
        """A plan costs as much as there are cells. While few are tried, one plan is as another."""
        return min(max(_FEW_VISITS / self._mean_visits(), 1), _MOST_PATIENCE)

    def needs_audit(self) -> bool:
        """Only thin or old data leave holes that are worth the cost of hedging in every round."""
        return self.earlier is not None or _FEW_VISITS / 2 < self._mean_visits() < _MANY_VISITS

    def _mean_visits(self) -> float:
        if not len(self.counts):
            return np.inf
        return self.counts.empirical.totals[1] / len(self.counts.empirical.visits)

    def bound(self, policy: Policy) -> float | None:
        if not len(self.counts):
            return None
        return robust_value(self.counts, policy, self.failure_probability)

    @property
    def posterior(self) -> Posterior:
        if self._posterior is None:
            ranges = self.returns_seen, self.rewards_seen
            width = max(high - low for low, high in ranges)
            size = max(abs(end) for ends in ranges for end in ends)
            # While all payoffs are the same but for rounding, any unit serves.
            width = width if width > 1e-12 * size else size or 1.0
            self._posterior = Posterior(self.counts.empirical, width)
        return self._posterior

    def _played(self, policy: Policy, block: Block, step: int) -> Floats:
        latest, chosen = self._latest
        if policy is latest:
            return chosen[step, block]
        return strategies_of(policy, self.counts.named_spec, block, step)

    def _explore(self, seat: int, against: Policy | None) -> Member:
        if not len(self.counts):
            return Member(UniformPolicy(self.spec, seat), 0.0)
        explorer = Explorer(self.posterior, seat, self.exploration, exploits=against is not None)

        def choose(step: int, block: TableBlock, following: Floats) -> tuple[Floats, Floats]:
            opponent = None if against is None else self._played(against, block, step)
            return explorer.back_up(block, following, opponent)

        schedule, role = self.counts.empirical.schedule, f"{seat}_{against is None}"
        values = schedule.initial_values(2)
        if schedule.cyclic:
            last = self._last_values.get(role, values)[:, :-1]
            values[:, : last.shape[1]] = last
            self._last_values[role] = values
        return self._plan(seat, choose, values, _SWEEPS, kept=False)

    def _plan(
        self, seat: int, choose: Choice, values: Floats, sweeps: int, *, kept: bool = True
    ) -> Member:
        model = self.counts.empirical
        schedule, blank = model.schedule, np.flatnonzero(model.table.legal[0].lengths == 0)
        chosen: Chosen = {}

        def backup(step: int, block: TableBlock, following: Floats) -> Floats:
            backed_up, chosen[step, block] = choose(step, block, following)
            if len(blank):  # states met only where episodes stop are taken to be like the rest
                following[:, blank] = np.mean(backed_up, axis=-1, keepdims=True)
            return backed_up

        settle(schedule, backup, values, _TOLERANCE * self.posterior.width, sweeps)
        policy = self._policy(seat, chosen, kept=kept)
        self._latest = policy, chosen
        return Member(policy, float(schedule.at_start(values[0])))

    def _policy(self, seat: int, chosen: Chosen, *, kept: bool) -> Policy:
        """One that is not `kept` beyond its round is not worth ridding of its zeros."""
        states, stationary = self.counts.states, self.counts.empirical.schedule.steps is None
        if kept or stationary:
            recorder = PolicyRecorder(seat)
            for (step, block), strategies in chosen.items():
                recorder.add(step, block, strategies)
            return recorder.finish(self.spec, states, stationary=stationary)
        layers = {}
        for (step, block), strategies in chosen.items():
            if block not in self._indexes:
                self._indexes[block] = Index(block.codes)
            legal = block.legal[seat]
            layers[step] = Layer(self._indexes[block], legal.offsets, legal.values, strategies)
        return TablePolicy(self.spec, seat, states, layers, stationary=False)

    def to_arrays(self) -> Arrays:
        highs = np.array([(high, -low) for low, high in (self.returns_seen, self.rewards_seen)])
        return {**self.counts.to_arrays(), "highs": highs, **nest("last", self._last_values)}

    def restore(self, arrays: Arrays) -> None:
        self.counts.restore(arrays)
        seen = (SeenRange(-negated_low, high) for high, negated_low in arrays["highs"].tolist())
        self.returns_seen, self.rewards_seen = seen
        self._last_values = part("last", arrays)
