"""The searches from a batch of positions, side by side.

A node is a position with its stage game, which begins as the learned Q function's. Expanding one
cell, a joint action, replaces that payoff by the simulator's reward and the values of the nodes
that follow. Equal positions within a search are one node. Each round expands the cells that play
is likeliest to reach if both seats keep near their equilibria, and solves games on the way back.
"""

import math
from collections.abc import Sequence

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints, grown
from zerosum.games import END, PAD, SIGNS, Environment, View
from zerosum.games.ragged import sum_by
from zerosum.games.states.numbering import Numbering, combined, hashes_of
from zerosum.games.states.view import no_actions
from zerosum.matrix import solve_matrix
from zerosum.planning.padded import against_each_action
from zerosum.planning.q_functions import QFunction, is_stationary
from zerosum.planning.search.sources import Asked, Found, Source

# There is a round, which looks up to one step further, for each such factor of the calls. Less
# searches deeper and narrower, and takes longer.
_CALLS_PER_ROUND = 4.5
# An action is nearly best if it loses less than this, in errors of the learned payoffs; and so much
# of each strategy is spread over such actions. More of either searches wider, and less deep.
_TEMPERATURE, _SPREAD = 1.5, 0.5
_LEAST_ERROR = 0.01  # of what samples moved, the share put down to Q. More trusts them sooner.
_FIRST_SAMPLES = 4  # of a cell, where chance cannot be listed. More are steadier, over fewer cells.
_LONGEST_PATH = 12  # in steps, along which a node is reached. More serves very deep searches.
_LAST_PASSES = 1  # where play can return to a node. More settle its value better.
MOST_SEARCHES, _PLACE_BITS = 2**10, 29  # so that a search, 24 bits and a place fit into a word

_NODE = np.dtype(
    [("search", "i8"), ("step", "i8"), ("depth", "i8"), ("value", "f8"), ("doubt", "f8")]
)


class Forest:
    """Node i is the root of search i. `doubts` are the shares of the learned errors that remain."""

    def __init__(
        self,
        environment: Environment,
        q: QFunction,
        source: Source,
        roots: View,
        steps: Ints,
        generators: Sequence[np.random.Generator],
    ) -> None:
        self.environment, self.spec, self.q = environment, environment.spec, q
        self.source, self.generators, self.searches = source, generators, len(roots)
        self.timed, self.numbers = not is_stationary(self.spec), Numbering()
        self.view, self.nodes = roots.take(slice(0)), np.zeros(0, _NODE)
        # By node and cell. `weights` are 1 for a cell that is listed, and else count its samples.
        self.learned, self.payoffs, self.doubts, self.weights = np.zeros((4, 0, 0, 0))
        self.strategies = [np.zeros((0, 0)), np.zeros((0, 0))]
        self.edges = _Edges()
        self.errors = np.zeros(self.searches)  # of the learned payoffs, as each search finds them
        self._add(roots, np.arange(self.searches), steps, np.zeros(self.searches, np.int64))

    def grow(self, calls: int) -> None:
        """No search simulates more than so many steps."""
        least, left = self.source.least, np.full(self.searches, calls // self.source.steps_each)
        rounds = max(round(math.log(calls, _CALLS_PER_ROUND)), 1)
        for done in range(rounds):
            share = np.maximum(left // (rounds - done), least) if done else left
            spare = int(least > 1)  # such a source also adds a row to each call
            node, i, j = self._chosen(np.where(left >= least, share - spare, 0))
            if not len(node):
                break
            counts = np.bincount(self.nodes["search"][node], minlength=self.searches)
            left -= np.where(counts > 0, np.maximum(counts + spare, least), 0)
            self._expand(node, i, j)
            self._back_up()
            if not (done or self.source.exact):  # only now are the errors known that weigh samples
                self._back_up()
        for _ in range(0 if self.timed else _LAST_PASSES):
            self._back_up()

    def _masks(self, nodes: Ints | slice) -> tuple[Bools, Bools]:
        return self.view.legal[0][nodes] != PAD, self.view.legal[1][nodes] != PAD

    def _add(self, view: View, searches: Ints, steps: Ints, depths: Ints) -> Ints:
        """The nodes of these positions. Only the new ones' legal actions are asked for."""
        count, states = len(self.nodes), hashes_of(view, self.spec.states)
        numbers, new = self.numbers.add_new(combined(states, searches, steps * self.timed))
        if not len(new):
            return numbers
        nodes = np.zeros(len(new), _NODE)
        nodes["search"], nodes["step"], nodes["depth"] = searches[new], steps[new], depths[new]
        self.nodes = np.append(self.nodes, nodes)
        view = view.take(new)
        assert view.raw is not None
        view = view.with_actions(view.spec, self.environment.game.legal(view.raw))
        self.view = View.join([self.view, view])
        shape = len(self.nodes), *(legal.shape[1] for legal in self.view.legal)
        self.learned, self.payoffs, self.weights = (
            grown(x, shape) for x in (self.learned, self.payoffs, self.weights)
        )
        self.doubts = grown(self.doubts, shape, 1.0)
        self.strategies = [
            grown(x, (shape[0], n)) for x, n in zip(self.strategies, shape[1:], strict=True)
        ]
        rows, when = np.arange(count, len(self.nodes)), steps[new] * self.timed
        # Q is asked once, however many searches meet a position.
        hashes = combined(states[new], when)
        _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
        learned = self.q.payoffs_by_row(self.view.take(rows[firsts]), when[firsts])
        self.learned[rows] = self.payoffs[rows] = learned[places]
        self._solve(rows)
        return numbers

    def _solve(self, nodes: Ints) -> None:
        """A payoff that Q does not know is taken to be the mean of the node's others, if any."""
        payoffs, masks = self.payoffs[nodes], self._masks(nodes)
        empty = np.zeros(len(nodes), bool)
        if (unknown := np.isnan(payoffs)).any():
            known = ~unknown & masks[0][:, :, None] & masks[1][:, None]
            counts = known.sum(axis=(1, 2))
            means = np.where(known, payoffs, 0).sum(axis=(1, 2)) / counts.clip(1)
            payoffs, empty = np.where(known, payoffs, means[:, None, None]), counts == 0
        stage = solve_matrix(payoffs, *(() if all(x.all() for x in masks) else masks))
        x, y = stage.max_strategy, stage.min_strategy
        self.strategies[0][nodes], self.strategies[1][nodes] = x, y
        self.nodes["value"][nodes] = np.where(empty, np.nan, stage.value)
        self.nodes["doubt"][nodes] = np.einsum("na,nab,nb->n", x, self.doubts[nodes], y)

    def _chosen(self, quotas: Ints) -> tuple[Ints, Ints, Ints]:
        """The cells to step next, as nodes and columns, in order of search. Samples repeat one."""
        searches, reach = self.nodes["search"], self._reach()
        nodes = np.flatnonzero(reach)
        nodes = nodes[_best(searches[nodes], reach[nodes], 1, quotas // 2 + 1)]
        first, second = self._likely(nodes)
        needs = reach[nodes, None, None] * first[:, :, None] * second[:, None]
        had = self.weights[nodes]
        if self.source.exact:
            needs, costs = needs * (had == 0), np.ones(needs.shape, np.int64)
        else:
            costs = np.maximum(had, _FIRST_SAMPLES).astype(np.int64)
            costs[nodes < self.searches] *= 2
            needs *= self.edges.worth_at(nodes, had) / costs
        row, i, j = np.nonzero(needs)
        best = _best(searches[nodes[row]], needs[row, i, j], costs[row, i, j], quotas)
        best = best.repeat(costs[row[best], i[best], j[best]])
        return nodes[row[best]], i[best], j[best]

    def _likely(self, nodes: Ints) -> tuple[Floats, Floats]:
        """Each seat's equilibrium strategy, spread over the actions that are nearly as good."""
        payoffs, likely = np.nan_to_num(self.payoffs[nodes]), []
        errors = _TEMPERATURE * self.errors[self.nodes["search"][nodes], None]
        for seat, mask in enumerate(self._masks(nodes)):
            theirs = self.strategies[1 - seat][nodes]
            gains = SIGNS[seat] * against_each_action(payoffs, theirs, 1 - seat)
            losses = np.where(mask, gains, -np.inf).max(axis=1, keepdims=True) - gains
            losses = np.divide(losses, errors, np.zeros(losses.shape), where=errors > 0)
            near = mask / (1 + losses**2) ** 2
            near /= near.sum(axis=1, keepdims=True)
            likely.append((1 - _SPREAD) * self.strategies[seat][nodes] + _SPREAD * near)
        return likely[0], likely[1]

    def _reach(self) -> Floats:
        """Each node's discounted visits, under the likely strategies."""
        edges, count = self.edges, len(self.nodes)
        reach = roots = (np.arange(count) < self.searches).astype(np.float64)
        if not len(going := np.flatnonzero(edges.target != END)):
            return reach
        inner, places = np.unique(edges.cells[0], return_inverse=True)
        (first, second), (node, i, j) = self._likely(inner), edges.cells
        chances = first[places, i] * second[places, j] / self.weights[node, i, j]
        cell, target = edges.cell[going], edges.target[going]
        flows, source = self.spec.discount * chances[cell] * edges.weight[going], node[cell]
        for _ in range(_LONGEST_PATH):
            reach = roots + sum_by(target, flows * reach[source], count)
        return reach

    def _expand(self, node: Ints, i: Ints, j: Ints) -> None:
        assert self.view.raw is not None
        distinct, places = np.unique(node, return_inverse=True)
        a, b = self.view.legal[0][node, i], self.view.legal[1][node, j]
        asked = Asked(self.nodes["search"][node], self.view.raw[distinct], places, a, b)
        found = self.source.outcomes(self.environment.game, asked, self.generators)
        if found is None:
            return
        parents = self.nodes[node[found.row]]
        targets, steps = np.full(len(found.row), END), parents["step"] + 1
        if len(going := np.flatnonzero(~found.over & (steps != self.spec.horizon))):
            view = self.environment.game.view(found.successors[going], no_actions(len(going)))
            own = parents[going]
            targets[going] = self._add(view, own["search"], steps[going], own["depth"] + 1)
        cells = node[found.row], i[found.row], j[found.row]
        np.add.at(self.weights, cells, found.weights)
        self.edges.add(cells, found, targets, self.weights.shape)

    def _back_up(self) -> None:
        """One pass from the deepest cells to the roots."""
        edges, nodes, discount = self.edges, self.nodes, self.spec.discount
        if not (count := len(edges.cells[0])):
            return
        depths, searches = nodes["depth"][edges.cells[0]], nodes["search"][edges.cells[0]]
        learned, weights = self.learned[edges.cells], self.weights[edges.cells]
        means, variances = np.zeros((2, count))
        for depth in range(depths.max(), -1, -1):
            cells, own = depths == depth, depths[edges.cell] == depth
            cell, target = edges.cell[own], edges.target[own]
            shares, later = edges.weight[own] / weights[cell], discount * (target != END)
            found = edges.reward[own] + later * np.where(target != END, nodes["value"][target], 0)
            # Where Q knows nothing of a position, its payoff for getting there stands.
            found = np.where(np.isnan(found), learned[cell], found)
            payoffs = means[cells] = sum_by(cell, shares * found, count)[cells]
            doubts = sum_by(cell, shares * later * nodes["doubt"][target], count)[cells]
            if not self.source.exact:
                scatter = sum_by(cell, shares * (found - means[cell]) ** 2, count)[cells]
                surprises = np.nan_to_num(payoffs - learned[cells])
                # Samples that agree may still have missed a rare outcome that Q has learned of.
                scatter = np.nan_to_num(scatter) + surprises**2 / weights[cells]
                noise = variances[cells] = scatter / (weights[cells] - 1)
                total = noise + self.errors[searches[cells]] ** 2
                kept = np.divide(noise, total, np.zeros(len(noise)), where=total > 0)
                payoffs, doubts = payoffs - kept * surprises, np.sqrt(kept + (1 - kept) * doubts**2)
                edges.worth[cells] = np.sqrt(kept)
            node, i, j = (index[cells] for index in edges.cells)
            self.payoffs[node, i, j], self.doubts[node, i, j] = payoffs, doubts
            if len(node):
                self._solve(np.unique(node))
        self._measure_errors(searches, np.nan_to_num(means - learned) ** 2, variances)

    def _measure_errors(self, searches: Ints, squares: Floats, variances: Floats) -> None:
        """How far the cells moved from the learned payoffs, less what chance explains."""
        counts = np.bincount(searches, minlength=self.searches).clip(1)
        total, chance = (sum_by(searches, x, self.searches) / counts for x in (squares, variances))
        self.errors = np.sqrt(np.maximum(total - chance, _LEAST_ERROR * total))


class _Edges:
    """The outcomes of the expanded cells."""

    def __init__(self) -> None:
        self.cells: tuple[Ints, ...] = (np.zeros(0, np.int64),) * 3  # node and columns
        self.worth = np.zeros(0)  # by cell: what more samples would gain, beside a new cell's 1
        self.cell, self.target = np.zeros((2, 0), np.int64)
        self.weight, self.reward = np.zeros((2, 0))

    def add(
        self, cells: tuple[Ints, ...], found: Found, targets: Ints, shape: tuple[int, ...]
    ) -> None:
        old = np.ravel_multi_index(self.cells, shape)[self.cell]
        flat, self.cell = np.unique(
            np.append(old, np.ravel_multi_index(cells, shape)), return_inverse=True
        )
        self.cells, self.worth = np.unravel_index(flat, shape), np.ones(len(flat))
        self.target = np.append(self.target, targets)
        self.weight = np.append(self.weight, found.weights)
        self.reward = np.append(self.reward, found.rewards)

    def worth_at(self, nodes: Ints, like: Floats) -> Floats:
        """`worth` in the cells of these nodes, laid out as `like`."""
        rows = np.full(max(nodes.max(), self.cells[0].max(initial=0)) + 1, -1)
        rows[nodes] = np.arange(len(nodes))
        table = np.ones((len(nodes) + 1, *like.shape[1:]))
        table[rows[self.cells[0]], *self.cells[1:]] = self.worth
        return table[:-1]


def _best(searches: Ints, needs: Floats, costs: Array | int, quotas: Ints) -> Ints:
    """The neediest entries of each search that fit its quota, in order of search."""
    # One word holds the search, the need's leading bits and the place, as words sort much faster.
    falling = (~needs.astype(np.float32).view(np.uint32) >> 8).astype(np.int64)
    words = (searches << 24 | falling) << _PLACE_BITS | np.arange(len(needs))
    order = np.sort(words) & (2**_PLACE_BITS - 1)
    searches, spent = searches[order], np.broadcast_to(costs, len(order))[order].cumsum()
    before = np.append(0, spent)[np.searchsorted(searches, searches)]
    return order[spent - before <= quotas[searches]]
