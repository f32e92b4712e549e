"""Everything seen so far, as the counts and tables of an empirical game."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.games import END, PAD, SEATS, UNKNOWN, Labels, Spec, Table, Transitions, View, kernels
from zerosum.games.known.expansion import Lotteries
from zerosum.games.known.schedule import TableSchedule, schedule_of
from zerosum.games.labels import keys_from_array
from zerosum.games.ragged import Index, Ragged, offsets_of
from zerosum.hypotheses import count_kernels

MAX_CELLS = 50_000_000


class _ObservedTable(Table):
    """Each cell has a lottery of its own, so the graph of play needs no vertices for those."""

    @cached_property
    def heights(self) -> Ints:
        graph = self.lotteries.offsets[self.cell_offsets], self.lotteries.successors
        order = kernels.postorder(*graph, True)
        return order if order[0] < 0 else kernels.heights(*graph, order) + 1


@dataclass(frozen=True)
class Empirical:
    """The game of the observed frequencies. Cell i has lottery i, which is empty if untried."""

    spec: Spec
    table: Table
    visits: Floats  # [cells]
    draws: Floats  # [entries]
    reward_variance: Floats  # [cells]: the part that the next state does not explain
    starts: Floats  # how often each of table.start was drawn
    first_steps: Ints  # [nodes]: the step at which each was first seen

    @cached_property
    def totals(self) -> tuple[float, float, int]:
        """Episodes, steps, and cells tried."""
        tried = int(np.count_nonzero(self.visits > 0))
        return float(self.starts.sum()), float(self.draws.sum()), tried

    @cached_property
    def cell_nodes(self) -> Ints:
        return np.repeat(np.arange(len(self.table)), np.diff(self.table.cell_offsets))

    @cached_property
    def schedule(self) -> TableSchedule:
        return schedule_of(self.table, self.spec.horizon, self.spec.discount)


class _CountedOutcomes(NamedTuple):
    """One for each cell and next node seen after it, grouped by cell."""

    cells: Ints
    targets: Ints
    draws: Floats
    mean_rewards: Floats
    scatters: Floats  # the sum of the rewards' squared deviations


class Counts:
    """Nodes are numbered as they are met, so no list of states is needed in advance.

    Experience pools across steps unless the dynamics may depend on the clock.
    """

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.states = spec.states if spec.vector_size is None else Labels()
        self.named_spec = replace(spec, states=self.states)  # names the codes of our tables
        self._stride = spec.cutoff + 1 if spec.clocked else 1
        whole, real = np.zeros(0, dtype=np.int64), np.zeros(0)
        # By node: state code * stride + step; first step seen; starts; order of showing actions.
        self._nodes: Arrays = {"keys": whole, "first_steps": whole, "starts": real, "ranks": whole}
        self._set_actions([Ragged(np.zeros(1, dtype=np.int64), whole) for _ in SEATS])
        self._entries = _CountedOutcomes(whole, whole, real, real, real)
        self._empirical: Empirical | None = None

    @property
    def ranks(self) -> Ints:
        """[nodes]: each node's place, from 1, in an order fixed before any of its samples."""
        return self._nodes["ranks"]

    def observe(self, transitions: Transitions) -> tuple[Ints, Ints]:
        """Count them. Returns the node of each position and the cell of each transition."""
        self._empirical = None
        view, source, target = transitions.view, transitions.source, transitions.target
        nodes = self._number(view, transitions.steps)
        self._learn_actions(view, nodes)
        first, second = self._legal_actions
        cells = count_kernels.locate(
            first.offsets, first.values, second.offsets, second.values, self._cell_offsets,
            nodes, source, *view.legal, *transitions.actions,
        )  # fmt: skip
        if cells.min() < 0:
            state = view.take(source[[cells.argmin()]]).items()[0]
            raise InputError(f"the legal actions of state {state!r} differ between visits")
        self._nodes["starts"] += np.bincount(nodes[: transitions.episodes], minlength=len(self))
        targets = np.where(target == END, END, nodes[target])
        merged = count_kernels.merge(
            self._cell_offsets[-1], len(self), *self._entries,
            cells, targets, transitions.rewards,
        )  # fmt: skip
        self._entries = _CountedOutcomes(*merged)
        return nodes, cells

    def __len__(self) -> int:
        return len(self._nodes["keys"])

    @property
    def empirical(self) -> Empirical:
        """Needs at least one episode."""
        if self._empirical is None:
            self._empirical = self._tabulate()
        return self._empirical

    def _tabulate(self) -> Empirical:
        entries, size, starts = self._entries, self._cell_offsets[-1], self._nodes["starts"]
        offsets, visits, chances, variance = count_kernels.totals(
            size, entries.cells, entries.draws, entries.scatters
        )
        start = np.flatnonzero(starts)
        codes, steps = np.divmod(self._nodes["keys"], self._stride)
        table = _ObservedTable(
            (self._legal_actions[0], self._legal_actions[1]),
            np.zeros(size),
            np.arange(size),
            Lotteries(offsets, entries.targets, chances, entries.mean_rewards),
            start,
            starts[start] / starts.sum(),
            codes,
            steps if self.spec.clocked else None,
        )
        # These two would else be worked out again.
        vars(table)["cell_offsets"] = self._cell_offsets
        vars(table.lotteries)["owners"] = entries.cells
        steps = self._nodes["first_steps"]
        return Empirical(self.spec, table, visits, entries.draws, variance, starts[start], steps)

    def _set_actions(self, legal: list[Ragged]) -> None:
        self._legal_actions = legal
        self._cell_offsets = offsets_of(legal[0].lengths * legal[1].lengths)

    def _number(self, view: View, steps: Ints) -> Ints:
        codes = view.states
        if codes.ndim == 2:
            codes = np.array([self.states.add(tuple(row)) for row in codes.tolist()])
        keys = codes * self._stride + steps if self.spec.clocked else codes
        nodes = Index(self._nodes["keys"]).find(keys)
        unseen = np.flatnonzero(nodes == UNKNOWN)
        if len(unseen):
            new, first, places = np.unique(keys[unseen], return_index=True, return_inverse=True)
            nodes[unseen] = len(self) + places
            added = {"keys": new, "first_steps": steps[unseen[first]]}
            for name, known in self._nodes.items():
                blank = np.zeros(len(new), known.dtype)
                self._nodes[name] = np.concatenate([known, added.get(name, blank)])
        return nodes

    def _learn_actions(self, view: View, nodes: Ints) -> None:
        """A node met only at the horizon shows no actions, so those may come later."""
        ranks = self._nodes["ranks"]
        if ranks.all():
            return
        rows = np.flatnonzero(ranks[nodes] == 0)
        rows = rows[(view.legal[0][rows] != PAD).any(axis=1)]
        rows = np.sort(rows[np.unique(nodes[rows], return_index=True)[1]])
        known = len(self._legal_actions[0])
        if not len(rows) and known == len(self):
            return
        ranks[nodes[rows]] = ranks.max() + 1 + np.arange(len(rows))
        before, grown = self._cell_offsets, []
        for seat in SEATS:
            legal, old = view.legal[seat][rows], self._legal_actions[seat]
            lengths = np.concatenate([old.lengths, (legal != PAD).sum(axis=1), [0]])
            both = Ragged(offsets_of(lengths), np.concatenate([old.values, legal[legal != PAD]]))
            order = np.arange(len(self))
            order[known:] = len(both) - 1
            order[nodes[rows]] = known + np.arange(len(rows))
            grown.append(both.take(order))
        self._set_actions(grown)
        after, cells = self._cell_offsets, self._entries.cells
        if after[-1] > MAX_CELLS:
            raise TooLargeError(
                f"the states seen pass the tabular limit of {MAX_CELLS:,} joint actions: "
                "use fewer episodes, or a class that generalises"
            )
        if (after[: known + 1] != before).any():
            owners = np.searchsorted(before, cells, side="right") - 1
            self._entries = self._entries._replace(cells=cells + after[owners] - before[owners])

    def to_arrays(self) -> Arrays:
        arrays: dict[str, Array] = {**self._nodes, **self._entries._asdict()}
        # "menu" is the stored name of the legal actions.
        for seat, legal in enumerate(self._legal_actions):
            arrays |= {f"menu_offsets_{seat}": legal.offsets, f"menu_actions_{seat}": legal.values}
        if self.spec.vector_size is not None:
            arrays["vectors"] = self.states.to_array()
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self._nodes = {name: arrays[name] for name in self._nodes}
        self._entries = _CountedOutcomes(*(arrays[name] for name in _CountedOutcomes._fields))
        self._set_actions(
            [Ragged(arrays[f"menu_offsets_{s}"], arrays[f"menu_actions_{s}"]) for s in SEATS]
        )
        if self.spec.vector_size is not None:
            self.states.add_keys(keys_from_array(arrays["vectors"]))
