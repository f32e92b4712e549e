"""What each reply leads to, by state and by the policy's action. Such a pair is a row.

A simulator is not told the step, so a row serves every step at which its state comes up.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import csr_array

from zerosum.arrays import Array, Floats, Ints, grown
from zerosum.evaluation.attacks.problem import Problem, Successors
from zerosum.games import PAD, View
from zerosum.games.listing import UnlistableError
from zerosum.games.ragged import sum_by
from zerosum.games.states.numbering import Numbering, combined, hashes_of
from zerosum.games.states.view import no_actions

LISTED = 1e9  # samples that a row counts for, once its outcomes have been listed
_LISTED_AT_ONCE = 256  # rows. More take fewer calls, and pass the budget by more.
_MOST_NUMBERS = 2**25  # of the states that are kept. More serve a larger game, and take memory.
# Its replies are the slots from `first`, one for each of the attacker's columns.
_ROW = np.dtype([("first", "i8"), ("samples", "f8"), ("visits", "f8")])


class SampledRows:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.states, self._numbers = problem, Numbering(), Numbering()
        self.rows, self.rewards = np.zeros(0, _ROW), np.zeros(0)  # the latter by slot
        self.edges = csr_array((0, 0))  # [slots, states]. Like the rewards, a sum over the samples.
        self.cells = 0  # joint actions
        self.lists = False  # whether to list chance, where samples would be drawn
        self._kept: list[Array] = []  # the states themselves, in order

    @property
    def full(self) -> bool:
        """Whether the states have become too many to keep."""
        return len(self.states) * self.problem.state_size > _MOST_NUMBERS

    def hashes(self, view: View, steps: Ints) -> Array:
        problem = self.problem
        clocked = problem.timed and (problem.spec.clocked or not problem.sees_all)
        return combined(hashes_of(view, problem.spec.states), steps * clocked)

    def number_states(self, view: View, steps: Ints) -> Ints:
        states, new = self.states.add_new(self.hashes(view, steps))
        assert view.raw is not None
        self._kept = [] if self.full else [*self._kept, view.raw[new]]
        return states

    def view_of(self, states: Ints) -> View:
        """Without their legal actions."""
        self._kept = [np.concatenate([x for x in self._kept if len(x)])]
        return self.problem.meter.game.view(self._kept[0][states], no_actions(len(states)))

    def number(self, states: Ints, theirs: Ints, legal: Ints) -> Ints:
        """The rows of the policy's action codes. `legal` is the attacker's."""
        rows, new = self._numbers.add_new(combined(states, theirs))
        self.rows = grown(self.rows, (len(self._numbers),))
        self.rows["first"][rows[new]] = len(self.rewards) + legal.shape[1] * np.arange(len(new))
        self.rewards = np.append(self.rewards, np.zeros(legal[new].size))
        self.cells += int((legal[new] != PAD).sum())
        return rows

    def sample(
        self, view: View, steps: Ints, rows: Ints, visits: Floats, first: float, spare: float
    ) -> None:
        """`rows` and `visits` are by the policy's columns in the view, and PAD and 0 if unplayed.

        Rows without samples may take `first` steps. Under chance, `spare` more go by the visits.
        """
        problem, played = self.problem, rows != PAD
        self.rows["visits"] += sum_by(rows[played], visits[played], len(self.rows))
        distinct, places = np.unique(rows, return_index=True)
        places, distinct = places[distinct != PAD], distinct[distinct != PAD]
        places = places[np.argsort(-self.rows["visits"][distinct], kind="stable")]
        own, at = self.rows[rows.flat[places]], places // rows.shape[1]
        costs = (view.legal[problem.seat][at] != PAD).sum(axis=1)
        last = problem.meter.steps + first + spare
        if self.lists:
            try:
                self._list(view, steps, rows, places[own["samples"] < LISTED], last)
            except UnlistableError:
                self.lists = False
            return
        needed = costs * (own["samples"] == 0)
        counts = 1 * ((needed > 0) & (needed.cumsum() - needed < first))
        if problem.has_chance:
            counts += _shared_out(own["visits"], own["samples"] + counts, costs, spare)
        samples = np.zeros(rows.shape, np.int64)
        samples.flat[places] = counts
        found = problem.successors(view, None, problem.cells(view, samples), samples)
        self._add(steps, rows, samples, found)

    def _list(self, view: View, steps: Ints, rows: Ints, places: Ints, last: float) -> None:
        """The rows at these places, in order, until the meter reaches `last`."""
        problem, samples = self.problem, np.zeros(rows.shape)

        def listed() -> Iterator[Successors]:
            for first in range(0, len(places), _LISTED_AT_ONCE):
                if problem.meter.steps >= last:
                    return
                at, theirs = np.divmod(
                    some := places[first : first + _LISTED_AT_ONCE], rows.shape[1]
                )
                found = problem.listed(view, at, theirs)
                samples.flat[some] = LISTED
                yield found._replace(weights=LISTED * found.weights)

        self._add(steps, rows, samples, listed())

    def _add(self, steps: Ints, rows: Ints, samples: Array, batches: Iterable[Successors]) -> None:
        """Nothing is added unless all the batches come."""
        slots, paid, sources, targets, weights = [], [], [], [], []
        for found in batches:
            slots.append(self.rows["first"][rows[found.rows, found.theirs]] + found.replies)
            paid.append(found.weights * found.rewards)
            sources.append(slots[-1][found.going])
            targets.append(self.number_states(found.view, steps[found.rows[found.going]] + 1))
            weights.append(found.weights[found.going])
        if slots:
            self.rows["samples"][rows[samples > 0]] += samples[samples > 0]
            self.rewards += sum_by(np.concatenate(slots), np.concatenate(paid), len(self.rewards))
            self.edges.resize(shape := (len(self.rewards), len(self.states)))
            places = np.concatenate(sources), np.concatenate(targets)
            self.edges += csr_array((np.concatenate(weights), places), shape)


def _shared_out(visits: Floats, had: Floats, costs: Ints, spare: float) -> Ints:
    """More samples for each row, within `spare` steps.

    The loss at a row is about visits / sqrt(samples), so samples go as visits to the power 2/3.
    """
    low, high, samples, needs = -20.0, 20.0, np.zeros(len(had), np.int64), visits ** (2 / 3)
    for _ in range(16):
        middle = (low + high) / 2
        if (more := (2**middle * needs - had).clip(0).astype(np.int64)) @ costs <= spare:
            low, samples = middle, more
        else:
            high = middle
    return samples
