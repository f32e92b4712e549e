"""The range of each action's probability over all the optimal mixes of a stage game.

An optimal mix plays only actions that lose nothing, and holds every action that the other side
plays to the value (complementary slackness). Where those equations have one solution, it is unique.
Elsewhere linear programs find the ranges, for many games at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # its slow parts load on first use

from zerosum.arrays import Floats, Ints
from zerosum.games.ragged import offsets_of

ROUNDING = 1e-11  # of a payoff that induction has summed up
_PLAYED = 1e-7  # a smaller probability may be the solver's error
_NARROW = 1e-5  # of a range, which rounding in the payoffs may open as wide
_ENTRIES_AT_ONCE = 20_000  # of one program; more share its overhead, and slow its pivots
_FEASIBLE = (1e-10, 1e-8, 1e-6)  # HiGHS's tolerance; near-ties can keep it from the finer ones


@dataclass(frozen=True)
class Side:
    """One seat's view of a stage game."""

    advantages: Floats  # [own, other]: its own payoffs less the value
    own: Floats  # the equilibrium's mixes
    other: Floats
    tolerance: float  # a smaller loss is none

    @staticmethod
    def both(payoffs: Floats, first: Floats, second: Floats, error: float) -> tuple["Side", "Side"]:
        """Max's and min's, where the payoffs may be off by the error."""
        value = first @ payoffs @ second
        tolerance = error + ROUNDING * float(first @ abs(payoffs) @ second)
        return (
            Side(payoffs - value, first, second, tolerance),
            Side(value - payoffs.T, second, first, tolerance),
        )

    @cached_property
    def losses(self) -> Floats:
        losses = -self.advantages @ self.other
        return np.where((losses > self.tolerance) & (self.own <= _PLAYED), losses, 0.0)

    @cached_property
    def tied(self) -> Ints:
        return np.flatnonzero(self.losses == 0)

    def surely_unique(self) -> bool:
        if len(tied := self.tied) == 1:
            return True
        held = self.advantages[np.ix_(tied, self.other > _PLAYED)]
        differences = held[1:] - held[0]
        return np.linalg.matrix_rank(differences, self.tolerance) == len(tied) - 1


def ranges(sides: Sequence[Side]) -> list[Floats]:
    """For each, [2, actions]: the least and the greatest probabilities."""
    found = [np.stack([side.own, side.own]) for side in sides]
    open_ones = np.flatnonzero([not side.surely_unique() for side in sides])
    sizes = np.cumsum([sides[i].advantages.size for i in open_ones.tolist()]) // _ENTRIES_AT_ONCE
    for batch in np.split(open_ones, np.flatnonzero(np.diff(sizes)) + 1) if len(sizes) else ():
        for i, own in zip(batch, _by_programs([sides[i] for i in batch]), strict=True):
            wide = own[1] - own[0] > _NARROW
            found[i][:, sides[i].tied[wide]] = own[:, wide]
    return found


def _by_programs(sides: list[Side]) -> list[Floats]:
    """Program k takes every game's k-th tied action to its limit, as the games are independent.

    The variables are changes to the known mix, so that rounding cannot make a program infeasible.
    """
    blocks, slacks = [], []
    for side in sides:
        tied = side.tied
        block = side.advantages[tied].T
        block = np.where(abs(block) > side.tolerance, block, 0.0)
        block = block / abs(block).max(axis=1, keepdims=True).clip(1e-300)  # so penalties are safe
        blocks.append(-block)
        slacks.append((block @ side.own[tied]).clip(0))
    lengths = np.array([block.shape[1] for block in blocks])
    offsets = offsets_of(lengths)
    places = np.arange(offsets[-1]) - offsets[:-1].repeat(lengths)
    limits = scipy.sparse.block_diag(blocks), np.concatenate(slacks)
    sums = scipy.sparse.block_diag([np.ones((1, n)) for n in lengths]), np.zeros(len(sides))
    own = np.concatenate([side.own[side.tied] for side in sides])
    found, bounds = np.stack([own, own]), np.column_stack([-own, 1 - own])
    for place in range(lengths.max()):
        for sign, extreme in (1.0, found[0] > 0), (-1.0, found[1] < 1):
            if (wanted := (places == place) & extreme).any():
                mixes = own + _least(sign * wanted, *limits, *sums, bounds)
                found = np.stack([np.minimum(found[0], mixes), np.maximum(found[1], mixes)])
    return np.split(found.round(12).clip(0, 1) + 0.0, offsets[1:-1], axis=1)


def _least(*program: Any) -> Floats:
    for tolerance in _FEASIBLE:
        options = {"presolve": False, "primal_feasibility_tolerance": tolerance}
        if (solved := scipy.optimize.linprog(*program, options=options)).success:
            return solved.x
    raise ArithmeticError(f"the optimal mixes were not found: {solved.message}")
