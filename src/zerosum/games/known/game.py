"""A game whose rules are known, so that it can be solved as well as played."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.games.drawing import Drawing
from zerosum.games.episodes.environment import Environment, Step, View
from zerosum.games.known import checked_rules
from zerosum.games.known.from_arrays import tabulate_arrays
from zerosum.games.known.from_rules import MAX_STATES, Actions, Outcomes, Walk, start_chances
from zerosum.games.known.rules import Rules
from zerosum.games.known.rules_engine import (
    MAX_TABLE_CELLS,
    RulesEngine,
    RulesEnvironment,
    legal_listings,
)
from zerosum.games.known.schedule import Schedule, return_range, schedule_of
from zerosum.games.known.table import END, Table
from zerosum.games.labels import UNKNOWN, CodedLabels, Key, Labels, action_labels
from zerosum.games.spec import (
    SEATS,
    Menus,
    Spec,
    check_clock,
    check_menus,
    check_range,
)


class Game:
    """Build one with `from_arrays`, `from_rules`, `from_batched_rules` or `zerosum.load`."""

    name = "game"
    identity: str | None = None  # a name that settles every rule, as catalogue games have
    drawing: Drawing = Drawing()
    notes: Sequence[str] = ()  # what a user should know of how the game was read

    def __init__(self, spec: Spec, table: Table | None = None) -> None:
        """Subclasses that tabulate on demand give no table, and override `table`."""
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

        rewards: [S, A, B] or [H, S, A, B].
        transitions: [S, A, B, S], [H, S, A, B, S], or SciPy sparse [S*A*B, S] or [H*S*A*B, S].
        start: a state, or a distribution over states.
        legal: max's mask [S, A] and min's [S, B]. Entries of illegal actions are ignored.
        ends: the chance that a move ends the game, shaped like rewards or broadcast to them. A
            transition row then sums to the rest, or to 1 if it says where play goes otherwise.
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
        """A game of the states that can be reached from `start`: a state or {state: probability}.

        actions(state) gives max's and min's actions; a player with none plays None.
        outcomes(state, a, b) gives [(probability, next state or None at the end, reward), ...].
        key(state) turns other states into numbers, strings and tuples, so that policies save.
        """
        horizon, discount = check_clock(horizon, discount)
        walk = Walk(actions, outcomes, key, max_states)
        table = walk.table(start_chances(start), horizon)
        game = Game.from_table(table, walk.states, walk.actions, horizon, discount)
        game.spec = replace(game.spec, menus=partial(_ask_for_menus, actions), view=None)
        return game

    @staticmethod
    def from_batched_rules(
        rules: Rules, horizon: int | None = None, *, discount: float | None = None
    ) -> "Game":
        """A game from array rules, which reach tens of millions of states."""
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
            menus=partial(_menus_in_table, table, states, actions),
            view=partial(_view_in_table, table, states, actions),
            clocked=table.steps is not None,
        )
        return Game(spec, table)

    def __repr__(self) -> str:
        return f"<Game {self.name}: horizon {self.horizon}, discount {self.discount:g}>"

    @property
    def horizon(self) -> int | None:
        return self.spec.horizon

    @property
    def discount(self) -> float:
        return self.spec.discount

    @cached_property
    def table(self) -> Table:
        """The stored tables. Raises TooLargeError if the game is past the limits for them."""
        raise NotImplementedError

    @cached_property
    def start(self) -> dict[Any, float]:
        """{state: probability}."""
        schedule = self.schedule()
        codes = self.codes_of(schedule.start).tolist()
        chances = schedule.start_probabilities.tolist()
        return {self.spec.states[code]: p for code, p in zip(codes, chances, strict=True)}

    def codes_of(self, nodes: Ints) -> Ints:
        return self.table.codes[nodes]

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
        return _TableEnvironment(self.table, self._spec_with_ranges)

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
        """A digest of what the game is, not of how its tables are laid out."""
        if self.identity is not None:
            return self.identity
        digest = hashlib.sha256(repr((self.horizon, self.discount)).encode())
        for part in self._essence():
            digest.update(_portable(part).tobytes())
        return digest.hexdigest()

    def _essence(self) -> list[Array]:
        table, spec = self.table, self.spec
        probe = np.append(1 / (1 + table.codes), 0.0)[None]
        leads_to = table.lotteries.means(np.arange(len(table.lotteries)), probe)[0, table.lottery]
        return [
            *(labels.to_array() for labels in (spec.states, *spec.actions)),
            *(x for menu in table.menus for x in (menu.offsets, menu.values)),
            table.start,
            table.start_probabilities,
            table.mean_rewards,
            leads_to,
        ]

    def _longest(self) -> int | None:
        table = self.table
        if self.horizon is not None:
            return None
        if not table.cyclic:
            return int(table.heights[table.start].max())
        if self.discount == 1:
            state = self.spec.states[int(table.codes[~table.heights[0]])]
            raise InputError(
                f"play can cycle through state {state!r} for ever: give a horizon or a discount"
            )
        return None


class _BatchedGame(Game):
    def __init__(self, rules: Rules, horizon: int | None, discount: float) -> None:
        first, second = rules.actions
        self._engine = RulesEngine(rules, discount)
        spec = Spec(
            horizon=horizon,
            discount=discount,
            states=CodedLabels(int(rules.states), rules.label, rules.code),
            actions=(action_labels(first), action_labels(second)),
            menus=self._menus,
            view=self._view,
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
            self._engine.checked_cells(MAX_TABLE_CELLS)
        except TooLargeError:
            return False
        return True

    def _essence(self) -> list[Array]:
        return super()._essence() if self._tabulates() else list(self._engine.sample())

    def _menus(self, state: Any, step: int) -> Menus:
        codes = np.array([_code_of(self.spec.states, state)])
        masks, _ = checked_rules.legal(self._engine.rules, codes)
        first, second = (
            [self.spec.actions[seat][code] for code in np.flatnonzero(masks[seat]).tolist()]
            for seat in SEATS
        )
        return first, second

    def _view(self, _: Spec, states: Any, step: int) -> View:
        codes = _codes_of(self.spec.states, states)
        return View(self.spec, codes, legal_listings(self._engine.rules, codes))

    @cached_property
    def table(self) -> Table:
        return self._engine.table()

    def codes_of(self, nodes: Ints) -> Ints:
        return nodes

    @cached_property
    def _schedule(self) -> Schedule:
        if self._engine.longest is not None and self.horizon is None and self.discount > 0:
            return self._engine.schedule()
        return schedule_of(self.table, self.horizon, self.discount)

    def environment(self) -> Environment:
        # Rules without levels are tabulated for any planning, so their ranges come cheap.
        cheap = self._engine.longest is None and self._tabulates()
        derive = cheap and self.spec.reward_range is None
        return RulesEnvironment(self._engine.rules, self._spec_with_ranges if derive else self.spec)


class _TableEnvironment:
    def __init__(self, table: Table, spec: Spec) -> None:
        self.table, self.spec = table, spec

    def reset(self, count: int, rng: np.random.Generator) -> View:
        self._rng = rng
        self._nodes = rng.choice(self.table.start, count, p=self.table.start_probabilities)
        return self._view()

    def step(self, a: Ints, b: Ints) -> Step:
        table, nodes = self.table, self._nodes
        cells = table.cell_offsets[nodes] + a * table.menus[1].lengths[nodes] + b
        entries = table.lotteries.draw(table.lottery[cells], self._rng)
        successors = table.lotteries.successors[entries]
        terminated = successors == END
        self._nodes = successors[~terminated]
        rewards = table.rewards[cells] + table.lotteries.rewards[entries]
        return Step(rewards, terminated, self._view())

    def _view(self) -> View:
        first, second = (menu.padded(self._nodes) for menu in self.table.menus)
        return View(self.spec, self.table.codes[self._nodes], (first, second))


def _portable(numbers: Array) -> Array:
    """Floats in single precision, so that the last bits of a sum cannot tell two machines apart."""
    if numbers.dtype.kind == "f":
        return np.stack(np.frexp(numbers + 0.0)).astype("<f4")
    return numbers.astype("<i8") if numbers.dtype.kind == "i" else numbers


def _ask_for_menus(actions: Actions, state: Any, step: int) -> Menus:
    return check_menus(state, actions(state))


def _code_of(states: Labels, state: Any) -> int:
    if (code := states.find(state)) == UNKNOWN:
        raise InputError(f"the game has no state {state!r}; one of its states is {states[0]!r}")
    return code


def _codes_of(labels: Labels, states: Any) -> Ints:
    return np.array([_code_of(labels, state) for state in states], np.int64)


def _view_in_table(
    table: Table, labels: Labels, actions: tuple[Labels, Labels], spec: Spec, states: Any, step: int
) -> View:
    codes = _codes_of(labels, states)
    nodes = codes + (0 if table.steps is None else step * len(labels))
    first, second = (menu.padded(nodes) for menu in table.menus)
    return View(replace(spec, states=labels, actions=actions), codes, (first, second))


def _menus_in_table(
    table: Table, states: Labels, actions: tuple[Labels, Labels], state: Any, step: int
) -> Menus:
    node = _code_of(states, state) + (0 if table.steps is None else step * len(states))
    first, second = ([actions[s][code] for code in table.menus[s].row(node)] for s in SEATS)
    return first, second
