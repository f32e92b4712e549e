"""The result of learning from a log."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from zerosum.errors import InputError
from zerosum.games import SEAT_NAMES, SEATS, Playable, Policy, Spec
from zerosum.hypotheses.tabular.log_bounds import LimitingMove
from zerosum.results.run import Run

ALGORITHM = "log"  # in the settings of such a run
_MOST_OPENINGS = 2  # more would push a notebook's figures out of sight


class LoggedGame(Playable):
    """All that a log tells of its game: the clock, the names and the legal actions."""

    def __init__(self, name: str, spec: Spec, players: tuple[str, str], notes: list[str]) -> None:
        self.name, self.spec, self.players, self.notes = name, spec, players, notes

    def __repr__(self) -> str:
        return f"<The game of the log {self.name}>"

    @property
    def fingerprint(self) -> str:
        return ALGORITHM

    def reset(self, count: int, rng: Any) -> NoReturn:
        raise self._unknown()

    def check_present(self) -> NoReturn:
        raise self._unknown()

    def _unknown(self) -> InputError:
        return InputError(f"{self.name} is a log, so its game can be neither played nor solved")


class LoggedState(NamedTuple):
    state: Any
    step: int  # the earliest at which the log has it
    rows: int
    starts: float  # the share of episodes that begin there


class Choice(NamedTuple):
    """One action in one state."""

    action: Any
    habit: float  # its share in the log
    cautious: float  # its chance under the run's policy
    payoff: float  # an estimate of max's return when it meets the other seat's habit in this state


@dataclass(frozen=True, kw_only=True)
class LogRun(Run):
    """A `Run` whose game is known only by a log, so that it has no exact figures."""

    game: LoggedGame = field(repr=False)
    habits: tuple[Policy, Policy] = field(repr=False)
    limiting: list[LimitingMove] = field(repr=False)
    states: list[LoggedState] = field(repr=False)  # the openings, then the commonest others

    def choices(self, state: Any, step: int = 0) -> list[list[Choice]]:
        """Max's and min's. After this move, both are taken to play as well as they can."""
        payoffs = self.payoffs_at(state, step)
        habits = [habit.probabilities(state, step) for habit in self.habits]
        both = []
        for seat, policy in enumerate((self.max_policy, self.min_policy)):
            means = dict.fromkeys(habits[seat], 0.0)
            for joint, payoff in payoffs.items():
                means[joint[seat]] += habits[1 - seat][joint[1 - seat]] * payoff
            cautious = policy.probabilities(state, step)
            both.append([Choice(a, p, cautious[a], means[a]) for a, p in habits[seat].items()])
        return both

    def figures(self) -> dict[str, Any]:
        return super().figures() | {"limiting": [move._asdict() for move in self.limiting]}

    def summary(self) -> dict[str, Any]:
        shown: dict[str, Any] = {"rows": self.steps, "episodes": self.episodes}
        if self.episodes in (0, self.steps):
            del shown["episodes"]
        if self.bounds_say_nothing():
            shown["bounds"] = "say nothing yet: they are the whole range of returns"
        elif self.bounds:
            shown |= {"max_secures": self.bounds[0], "min_concedes": self.bounds[1]}
        return shown | self.details

    def method(self) -> str:
        return str(self.settings["hypotheses"]["class"])

    def openings(self, most: int) -> list[LoggedState]:
        return [x for x in self.states if x.starts][:most] or self.states[:most]

    def _repr_html_(self) -> str:
        from zerosum.display.pages import summary

        policies, shown = (self.max_policy, self.min_policy), []
        for state, step, *_ in self.openings(_MOST_OPENINGS):
            mixes = {
                f"{SEAT_NAMES[s]}_strategy": policies[s].probabilities(state, step) for s in SEATS
            }
            shown.append({"state": state, **mixes})
        return summary(self.title(), self.summary(), shown, self.game)
