"""A finite class, as users give it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.errors import InputError
from zerosum.games import SEAT_NAMES, SEATS, Game, Policy, Spec
from zerosum.games.spec import check_flag, check_number
from zerosum.hypotheses.finite import arrays
from zerosum.hypotheses.finite.chains import Chains
from zerosum.hypotheses.finite.confidence import FiniteSet
from zerosum.hypotheses.finite.family import Threshold
from zerosum.hypotheses.finite.policy_classes import PolicyClasses
from zerosum.hypotheses.finite.product import Product
from zerosum.hypotheses.models import Models
from zerosum.hypotheses.protocol import Hypotheses


@dataclass(frozen=True, eq=False)
class Finite(Hypotheses):
    """A finite list of candidate Q functions for each step.

    Any choice of one function for each step is a member. The search costs, at each step, the
    product of two neighbouring counts. The game needs a horizon, or rules that end.

    A function survives beside a successor while its squared loss is within (R^2 / 2) log(H
    max(count - 1, 1) / p) of the least. R is the width of reward plus next value, and p the failure
    probability. Under a fixed policy's backup, the logarithm also counts the later policies. If a
    simulator declares no range, R comes from the rewards seen, and nothing is guaranteed.

    With policy classes, both seats play only from their own, and the opponent picks state by state.
    Regret is then against the best policy of the class, which is refused past 2,000 unbeaten value
    functions at a step. `run.nash_conv` is still that of the whole game.

    `run.bounds` needs `certify`, a declared range, and policy classes, if any, that can play each
    legal action with certainty. The run then hands back the policy with the best bound, and
    otherwise that of the member that fits best, which `value_at` also reads.

    Args:
        functions: For each step, an array [count, S, A, B] in max's rewards.
        max_policies: For each step, an array [count, S, A]. Without policy classes a seat has each
            function's max-min policy, and its opponent may answer as it likes.
        min_policies: The same for min. Give both or neither.
        states: The labels along the states' axis, if they are not the game's own numbering.
        actions: The same for both seats' actions.
        known_start: A state or {state: probability}; otherwise the start is estimated from play.
        beta: A threshold on squared losses, in place of the tight one. There are then no bounds.
        certify: You vouch that the class holds the Q of each of its policies against a best
            response (Assumption 4.6), which bounds need. `zs.complexity.check_class` tests that.

    Example:
        >>> candidates = np.array([[[[3, 0], [0, 1]]], [[[1, 0], [0, 3]]]])
        >>> game = zs.Game.from_arrays(candidates[1], np.ones((1, 2, 2, 1)), horizon=1)
        >>> run = zs.learn(game, hypotheses=zs.Finite([candidates]), episodes=50, replan=1)
        >>> run.payoffs_at(0)[1, 1]
        3.0
    """

    functions: Any
    _: KW_ONLY
    max_policies: Any = None
    min_policies: Any = None
    states: Any = None
    actions: Any = None
    known_start: Any = None
    beta: float | None = None
    certify: bool = False

    def __post_init__(self) -> None:
        if self.beta is not None:
            check_number("beta", self.beta)
        check_flag("certify", self.certify)
        given = [self.max_policies, self.min_policies]
        if isinstance(self.functions, Models):
            if any(x is not None for x in (*given, self.states, self.actions, self.known_start)):
                raise InputError("a class from models takes its policies and labels from them")
            return
        vars(self)["functions"] = arrays.by_step("functions", self.functions, "SAB")
        if (given[0] is None) != (given[1] is None):
            raise InputError("give both max_policies and min_policies, or neither")
        for seat in SEATS if given[0] is not None else ():
            name = f"{SEAT_NAMES[seat]}_policies"
            vars(self)[name] = arrays.by_step(name, given[seat], ("S", "AB"[seat]))

    @classmethod
    def from_models(cls, models: Any, *, beta: float | None = None) -> "Finite":
        """The class that candidate games induce. Its bounds hold if one of them is the truth.

        Each seat's policies are the models' max-min policies. One limit of log((m - 1) / p), for m
        models, tests all steps together, on losses weighted by each model's own variance. If no
        model fits the episodes, the run warns, plays on with the nearest, and gives no bounds.

        Args:
            models: `Models`, or the list or dict of games that it takes.
            beta: A threshold on each step's unweighted squared losses, as in the paper, in place of
                that.

        Returns:
            Each model's Q*, and the Q of each model's policy against a best response in each model.

        Example:
            >>> arms = np.array([[0, 0], [1, 0], [0, 1]]).reshape(3, 1, 2, 1)
            >>> models = [zs.Game.from_arrays(x, np.ones((1, 2, 1, 1)), horizon=1) for x in arms]
            >>> zs.learn(models[2], hypotheses=zs.Finite.from_models(models), episodes=20).lower
            1.0
        """
        return cls(
            models if isinstance(models, Models) else Models(models), beta=beta, certify=True
        )

    @cached_property
    def _chains(self) -> Chains:
        return Chains(self.functions)

    def family(self, spec: Spec) -> tuple[Product | Chains, Spec]:
        """The class laid out for a game, and the spec of its policies."""
        if spec.steps is None:
            raise InputError("a finite class has functions for each step: give the game a horizon")
        if isinstance(self.functions, Models):
            return self._chains, self._chains.index.fitted_to(spec, "the models")
        product = self._product(spec)
        return product, product.index.adopt(spec)

    def _product(self, spec: Spec) -> Product:
        shape, steps = self.functions[0].shape[1:], len(self.functions)
        index = arrays.index_of(spec, shape, steps, self.states, self.actions)
        policies = self.max_policies and (
            arrays.policies_on(index, 0, self.max_policies),
            arrays.policies_on(index, 1, self.min_policies),
        )
        start = None if self.known_start is None else arrays.start_on(index, self.known_start)
        return Product(index, spec, arrays.functions_on(index, self.functions), policies, start)

    def policy_regret(self, game: Game) -> Callable[[Policy], float] | None:
        """Within the two policy classes, as Section 4.2.1 defines it."""
        if self.max_policies is None:
            return None
        return PolicyClasses(game, self._product(game.spec)).regret

    def start(self, spec: Spec, failure_probability: float, rng: np.random.Generator) -> FiniteSet:
        family, own = self.family(spec)
        ranged = family.knows_ranges or bool(spec.reward_range or spec.return_range)
        sound = self.certify and ranged and self.beta is None
        return FiniteSet(family, own, Threshold(failure_probability, self.beta), sound)
