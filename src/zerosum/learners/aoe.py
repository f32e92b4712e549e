"""AOE (Algorithm 2): eliminate models by alternate optimism, until the rest agree on policies."""

import warnings
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Bools, Ints, nest, part
from zerosum.errors import InputError
from zerosum.games import MAX, SEATS, Policy, TablePolicy, Transitions
from zerosum.games.spec import check_count, check_number
from zerosum.hypotheses.models import Models
from zerosum.hypotheses.models.index import Unforeseen
from zerosum.hypotheses.models.plans import Plan
from zerosum.hypotheses.models.witnesses import UserTests
from zerosum.learners import aoe_rules as rules
from zerosum.learners.aoe_check import CheckSettings, FitCheck
from zerosum.learners.protocol import Learner, Pair, Round, Setting
from zerosum.options import check_names
from zerosum.planning.q_table import QTable

ELIMINATIONS = ("likelihood", "witness", "batches")
_RULE_SHARE = 0.8  # of the failure probability; the check of fit may drop the truth too


class AOE(Learner):
    """Stops when the policies' NashConv is at most `epsilon` in every surviving model.

    `run.details` holds `certified`, `survivors`, `epsilon`, `failure_probability` and a `verdict`
    in words. A run that is not certified has no bounds. If no model fits, it warns, and hands back
    the policies of the last that did; if the budget ends, each seat's in the survivor that is best
    for it.

    Before it certifies, a check of fit plays fresh episodes, whose number grows as 1 / epsilon^2.
    The survivors must predict them, which takes from 200 to 50,000, or a quarter of a larger
    budget. They must also rule out the harmful games between the models. So a certificate is
    guaranteed for a truth on a line from its model to another, along which NashConv grows, and
    `run.bounds` for a listed truth. No such test can vouch for a game that differs from every model
    only where play seldom goes.

    epsilon: each seat gets half. By default it is a hundredth of the range of the models' rewards.
    elimination: "likelihood", the default, needs models that give the whole law of rewards and
        states. It drops one whose likelihood falls below p times the mean of all, where p is 80% of
        the failure probability, and 40 times less in the first 2,000 episodes unless `check` is 0.
        "witness", the default with noise or tests, needs only the right means: it bounds the
        running sum of predicted less observed reward plus next value. "batches" tests that mean in
        the paper's batches of fixed size, and refuses a round that exceeds the budget.
    tests: more functions of (state, a, b, reward, next_state) for the last two rules, where models
        differ in something that values hardly show. They do not go with noise. At the end,
        next_state is None.
    check: the least number of episodes in the check of fit. 0 skips it, and the certificate then
        needs a listed truth.
    witness_rank: Theorem 4.5's W, which "batches" requires. The number of models bounds it.
    kappa, factor_norm: the theorem's kappa and beta; by default 1 and the tests' range.
    constant: the theorem's C, for batches of the printed sizes. The run then certifies nothing.
    """

    takes_hypotheses = True

    def __init__(
        self,
        setting: Setting,
        epsilon: float | None = None,
        elimination: str | None = None,
        tests: Any = None,
        check: int | None = None,
        witness_rank: int | None = None,
        kappa: float | None = None,
        factor_norm: float | None = None,
        constant: float | None = None,
    ) -> None:
        super().__init__(setting)
        self.models = models = setting.hypotheses_as(
            Models,
            "aoe needs candidate games as its hypotheses: Models([game, ...]), "
            "or my_models.py:name for one in a file",
        )
        self.index = models.stack.index
        self.spec = self.index.fitted_to(setting.spec, "the models")
        low, high = models.stack.reward_range
        default = (high - low or abs(high) or 1.0) / 100
        self.epsilon = check_number("epsilon", default if epsilon is None else epsilon, 1e-150)
        check = None if check is None else check_count("check", check, least=0)
        self.skips_check, self.failure_probability = check == 0, setting.failure_probability
        self.check_settings = CheckSettings(
            models, self.epsilon, self.failure_probability, check, setting.episodes
        )
        theorem = {"witness_rank": witness_rank, "kappa": kappa}
        theorem |= {"factor_norm": factor_norm, "constant": constant}
        self.rule = self._rule(elimination, UserTests(tests, self.index), theorem, setting.episodes)
        self.survivors = models.stack.everyone
        self.misfit = ""  # why no model fits; `survivors` are then the last that did
        self.checks = 0  # begun so far
        self.check: FitCheck | None = None  # the last of them
        self._unchecked = 0  # the episodes still to come in its present round
        self._playing: tuple[Plan, Round] | None = None

    def _rule(
        self, name: str | None, tests: UserTests, theorem: dict[str, Any], budget: int
    ) -> rules.Rule:
        models, p = self.models, _RULE_SHARE * self.failure_probability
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
            return rules.Likelihood(models, p, cautious=not self.skips_check)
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
        if self._passed():
            return None
        if self.check is None or self.check.sources != self._sources():
            self.checks += 1
            self.check = self._new_check(self._sources())
        proposed = self.check.propose()
        self._unchecked = proposed.episodes
        return proposed

    def _new_check(self, sources: tuple[int, int]) -> FitCheck:
        return FitCheck(self.check_settings, self.checks, sources, self._policies(sources))

    def _passed(self) -> bool:
        check = self.check
        return self.skips_check or bool(check and check.passed and check.sources == self._sources())

    def observe(self, transitions: Transitions) -> None:
        if self.misfit:
            return
        try:
            observed = self.index.locate(transitions)
            if self.rule.takes_any_episodes or not self._unchecked:
                self._keep(self.rule.keep(observed, self.survivors), "each was eliminated")
            if self.check and self._unchecked:
                self.check.observe(observed)
                self._unchecked -= transitions.episodes
                if not self._unchecked:
                    fitting = self.check.end_round(self.survivors)
                    self._keep(fitting, "the last of them failed to predict fresh episodes")
        except Unforeseen as error:
            self.misfit = str(error)
            warnings.warn(self._verdict(), stacklevel=1)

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
        return self._policies(self._sources())

    def _policies(self, sources: tuple[int, int]) -> Pair:
        first, second = map(self.models.plans.policy, SEATS, sources)
        return self._own(first), self._own(second)

    def q_function(self) -> QTable:
        return self.models.plans.q_function(self._sources()[MAX], self.spec)

    def _finished(self) -> bool:
        return not self.misfit and self._passed() and self._open_plan() is None

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        if not (self._finished() and self.rule.valid):
            return None
        floor, ceiling = (self.models.plans.plan(s, self.survivors).secured for s in SEATS)
        # A truth between the models has other values than any of them, so use the room there is.
        room = 0.0 if self.skips_check else 0.49 * (self.epsilon - (ceiling - floor))
        return floor - room, ceiling + room

    def _verdict(self) -> str:
        if self.misfit:
            return f"no model fits, so nothing is certified: {self.misfit}"
        if not self._finished():
            return "the episodes ran out first, so nothing is certified"
        if not self.rule.valid:
            return "the survivors agree, but batches with your own constant certify nothing"
        truth = "one of the models" if self.skips_check else "one of the models or between them"
        return (
            f"NashConv is at most {self.epsilon:g}, with failure probability "
            f"{self.failure_probability:g}, if the truth is {truth}"
        )

    def details(self) -> dict[str, Any]:
        survivors: Ints = self.survivors[: 0 if self.misfit else None]
        return {
            "certified": self._finished() and self.rule.valid,
            "epsilon": self.epsilon,
            "failure_probability": self.failure_probability,
            "verdict": self._verdict(),
            "survivors": [self.models.names[model] for model in survivors],
        }

    def to_arrays(self) -> Arrays:
        arrays = {
            "survivors": self.survivors,
            "misfit": np.array(self.misfit),
            "check": np.array([self.checks]),
            **nest("rule", self.rule.state),
        }
        if self.check:
            arrays |= {
                "sources": np.array(self.check.sources),
                **nest("fit", self.check.to_arrays()),
            }
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.survivors, self.misfit = arrays["survivors"], str(arrays["misfit"])
        self.rule.state |= {name: array.copy() for name, array in part("rule", arrays).items()}
        self.checks = int(arrays["check"][0])
        if "sources" in arrays:  # version 0.1.0 has none, so its check begins again
            first, second = arrays["sources"].tolist()
            self.check = self._new_check((first, second))
            self.check.restore(part("fit", arrays))
