"""AOE (Algorithm 2): eliminate models by alternate optimism, until the rest agree on policies."""

import math
import warnings
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Bools, Floats, Ints, nest, part
from zerosum.errors import InputError
from zerosum.games import SEATS, Policy, TablePolicy, Transitions, View
from zerosum.games.spec import check_count, check_number
from zerosum.hypotheses.models import Models
from zerosum.hypotheses.models.fit import log_misfit
from zerosum.hypotheses.models.index import Unforeseen
from zerosum.hypotheses.models.plans import Plan
from zerosum.hypotheses.models.transitions import NO_TRANSITIONS, TransitionCounts
from zerosum.hypotheses.models.witnesses import UserTests
from zerosum.learners import aoe_rules as rules
from zerosum.learners.protocol import Learner, Pair, Round, Setting
from zerosum.options import check_names

ELIMINATIONS = ("likelihood", "witness", "batches")
_CHECK_SHARE = 0.2  # of the failure probability


class AOE(Learner):
    """Stops when the policies' NashConv is at most `epsilon` in every surviving model.

    epsilon: by default a hundredth of the range of the models' rewards.
    elimination: "likelihood" (the default), "witness" (the default with noise) or "batches".
    tests: more functions of (state, a, b, reward, next_state), for the last two.
    check: the fresh episodes on which survivors must fit before anything is certified.
    witness_rank, kappa, factor_norm, constant: Theorem 4.5's W, kappa, beta and C, for "batches".
    """

    takes_hypotheses = True

    def __init__(
        self,
        setting: Setting,
        epsilon: float | None = None,
        elimination: str | None = None,
        tests: Any = None,
        check: int = 200,
        witness_rank: int | None = None,
        kappa: float | None = None,
        factor_norm: float | None = None,
        constant: float | None = None,
    ) -> None:
        self.models = models = setting.hypotheses
        if not isinstance(models, Models):
            raise InputError(
                "aoe needs candidate games as its hypotheses: Models([game, ...]), "
                "or my_models.py:name for one in a file"
            )
        self.index = models.stack.index
        self.spec = self.index.fitted_to(setting.spec, "the models")
        low, high = models.stack.reward_range
        default = (high - low or abs(high) or 1.0) / 100
        self.epsilon = check_number("epsilon", default if epsilon is None else epsilon, 1e-150)
        self.check = check_count("check", check, least=0)
        self.failure_probability = setting.failure_probability
        theorem = {"witness_rank": witness_rank, "kappa": kappa}
        theorem |= {"factor_norm": factor_norm, "constant": constant}
        self.rule = self._rule(elimination, UserTests(tests, self.index), theorem, setting.episodes)
        self.survivors = models.stack.everyone
        self.misfit = ""  # why no model fits; `survivors` are then the last that did
        self.checks = 0
        self.checked = (-1, -1)  # the models whose policies were last checked
        self.fresh, self.unchecked = NO_TRANSITIONS, 0
        self._playing: tuple[Plan, Round] | None = None

    def _rule(
        self, name: str | None, tests: UserTests, theorem: dict[str, Any], budget: int
    ) -> rules.Rule:
        models, p = self.models, (1 - _CHECK_SHARE) * self.failure_probability
        if name is None:
            name = "witness" if models.noise or len(tests) else "likelihood"
        check_names("elimination", [name], ELIMINATIONS)
        given = {option: value for option, value in theorem.items() if value is not None}
        if given and name != "batches":
            raise InputError(f"{min(given)} is an option of elimination='batches' alone")
        if models.noise and (name == "likelihood" or len(tests)):
            raise InputError(
                "the likelihood and your own tests need the rewards' whole law: "
                "put the noise into the models' outcomes, in place of noise="
            )
        if name == "likelihood":
            if len(tests):
                raise InputError("tests are for elimination='witness' or 'batches'")
            return rules.Likelihood(models, p)
        if name == "witness":
            return rules.SequentialWitness(models, p, tests)
        if "witness_rank" not in given:
            raise InputError("the paper's batches need witness_rank=; see zerosum.complexity")
        rank = check_count("witness_rank", given.pop("witness_rank"), least=0, most=10**9)
        kappa = check_number("kappa", given.pop("kappa", 1.0), 1e-9, 1)
        norm, constant = (
            check_number(option, given[option], 1e-100, 1e100) if option in given else None
            for option in ("factor_norm", "constant")
        )
        sizes = rules.batch_sizes(models, tests, self.epsilon / 2, p, rank, kappa, norm, constant)
        return rules.Batches(models, tests, sizes, budget, valid=constant is None)

    def propose(self, episodes: int) -> Round | None:
        if self.misfit:
            return None
        if (plan := self._open_plan()) is None:
            return self._next_check()
        if self._playing is None or self._playing[0] != plan:
            plans = self.models.plans
            pair = plans.policy(plan.seat, plan.best), plans.exploiter(plan)  # lines 4 and 5
            self._playing = plan, Round.of(self._own(pair[0]), self._own(pair[1]), episodes)
        match = self._playing[1]
        return match._replace(
            episodes=self.rule.propose(plan, match.policies, self.survivors, episodes)
        )

    def _open_plan(self) -> Plan | None:
        """The plan of a seat that is not yet within its half of epsilon (line 7)."""
        plans = (self.models.plans.plan(seat, self.survivors) for seat in SEATS)
        return next((plan for plan in plans if plan.gap > self.epsilon / 2), None)

    def _sources(self) -> tuple[int, int]:
        first, second = (self.models.plans.best(seat, self.survivors) for seat in SEATS)
        return first, second

    def _next_check(self) -> Round | None:
        """Each seat strays in turn, as NashConv depends only on cells where one keeps to plan."""
        if not self.unchecked:
            if self.checked == self._sources() or not self.check:
                return None
            self.unchecked = self.check
        strays = int(self.unchecked <= self.check // 2)
        episodes = self.unchecked if strays else self.unchecked - self.check // 2
        policies = self.recommend()
        share = 2 / (len(self.index.stages) + 1)  # about two random moves an episode
        return Round.of(_Straying(policies[strays], share), policies[1 - strays], episodes)

    def observe(self, transitions: Transitions) -> None:
        if self.misfit:
            return
        try:
            moves = self.index.locate(transitions)
            if self.unchecked:
                self._check(moves, transitions.episodes)
            else:
                self._keep(self.rule.keep(moves, self.survivors), "each was eliminated")
        except Unforeseen as error:
            self.misfit = str(error)
            warnings.warn(self._verdict(), stacklevel=1)

    def _check(self, moves: TransitionCounts, episodes: int) -> None:
        self.fresh, self.unchecked = (
            TransitionCounts.merge(self.fresh, moves),
            self.unchecked - episodes,
        )
        if self.unchecked:
            return
        self.checks, self.checked = self.checks + 1, self._sources()
        share = _CHECK_SHARE * self.failure_probability / (self.checks * (self.checks + 1))
        source, none = np.array(self.checked[:1]), UserTests(None, self.index)
        witnesses = rules.witnesses_of(self.models, source, self.recommend(), none)
        misfit, self.fresh = log_misfit(witnesses, self.survivors, self.fresh), NO_TRANSITIONS
        self._keep(misfit <= -math.log(share), "the last of them failed to predict fresh episodes")

    def _keep(self, kept: Bools, problem: str) -> None:
        if not kept.any():
            raise Unforeseen(problem)
        self.survivors = self.survivors[kept]

    def _own(self, policy: TablePolicy) -> Policy:
        """The policy, with the played game's spec."""
        stationary = policy.stationary
        return TablePolicy(
            self.spec, policy.seat, policy.states, policy.layers, stationary=stationary
        )

    def recommend(self) -> Pair:
        # The exploiters that were played are no part of an equilibrium.
        first, second = map(self.models.plans.policy, SEATS, self._sources())
        return self._own(first), self._own(second)

    def _finished(self) -> bool:
        passed = self.checked == self._sources() or not self.check
        return not self.misfit and passed and self._open_plan() is None

    def _secured(self) -> tuple[float, float]:
        floor, ceiling = (self.models.plans.plan(s, self.survivors).secured for s in SEATS)
        return floor, ceiling

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        return self._secured() if self._finished() and self.rule.valid else None

    def _verdict(self) -> str:
        if self.misfit:
            return f"no model fits, so nothing is certified: {self.misfit}"
        if not self._finished():
            return "the episodes ran out first, so nothing is certified"
        if not self.rule.valid:
            return "the survivors agree, but batches with your own constant certify nothing"
        return f"NashConv is at most {self.epsilon:g}, provided that the truth is among the models"

    def details(self) -> dict[str, Any]:
        survivors: Ints = self.survivors[: 0 if self.misfit else None]
        return {
            "certified": self._finished() and self.rule.valid,
            "verdict": self._verdict(),
            "survivors": [self.models.names[model] for model in survivors],
        }

    def to_arrays(self) -> Arrays:
        return {
            "survivors": self.survivors,
            "misfit": np.array(self.misfit),
            "check": np.array([self.checks, self.unchecked, *self.checked]),
            **nest("fresh", self.fresh._asdict()),
            **nest("rule", self.rule.state),
        }

    def restore(self, arrays: Arrays) -> None:
        self.survivors, self.misfit = arrays["survivors"], str(arrays["misfit"])
        self.checks, self.unchecked, first, second = arrays["check"].tolist()
        self.checked, self.fresh = (first, second), TransitionCounts(**part("fresh", arrays))
        self.rule.state = {name: array.copy() for name, array in part("rule", arrays).items()}


class _Straying(Policy):
    """Plays at random in a share of its moves."""

    def __init__(self, policy: Policy, share: float) -> None:
        super().__init__(policy.spec, policy.seat, stationary=policy.stationary)
        self.policy, self.share = policy, share

    def weights(self, view: View, step: int) -> Floats:
        choices = np.maximum((view.legal[self.seat] >= 0).sum(axis=1, keepdims=True), 1)
        return (1 - self.share) * self.policy.batch(view, step) + self.share / choices
