"""What the arena's games share: a plain batched simulator, with an evaluator beside it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from zerosum.arrays import Array, Bools, Ints
from zerosum.games import Simulator
from zerosum.games.dynamics import Outcome
from zerosum.games.simulators.batched import BatchFunctions
from zerosum.learners.scoring import Evaluator
from zerosum.options import format_options


class ArenaRules(ABC):
    """A frozen dataclass, whose fields are the game's options."""

    name: ClassVar[str]
    masked: ClassVar[bool] = False  # whether the legal actions depend on the state

    @property
    @abstractmethod
    def actions(self) -> tuple[int, int]:
        """Max's and min's numbers of them."""

    @property
    @abstractmethod
    def clock(self) -> dict[str, Any]:
        """The horizon or the discount."""

    @abstractmethod
    def reset(self, count: int, rng: np.random.Generator) -> Array:
        """As for `Simulator.batched`, like the next two."""

    @abstractmethod
    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome: ...

    def legal(self, states: Array) -> tuple[Bools, Bools]:
        first, second = (np.ones((len(states), count), bool) for count in self.actions)
        return first, second


class ArenaGame(Simulator):
    """Declares no ranges or features, so a learner knows only what a user's simulator tells it."""

    def __init__(self, rules: ArenaRules, evaluator: Callable[["ArenaGame"], Evaluator]) -> None:
        super().__init__(rules.reset, rules.step, rules.actions, **rules.clock)  # type: ignore[arg-type]
        legal = rules.legal if rules.masked else None
        self._functions = BatchFunctions(rules.reset, rules.step, legal)
        self.rules, self._evaluator = rules, evaluator
        self.name = self.identity = self.fingerprint

    @property
    def fingerprint(self) -> str:
        return f"{self.rules.name}:{format_options(vars(self.rules))}"

    @cached_property
    def evaluator(self) -> Evaluator:
        return self._evaluator(self)
