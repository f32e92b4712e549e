"""Tables from Python rules, by a breadth-first walk over the reachable states."""

import math
from array import array
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from zerosum.errors import InputError, TooLargeError
from zerosum.games.labels import Key, KeysOnly, Labels, action_labels
from zerosum.games.ragged import Ragged, offsets_of, sum_by
from zerosum.games.spec import SEATS, Menus, check_count, check_menus
from zerosum.games.table import END, PROBABILITY_TOLERANCE, Lotteries, Table

MAX_STATES = 500_000
OUTCOMES_PER_STATE = 40  # the limit on stored moves and outcomes is this times the state limit

Actions = Callable[[Any], Any]
Outcomes = Callable[[Any, Any, Any], Iterable[tuple[float, Any, float]]]
_Entry = tuple[int, float, float]  # successor, probability, reward


class Walk:
    """Numbers states and actions as it meets them. `table()` does the walking."""

    def __init__(
        self,
        actions: Actions,
        outcomes: Outcomes,
        key: Key | None,
        max_states: int,
        kept: bool = True,
    ) -> None:
        """`kept` says whether the labels hold the states themselves, or only their keys."""
        for name, given in {"actions": actions, "outcomes": outcomes, "key": key or repr}.items():
            if not callable(given):
                raise InputError(f"{name} must be a function of the state, not {given!r}")
        self._actions, self._outcomes = actions, outcomes
        self._max_states = check_count("max_states", max_states)
        self.states = (Labels if kept else KeysOnly)(key=key)
        self.actions = action_labels(), action_labels()
        self._waiting: deque[Any] = deque()
        self._menus: tuple[dict[Hashable, list[int]], ...] = ({}, {})
        self._lotteries: dict[tuple[_Entry, ...], int] = {}
        self._stored = 0

    def table(self, start: Iterable[tuple[Any, float]], horizon: int | None) -> Table:
        """States first met at the horizon are numbered, but never asked for their moves."""
        opening = self._checked(((p, state, 0.0) for state, p in start), lambda: "start")
        if any(successor == END for successor, _, _ in opening):
            raise InputError("start must be a state, and None ends the game")
        menus: tuple[list[list[int]], ...] = ([], [])
        rewards, lottery = array("d"), array("q")
        depth = 0
        while self._waiting and depth != horizon:
            for _ in range(len(self._waiting)):
                state = self._waiting.popleft()
                own = check_menus(state, self._actions(state))
                self._count(len(own[0]) * len(own[1]))
                for seat in SEATS:
                    menus[seat].append(self._codes(seat, own))
                for a in own[0]:
                    for b in own[1]:
                        reward, number = self._cell(state, a, b)
                        rewards.append(reward)
                        lottery.append(number)
            depth += 1
        for menu in menus:
            menu.extend([] for _ in self._waiting)
        entries = np.array([entry for entries in self._lotteries for entry in entries]).T.copy()
        lengths = np.array([len(entries) for entries in self._lotteries])
        nodes, places = np.unique([successor for successor, _, _ in opening], return_inverse=True)
        return Table(
            (_ragged(menus[0]), _ragged(menus[1])),
            np.array(rewards),
            np.array(lottery, dtype=np.int64),
            Lotteries(offsets_of(lengths), entries[0].astype(np.int64), entries[1], entries[2]),
            nodes,
            sum_by(places, np.array([probability for _, probability, _ in opening])),
            codes=np.arange(len(self.states)),
        )

    def _codes(self, seat: int, menus: Menus) -> list[int]:
        menu = menus[seat]
        if menu not in self._menus[seat]:
            self._menus[seat][menu] = [self.actions[seat].add(action) for action in menu]
        return self._menus[seat][menu]

    def _cell(self, state: Any, a: Any, b: Any) -> tuple[float, int]:
        """The sure reward and the lottery. Keeping them apart lets more cells share a lottery."""
        outcomes = self._outcomes(state, a, b)
        entries = self._checked(outcomes, lambda: f"state {state!r}, actions ({a!r}, {b!r})")
        sure = entries[0][2]
        if all(reward == sure for _, _, reward in entries):
            shared = tuple([(successor, p, 0.0) for successor, p, _ in entries])
        else:
            sure, shared = 0.0, tuple(entries)
        number = self._lotteries.get(shared)
        if number is None:
            number = self._lotteries[shared] = len(self._lotteries)
            self._count(len(shared))
        return sure, number

    def _checked(self, outcomes: Any, where: Callable[[], str]) -> list[_Entry]:
        if not hasattr(outcomes, "__iter__"):
            raise InputError(f"{where()}: outcomes must return a list, not {outcomes!r}")
        entries, total = [], 0.0
        for outcome in outcomes:
            try:
                probability, successor, reward = outcome
                probability, reward = float(probability), float(reward)
            except (TypeError, ValueError, OverflowError):
                raise InputError(
                    f"{where()}: an outcome must be (probability, next state, reward), "
                    f"not {outcome!r}"
                ) from None
            if not probability >= 0:
                raise InputError(f"{where()}: the probability {probability:g} is negative or NaN")
            if not math.isfinite(reward):
                raise InputError(f"{where()}: the reward is {reward}")
            total += probability
            if probability > 0:
                entries.append((self._node(successor), probability, reward))
        if not abs(total - 1) <= PROBABILITY_TOLERANCE:
            raise InputError(f"{where()}: the probabilities sum to {total:.10g}, not 1")
        return entries if total == 1 else [(s, p / total, r) for s, p, r in entries]

    def _node(self, state: Any) -> int:
        if state is None:
            return END
        known = len(self.states)
        code = self.states.add(state)
        if code == known:
            self._waiting.append(state)
            if known == self._max_states:
                raise self._too_large(f"{self._max_states:,} states")
        return code

    def _count(self, stored: int) -> None:
        self._stored += stored
        limit = OUTCOMES_PER_STATE * max(self._max_states, MAX_STATES)
        if self._stored > limit:
            raise self._too_large(f"{limit:,} joint actions and outcomes")

    @staticmethod
    def _too_large(limit: str) -> TooLargeError:
        return TooLargeError(
            f"the game outgrows the limit of {limit}: raise max_states, shorten the horizon, "
            "or learn it from episodes"
        )


def start_chances(start: Any) -> Iterable[tuple[Any, float]]:
    """(state, probability) from a state, a {state: probability} or [(probability, state), ...]."""
    if isinstance(start, Mapping):
        return start.items()
    if not isinstance(start, list):
        return [(start, 1.0)]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in start):
        raise InputError(f"start must be a hashable state or {{state: probability}}, not {start!r}")
    return [(state, probability) for probability, state in start]


def _ragged(rows: list[list[int]]) -> Ragged:
    lengths = np.array([len(row) for row in rows])
    return Ragged(offsets_of(lengths), np.array([code for row in rows for code in row], np.int64))
