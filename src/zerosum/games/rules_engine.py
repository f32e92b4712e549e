"""Stage games, tables and an environment from one set of batched rules."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.games import kernels
from zerosum.games.environment import Step, View, legal_from_mask
from zerosum.games.ragged import Ragged, offsets_of, sum_by
from zerosum.games.rules import Rules
from zerosum.games.schedule import MAX_STAGE_GAMES, Block, Schedule, group_by
from zerosum.games.spec import Spec
from zerosum.games.table import END, PROBABILITY_TOLERANCE, Lotteries, Table

MAX_TABLE_CELLS = 50_000_000
MAX_STREAMED_CELLS = 5_000_000_000
_STATES_PER_CHUNK = 2**13
_CELLS_PER_BLOCK = 2**17  # small enough that a block's arrays stay in the processor's cache


class _MoveBlock:
    """States with equal numbers of actions. The state axis comes last, where NumPy is fastest."""

    chance = False

    def __init__(self, rules: Rules, states: Ints, masks: list[Bools], discount: float) -> None:
        self.nodes = self.codes = states
        self.menus = first, second = Ragged.from_mask(masks[0]), Ragged.from_mask(masks[1])
        self._rules, self._discount = rules, discount
        a, b = (menu.values.reshape(len(states), -1).T.copy() for menu in (first, second))
        targets, rewards = _moves(rules, states, a[:, None], b[None])
        self.targets = targets.transpose(2, 0, 1).ravel()
        self.rewards = rewards.transpose(2, 0, 1).ravel()

    def payoffs(self, values: Floats) -> Floats:
        payoffs = kernels.add_continuations(self.rewards, self.targets, values, self._discount)
        _check_solved(self._rules, self.nodes, payoffs[0])
        return payoffs


class _ChanceBlock:
    chance = True

    def __init__(self, rules: Rules, positions: Ints, discount: float) -> None:
        self.nodes = self.codes = positions
        self._rules, self._discount = rules, discount

    @property
    def menus(self) -> tuple[Ragged, Ragged]:
        raise TypeError("nobody moves at a chance position")

    def payoffs(self, values: Floats) -> Floats:
        lotteries = _lotteries(self._rules, self.nodes)
        means = lotteries.means(np.arange(len(lotteries)), values)
        if lotteries.rewards.any():
            # Chance pays in the step of the move before it, which discounts this value.
            paid = np.bincount(lotteries.owners, lotteries.probabilities * lotteries.rewards)
            means += paid / self._discount
        _check_solved(self._rules, self.nodes, means[0])
        return means


class RulesEngine:
    """Everything that a `Game` derives from batched rules."""

    def __init__(self, rules: Rules, discount: float) -> None:
        self.rules, self.discount = rules, discount

    @cached_property
    def longest(self) -> int | None:
        """The most moves that the levels allow, if the rules have levels."""
        levels = self.rules.level(self._opening.successors)
        return None if levels is None else max(int(np.max(levels)), 1)

    @cached_property
    def _opening(self) -> Lotteries:
        start = np.array([self.rules.start])
        if self.rules.start < self.rules.states:
            return Lotteries(np.arange(2), start, np.ones(1), np.zeros(1))
        opening = _lotteries(self.rules, start)
        if opening.rewards.any() or (opening.successors == END).any():
            raise InputError("the chance position at the start may neither pay nor end the game")
        return opening

    def _start(self) -> tuple[Ints, Floats]:
        states, places = np.unique(self._opening.successors, return_inverse=True)
        return states, sum_by(places, self._opening.probabilities)

    def schedule(self) -> Schedule:
        """Level by level, with no transitions kept."""
        size = self._checked_size(MAX_STREAMED_CELLS)
        return Schedule(size, *self._start(), self.discount, self._by_level, unsolved=np.nan)

    def _checked_size(self, most_cells: int) -> int:
        if self.rules.states > MAX_STAGE_GAMES or self.rules.chances > MAX_STAGE_GAMES:
            raise TooLargeError(
                f"the game has {self.rules.states:,} states, past the limit of "
                f"{MAX_STAGE_GAMES:,} for exact planning; it can still be learned"
            )
        sample = np.linspace(0, self.rules.states - 1, 1000).astype(np.int64)
        first, second = _masks(self.rules, sample)
        cells = (first.sum(axis=1) * second.sum(axis=1)).mean() * self.rules.states
        if cells > most_cells:
            raise TooLargeError(
                f"the game has about {cells:.2g} joint actions, past the limit of "
                f"{most_cells:,}; it can still be learned"
            )
        return self.rules.states + self.rules.chances

    def _by_level(self) -> Iterator[tuple[int, Block]]:
        rules = self.rules
        runs: dict[int, list[Ints | range]] = {}
        for chunk in _chunks(0, rules.states + rules.chances):
            # A level's chance positions come after its states.
            keys = 2 * np.asarray(rules.level(chunk)) + (chunk >= rules.states)
            if keys.min() == keys.max():
                runs.setdefault(int(keys[0]), []).append(range(chunk[0], chunk[-1] + 1))
            else:
                for nodes in group_by(chunk, keys):
                    runs.setdefault(int(keys[nodes[0] - chunk[0]]), []).append(nodes)
        for key in sorted(runs):
            for run in runs[key]:
                nodes = np.arange(run.start, run.stop) if isinstance(run, range) else run
                if key % 2:
                    yield 0, _ChanceBlock(rules, nodes, self.discount)
                else:
                    yield from ((0, block) for block in self._move_blocks(nodes))

    def _move_blocks(self, states: Ints) -> Iterator[_MoveBlock]:
        first, second = _masks(self.rules, states)
        rows, columns = first.sum(axis=1), second.sum(axis=1)
        for group in group_by(np.arange(len(states)), rows * (second.shape[1] + 1) + columns):
            size = max(_CELLS_PER_BLOCK // int(rows[group[0]] * columns[group[0]]), 1)
            for done in range(0, len(group), size):
                part = group[done : done + size]
                yield _MoveBlock(
                    self.rules, states[part], [first[part], second[part]], self.discount
                )

    def table(self) -> Table:
        """Lotteries are numbered as positions are: a sure one per state, the chances, then END."""
        rules, size = self.rules, self._checked_size(MAX_TABLE_CELLS)
        states = np.arange(rules.states)
        first, second = map(Ragged.from_mask, _masks(rules, states))
        offsets = offsets_of(first.lengths * second.lengths)
        rewards, lottery = np.empty(offsets[-1]), np.empty(offsets[-1], dtype=np.int64)
        for chunk in _chunks(0, rules.states):
            for block in self._move_blocks(chunk):
                cells = kernels.positions_of_rows(offsets, block.nodes)
                rewards[cells], lottery[cells] = block.rewards, block.targets % (size + 1)
        parts = [
            _sure(states),
            *(_lotteries(rules, chunk) for chunk in _chunks(rules.states, size)),
            _sure(np.array([END])),
        ]
        lotteries = Lotteries(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.successors for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.rewards for part in parts]),
        )
        return Table((first, second), rewards, lottery, lotteries, *self._start(), codes=states)


class RulesEnvironment:
    """Plays batched rules."""

    def __init__(self, rules: Rules, spec: Spec) -> None:
        self.rules, self.spec = rules, spec

    def reset(self, count: int, rng: np.random.Generator) -> View:
        self._rng = rng
        return self._settle(np.full(count, self.rules.start), np.zeros(count)).view

    def step(self, a: Ints, b: Ints) -> Step:
        targets, rewards = _moves(self.rules, self._states, a, b)
        return self._settle(targets.copy(), rewards.copy())

    def _settle(self, targets: Ints, rewards: Floats) -> Step:
        pending = np.flatnonzero(targets >= self.rules.states)
        if len(pending):
            lotteries = _lotteries(self.rules, targets[pending])
            entries = lotteries.draw(np.arange(len(pending)), self._rng)
            targets[pending] = lotteries.successors[entries]
            rewards[pending] += lotteries.rewards[entries]
        terminated = targets == END
        self._states = targets[~terminated]
        first, second = map(legal_from_mask, _masks(self.rules, self._states))
        return Step(rewards, terminated, View(self.spec, self._states, (first, second)))


def _chunks(first: int, stop: int) -> Iterator[Ints]:
    for done in range(first, stop, _STATES_PER_CHUNK):
        yield np.arange(done, min(done + _STATES_PER_CHUNK, stop))


def _sure(successors: Ints) -> Lotteries:
    count = len(successors)
    return Lotteries(np.arange(count + 1), successors, np.ones(count), np.zeros(count))


def _fitted(method: str, result: Any, shape: tuple[int, ...], dtype: type) -> Array:
    try:
        fitted: Array = np.asarray(result).astype(dtype, casting="same_kind", copy=False)
        return fitted if fitted.shape == shape else np.broadcast_to(fitted, shape)
    except (TypeError, ValueError) as error:
        raise InputError(f"{method}() returned an array of the wrong kind: {error}") from None


def _masks(rules: Rules, states: Ints) -> list[Bools]:
    """[N, A] and [N, B]."""
    masks = []
    for mask, labels in zip(rules.legal(states), rules.actions, strict=True):
        mask = _fitted("legal", mask, (len(labels), len(states)), bool)
        if not mask.any(axis=0).all():
            state = rules.label(int(states[mask.any(axis=0).argmin()]))
            raise InputError(f"legal() leaves a player no action in state {state!r}")
        masks.append(mask.T)
    return masks


def _moves(rules: Rules, states: Ints, a: Ints, b: Ints) -> tuple[Ints, Floats]:
    shape = np.broadcast_shapes(states.shape, a.shape, b.shape)
    led_to, paid = rules.move(states, a, b)
    targets = _fitted("move", led_to, shape, np.int64)
    rewards = _fitted("move", paid, shape, np.float64)
    size = rules.states + rules.chances
    if targets.min() < END or targets.max() >= size or not np.isfinite(rewards).all():
        bad = (targets < END) | (targets >= size) | ~np.isfinite(rewards)
        state, first, second = (int(np.broadcast_to(x, shape)[bad][0]) for x in (states, a, b))
        raise InputError(
            f"state {rules.label(state)!r}, actions ({rules.actions[0][first]!r}, "
            f"{rules.actions[1][second]!r}): move() must give a position below {size} or END, and "
            f"a finite reward, not {targets[bad][0]} and {rewards[bad][0]}"
        )
    return targets, rewards


def _lotteries(rules: Rules, positions: Ints) -> Lotteries:
    outcomes = rules.chance(positions)
    chances, successors, rewards = (
        np.stack([_fitted("chance", outcome[part], positions.shape, dtype) for outcome in outcomes])
        for part, dtype in enumerate((np.float64, np.int64, np.float64))
    )
    possible, totals = chances > 0, chances.sum(axis=0)
    for problem, bad in {
        "a probability is negative": (chances < 0).any(axis=0),
        "the probabilities do not sum to 1": ~(abs(totals - 1) <= PROBABILITY_TOLERANCE),
        "an outcome is neither a state nor END": (
            possible & ((successors < END) | (successors >= rules.states))
        ).any(axis=0),
        "a reward is not finite": (possible & ~np.isfinite(rewards)).any(axis=0),
    }.items():
        if bad.any():
            raise InputError(f"chance position {positions[bad][0]}: {problem}")
    kept = possible.T
    return Lotteries(
        offsets_of(possible.sum(axis=0)),
        successors.T[kept],
        (chances / totals).T[kept],
        rewards.T[kept],
    )


def _check_solved(rules: Rules, nodes: Ints, payoffs: Floats) -> None:
    if np.isnan(payoffs.sum()):
        node = int(nodes[np.isnan(payoffs).argmax() * len(nodes) // len(payoffs)])
        where = f"state {rules.label(node)!r}" if node < rules.states else f"chance position {node}"
        raise InputError(f"{where} leads to a position whose level() is not lower than its own")
