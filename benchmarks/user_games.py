"""Plain simulators with chance, which take one state at a time. Attacks find these the hardest.

They are judged as in `plain_games.py`: by a second account of the rules, on arrays.

price-war: dictionary states, named actions, and a gap that is small beside the noise of demand.
botnet: array states, a discount, and Poisson draws, which cannot be listed.
"""

from itertools import product

import numpy as np
from plain_games import Judged
from scipy.stats import binom, poisson

import zerosum as zs


class PriceWar(Judged):
    """Two firms set a price each week, or close for the week to restock.

    Customers prefer the cheaper firm, and a little the one that was cheaper last week. Those who
    find it sold out go home. The market drifts, and max earns its profit less min's.
    """

    PRICES = ("cut", "normal", "premium")
    MOVES, MARGINS = (*PRICES, "restock"), (0.1, 0.18, 0.28, 0.0)
    FULL, DELIVERY, FREIGHT, STORAGE, BOOM = 11, 7, 0.15, 0.004, 4
    DRIFT = (0.25, 0.5, 0.25)

    horizon, actions = 20, (4, 4)
    shape = (FULL + 1, FULL + 1, BOOM + 1, 3, 3)
    starts = np.array([(6, 8, market, 1, 1) for market in (1, 2, 3)])

    def simulator(self):
        return zs.Simulator(self.reset, self.step, self.choices, self.horizon)

    def reset(self, rng):
        return {"stock": [6, 8], "market": int(rng.integers(1, 4)), "last": [1, 1]}

    def choices(self, state):
        return [self.MOVES if stock else ["restock"] for stock in state["stock"]]

    def step(self, state, ours, theirs, rng):
        moves = self.MOVES.index(ours), self.MOVES.index(theirs)
        customers = 1 + state["market"]
        first = int(rng.binomial(customers, self.share(moves, *state["last"])))
        profits = []
        for firm, demand in enumerate((first, customers - first)):
            if moves[firm] == 3:
                state["stock"][firm] = min(state["stock"][firm] + self.DELIVERY, self.FULL)
                profit = -self.FREIGHT
            else:
                sold = min(demand, state["stock"][firm])
                state["stock"][firm] -= sold
                state["last"][firm] = moves[firm]
                profit = sold * self.MARGINS[moves[firm]]
            profits.append(profit - self.STORAGE * state["stock"][firm])
        draw = rng.random()
        drift = -1 if draw < self.DRIFT[0] else 1 if draw >= 1 - self.DRIFT[2] else 0
        state["market"] = min(max(state["market"] + drift, 0), self.BOOM)
        return state, profits[0] - profits[1]

    def share(self, moves, our_last, their_last):
        """Each customer's chance of going to max."""
        lead = 1.3 * (moves[1] - moves[0]) + 0.5 * (their_last - our_last)
        return 1 / (1 + 2.718281828**-lead)

    # The judge's own account of those rules, on arrays.

    def legal(self, positions):
        return [positions[:, [firm]] >= (1, 1, 1, 0) for firm in (0, 1)]

    def outcomes(self, positions, a, b):
        customers, share = 1 + positions[:, 2], self.share((a, b), *positions[:, 3:].T)
        for first, drift in product(range(self.BOOM + 2), range(3)):
            after, rewards = positions.copy(), 0
            for firm, move, demand in (0, a, first), (1, b, (customers - first).clip(0)):
                sold = np.minimum(demand, positions[:, firm]) * (move < 3)
                after[:, firm] += self.DELIVERY * (move == 3) - sold
                after[:, firm] = after[:, firm].clip(0, self.FULL)
                after[:, 3 + firm] = move if move < 3 else after[:, 3 + firm]
                costs = self.FREIGHT * (move == 3) + self.STORAGE * after[:, firm]
                rewards = rewards + (1 - 2 * firm) * (sold * self.MARGINS[move] - costs)
            after[:, 2] = (after[:, 2] + drift - 1).clip(0, self.BOOM)
            yield binom.pmf(first, customers, share) * self.DRIFT[drift], after, rewards, False

    def chances(self, policy, positions, step):
        states = [{"stock": x[:2], "market": x[2], "last": x[3:]} for x in positions.tolist()]
        return by_name(policy, states, step, self.MOVES)


class ShortPriceWar(PriceWar):
    """Small enough for the judge to ask a policy that searches about every state."""

    horizon = 5


class Botnet(Judged):
    """Each hour min attacks one of six hosts or lies low, and max rebuilds one or rests his crews.

    A host is clean, entered or owned. It is easy to attack if it is a gateway or the one before it
    is owned, and harder when alarms have come. A state is the hosts, the alert and the crews.
    """

    WORTH, BEFORE = np.array([1, 1, 2, 3, 3, 6]) / 50, (None, None, 0, 1, 2, 3)
    HIGHEST, CREWS, ALARMS = 4, 3, (0.2, 0.7)  # the last when min lies low, and when he attacks

    discount, actions = 0.92, (7, 7)
    shape, starts = (*[3] * 6, HIGHEST + 1, CREWS + 1), np.array([[0] * 7 + [2]])

    def simulator(self):
        return zs.Simulator(self.reset, self.step, self.actions, discount=self.discount)

    def reset(self, rng):
        return self.starts[0].copy()

    def step(self, state, rebuilt, target, rng):
        *hosts, alert, crews = state.tolist()
        if target < 6:
            before = self.BEFORE[target]
            ease = 0.9 if before is None or hosts[before] == 2 else 0.3
            if rng.random() < ease * (1 - 0.12 * alert):
                hosts[target] = min(hosts[target] + 1, 2)
        cost = 0.0
        if rebuilt == 6:
            crews = min(crews + 1, self.CREWS)
        elif crews:
            hosts[rebuilt], crews, cost = 0, crews - 1, self.WORTH[rebuilt]
        alert = max(alert - 3 * (target == 6), 0) + rng.poisson(self.ALARMS[int(target < 6)])
        return np.array([*hosts, min(alert, self.HIGHEST), crews]), -cost - self.WORTH @ hosts

    def outcomes(self, positions, a, b):
        risk, rebuilds = np.zeros(len(positions)), (a < 6) & (positions[:, 7] > 0)
        if b < 6:
            easy = b < 2 or positions[:, self.BEFORE[b]] == 2
            risk = np.where(easy, 0.9, 0.3) * (1 - 0.12 * positions[:, 6])
        law = poisson.pmf(range(self.HIGHEST), self.ALARMS[int(b < 6)])
        for won, (alarms, chance) in product((0, 1), enumerate([*law, 1 - law.sum()])):
            after = positions.copy()
            after[:, b] = np.minimum(after[:, b] + won, 2) if b < 6 else (after[:, 6] - 3).clip(0)
            after[rebuilds, a] = 0
            after[:, 6] = np.minimum(after[:, 6] + alarms, self.HIGHEST)
            after[:, 7] = np.minimum(after[:, 7] - rebuilds + (a == 6), self.CREWS)
            rewards = -after[:, :6] @ self.WORTH - rebuilds * self.WORTH[a % 6]
            yield chance * (risk if won else 1 - risk), after, rewards, False


def by_name(policy, states, step, names):
    """[n, names]: the policy's chances."""
    met, found = policy.batch_probabilities(states, step)
    table = np.zeros((len(states), len(names)))
    table[:, [names.index(x) for x in met]] = found
    return table


USER_GAMES = {"price-war": PriceWar, "short-price-war": ShortPriceWar, "botnet": Botnet}
