"""F_0 x ... x F_{H-1}, searched by dynamic programming.

A node is a function i with a policy p of one step. Whether i survives depends only on the next
node's value function, so survival is reachability through one loss matrix per step.

For targets of width R, exp(2 excess loss / R^2) of the true backup over any one rival is a
supermartingale, by Hoeffding's lemma. Ville's inequality and a union give a beta for all time.
"""

import math
from functools import cached_property

import numpy as np

from zerosum.arrays import Floats
from zerosum.games import MAX, SIGNS, Spec
from zerosum.hypotheses.finite.family import Family, Path, Search, Threshold
from zerosum.hypotheses.finite.tally import Tally
from zerosum.hypotheses.models.index import START, StateActionIndex, Strategies, rounding
from zerosum.matrix import MatrixSolution

Classes = tuple[list[Floats], list[Floats]]  # each seat's, by step: [P, N, actions]


class Product(Family):
    def __init__(
        self,
        index: StateActionIndex,
        spec: Spec,
        functions: list[Floats],  # by step: [n, N, A, B]
        policies: Classes | None,  # None: each function's max-min policy, against any opponent
        start: Floats | None,  # [S + 1], if the user knows it
    ) -> None:
        self.index, self.spec, self.start = index, spec, start
        self.functions, self.policies = functions, policies
        self.paired = policies is not None
        self.complete = policies is None or all(
            ((own[step] == 1).any(axis=0) == stage.masks[seat]).all()
            for seat, own in enumerate(policies)
            for step, stage in enumerate(index.stages)
        )
        self._nodes: dict[int, list[Floats]] = {}

    @cached_property
    def equilibria(self) -> list[MatrixSolution]:
        return [stage.solve(f) for stage, f in zip(self.index.stages, self.functions, strict=True)]

    def policy_class(self, seat: int, step: int) -> Floats:
        """[P, N, actions]."""
        if self.policies is not None:
            return self.policies[seat][step]
        solution = self.equilibria[step]
        return solution.max_strategy if seat == MAX else solution.min_strategy

    def reply(self, seat: int, step: int, payoffs: Floats, own: Floats) -> tuple[Floats, Floats]:
        among = None if self.policies is None else self.policies[1 - seat][step]
        return self.index.stages[step].reply(payoffs, own, seat, among)

    def pair_values(self, seat: int, step: int, payoffs: Floats) -> Floats:
        """[n, P, S + 1]: each of the seat's policies against its best response in each payoff."""
        values = [self.reply(seat, step, payoffs, own)[0] for own in self.policy_class(seat, step)]
        return self.index.spread(step, np.stack(values, axis=1))

    def minimax_values(self, step: int) -> Floats:
        """[n, 1, S + 1]."""
        return self.index.spread(step, self.equilibria[step].value[:, None])

    def nodes(self, seat: int) -> list[Floats]:
        """By step, the values [n, P, S + 1] that optimism ranges over."""
        if seat not in self._nodes:
            self._nodes[seat] = [
                self.pair_values(seat, h, f) if self.paired else self.minimax_values(h)
                for h, f in enumerate(self.functions)
            ]
        return self._nodes[seat]

    def optimistic_search(self, seat: int, tally: Tally, threshold: Threshold) -> Search:
        search = self._search(self.nodes(seat), tally, threshold, seat if self.paired else None)
        if not self.paired:
            return search
        sizes = [nodes.shape[1] for nodes in self.nodes(seat)]
        return search._replace(trace=lambda root: tuple(np.mod(search.trace(root), sizes).tolist()))

    def strategies(self, seat: int, path: Path) -> Strategies:
        return [self.policy_class(seat, step)[policy] for step, policy in enumerate(path)]

    def pessimistic_search(
        self, seat: int, fixed: Strategies, tally: Tally, threshold: Threshold
    ) -> Search:
        values = [
            self.index.spread(step, self.reply(seat, step, f, fixed[step])[0][:, None])
            for step, f in enumerate(self.functions)
        ]
        search = self._search(values, tally, threshold, seat)
        if self.start is not None:
            return search
        least = _least_start(tally, threshold.failure_probability / 10)
        own = SIGNS[seat] * values[0][:, 0]
        floors = own @ least + (1 - least.sum()) * own[:, self.index.stages[0].codes].min(axis=1)
        return search._replace(worst_values=SIGNS[seat] * floors)

    def answers(self, seat: int, fixed: Strategies, path: Path) -> Strategies:
        return [self.reply(seat, h, self.functions[h][i], fixed[h])[1] for h, i in enumerate(path)]

    def best_fit(self, tally: Tally, threshold: Threshold) -> list[Floats]:
        values = [self.minimax_values(step) for step in range(len(self.functions))]
        search = self._search(values, tally, threshold, None)
        path = search.trace(int(search.excess_losses.argmin()))
        return [functions[i] for functions, i in zip(self.functions, path, strict=True)]

    def edges(
        self, values: list[Floats], tally: Tally, threshold: Threshold, seat: int | None
    ) -> list[Floats]:
        """By step, [n, next nodes]: each excess loss as a multiple of beta.

        With a `seat`, beta covers the true values of all of its policies; otherwise Q* alone.
        """
        edges, samples = [], tally.samples()
        for step, following in enumerate([*values[1:], np.zeros(self.index.end + 1)]):
            following, functions = following.reshape(-1, self.index.end + 1), self.functions[step]
            if (sample := samples.get(step)) is None:
                edges.append(np.zeros((len(functions), len(following))))
                continue
            seen = functions.reshape(len(functions), -1)[:, sample.cells]
            centred, centre = seen - seen[0], seen[0, :, None]  # so that no offset costs digits
            weighted = centred * sample.visits
            losses = -2 * weighted @ (sample.targets(following) - centre)
            losses += (weighted * centred).sum(axis=1, keepdims=True)
            rivals = len(values) * max(len(functions) - 1, 1)
            limit = math.log(rivals / threshold.failure_probability) + self._log_truths(seat, step)
            tight = self._widths(step, following, tally) ** 2 / 2 * limit
            beta = tight if threshold.beta is None else threshold.beta
            tolerance = sample.visits.sum() * rounding(seen.min(), seen.max()) ** 2
            edges.append((losses - losses.min(axis=0)) / (beta + tolerance))
        return edges

    def _log_truths(self, seat: int | None, step: int) -> float:
        """How many next nodes can be true: one for each later policy, and no more than exist."""
        if seat is None or step + 1 == len(self.functions):
            return 0.0
        sizes = [len(self.policy_class(seat, h)) for h in range(step + 1, len(self.functions))]
        return min(sum(map(math.log, sizes)), math.log(sizes[0] * len(self.functions[step + 1])))

    def _widths(self, step: int, following: Floats, tally: Tally) -> Floats:
        """Of r + V(x'). The values' range includes 0, since any step may end the game."""
        spec, weight = self.spec, self.spec.discount**step
        returns = math.inf
        if spec.return_range is not None and weight > 0:
            returns = (spec.return_range[1] - spec.return_range[0]) / weight
        if spec.reward_range is None and returns < math.inf:
            return np.full(len(following), returns)
        low, high = spec.reward_range or tally.reward_range
        return np.minimum(high - low + spec.discount * np.ptp(following, axis=1), returns)

    def _search(
        self, values: list[Floats], tally: Tally, threshold: Threshold, seat: int | None
    ) -> Search:
        excess_losses, choices = np.zeros(1), []
        for edges, nodes in zip(
            self.edges(values, tally, threshold, seat)[::-1], values[::-1], strict=True
        ):
            paths = np.maximum(edges, excess_losses)
            choices.append(paths.argmin(axis=1).repeat(nodes.shape[1]))
            excess_losses = paths.min(axis=1).repeat(nodes.shape[1])

        def trace(root: int) -> Path:
            path = [root]
            for choice in choices[:0:-1]:
                path.append(int(choice[path[-1]]))
            return tuple(path)

        return Search(excess_losses, (values[0] @ self._likely_start(tally)).ravel(), trace)

    def _likely_start(self, tally: Tally) -> Floats:
        if self.start is not None:
            return self.start
        if (sample := tally.samples().get(START)) is not None:
            return sample.flows.toarray()[0]
        states = len(self.index.stages[0].codes)
        return self.index.spread(0, np.full(states, 1 / states))


def _least_start(tally: Tally, failure_probability: float) -> Floats:
    """[S + 1]: Clopper and Pearson's floor under each start's chance, for all states and times."""
    from scipy.special import betaincinv

    least = np.zeros(tally.index.end + 1)
    if (sample := tally.samples().get(START)) is not None:
        n, states = sample.visits[0], sample.flows.indices
        counts = np.rint(n * sample.flows.data)
        level = failure_probability / (len(tally.index.stages[0].codes) * n * (n + 1))
        least[states] = betaincinv(counts, n - counts + 1, level)
    return least
