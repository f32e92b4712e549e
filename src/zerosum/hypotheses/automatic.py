"""The default class: a table, until play shows that its state-action pairs repeat too seldom.

A network then takes over, with the data so far. The table's size is the number of states, by Chao's
estimate from those met once and twice, times their mean number of joint actions. It is too large
above a tenth of the budget's steps, but never below 20,000 pairs, and always above 150,000. A table
that lasts 524,288 steps stays. Of states with more than 64 numbers, only the first 2^25 numbers are
kept for a network.

Without the `neural` extra, arrays of floats get `Kernel()` and other states stay in a table, with a
warning. States that never repeat are then refused after about 5,000 steps. A table also stays where
a network cannot take the states or the joint actions; the warning then gives the cause, and comes
only if most steps meet a new state.
"""

import warnings
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, nest, part
from zerosum.errors import InputError, UnlearnableError
from zerosum.games import Policy, Spec, Transitions
from zerosum.hypotheses.experience import Earlier, Experience
from zerosum.hypotheses.neural import Neural
from zerosum.hypotheses.neural.options import check_joint_actions
from zerosum.hypotheses.neural.replay import RingReplay
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses, Member, Stream
from zerosum.hypotheses.repeats import Repeats, sparse
from zerosum.hypotheses.tabular import Tabular
from zerosum.planning.q_functions import QFunction

# A table that lasts so many steps is kept for good. More would notice a late widening of the game,
# and keep a second copy of the data for longer.
TRIAL_STEPS = 2**19
_NUMBERS_KEPT = 2**25  # of the trial's states. More hand a network more pictures, and take memory.
# Where no network can be used, a run is refused if after so many steps no more than this share of
# its states have come again. More steps are surer that they never will, and say so later.
_STEPS_TO_REFUSE, _HARDLY_ANY = 5000, 0.005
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
    """During the table's trial, it counts repeats and keeps the data for a network."""

    def __init__(
        self, budget: Automatic, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> None:
        self.budget, self.spec, self.rng = budget, spec, rng
        discrete = replace(spec, continuous=False)
        self.set: ConfidenceSet = Tabular().start(discrete, failure_probability, rng)
        self.changed_at = 0  # steps; 0 while the table stays
        self.repeats: Repeats | None = Repeats()  # None once the choice is made
        self.obstacle = ""  # why no network can be used
        self.outgrown, self.warning = False, ""
        self.against: Policy | None = None
        self.alone: int | None = None
        self.spent, self.inherited = 0.0, False
        # The data are encoded for a network only if it is needed, or for a checkpoint.
        self.replay, self.unencoded = RingReplay(), list[Transitions]()
        if spec.encoding is None:
            self.obstacle = spec.unencodable or "a network cannot take these states"
        elif not has_neural_extra():
            self.obstacle = INSTALL

    def observe(self, transitions: Transitions) -> None:
        if self.repeats is not None and self._changes_over(self.repeats, transitions):
            return
        self.set.observe(transitions)

    def _changes_over(self, repeats: Repeats, transitions: Transitions) -> bool:
        """Whether a network has now taken over, with these transitions."""
        repeats.add(transitions)
        outgrown = self.outgrown = self.outgrown or repeats.outgrow(self._expected_steps(repeats))
        if not self.obstacle and (outgrown or repeats.steps * self._state_size <= _NUMBERS_KEPT):
            self.unencoded.append(transitions)
        if outgrown and self._encode():
            self._start_network(repeats.steps).observe_rows(self.replay)
            self._end_trial()
            return True
        if outgrown:
            self._object(repeats)
        elif repeats.steps >= TRIAL_STEPS:
            self._end_trial()
        return False

    @property
    def _state_size(self) -> int:
        return sum(x.size for x in self.spec.encoding.fields) if self.spec.encoding else 0

    def _expected_steps(self, repeats: Repeats) -> float:
        budget, length = self.budget, repeats.steps / repeats.episodes
        return min(budget.episodes * length, budget.steps, budget.seconds * _STEPS_PER_SECOND)

    def _object(self, repeats: Repeats) -> None:
        """A network is needed and cannot be had. The table goes on, unless it cannot learn."""
        found = f"{repeats.steps:,} steps met {len(repeats.keys):,} different states"
        if repeats.steps >= _STEPS_TO_REFUSE and repeats.share_repeated <= _HARDLY_ANY:
            raise UnlearnableError(
                f"{found}, and a table cannot learn states that never repeat: {self.obstacle}. "
                "To use one all the same, give hypotheses='tabular'"
            )
        # A user can install the extra, but need not rewrite a game that a table can still learn.
        if not self.warning and (
            self.obstacle == INSTALL or sparse(len(repeats.keys), repeats.steps)
        ):
            self.warning = f"{found}, so a table will learn slowly: {self.obstacle}"
            warnings.warn(self.warning, stacklevel=2)
        if repeats.steps >= _STEPS_TO_REFUSE:
            self._end_trial()

    def _encode(self) -> bool:
        """Whether it could. Play may show too many actions, or a tuple that changes its length."""
        try:
            while self.unencoded:
                check_joint_actions(*map(len, self.spec.actions))
                self.replay.add(self.unencoded.pop(0), self.against)
        except InputError as error:
            self.obstacle, self.replay, self.unencoded = str(error), RingReplay(), []
        return not self.obstacle

    def _start_network(self, steps: int) -> Any:
        self.set, self.changed_at = Neural().start(self.spec, 0.0, self.rng), steps
        self.set.pace(self.spent)
        if self.against is not None:
            self.set.focus(self.against)
        if self.alone is not None:
            self.set.play_alone(self.alone)
        return self.set

    def _end_trial(self) -> None:
        self.repeats, self.replay, self.unencoded = None, RingReplay(), []

    def warm_start(self, earlier: Earlier) -> bool:
        """An earlier table or network settles the choice."""
        table, self.inherited = self.set, self.set.warm_start(earlier)
        if not (self.inherited or self.obstacle) and earlier.has_networks:
            self.inherited = self._start_network(earlier.steps).warm_start(earlier)
        if self.inherited:
            self._end_trial()
        else:
            self.set, self.changed_at = table, 0
        return self.inherited

    def experience(self) -> Experience | None:
        return self.set.experience()

    def details(self) -> dict[str, Any]:
        if self.inherited:
            choice = f"{'neural' if self.changed_at else 'tabular'}, as the warm start was"
        elif self.changed_at:
            choice = f"neural, as the states of the first {self.changed_at:,} steps seldom repeated"
        elif self.outgrown:
            choice = "tabular, as no network could be used"
        elif self.repeats is not None and self.repeats.share_repeated < 0.1:
            choice = "tabular, as the run was too short to tell whether its states repeat"
        else:
            choice = "tabular, as the states repeat often enough for the budget"
        warning = {"warning": self.warning} if self.warning else {}
        return {"hypotheses": choice} | warning | self.set.details()

    def to_arrays(self) -> Arrays:
        arrays = nest("set", self.set.to_arrays()) | {"changed_at": np.array(self.changed_at)}
        if self.repeats is not None:
            self._encode()
            arrays |= nest("repeats", self.repeats.to_arrays())
            arrays |= nest("ring", self.replay.to_arrays())
        return arrays | {x: np.array(getattr(self, x)) for x in ("obstacle", "outgrown", "warning")}

    def restore(self, arrays: Arrays) -> None:
        if (changed_at := int(arrays["changed_at"])) and not self.inherited:
            self._start_network(changed_at)
        self.set.restore(part("set", arrays))
        self.obstacle = self.obstacle or str(arrays["obstacle"])
        self.outgrown, self.warning = bool(arrays["outgrown"]), str(arrays["warning"])
        if self.repeats is not None and (saved := part("repeats", arrays)):
            self.repeats.restore(saved)
            self.replay.restore(part("ring", arrays))
        else:
            self._end_trial()

    def focus(self, policy: Policy) -> None:
        self.against = policy
        self.set.focus(policy)

    def play_alone(self, seat: int) -> None:
        self.alone = seat
        self.set.play_alone(seat)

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
        self.spent = spent
        self.set.pace(spent)
