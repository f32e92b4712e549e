"""The base class of every game and simulator.

A game is stateless. All but PettingZoo's and Gymnasium's environments have these methods, on NumPy
arrays with one row for each state, in the game's own form:

- `reset(n, rng)` gives n first states.
- `legal(states)` gives each seat's legal actions [n, width], as places in
  `game.spec.actions[seat]`, filled up with -1.
- `step(states, a, b, rng)` gives the next states, max's rewards, and which episodes are over.
- `expand(states)`, in a known game, gives the stage games. Their `outcomes()` lists every outcome
  of every joint action, as the arrays `row`, `a`, `b`, `probabilities`, `rewards`, `successors` and
  `over`.

Games and policies pickle, for worker processes, if the functions that they were built from do.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.errors import InputError
from zerosum.games.drawing import Drawing
from zerosum.games.dynamics import Dynamics
from zerosum.games.episodes.environment import Environment
from zerosum.games.episodes.filmed import Filmed
from zerosum.games.known.expansion import Expansion
from zerosum.games.known.schedule import Schedule
from zerosum.games.known.table import Table
from zerosum.games.ragged import Index
from zerosum.games.spec import SEAT_NAMES, check_seat


class Playable(Dynamics):
    """The defaults are those of a simulator, which can be played but not solved."""

    name = "simulator"
    identity: str | None = None  # a name that settles every rule, as catalogue games have
    notes: Sequence[str] = ()  # what a user should know of how the game was read
    players: tuple[str, str] = SEAT_NAMES  # what the user calls max and min
    ending_as_discount = False  # whether the discount stands for a chance of ending in a file
    drawing: Drawing = Drawing()
    zero_sum_by = "there is one reward, which min pays to max"  # as `check` reports it
    known = False  # whether `expand`, `table` and `schedule` give its rules

    def __repr__(self) -> str:
        kind = "Game" if self.known else "Simulator"
        return f"<{kind} {self.name}: horizon {self.horizon}, discount {self.discount:g}>"

    @property
    def horizon(self) -> int | None:
        return self.spec.horizon

    @property
    def discount(self) -> float:
        return self.spec.discount

    @property
    def fingerprint(self) -> str:
        """Tells a saved policy whether this is its game."""
        raise NotImplementedError

    @property
    def first_fingerprint(self) -> str:
        """The one that version 0.1 saved, which told fewer games apart."""
        return self.fingerprint

    def seat_of(self, player: Any) -> int:
        """From "max", "min" or a player's own name, in any letter case."""
        names = [name.casefold() for name in (*self.players, *SEAT_NAMES)]
        if str(player).casefold() in names:
            return names.index(str(player).casefold()) % 2
        if self.players != SEAT_NAMES:
            raise InputError(
                f"the players are {' and '.join(map(repr, self.players))}, not {player!r}"
            )
        return check_seat(player)

    def check_present(self) -> None:
        """Raises InputError if this only stands in for a game."""

    def matches(self, saved: str) -> bool:
        """Whether a folder with that fingerprint is for this game."""
        return saved == self.fingerprint or saved == self.first_fingerprint

    @property
    def as_given(self) -> "Playable":
        """The game as its user gave it, which is the one that a folder is for."""
        return self

    @property
    def evaluator(self) -> Any:
        """Scores policies on a simulator that knows its own truth. Learners never see it."""
        return None

    @property
    def table(self) -> Table:
        raise self._unknown()

    def expand(self, states: Array) -> Expansion:
        """The states' stage games: what can come of every legal joint action."""
        raise self._unknown()

    @cached_property
    def start(self) -> dict[Any, float]:
        """{state: probability}."""
        schedule = self.schedule()
        codes = self.codes_of(schedule.start).tolist()
        chances = schedule.start_probabilities.tolist()
        return {self.spec.states[code]: p for code, p in zip(codes, chances, strict=True)}

    def codes_of(self, nodes: Ints) -> Ints:
        return self.table.codes[nodes]

    def nodes_of(self, codes: Ints, steps: Ints) -> Ints:
        """The inverse of `codes_of`, for states at these steps; UNKNOWN where there is none."""
        timed = self.table.steps is not None
        return self._nodes.find(
            np.where(codes < 0, codes, codes + timed * len(self.spec.states) * steps)
        )

    @cached_property
    def _nodes(self) -> Index:
        codes, steps = self.table.codes.astype(np.int64), self.table.steps
        return Index(
            codes if steps is None else codes + len(self.spec.states) * steps.astype(np.int64)
        )

    def schedule(self, *, stepwise: bool = False) -> Schedule:
        raise self._unknown()

    def environment(self) -> Environment:
        """For one run. States and actions that are not listed in advance are numbered afresh."""
        return Environment(self)

    def filmed(self) -> Filmed | None:
        """An environment that draws its own pictures, if the game has any besides `drawing`."""
        return None

    def for_policies(self, given: Sequence[Any]) -> tuple["Playable", Sequence[Any]]:
        """The game in which users' policies are to be scored exactly, and those policies."""
        return self, given

    def _unknown(self) -> InputError:
        return InputError(f"{self.name} is a simulator, whose rules are not known")
