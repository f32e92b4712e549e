"""A finite class beside the true game's backups."""

from collections.abc import Iterator

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import UNKNOWN, Game
from zerosum.hypotheses.finite.chains import Chains
from zerosum.hypotheses.finite.product import Product
from zerosum.hypotheses.models.alignment import Aligned
from zerosum.hypotheses.models.backups import Induction
from zerosum.hypotheses.models.index import START, Strategies
from zerosum.hypotheses.models.stack import Stack


class Truth:
    """Where a `seat` is None the backup is Eq 1's; otherwise Eq 2's, for each of its policies."""

    def __init__(self, game: Game, family: Product | Chains) -> None:
        self.family = family
        self.index = index = self.family.index
        aligned = Aligned(game, "the game", index.spec)
        self.stack = Stack(index, [aligned], other="the class")
        self.steps = range(len(index.stages))
        self.reached: list[Ints] = []  # by step: the cells that play can reach
        for step, codes in enumerate(aligned.reachable(game.spec.cutoff)):
            rows = index.stages[step].lookup.find(codes) if step in self.steps else codes * 0 - 1
            if (rows == UNKNOWN).any():
                raise InputError(f"the game reaches a state at step {step} that the class lacks")
            if step in self.steps:
                playable = index.stages[step].playable
                reached = np.isin(np.arange(len(playable)), rows)[:, None, None] & playable
                self.reached.append(np.flatnonzero(reached))
        self.reached += [np.zeros(0, dtype=np.int64)] * (len(self.steps) - len(self.reached))
        self._members: dict[int | None, list[Induction]] = {}

    def backups(self, step: int, cells: Ints, following: Floats) -> Floats:
        """[J, cells] from the next values [J, S + 1]."""
        return self.stack.backups(step, self.stack.everyone, cells, following)[0].T

    def members(self, seat: int | None) -> list[Induction]:
        """Of a class from models: every model's functions, under each backup."""
        family = self.family
        assert not isinstance(family, Product)
        if seat not in self._members:
            stack = family.stack
            self._members[seat] = (
                [stack.equilibria[0]]
                if seat is None
                else [
                    stack.responses(stack.everyone, seat, family.strategies(seat, (model,)))[0]
                    for model in range(len(stack))
                ]
            )
        return self._members[seat]

    def links(self, step: int, seat: int | None) -> Iterator[tuple[Floats, Floats]]:
        """Functions [n, cells] and next values [J, S + 1], of which any pair is in the class."""
        family = self.family
        if not isinstance(family, Product):
            for member in self.members(seat):
                pairs = zip(member.payoffs[step], member.values[step + 1], strict=True)
                for payoffs, values in pairs:
                    yield payoffs.reshape(1, -1), values[None]
            return
        if step == self.steps[-1]:
            following = np.zeros(self.index.end + 1)
        elif seat is None:
            following = family.minimax_values(step + 1)
        else:
            following = family.pair_values(seat, step + 1, family.functions[step + 1])
        functions = family.functions[step]
        yield functions.reshape(len(functions), -1), following.reshape(-1, self.index.end + 1)


def next_states(stack: Stack, step: int, occupancies: Floats) -> Floats:
    """[D, N] over the next step's states in the stack's first game, from [D, cells]."""
    flows = stack.flows(step, stack.everyone[:1], stack.all_cells(step))
    return (occupancies @ flows)[:, stack.index.stages[step + 1].codes]


def occupancy(states: Floats, first: Floats, second: Floats) -> Floats:
    """[D, cells] from the chances of states and both strategies, whose leading axes broadcast."""
    joint = np.einsum("...n,...na,...nb->...nab", states, first, second)
    return joint.reshape(-1, np.prod(joint.shape[-3:]))


def occupancies(stack: Stack, first: Strategies, second: Strategies) -> dict[int, Floats]:
    """By step, [D, cells] in the stack's first game, for D pairs of policies that broadcast."""
    found = {START: np.ones((1, 1))}
    for step, pair in enumerate(zip(first, second, strict=True)):
        found[step] = occupancy(next_states(stack, step - 1, found[step - 1]), *pair)
    return found
