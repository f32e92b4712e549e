"""Slow, plain answers that share no code with the planner: dense arrays and HiGHS."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

import zerosum as zs


def matrix_value(payoffs):
    rows, columns = np.shape(payoffs)
    result = linprog(
        [0] * rows + [-1],
        A_ub=np.c_[-np.transpose(payoffs), np.ones(columns)],
        b_ub=np.zeros(columns),
        A_eq=[[1] * rows + [0]],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    return -result.fun


@dataclass
class Dense:
    """A game as full arrays. Probability missing from a transition row ends the game."""

    rewards: np.ndarray  # [S, A, B]
    transitions: np.ndarray  # [S, A, B, S]
    legal: tuple  # [S, A] and [S, B]
    start: np.ndarray  # [S]

    @classmethod
    def random(cls, seed, states=4, rows=3, columns=4, ending=0.2):
        """With masks, sparse rows, early endings and, for odd seeds, many ties."""
        rng = np.random.default_rng(seed)
        shape = (states, rows, columns)
        rewards = rng.integers(-1, 3, shape) * 1.0 if seed % 2 else rng.uniform(-1, 2, shape)
        weights = rng.random((*shape, states))
        weights *= (rng.random(weights.shape) < 0.3) | (weights == weights.max(-1, keepdims=True))
        goes_on = 1 - ending * rng.integers(0, 2, (*shape, 1))
        draws = (rng.random((states, count)) for count in (rows, columns))
        legal = tuple((x > 0.25) | (x == x.max(1, keepdims=True)) for x in draws)
        transitions = weights / weights.sum(-1, keepdims=True) * goes_on
        return cls(rewards, transitions, legal, rng.dirichlet(np.ones(states)))

    def from_arrays(self, **clock):
        ends = (1 - self.transitions.sum(-1)).round(12) + 0.0
        return zs.Game.from_arrays(
            self.rewards, self.transitions, start=self.start, legal=self.legal, ends=ends, **clock
        )

    def from_rules(self, **clock):
        def outcomes(state, a, b):
            row, reward = self.transitions[state, a, b], self.rewards[state, a, b]
            ending = (max(1 - row.sum(), 0), None, reward)
            return [*((p, following, reward) for following, p in enumerate(row)), ending]

        def actions(state):
            return [np.flatnonzero(mask[state]).tolist() for mask in self.legal]

        return zs.Game.from_rules(dict(enumerate(self.start)), actions, outcomes, **clock)

    def from_batched_rules(self, **clock):
        return zs.Game.from_batched_rules(_DenseRules(self), **clock)

    def shapley(self, values, discount):
        payoffs = self.rewards + discount * self.transitions @ values
        return np.array(
            [matrix_value(q[np.ix_(a, b)]) for q, a, b in zip(payoffs, *self.legal, strict=True)]
        )

    def values(self, horizon, discount=1.0):
        """[horizon + 1, S]."""
        values = [np.zeros(len(self.start))]
        for _ in range(horizon):
            values.insert(0, self.shapley(values[0], discount))
        return np.array(values)

    def random_strategies(self, rng, seat, *steps):
        weights = rng.random((*steps, *self.legal[seat].shape)) ** 3 * self.legal[seat]
        return weights / weights.sum(-1, keepdims=True)

    def strategies(self, policy, step=0):
        """[S, actions] of a policy."""
        strategies = np.zeros(self.legal[policy.seat].shape)
        for state, row in enumerate(strategies):
            chances = policy.probabilities(state, step)
            row[list(chances)] = list(chances.values())
        return strategies

    def _faced(self, strategies, seat):
        """The rewards [S, replies] and transitions that the seat's opponent is left with."""
        formula = ("sa,sab...->sb...", "sb,sab...->sa...")[seat]
        return (np.einsum(formula, strategies, x) for x in (self.rewards, self.transitions))

    def worst_case(self, strategies_by_step, seat, discount=1.0):
        values, sign = np.zeros(len(self.start)), (1, -1)[seat]
        for strategies in strategies_by_step[::-1]:
            rewards, transitions = self._faced(strategies, seat)
            own = sign * (rewards + discount * transitions @ values)
            values = sign * np.where(self.legal[1 - seat], own, np.inf).min(1)
        return self.start @ values

    def discounted_worst_case(self, strategies, seat, discount):
        """By the linear programme of the opponent's decision process, re-solved on its basis."""
        (rewards, transitions), sign = self._faced(strategies, seat), (1, -1)[seat]
        size, allowed = len(self.start), self.legal[1 - seat]
        system = np.eye(size)[:, None] - discount * transitions
        found = linprog(
            -np.ones(size), system[allowed], sign * rewards[allowed], bounds=(None, None)
        )
        slack = np.where(allowed, sign * rewards - system @ found.x, np.inf)
        tight = np.arange(size), slack.argmin(1)
        return self.start @ np.linalg.solve(system[tight], rewards[tight])


class _DenseRules(zs.Rules):
    """Each cell has a chance position, which pays half of its reward. The last is the start."""

    def __init__(self, dense):
        self.dense, self.states = dense, len(dense.start)
        self.actions = tuple(range(count) for count in dense.rewards.shape[1:])
        self.chances = dense.rewards.size + 1
        self.start = self.states + self.chances - 1
        self.rows = np.vstack([dense.transitions.reshape(-1, self.states), dense.start])
        self.halves = np.append(dense.rewards / 2, 0)

    def legal(self, states):
        return tuple(mask[states].T for mask in self.dense.legal)

    def move(self, states, a, b):
        assert (self.dense.legal[0][states, a] & self.dense.legal[1][states, b]).all()
        cells = np.ravel_multi_index((states, a, b), self.dense.rewards.shape)
        return self.states + cells, self.halves[cells]

    def chance(self, positions):
        rows, paid = self.rows[positions - self.states], self.halves[positions - self.states]
        ending = ((1 - rows.sum(1)).round(12) + 0.0, self.END, paid)
        return [*((rows[:, state], state, paid) for state in range(self.states)), ending]


BUILDERS = ("from_arrays", "from_rules", "from_batched_rules")
