"""A game whose rules are known, so that it can be solved as well as played."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.games.dynamics import Outcome
from zerosum.games.episodes.environment import Environment
from zerosum.games.known import checked_rules, fingerprints
from zerosum.games.known.expansion import END, Expansion
from zerosum.games.known.from_arrays import tabulate_arrays
from zerosum.games.known.from_rules import MAX_STATES, Actions, Outcomes, Walk, start_chances
from zerosum.games.known.induction import return_range
from zerosum.games.known.readers import RulesLabels, RulesReader, TableReader
from zerosum.games.known.rules import Rules
from zerosum.games.known.rules_engine import RulesEngine, spread
from zerosum.games.known.schedule import Schedule, schedule_of
from zerosum.games.known.table import Table
from zerosum.games.labels import CodedLabels, Key, Labels, action_labels
from zerosum.games.playable import Playable
from zerosum.games.spec import Spec, check_clock, check_range
from zerosum.games.states.encoding import encoding_or_reason
from zerosum.games.states.reader import ActionsByState
from zerosum.games.states.view import Legal, View

_ENCODED = 16  # states that must share an encoding; more would find a rare odd one, and take longer


class Game(Playable):
    """A game whose rules are known.

    Build one with `from_arrays`, `from_rules`, `from_batched_rules` or `zerosum.load`.

    Args:
        spec: Its clock, states and actions.
        table: Its stage games, whose nodes are the states that `reset`, `legal`, `step` and
            `expand` pass. A subclass that tabulates on demand gives none, and overrides `table`.

    Example:
        >>> game = zs.load("big-match")
        >>> game.start, game.discount
        ({'playing': 1.0}, 0.99)
    """

    name = "game"
    known = True

    def __init__(self, spec: Spec, table: Table | None = None) -> None:
        self.spec = spec
        if table is not None:
            self.table = table
            self.spec = replace(spec, longest=self._longest(), reward_range=table.reward_range())

    @staticmethod
    def from_arrays(
        rewards: Any,
        transitions: Any,
        horizon: int | None = None,
        *,
        discount: float | None = None,
        start: Any = 0,
        legal: Any = None,
        ends: Any = None,
    ) -> "Game":
        """A game whose states and actions are numbered from 0.

        Rewards that depend on the next state go in as their mean, `(rewards *
        transitions).sum(axis=-1)`. Where H, S, A and B are all equal, rewards by step would look
        the same, so `transitions` must then have a step axis too.

        Args:
            rewards: Max's, [S, A, B] or by step [H, S, A, B].
            transitions: [S, A, B, S] or [H, S, A, B, S]; or SciPy sparse, [S*A*B, S] or
                [H*S*A*B, S].
            horizon: The most steps. Arrays with a step axis give it themselves.
            discount: The weight of each step relative to the one before.
            start: A state, or a distribution over states.
            legal: Max's mask [S, A] and min's [S, B]. Entries of illegal actions are ignored.
            ends: The chance that a joint action ends the game, shaped like rewards or broadcast to
                them. A transition row then sums to the rest, or to 1 if it says where play goes
                otherwise.

        Returns:
            The game.

        Example:
            >>> game = zs.Game.from_arrays([[[3, -1], [-1, 1]]], np.ones((1, 2, 2, 1)), horizon=3)
            >>> round(zs.solve(game).value, 6)
            1.0
        """
        horizon, discount = check_clock(horizon, discount)
        table, (states, rows, columns), horizon = tabulate_arrays(
            rewards, transitions, horizon, start, legal, ends
        )
        actions = action_labels(range(rows)), action_labels(range(columns))
        return Game.from_table(table, CodedLabels(states), actions, horizon, discount)

    @staticmethod
    def from_rules(
        start: Any,
        actions: Actions,
        outcomes: Outcomes,
        horizon: int | None = None,
        *,
        discount: float | None = None,
        key: Key | None = None,
        max_states: int = MAX_STATES,
    ) -> "Game":
        """A game of the states that can be reached from the start.

        The functions must depend on their arguments alone, and must not change a state in place.
        Probabilities must sum to 1 within 1e-6, and are then rescaled. For a random reward, list a
        state several times. A state may not hold NaN, and the actions of one state must differ in
        their `repr`, by which they are saved.

        Args:
            start: A state, or {state: probability}.
            actions: `actions(state)` gives max's and min's actions. A player with none plays None.
            outcomes: `outcomes(state, a, b)` gives [(probability, next state, reward), ...], where
                the next state None ends the game.
            horizon: The most steps.
            discount: The weight of each step relative to the one before.
            key: `key(state)` turns other objects into numbers, strings and tuples. States with
                equal keys are one state.
            max_states: The most states to list. The default also allows 20 million joint actions
                and outcomes, and states that print in 250 million characters; more raises those in
                proportion.

        Returns:
            The game.

        Example:
            >>> def outcomes(state, a, b):
            ...     return [(1, None, 1 if a == b else 0)]
            >>> game = zs.Game.from_rules("toss", lambda state: ("HT", "HT"), outcomes)
            >>> zs.solve(game).value
            0.5
        """
        horizon, discount = check_clock(horizon, discount)
        walk = Walk(actions, outcomes, Labels(key=key), max_states)
        table = walk.table(start_chances(start), horizon)
        labels = walk.states, walk.actions
        del walk  # the checks of a large game need its memory
        game = Game.from_table(table, *labels, horizon, discount)
        game.spec = replace(game.spec, reader=ActionsByState(actions))
        return game

    @staticmethod
    def from_batched_rules(
        rules: Rules, horizon: int | None = None, *, discount: float | None = None
    ) -> "Game":
        """A game from array rules, which reach billions of states.

        With levels and no horizon, the limits are 2 billion states and chance positions together,
        and 100 billion joint actions. Otherwise the game is tabulated, up to 50 million joint
        actions. A larger one can still be learned.

        Every state is solved, reachable or not, and every answer of the rules is checked. For
        speed:

        - Define `level`, and count the clock in the state rather than give a horizon. The solver
          then asks for one block of states at a time, and stores no transitions.
        - Number states of one level, and with like numbers of actions, next to each other.
        - In `move`, decode `states` first, as only the last operations need the shape of all joint
          actions. A method may call a Numba function.

        Args:
            rules: An instance of a subclass of `Rules`, which has an example.
            horizon: The most steps.
            discount: The weight of each step relative to the one before.

        Returns:
            The game.
        """
        return _BatchedGame(checked_rules.check_rules(rules), *check_clock(horizon, discount))

    @staticmethod
    def from_table(
        table: Table,
        states: Labels,
        actions: tuple[Labels, Labels],
        horizon: int | None,
        discount: float,
    ) -> "Game":
        """For readers and builders whose table is already checked."""
        spec = Spec(
            horizon=horizon,
            discount=discount,
            states=states,
            actions=actions,
            reader=TableReader(states, actions, table.legal, table.steps is not None),
            clocked=table.steps is not None,
        )
        return Game(spec, table)

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        return self.table.start[self._start_totals.searchsorted(rng.random(count), "right")]

    @cached_property
    def _start_totals(self) -> Floats:
        totals = self.table.start_probabilities.cumsum()
        return totals / totals[-1]

    def legal(self, states: Array) -> Legal:
        (first, second), states = self.table.legal, self.table.checked(states)
        return first.padded(states), second.padded(states)

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        table = self.table
        cells = table.cells_played(table.checked(states), a, b)
        entries = table.lotteries.draw(table.lottery[cells], rng)
        successors = table.lotteries.successors[entries]
        return (
            successors,
            table.rewards[cells] + table.lotteries.rewards[entries],
            successors == END,
        )

    def expand(self, states: Array) -> Expansion:
        return self.table.expand(self.table.checked(states))

    def view(self, states: Array, legal: Legal) -> View:
        return View(self.spec, self.codes_of(states), legal, raw=states)

    @cached_property
    def table(self) -> Table:
        """The stored tables. Raises TooLargeError if the game is past the limits for them."""
        raise NotImplementedError

    @property
    def cells(self) -> float:
        """About how many joint actions its table has. Batched rules say so without building it."""
        return len(self.table.lottery)

    def schedule(self, *, stepwise: bool = False) -> Schedule:
        """The stage games. `stepwise` keeps steps apart even where the game itself needs not."""
        if not stepwise or self.horizon is not None:
            return self._schedule
        if self.spec.longest is None:
            raise InputError("a game without a horizon needs policies that ignore the step")
        return self._stepwise_schedule

    @cached_property
    def _schedule(self) -> Schedule:
        return schedule_of(self.table, self.horizon, self.discount)

    @cached_property
    def _stepwise_schedule(self) -> Schedule:
        return schedule_of(self.table, self.spec.longest, self.discount)

    def environment(self) -> Environment:
        return self._environment(self._spec_with_ranges)

    def _environment(self, spec: Spec) -> Environment:
        codes = np.unique(np.linspace(0, len(spec.states) - 1, _ENCODED, endpoint=False, dtype=int))
        encoding, reason = encoding_or_reason(*map(spec.states.__getitem__, codes.tolist()))
        return Environment(self.with_spec(replace(spec, encoding=encoding, unencodable=reason)))

    @cached_property
    def _spec_with_ranges(self) -> Spec:
        """Only learners need the return range, which takes a pass over the game."""
        spec, table = self.spec, self.table
        return replace(
            spec,
            reward_range=spec.reward_range or table.reward_range(),
            return_range=spec.return_range
            or return_range(table, schedule_of(table, self.horizon, self.discount)),
        )

    @cached_property
    def fingerprint(self) -> str:
        return self.identity or fingerprints.digest(self.spec, self._essence())

    @property
    def first_fingerprint(self) -> str:
        return self.identity or fingerprints.digest(self.spec, self._essence(first_version=True))

    def _essence(self, *, first_version: bool = False) -> Iterable[Array]:
        parts = fingerprints.first_table_parts if first_version else fingerprints.table_parts
        table = self.table  # first, as a game that is tabulated on demand then gains its labels
        return parts(table, self.spec)

    def _longest(self) -> int | None:
        table = self.table
        if self.horizon is not None or table.cyclic:
            return None
        return int(table.heights[table.start].max())


class _BatchedGame(Game):
    def __init__(self, rules: Rules, horizon: int | None, discount: float) -> None:
        self.rules, self._engine = rules, RulesEngine(rules, discount)
        # A sample of large rules can miss what a setting changes, so the fingerprint has both.
        self._settings = fingerprints.numbers_in(vars(rules))
        states = RulesLabels(rules)
        actions = action_labels(), action_labels()
        for labels, own in zip(actions, rules.actions, strict=True):
            labels.add_distinct(list(own))
        spec = Spec(
            horizon=horizon,
            discount=discount,
            states=states,
            actions=actions,
            reader=RulesReader(states, actions, rules),
            longest=self._engine.longest,
            reward_range=check_range("reward_range", rules.reward_range),
            return_range=check_range("return_range", rules.return_range),
        )
        super().__init__(spec)
        if spec.steps is None and discount == 1:
            if not self._tabulates():
                raise TooLargeError(
                    "the rules are too large to check that play ends: "
                    "give them level(), or give a horizon or a discount"
                )
            self.spec = replace(spec, longest=self._longest())

    def _tabulates(self) -> bool:
        try:
            self._engine.check_table_size()
        except TooLargeError:
            return False
        return True

    @property
    def cells(self) -> float:
        return self._engine.cells

    def _essence(self, *, first_version: bool = False) -> Iterable[Array]:
        if not self._tabulates():
            return [*self._engine.sample(), *(() if first_version else self._settings)]
        if first_version or self.cells <= fingerprints.MOST_TABULATED:
            return super()._essence(first_version=first_version)
        named = self.spec.states.to_array(spread(0, self.rules.states))
        return chain([named], (own.to_array() for own in self.spec.actions), self._engine.answers())

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        if self.rules.start < self.rules.states:
            return np.full(count, self.rules.start)
        opening = self._engine.opening
        return opening.successors[opening.draw(np.zeros(count, np.int64), rng)]

    def legal(self, states: Array) -> Legal:
        return checked_rules.listings(self.rules, states)

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        targets, rewards = checked_rules.move(self.rules, states, a.astype(int), b.astype(int))
        return self._after_chance(targets.copy(), rewards.copy(), rng)

    def _after_chance(self, targets: Ints, rewards: Floats, rng: np.random.Generator) -> Outcome:
        pending = np.flatnonzero(targets >= self.rules.states)
        if len(pending):
            lotteries = checked_rules.lotteries(self.rules, targets[pending])
            entries = lotteries.draw(np.arange(len(pending)), rng)
            targets[pending] = lotteries.successors[entries]
            rewards[pending] += lotteries.rewards[entries]
        return targets, rewards, targets == END

    def expand(self, states: Array) -> Expansion:
        return self._engine.expand(states)

    @cached_property
    def table(self) -> Table:
        return self._engine.table()

    def codes_of(self, nodes: Ints) -> Ints:
        return nodes

    def nodes_of(self, codes: Ints, steps: Ints) -> Ints:
        return codes

    @cached_property
    def _schedule(self) -> Schedule:
        if self._engine.longest is not None and self.horizon is None and self.discount > 0:
            return self._engine.schedule()
        return schedule_of(self.table, self.horizon, self.discount)

    def environment(self) -> Environment:
        # Rules without levels are tabulated for any planning, so their ranges come cheap.
        cheap = self._engine.longest is None and self._tabulates()
        derive = cheap and self.spec.reward_range is None
        return self._environment(self._spec_with_ranges if derive else self.spec)
