"""Backward induction through several games on one `StateActionIndex` at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games.known.schedule import Block, Schedule
from zerosum.games.ragged import Ragged
from zerosum.hypotheses.models.index import START, StateActionIndex, Strategies
from zerosum.planning.induction import induct

Worth = Callable[[int, Floats], Floats]  # (step, payoffs [k, N, A, B]) -> values [k, N]


class Induction(NamedTuple):
    """A backward pass through k games."""

    payoffs: list[Floats]  # by step: [k, N, A, B]
    values: list[Floats]  # by step, and zeros after the last: [k, S + 1]
    roots: Floats  # [k]


@dataclass(frozen=True)
class Backups:
    """The Bellman operators of `count` games."""

    index: StateActionIndex
    count: int
    at: Callable[[int, Floats], Floats]  # (step, next values [k, S + 1]) -> payoffs [k, cells]

    def induct(self, worth: Worth) -> Induction:
        index, last = self.index, np.zeros((self.count, self.index.end + 1))
        payoffs, values = [], [last]

        def backup(step: int, block: Block, following: Floats) -> Floats:
            payoffs.append(block.payoffs(following).reshape(-1, *index.stages[step].playable.shape))
            following[:] = 0.0  # a state that this step lacks must not keep a later step's value
            found = worth(step, payoffs[-1])
            values.append(index.spread(step, found))
            return found

        blocks = [(step, _Step(self, step)) for step in reversed(range(len(index.stages)))]
        no_start = np.zeros(0, dtype=np.int64), np.zeros(0)  # each game has its own
        schedule = Schedule(index.end, *no_start, index.spec.discount, blocks.copy)
        first = induct(schedule, backup, last.copy())
        return Induction(payoffs[::-1], values[::-1], self.at(START, first)[:, 0])

    def responses(self, seat: int, fixed: Strategies) -> tuple[Induction, Strategies]:
        """The seat's policy against its best response in each game, and those responses."""
        answers: Strategies = []

        def worth(step: int, payoffs: Floats) -> Floats:
            values, answer = self.index.stages[step].reply(payoffs, fixed[step], seat)
            answers.insert(0, answer)
            return values

        return self.induct(worth), answers


@dataclass(frozen=True)
class _Step(Block):
    """One step as a `Block`, in which the padding counts as actions."""

    backups: Backups
    step: int
    chance = False

    @property
    def nodes(self) -> Ints:  # type: ignore[override]
        return self.backups.index.stages[self.step].codes

    @property
    def codes(self) -> Ints:  # type: ignore[override]
        return self.nodes

    @property
    def legal(self) -> tuple[Ragged, Ragged]:  # type: ignore[override]
        legal = self.backups.index.stages[self.step].legal
        first, second = (Ragged(np.arange(len(x) + 1) * x.shape[1], x.ravel()) for x in legal)
        return first, second

    def payoffs(self, values: Floats) -> Floats:
        return self.backups.at(self.step, values)
