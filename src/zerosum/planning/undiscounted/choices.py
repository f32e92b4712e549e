"""A game as a graph of choices, and its end components.

An end component is a set of nodes and choices that play can keep to for ever, while it uses every
one of them again and again (de Alfaro, 1997). Endless play comes to rest in one with probability 1.
Everything here depends only on which outcomes are possible, so rounding cannot change it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Bools, Floats, Ints
from zerosum.games import END
from zerosum.games.kernels import positions_of_rows
from zerosum.games.known.expansion import Lotteries
from zerosum.games.ragged import offsets_of, owners_of
from zerosum.planning.undiscounted import kernels


class EndComponents(NamedTuple):
    """The maximal ones."""

    labels: Ints  # [nodes], from 0; a node outside them all has a label of its own
    inside: Bools  # [choices]: whether it belongs to one

    @property
    def size(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Choices:
    """Node i has the choices firsts[i] to firsts[i + 1], and choice c is lottery c."""

    firsts: Ints
    outcomes: Lotteries  # with the whole reward of the step

    def __len__(self) -> int:
        return len(self.firsts) - 1

    @cached_property
    def owners(self) -> Ints:
        """The node of each choice."""
        return owners_of(self.firsts)

    @cached_property
    def sources(self) -> Ints:
        """The node that each outcome leaves."""
        return owners_of(self.outcomes.offsets[self.firsts])

    @cached_property
    def ordered(self) -> tuple[Ints, Ints]:
        """Each node's strongly connected component, and the nodes with successors first."""
        return kernels.components(self.outcomes.offsets[self.firsts], self.outcomes.successors)

    def may(self, outcomes: Bools) -> Bools:
        """Whether each choice has one of the marked outcomes."""
        return np.logical_or.reduceat(outcomes, self.outcomes.offsets[:-1])

    def offering(self, choices: Bools) -> Bools:
        """Whether each node has one of the marked choices."""
        return np.bincount(self.owners[choices], minlength=len(self)) > 0

    def leading_to(self, goals: Bools, usable: Bools, *, end: bool = False) -> tuple[Bools, Ints]:
        """The nodes from which usable choices may lead to the goals, or to END if that is one.

        Also a choice for each that may bring play nearer, and -1 for the goals and the rest.
        """
        needed = 1 - np.append(goals, end).astype(np.int64)
        by = self._attract(usable.copy(), needed)[:-1]
        return goals | (by >= 0), by

    def reached_from(self, start: int, usable: Bools) -> Ints:
        """The nodes to which usable choices may lead, the nearest first."""
        from scipy.sparse import csgraph, csr_array

        on = usable[self.outcomes.owners] & (self.outcomes.successors != END)
        edges = np.ones(on.sum(), bool), (self.sources[on], self.outcomes.successors[on])
        return csgraph.breadth_first_order(csr_array(edges, (len(self),) * 2), start)[0]

    def keeping_to(self, usable: Bools, *, end: bool = False) -> Bools:
        """The usable choices after which there is always a usable one, or END if that will do."""
        needed = np.bincount(self.owners[usable], minlength=len(self) + 1)
        needed[END], kept = end, usable.copy()
        self._attract(kept, needed)
        return kept

    def _attract(self, usable: Bools, needed: Ints) -> Ints:
        edges = self.outcomes.offsets, self.outcomes.successors
        count = len(self.outcomes.successors)
        links = np.empty((count, 2), np.int32 if count < 2**31 else np.int64)
        return kernels.attract(self.owners, *edges, usable, needed, links)

    def end_components(self, usable: Bools) -> EndComponents:
        """Those of the usable choices: cut the choices that leave their component, and repeat."""
        successors = self.outcomes.successors
        # Waiting links no nodes, and would stop each cut from spreading to the next node.
        waiting = usable & (successors[self.outcomes.offsets[:-1]] == self.owners)
        if waiting.any():
            waiting &= ~self.may(successors != self.sources)
        inside, labels = usable & ~waiting, np.arange(len(self))
        while (inside := self.keeping_to(inside)).any():
            edges = np.where(inside[self.outcomes.owners], successors, END)
            found = kernels.components(self.outcomes.offsets[self.firsts], edges)[0]
            leaving = inside & self.may(found[successors] != found[self.sources])
            if not leaving.any():
                labels = found
                break
            inside &= ~leaving
        return EndComponents(labels, inside | waiting)

    def merged(self, labels: Ints, kept: Bools, stops: Floats) -> tuple["Choices", Ints]:
        """One node for each label, with the kept choices, and with one to stop for `stops`.

        A label whose stop is NaN has none. Also each choice's old number, or -1 for a stop.
        """
        old, stopping = np.flatnonzero(kept), np.flatnonzero(~np.isnan(stops))
        owners = np.append(labels[self.owners[old]], stopping)
        order = np.argsort(owners, kind="stable")
        numbers = np.append(old, np.full(len(stopping), -1))[order]
        # A stop is made over from a copy of any outcome.
        offsets = np.append(self.outcomes.offsets, [0, 1])
        picked = np.where(numbers < 0, len(offsets) - 2, numbers)
        outcomes = taken(replace(self.outcomes, offsets=offsets), picked)
        outcomes.successors[:] = np.append(labels, END)[outcomes.successors]
        at = outcomes.offsets[:-1][numbers < 0]
        outcomes.successors[at], outcomes.probabilities[at] = END, 1.0
        outcomes.rewards[at] = stops[stopping]
        return Choices(offsets_of(np.bincount(owners, minlength=len(stops))), outcomes), numbers


def taken(lotteries: Lotteries, picked: Ints) -> Lotteries:
    """A copy of some of the lotteries."""
    entries = positions_of_rows(lotteries.offsets, picked)
    return Lotteries(
        offsets_of(np.diff(lotteries.offsets)[picked]),
        lotteries.successors[entries],
        lotteries.probabilities[entries],
        lotteries.rewards[entries],
    )
