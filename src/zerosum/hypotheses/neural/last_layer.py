"""The last layer in closed form: one ridge regression for each cell, a layer and a joint action.

A move has features x, and an outcome z: the next state's features (zero at the end), then the
reward. Values are kept as features @ v, so a regression target is z @ (discount * v, 1). The sums
of x x', x z' and z z' then answer every backup, however many moves there were.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.errors import TooLargeError

RIDGE = 0.3  # in moves: how firmly a cell is held to its layer's fit over all actions
SHIFTED_RIDGE = 30.0  # the same, where shifts already tell the actions apart
SHRINKAGE = 0.01  # a firmer hold, as a share of the mean cell's moves
_REFITS = 2
MAX_NUMBERS = 2**25


@dataclass(frozen=True)
class Sums:
    gram: Floats  # [layers, A, B, d, d]
    cross: Floats  # [layers, A, B, d, d + 1]
    square: Floats  # [layers, d + 1, d + 1]
    moves: Ints  # [layers]

    @staticmethod
    def empty(shape: tuple[int, int, int], d: int) -> "Sums":
        check_size(shape, d, d)
        return Sums(
            np.zeros((*shape, d, d)),
            np.zeros((*shape, d, d + 1)),
            np.zeros((shape[0], d + 1, d + 1)),
            np.zeros(shape[0], np.int64),
        )

    def add(self, cell: int, features: Array, outcomes: Floats) -> None:
        at, x = np.unravel_index(cell, self.gram.shape[:3]), features.astype(np.float64)
        self.gram[at] += x.T @ x
        self.cross[at] += x.T @ outcomes
        self.square[at[0]] += outcomes.T @ outcomes
        self.moves[at[0]] += len(x)

    def deviation(self, layer: int, target: Floats, heads: Floats) -> float:
        """The root mean square error with which heads [A, B, d] predict outcomes @ target."""
        fitted = (self.gram[layer] @ heads[..., None])[..., 0]
        errors = target @ self.square[layer] @ target
        errors += (heads * (fitted - 2 * self.cross[layer] @ target)).sum()
        return float(np.sqrt(max(errors, 0) / max(self.moves[layer], 1)))


class LastLayer:
    """The regressions, solved for all targets at once: heads = solutions[layer] @ target."""

    def __init__(self, sums: Sums, *, shifted: bool = False) -> None:
        self.sums, totals = sums, sums.gram.sum(axis=(1, 2))
        layers, d = totals.shape[:2]
        # Ridges are relative to the features' mean square length, so that scale does not matter.
        self.unit = np.trace(totals.sum(axis=0)) / sums.moves.sum() or 1.0
        self.ridge, self.hold = RIDGE * self.unit, SHIFTED_RIDGE if shifted else RIDGE
        self.state_inverses = np.linalg.inv(totals + self.ridge * np.eye(d))  # [layers, d, d]
        self.shared = (self.state_inverses @ sums.cross.sum(axis=(1, 2)))[:, None, None]
        inverses, self.solutions = self._solve(self.hold)
        if shifted:  # a firm hold would hide the doubt in the shared fit
            shares = self.hold * self.unit * inverses
            inverses += shares @ self.state_inverses[:, None, None] @ shares
        self.inverses = inverses.reshape(layers, -1, d, d).astype(np.float32)

    def _solve(self, hold: float) -> tuple[Array, Floats]:
        ridge = hold * self.unit
        inverses = np.linalg.inv(self.sums.gram + ridge * np.eye(self.sums.gram.shape[-1]))
        return inverses, inverses @ (self.sums.cross + ridge * self.shared)

    def shrunk(self) -> Floats:
        """Solutions for descent to start from.

        Small heads make the network tell states apart sharply. Large ones let it stay almost
        linear, and so pass on the inputs' noise.
        """
        return self._solve(self._firm_hold())[1]

    @cached_property
    def settled(self) -> Floats:
        """Solutions for a policy to hand back, by iterated ridge regression.

        Directions in which the features hardly vary stay held, and the others lose their bias.
        """
        hold = self._firm_hold()
        inverses, solutions = self._solve(hold)
        for _ in range(_REFITS):
            solutions = inverses @ (self.sums.cross + hold * self.unit * solutions)
        return solutions

    def _firm_hold(self) -> float:
        per_cell = self.sums.moves.sum() / np.prod(self.sums.gram.shape[:3])
        return max(self.hold, SHRINKAGE * float(per_cell))


def leverages(features: Array, inverses: Array) -> Array:
    """[..., n]: x' M x, for x in [..., n, d]. About 1 / n in a cell with n like moves."""
    return np.einsum("...nd,...nd->...n", features @ inverses, features).clip(0)


def groups(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, with the positions that hold it."""
    order = np.argsort(keys, kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, firsts[1:]), strict=True)


def check_size(shape: tuple[int, ...], *per_cell: int) -> None:
    numbers = np.prod([*shape, *per_cell], dtype=float)
    if numbers > MAX_NUMBERS:
        raise TooLargeError(
            f"a last layer for {shape[0]:,} steps and {shape[1]:,} x {shape[2]:,} actions needs "
            f"{numbers:,.0f} numbers, past the limit of {MAX_NUMBERS:,}: use fewer features"
        )
