"""A function class of one's own: optimistic value iteration on counts.

It serves games with a horizon, listed states and no illegal actions:

    zerosum learn lock:horizon=3 --hypotheses examples/counting.py:Counting --episodes 2000
"""

from dataclasses import dataclass

import numpy as np

import zerosum as zs
from zerosum import extend


class Table(extend.QFunction):
    def __init__(self, spec, table):
        super().__init__(spec)
        self.table = table  # [H, S, A, B]

    def payoffs(self, view, step):
        return self.table[step][self.cells(view)]

    def to_arrays(self):
        return {"table": self.table}

    @classmethod
    def from_arrays(cls, arrays, spec, hypotheses):
        return cls(spec, arrays["table"])


class CountingSet(extend.ConfidenceSet):
    def __init__(self, spec, bonus):
        self.spec, self.bonus = spec, bonus
        shape = spec.horizon, len(spec.states), len(spec.actions[0]), len(spec.actions[1])
        self.rewards, self.starts = np.zeros(shape), np.zeros(shape[1])
        self.counts = np.zeros((*shape, shape[1] + 1))  # by next state, with END last

    def observe(self, transitions):
        states, source, target = transitions.view.states, transitions.source, transitions.target
        cells = transitions.steps[source], states[source], *transitions.actions
        np.add.at(self.counts, (*cells, np.where(target == extend.END, -1, states[target])), 1)
        np.add.at(self.rewards, cells, transitions.rewards)
        np.add.at(self.starts, states[: transitions.episodes], 1)

    def plan(self, seat, bonus, against=None):
        """Backward induction, with a bonus in the seat's favour."""
        spec, visits = self.spec, np.maximum(self.counts.sum(axis=-1), 1)
        table, values = np.zeros(visits.shape), np.zeros(len(spec.states) + 1)
        for step in reversed(range(spec.horizon)):
            totals = self.rewards[step] + spec.discount * self.counts[step] @ values
            table[step] = totals / visits[step] + (1, -1)[seat] * bonus / np.sqrt(visits[step])
            if against is None:
                values[:-1] = zs.solve_matrix(table[step]).value
                continue
            theirs = against.batch_probabilities(list(spec.states), step).probabilities
            if seat == 0:
                values[:-1] = np.einsum("sab,sb->sa", table[step], theirs).max(axis=1)
            else:
                values[:-1] = np.einsum("sab,sa->sb", table[step], theirs).min(axis=1)
        policy = extend.GreedyPolicy(Table(spec, table), seat, against)
        return extend.Member(policy, values[:-1] @ self.starts / max(self.starts.sum(), 1))

    def optimistic(self, seat):
        return self.plan(seat, self.bonus)

    def pessimistic(self, policy):
        return self.plan(1 - policy.seat, self.bonus, against=policy)

    def recommend(self, seat):
        return self.plan(seat, 0).policy

    def q_function(self):
        return self.recommend(0).q

    def to_arrays(self):
        return {"counts": self.counts, "rewards": self.rewards, "starts": self.starts}

    def restore(self, arrays):
        vars(self).update(arrays)


@dataclass(frozen=True)
class Counting(extend.Hypotheses):
    bonus: float = 2.0
    saved_types = (Table,)

    def start(self, spec, failure_probability, rng):
        return CountingSet(spec, self.bonus)
