"""Tables from Python rules, by a breadth-first walk over the reachable states.

A line of ours for each outcome would take longer than the user's own functions do. So outcomes are
gathered, their next states are numbered a batch at a time, and their numbers are checked later, in
bulk. If anything is wrong, `_checked` goes through them in order and names the first fault.
"""

import math
import struct
from array import array
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, product, repeat
from typing import Any

import numpy as np

from zerosum.errors import InputError, TooLargeError
from zerosum.games.known.cells import Cells, Pending, packed
from zerosum.games.known.expansion import END, Expansion
from zerosum.games.known.table import PROBABILITY_TOLERANCE, Table
from zerosum.games.labels import Labels, action_labels
from zerosum.games.ragged import Ragged, offsets_of, sum_by
from zerosum.games.spec import SEATS, check_count
from zerosum.games.states.reader import check_action_lists
from zerosum.games.states.structure import objects

MAX_STATES = 500_000
OUTCOMES_PER_STATE = 40  # the limit on stored joint actions and outcomes, for each state allowed
TEXT_PER_STATE = 500  # and on the states' size, as the characters that would print them all
_SCOUT_AFTER = 250_000  # joint actions; sooner would slow small games, and later refuse late
_SIZED_EVERY = 1024  # states; measuring each would be slow
_SCOUTS_SHARE = 1 / 8  # of the joint actions that it passes; more would slow games that do fit
# Outcomes that are numbered at once, and cells that are checked at once. More spread the cost of
# each call, but keep more objects for the garbage collector to visit.
_BATCH, _PENDING = 400, 4096
_LISTS = {list, tuple}
_IN_ORDER = {list, tuple, range, str, type(None)}  # lists of actions that can be taken as they are

Actions = Callable[[Any], Any]
Outcomes = Callable[[Any, Any, Any], Iterable[tuple[float, Any, float]]]
_Outcome = tuple[float, Any, float]  # probability, next state, reward


class Walk:
    """Numbers states and actions as it meets them. `table()` does the walking."""

    def __init__(
        self, actions: Actions, outcomes: Outcomes, states: Labels, max_states: int
    ) -> None:
        """`states` is empty, and says by which key states are told apart."""
        key = states.key
        for name, given in {"actions": actions, "outcomes": outcomes, "key": key or repr}.items():
            if not callable(given):
                raise InputError(f"{name} must be a function of the state, not {given!r}")
        self._actions, self._outcomes = actions, outcomes
        self._max_states = check_count("max_states", max_states)
        self._room = max(self._max_states, MAX_STATES)
        self._most_stored = OUTCOMES_PER_STATE * self._room
        self.states = states
        self.actions = action_labels(), action_labels()
        self._waiting: deque[Any] = deque()
        # By seat: the number of each distinct list of actions, its codes, and each state's number.
        self._lists: tuple[dict[Sequence[Any], int], ...] = ({}, {})
        self._codes: tuple[list[list[int]], ...] = ([], [])
        self._legal = array("i"), array("i")
        self._batch: tuple[list[Any], ...] = [], [], []  # probabilities, next states and rewards
        self._pending, self._cells = Pending(), Cells()
        self._recent: list[Any] = []  # the states with cells not yet stored, and their first cell
        self._first_recent = self._joint_actions = 0
        self._text = 0.0

    def table(self, start: Iterable[tuple[Any, float]], horizon: int | None) -> Table:
        """States first met at the horizon are numbered, but never asked for their actions."""
        chances, states, _ = zip(*_checked((p, state, 0.0) for state, p in start), strict=True)
        if END in (opening := self._nodes(list(states))):
            raise InputError("start must be a state, and None ends the game")
        depth, scouted, waiting = 0, False, self._waiting
        while waiting and depth != horizon:
            self._visit(waiting.popleft() for _ in range(len(waiting)))
            depth += 1
            if not scouted and self._joint_actions >= _SCOUT_AFTER:
                scouted = True
                self._store()
                self._scout(math.inf if horizon is None else horizon - depth)
        nodes, places = np.unique(opening, return_inverse=True)
        whole, codes = self._visited(len(waiting)), np.arange(len(self.states))
        return Table.of(whole, (nodes, sum_by(places, np.array(chances))), codes)

    def expand(self, states: Iterable[Any]) -> Expansion:
        """One step of a new walk, from any states."""
        self._visit(states)
        return replace(self._visited(0), reached=objects([*self._waiting, None]))

    def _visit(self, states: Iterable[Any]) -> None:
        actions, outcomes, lengths = self._actions, self._outcomes, self._pending.lengths
        chances, following, rewards = self._batch
        (max_lists, min_lists), (max_legal, min_legal) = self._lists, self._legal
        try:
            for state in states:
                lists = actions(state)
                i = j = None
                if type(lists) in _LISTS and len(lists) == 2:
                    first, second = lists
                    if type(first) in _IN_ORDER and type(second) in _IN_ORDER:
                        first = tuple(first) if first else (None,)
                        second = tuple(second) if second else (None,)
                        try:  # noqa: SIM105
                            i, j = max_lists[first], min_lists[second]
                        except (KeyError, TypeError):
                            pass
                if i is None or j is None:  # lists that were not met before
                    first, second = check_action_lists(state, lists)
                    i, j = self._list_number(0, first), self._list_number(1, second)
                self._joint_actions += len(first) * len(second)
                if self._joint_actions > self._most_stored:
                    self._check(0, self._joint_actions, 0)
                max_legal.append(i)
                min_legal.append(j)
                self._recent.append(state)
                for a in first:
                    for b in second:
                        found: Any = outcomes(state, a, b)
                        if type(found) not in _LISTS:
                            found = self._listed(found, state, a, b)
                        try:
                            for chance, successor, reward in found:
                                chances.append(chance)
                                following.append(successor)
                                rewards.append(reward)
                        except (TypeError, ValueError):
                            _checked(found, state, a, b)
                            raise
                        lengths.append(len(found))
                        if len(following) >= _BATCH:
                            self._number()
            self._number()
        except Exception:
            self._raise_any_fault()  # it came first, and may be the cause
            raise

    def _list_number(self, seat: int, actions: Sequence[Any]) -> int:
        if actions not in self._lists[seat]:
            self._codes[seat].append(self.actions[seat].add_distinct(actions))
            self._lists[seat][actions] = len(self._lists[seat])
        return self._lists[seat][actions]

    def _listed(self, outcomes: Any, *played: Any) -> list[Any]:
        """Outcomes from a generator, which may have no end."""
        listed = list(islice(_iterable(outcomes, played), self._most_stored + 1))
        self._check(0, len(listed), 0)
        return listed

    def _number(self) -> None:
        """Number the batch's next states, and leave its cells pending."""
        (chances, following, rewards), pending = self._batch, self._pending
        try:
            as_bytes = packed("d", chances), packed("d", rewards)
        except (struct.error, TypeError, ValueError, OverflowError):  # `float` takes more
            chances[:], rewards[:] = map(float, chances), map(float, rewards)
            as_bytes = packed("d", chances), packed("d", rewards)
        if not all(chances):  # what cannot happen leads nowhere
            following = [x if p else None for p, x in zip(chances, following, strict=True)]
        if following:
            pending.successors += packed("q", self._nodes(following))
        pending.probabilities += as_bytes[0]
        pending.rewards += as_bytes[1]
        for part in self._batch:
            part.clear()
        if len(pending.lengths) >= _PENDING or len(pending.rewards) >= 100 * _PENDING:
            self._store()

    def _nodes(self, states: list[Any]) -> Sequence[int]:
        known = len(self.states)
        nodes, new = self.states.add_all(states)
        self._waiting += new
        for code in range(known + -(known + 1) % _SIZED_EVERY, known + len(new), _SIZED_EVERY):
            self._text += _text_of(self.states.key_of(code), code + 1)
        self._check(known + len(new), 0, self._text)
        return nodes

    def _store(self) -> None:
        if not self._cells.add(self._pending):
            self._raise_any_fault()
        self._pending.clear()
        self._check(0, self._joint_actions + self._cells.entries, 0)
        if self._recent:  # the last one may have more cells to come
            first, second = (len(self._codes[seat][self._legal[seat][-1]]) for seat in SEATS)
            self._first_recent = self._joint_actions - first * second
            self._recent = self._recent[-1:]

    def _raise_any_fault(self) -> None:
        """Check the cells that are not yet stored, in order."""
        first, second = (
            map(list(lists).__getitem__, legal[len(legal) - len(self._recent) :])
            for lists, legal in zip(self._lists, self._legal, strict=True)
        )
        cells = chain.from_iterable(map(product, zip(self._recent), first, second))
        played, pending = islice(cells, self._cells.count - self._first_recent, None), self._pending
        numbered = array("d", pending.probabilities), repeat(None), array("d", pending.rewards)
        outcomes = chain(zip(*numbered, strict=False), zip(*self._batch, strict=True))
        for length, cell in zip(pending.lengths, played, strict=False):
            _checked(islice(outcomes, length), *cell)

    def _visited(self, unasked: int) -> Expansion:
        """The last states, so many, were not asked for their actions."""
        self._store()
        cells = self._cells.finish()
        first, second = (
            _ragged([*codes, []]).take(np.append(legal, np.full(unasked, len(codes))))
            for codes, legal in zip(self._codes, self._legal, strict=True)
        )
        return Expansion((first, second), *cells)

    def _scout(self, steps: float) -> None:
        """Run ahead with about one joint action a state, in case that alone passes a limit.

        The walk tries every one, so it would take long to find out that a counter has no end.
        The scout follows the first one that leads somewhere new, and tries that one first there.
        It gives up rather than do more than its share of the walk's work.
        """
        ahead: deque[tuple[Any, int, Any]] = deque((state, 0, ()) for state in self._waiting)
        seen: set[Hashable] = set()
        stored, text = self._joint_actions + self._cells.entries, self._text
        spare = _SCOUT_AFTER / 10
        while ahead and spare > 0 and ahead[0][1] < steps:
            state, depth, lucky = ahead.popleft()
            first, second = check_action_lists(state, self._actions(state))
            stored += len(first) * len(second)
            spare += len(first) * len(second) * _SCOUTS_SHARE
            self._check(len(self.states) + len(seen), stored, text)
            lucky = [(a, b) for a, b in lucky if a in first and b in second]
            for a, b in chain(lucky, product(first, second)):
                spare, known = spare - 1, len(seen)
                for _, following, _ in _checked(self._outcomes(state, a, b), state, a, b):
                    if following is None or self.states.holds(following):
                        continue
                    if (key := self.states.key_for(following)) not in seen:
                        seen.add(key)
                        text += _text_of(key, len(seen))
                        ahead.append((following, depth + 1, [(a, b)]))
                if len(seen) > known:
                    break

    def _check(self, states: int, stored: int, text: float) -> None:
        if states > self._max_states:
            limit = f"{self._max_states:,} states"
        elif stored > self._most_stored:
            limit = f"{self._most_stored:,} joint actions and outcomes"
        elif text > TEXT_PER_STATE * self._room:
            limit = "memory for its states, which are very large (do they keep their history?)"
        else:
            return
        raise TooLargeError(
            f"the game outgrows the limit of {limit}: raise max_states, shorten the horizon, "
            "or learn it from episodes"
        )


def _text_of(key: Hashable, number: int) -> float:
    """The size of a state's key, judged by one in many."""
    try:
        return 0 if number % _SIZED_EVERY else _SIZED_EVERY * len(repr(key))
    except RecursionError:
        return math.inf


def _iterable(outcomes: Any, played: tuple[Any, ...]) -> Iterable[Any]:
    if not hasattr(outcomes, "__iter__"):
        raise _fault(played, f"outcomes must return a list, not {outcomes!r}")
    return outcomes


def _checked(outcomes: Any, *played: Any) -> list[_Outcome]:
    """The possible outcomes of (state, a, b), or of the start."""
    entries, total = [], 0.0
    for outcome in _iterable(outcomes, played):
        try:
            probability, successor, reward = outcome
            probability, reward = float(probability), float(reward)
        except (TypeError, ValueError, OverflowError):
            raise _fault(
                played, f"an outcome must be (probability, next state, reward), not {outcome!r}"
            ) from None
        if not probability >= 0:
            raise _fault(played, f"the probability {probability:g} is negative or NaN")
        if not math.isfinite(reward):
            raise _fault(played, f"the reward is {reward}")
        total += probability
        if probability > 0:
            entries.append((probability, successor, reward))
    if not abs(total - 1) <= PROBABILITY_TOLERANCE:
        raise _fault(played, f"the probabilities sum to {total:.10g}, not 1")
    return entries if total == 1 else [(p / total, s, r) for p, s, r in entries]


def _fault(played: tuple[Any, ...], problem: str) -> InputError:
    place = "state {!r}, actions ({!r}, {!r})".format(*played) if played else "start"
    return InputError(f"{place}: {problem}")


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
