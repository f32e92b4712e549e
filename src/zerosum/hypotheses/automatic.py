"""The default class: a table, until play shows that its state-action pairs repeat too seldom."""

import warnings
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, nest, part
from zerosum.errors import InputError
from zerosum.games import Policy, Spec, Transitions
from zerosum.hypotheses.neural import Neural
from zerosum.hypotheses.neural.replay import RingReplay
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses, Member, Stream
from zerosum.hypotheses.repeats import Repeats
from zerosum.hypotheses.tabular import Tabular
from zerosum.planning.q_functions import QFunction

# A table that lasts so many steps is kept for good. More would notice a late widening of the game,
# and keep a second copy of the data for longer.
TRIAL_STEPS = 2**19
_STEPS_PER_SECOND = 100_000  # a guess, to compare a budget of time with a table's size

INSTALL = 'install the neural extra, by `pip install ".[neural]"` in a clone of zerosum'


def has_neural_extra() -> bool:
    return all(map(find_spec, ("jax", "equinox", "optax")))


def chosen_class(details: dict[str, Any]) -> str:
    """The name of the class that an automatic run ended with."""
    return details["hypotheses"].partition(",")[0].title()


@dataclass(frozen=True)
class Automatic(Hypotheses):
    """It is told the run's budget, which a table must be able to fill."""

    episodes: float = field(repr=False)
    steps: float = field(repr=False)
    seconds: float = field(repr=False)

    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> ConfidenceSet:
        return _ChangingSet(self, spec, failure_probability, rng)


class _ChangingSet(ConfidenceSet):
    def __init__(
        self, budget: Automatic, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> None:
        self.budget, self.spec, self.rng = budget, spec, rng
        discrete = replace(spec, continuous=False)
        self.set: ConfidenceSet = Tabular().start(discrete, failure_probability, rng)
        self.changed_at = 0  # steps; 0 while the table stays
        self.repeats: Repeats | None = Repeats()  # None once the choice is made
        self.remarks: dict[str, str] = {}
        self.against: Policy | None = None
        # The data are encoded for a network only if it is needed, or for a checkpoint.
        self.replay, self.unencoded = RingReplay(), list[Transitions]()

    def observe(self, transitions: Transitions) -> None:
        if (repeats := self.repeats) is not None:
            repeats.add(transitions)
            self.unencoded.append(transitions)
            if self._outgrown(repeats) and self._change_over(repeats):
                return
            if repeats.steps >= TRIAL_STEPS:
                self._settle()
        self.set.observe(transitions)

    def _outgrown(self, repeats: Repeats) -> bool:
        budget, length = self.budget, repeats.steps / repeats.episodes
        steps = min(budget.episodes * length, budget.steps, budget.seconds * _STEPS_PER_SECOND)
        return repeats.outgrow(steps) or (self.spec.continuous and repeats.never)

    def _change_over(self, repeats: Repeats) -> bool:
        """Whether it could. Otherwise the table goes on, unless it cannot learn at all."""
        found = f"{repeats.steps:,} steps met {len(repeats.keys):,} different states"
        obstacle = "" if has_neural_extra() else INSTALL
        if not obstacle and not self._encode():
            obstacle = self.remarks["unencodable"]
        if obstacle and repeats.never:
            raise InputError(
                f"{found}, and a table cannot learn states that never repeat: {obstacle}. "
                "To use one all the same, give hypotheses='tabular'"
            )
        if obstacle:
            self.remarks = {"warning": f"{found}, so a table will learn slowly: {obstacle}"}
            warnings.warn(self.remarks["warning"], stacklevel=2)
        else:
            self._start_network(repeats.steps).observe_rows(self.replay)
        self._settle()
        return not obstacle

    def _encode(self) -> bool:
        """A state may turn out to have no encoding, such as a tuple that changes its length."""
        try:
            while self.unencoded and "unencodable" not in self.remarks:
                self.replay.add(self.unencoded.pop(0), self.against)
        except InputError as error:
            self.remarks["unencodable"] = str(error)
        return "unencodable" not in self.remarks

    def _start_network(self, steps: int) -> Any:
        self.set, self.changed_at = Neural().start(self.spec, 0.0, self.rng), steps
        if self.against is not None:
            self.set.focus(self.against)
        return self.set

    def _settle(self) -> None:
        self.repeats, self.replay, self.unencoded = None, RingReplay(), []

    def details(self) -> dict[str, Any]:
        choice = "tabular, as the states repeat often enough for the budget"
        if self.changed_at:
            choice = f"neural, as the states of the first {self.changed_at:,} steps seldom repeated"
        elif "warning" in self.remarks:
            return {"hypotheses": "tabular, as no network could be used", **self.remarks}
        return {"hypotheses": choice} | self.set.details()

    def to_arrays(self) -> Arrays:
        arrays = nest("set", self.set.to_arrays()) | {"changed_at": np.array(self.changed_at)}
        if self.repeats is not None and self._encode():
            arrays |= nest("repeats", self.repeats.to_arrays())
            arrays |= nest("ring", self.replay.to_arrays())
        return arrays | {name: np.array(text) for name, text in self.remarks.items()}

    def restore(self, arrays: Arrays) -> None:
        if changed_at := int(arrays["changed_at"]):
            self._start_network(changed_at)
        self.set.restore(part("set", arrays))
        self.remarks = {x: str(arrays[x]) for x in ("warning", "unencodable") if x in arrays}
        if self.repeats is not None and (saved := part("repeats", arrays)):
            self.repeats.restore(saved)
            self.replay.restore(part("ring", arrays))
        else:
            self._settle()

    def focus(self, policy: Policy) -> None:
        self.against = policy

    def optimistic(self, seat: int) -> Member:
        return self.set.optimistic(seat)

    def pessimistic(self, policy: Policy) -> Member:
        return self.set.pessimistic(policy)

    def recommend(self, seat: int) -> Policy:
        return self.set.recommend(seat)

    def exploiter(self, policy: Policy) -> Policy:
        return self.set.exploiter(policy)

    def q_function(self) -> QFunction | None:
        return self.set.q_function()

    def bound(self, policy: Policy) -> float | None:
        return self.set.bound(policy)

    def patience(self) -> float:
        return self.set.patience()

    def needs_audit(self) -> bool:
        return self.set.needs_audit()

    def stream(self) -> Stream | None:
        return self.set.stream()

    def pace(self, spent: float) -> None:
        self.set.pace(spent)
