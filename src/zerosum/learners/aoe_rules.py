"""AOE's three ways to eliminate a model. Each keeps the truth, but for its failure probability."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Array, Arrays, Bools, Ints
from zerosum.errors import InputError
from zerosum.games import Policy
from zerosum.hypotheses.models import Models
from zerosum.hypotheses.models.index import START, Unforeseen
from zerosum.hypotheses.models.likelihood import chances, impossible
from zerosum.hypotheses.models.plans import Plan
from zerosum.hypotheses.models.transitions import TransitionCounts
from zerosum.hypotheses.models.witnesses import UserTests, Witnesses, log_evidence

_PRIOR_EPISODES = 4  # rho, in the variance of one episode
# A factor on the evidence, and for how long. More costs episodes, and drops the truth less often.
_CAUTION, _CAUTIOUS_EPISODES = 40.0, 2000


def witnesses_of(
    models: Models, among: Ints, policies: tuple[Policy, Policy], tests: UserTests
) -> Witnesses:
    """r + V(x') for the value of the played pair in each of some models, and the user's tests."""
    stack = models.stack
    values = stack.meetings(among, *map(stack.index.strategies, policies)).values
    return Witnesses(stack, values, tests, models.noise)


class Rule(ABC):
    """`state` holds all that it remembers, for checkpoints."""

    state: Arrays
    valid = True
    takes_any_episodes = False  # and not only those that it proposed

    def propose(
        self, plan: Plan, policies: tuple[Policy, Policy], survivors: Ints, episodes: int
    ) -> int:
        """How many episodes of the plan to play before the next look."""
        return episodes

    @abstractmethod
    def keep(self, observed: TransitionCounts, survivors: Ints) -> Bools:
        """Which survivors remain after these transitions."""


class Likelihood(Rule):
    """The mean likelihood over the truth's is a supermartingale, so it seldom reaches 1 / p.

    cautious: ask for more evidence at first, when a few odd episodes can favour a distant rival.
    """

    takes_any_episodes = True

    def __init__(self, models: Models, failure_probability: float, cautious: bool = False) -> None:
        self.stack, self.margin = models.stack, math.log(failure_probability / models.count)
        self.state = {"logs": np.zeros(models.count), "episodes": np.array(0.0)}
        self.cautious = cautious

    def keep(self, observed: TransitionCounts, survivors: Ints) -> Bools:
        chance = chances(self.stack, survivors, observed, noise=0.0)[0]
        if problem := impossible(self.stack, observed, chance):
            raise Unforeseen(f"{problem} (if rewards are noisy, give Models a noise=)")
        with np.errstate(divide="ignore"):
            self.state["logs"][survivors] += (np.log(chance) * observed.counts).sum(axis=1)
        logs = self.state["logs"][survivors]
        self.state["episodes"] += observed.counts[observed.steps == START].sum()
        early = self.cautious and self.state["episodes"] < _CAUTIOUS_EPISODES
        margin = self.margin - (math.log(_CAUTION) if early else 0.0)
        return (logs > -np.inf) & (logs >= np.logaddexp.reduce(logs) + margin)


class SequentialWitness(Rule):
    """A round lasts while its plan does, so each ends with an elimination."""

    def __init__(self, models: Models, failure_probability: float, tests: UserTests) -> None:
        self.models, self.tests, count = models, tests, 2 + len(tests)
        self.limit = math.log(max(models.count - 1, 1) * count / failure_probability)
        self.state = {"plan": np.full(3, -1), "totals": np.zeros((3, count, models.count))}
        self._prepared: Plan | None = None
        if len(tests):  # a faulty test is then refused before any episode
            Witnesses.of_user(models.stack, tests).widest(models.stack.everyone[:1])

    def propose(
        self, plan: Plan, policies: tuple[Policy, Policy], survivors: Ints, episodes: int
    ) -> int:
        if tuple(self.state["plan"]) != plan[:3]:
            self.state["plan"][:], self.state["totals"][:] = plan[:3], 0.0
        if self._prepared != plan:
            pair, self._prepared = np.array([plan.best, plan.worst]), plan
            self.witnesses = witnesses_of(self.models, pair, policies, self.tests)
            variance = (self.witnesses.widest(pair) ** 2).sum(axis=0) / 4
            self.rho = _PRIOR_EPISODES * variance[:, None] + self.models.stack.rounding**2
        return episodes

    def keep(self, observed: TransitionCounts, survivors: Ints) -> Bools:
        totals = self.state["totals"]
        for step, some in observed.by_step():
            totals[..., survivors] += np.sum(self.witnesses.misses(step, some, survivors), axis=3)
        sums, variances, slack = totals[..., survivors]
        return log_evidence(sums, variances, slack, self.rho).max(axis=0) <= self.limit


@dataclass(frozen=True)
class Sizes:
    """Theorem 4.5's settings."""

    phi: float
    n1: int
    n: int


def batch_sizes(
    models: Models,
    tests: UserTests,
    epsilon: float,
    p: float,
    witness_rank: int,
    kappa: float,
    factor_norm: float | None,
    constant: float | None,
) -> Sizes:
    """With a `constant`, the sizes as printed; otherwise what Hoeffding's inequality needs."""
    stack, m = models.stack, models.count
    index, horizon, rank = stack.index, len(stack.steps), max(witness_rank, 1)
    low, high = stack.reward_range
    weight = sum(index.spec.discount**step for step in range(len(index.stages)))
    returns = weight * (max(high + models.noise, 0) - min(low - models.noise, 0)) or 1.0
    own = Witnesses.of_user(stack, tests).widest(stack.everyone).max() if len(tests) else 0.0
    width, count = max(returns, own), 2 * (m + len(tests))
    phi = kappa * epsilon / (100 * horizon * math.sqrt(rank))
    rounds = horizon * rank * math.log((factor_norm or width) / (2 * phi)) / math.log(5 / 3)
    rounds = max(rounds, m)  # each round eliminates a model, so a misjudged rank does no harm
    if constant is None:
        n1 = 128 * (returns * horizon / epsilon) ** 2 * math.log(12 * horizon * rounds / p)
        n = 2 * (width / phi) ** 2 * math.log(6 * rounds * m * count / p)
    else:
        actions = max(legal.shape[1] for stage in index.stages for legal in stage.legal)
        scale = constant * (returns * horizon / epsilon) ** 2
        n1 = scale * math.log(horizon * rounds / p)
        n = scale * rank * actions * math.log(rounds * m * count / p) / kappa**2
    return Sizes(phi, math.ceil(min(n1, 1e300)), math.ceil(min(n, 1e300)))


class Batches(Rule):
    """Lines 6 to 12: n1 episodes find the step with the largest error, and n more test it."""

    sums: dict[int, Array]  # by step

    def __init__(
        self, models: Models, tests: UserTests, sizes: Sizes, budget: int, valid: bool
    ) -> None:
        if sizes.n1 + sizes.n > budget:
            raise InputError(
                f"one round of the paper's batches takes {sizes.n1 + sizes.n:.3g} episodes, past "
                f"episodes={budget:,}: raise episodes or epsilon, or choose another elimination"
            )
        self.models, self.tests, self.sizes, self.valid = models, tests, sizes, valid
        # Only the chosen step outlasts a proposal.
        self.state = {"testing": np.array(False), "step": np.array(0)}

    def propose(
        self, plan: Plan, policies: tuple[Policy, Policy], survivors: Ints, episodes: int
    ) -> int:
        self.pair, self.sums = np.array([plan.best, plan.worst]), {}
        if self.state["testing"]:
            self.witnesses = witnesses_of(self.models, survivors, policies, self.tests)
        else:
            none = UserTests(None, self.tests.index)
            self.witnesses = witnesses_of(self.models, self.pair, policies, none)
        self.left = self.sizes.n if self.state["testing"] else self.sizes.n1
        return self.left

    def keep(self, observed: TransitionCounts, survivors: Ints) -> Bools:
        testing, kept = bool(self.state["testing"]), np.ones(len(survivors), dtype=bool)
        for step, some in observed.by_step():
            if not testing:  # Eq 4: each of the two models on its own value
                self._add(step, self.witnesses.misses(step, some, self.pair).sums.sum(2).diagonal())
            elif step == self.state["step"]:  # Eq 5
                self._add(step, self.witnesses.misses(step, some, survivors).sums.sum(axis=2))
        self.left -= int(observed.counts[observed.steps == START].sum())
        if self.left:
            return kept
        self.state["testing"] = np.array(not testing)
        if not testing:
            self.state["step"] = np.array(max(self.sums, key=lambda h: abs(self.sums[h]).max()))
            return kept
        for sums in self.sums.values():
            kept &= abs(sums).max(axis=0) <= self.sizes.n * self.sizes.phi
        return kept

    def _add(self, step: int, sums: Array) -> None:
        self.sums[step] = self.sums.get(step, 0.0) + sums
