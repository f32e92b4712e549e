"""Games outside the catalogue. `arena.py` learns them by name.

Each is a plain simulator, as a user would write it. Its judge finds exact best responses by brute
force over all of its states, with none of the library's planning.

raid: dataclass states, named actions that depend on them, chance, and one step at a time.
heist: deep exploration, as leaving pays a little at once and the vault is 24 moves away.
queues: a discount, a cost at every step, unequal players, and starts anywhere.
plain-lock: the catalogue's rich-lock with its step in the state, scored by the catalogue.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.sparse import csr_array

import zerosum as zs
from zerosum.games import as_policy


class Judged:
    """A game whose positions are the indices of an array of `shape`.

    A subclass gives `starts` [n, k], equally likely, and `outcomes(positions, a, b)`, which yields
    (chance, next positions, rewards, over) for one joint action.
    """

    horizon, discount = None, 1.0

    def legal(self, positions):
        return [np.ones((len(positions), count), bool) for count in self.actions]

    def chances(self, policy, positions, step):
        """[n, actions]."""
        return policy.batch_probabilities(positions, step).probabilities

    def nash_conv(self, max_policy, min_policy):
        return self.secured(min_policy, 1) - self.secured(max_policy, 0)

    def secured(self, policy, seat):
        """Max's expected return when the policy meets its best response."""
        positions, rewards, transitions = self.tables
        sign, values = 2 * seat - 1, np.zeros(len(positions))
        for step, rows in reversed(list(enumerate(self.layers))):
            chances = self.chances(policy, positions[rows], step)
            replies, change = self.legal(positions[rows])[1 - seat], np.inf
            while change > 1e-7:
                payoffs = rewards + self.discount * (transitions @ values).reshape(rewards.shape)
                payoffs = payoffs[:, :, rows].swapaxes(0, seat)
                gains = sign * np.einsum("na,abn->nb", chances, payoffs)
                best = sign * gains.max(axis=1, where=replies, initial=-np.inf)
                change = 0 if self.horizon else abs(best - values[rows]).max()
                values[rows] = best
        return float(values[self.numbers(self.starts)].mean())

    def numbers(self, positions):
        return np.ravel_multi_index(positions.T, self.shape, mode="clip")

    @cached_property
    def tables(self):
        """All n positions, the mean rewards [A, B, n], and the transitions [A * B * n, n]."""
        positions = np.indices(self.shape).reshape(len(self.shape), -1).T
        count, (first, second) = len(positions), self.legal(positions)
        rewards, entries = np.zeros((*self.actions, count)), []
        for cell, (a, b) in enumerate(np.ndindex(self.actions)):
            rows = np.flatnonzero(first[:, a] & second[:, b])
            for chance, after, paid, over in self.outcomes(positions[rows], a, b):
                rewards[a, b, rows] += chance * paid
                weights = np.where(over, 0, chance) * np.ones(len(rows))
                entries.append((weights, cell * count + rows, self.numbers(after)))
        weights, *places = map(np.concatenate, zip(*entries, strict=True))
        transitions = csr_array((weights, places), (rewards.size, count))
        transitions.eliminate_zeros()
        return positions, rewards, transitions

    @cached_property
    def layers(self):
        """The positions that play can reach at each step. With no horizon, all are in one."""
        positions, rewards, transitions = self.tables
        if self.horizon is None:
            return [slice(None)]
        reached = [np.isin(np.arange(len(positions)), self.numbers(self.starts))]
        while len(reached) < self.horizon:
            reached.append(np.broadcast_to(reached[-1], rewards.shape).ravel() @ transitions > 0)
        return reached


class Batched(Judged):
    """A game with `move(positions, a, b, luck)`, where luck is drawn from `odds`."""

    def outcomes(self, positions, a, b):
        for luck, chance in enumerate(self.odds):
            yield chance, *self.move(positions, *np.full((len(positions), 3), (a, b, luck)).T)

    def simulator(self):
        def reset(count, rng):
            return rng.choice(self.starts, count)

        def step(states, a, b, rng):
            return self.move(states, a, b, rng.choice(len(self.odds), len(a), p=self.odds))

        return zs.Simulator.batched(reset, step, self.actions, self.horizon, discount=self.discount)


@dataclass(frozen=True)
class Front:
    stocks: tuple[int, int, int]  # of each depot
    escorts: int
    fuel: int  # the raider's
    fog: bool


class Raid(Judged):
    """Each day max sends two crates to a depot, and then the troops draw one from some depot.

    An ambush takes the crates, and storming a depot burns two of its stock. An escort foils
    either, and costs the raider all his fuel. An empty depot costs three times what a crate earns.
    """

    DEPOTS, FULL, ESCORTS, TANK = ("north", "centre", "south"), 6, 3, 5
    DEMAND, WEATHER_TURNS, AMBUSH = (0.5, 0.3, 0.2), 0.3, (0.9, 0.5)  # the last without fog, and in
    ORDERS = (*(f"{verb} {x}" for verb, x in product(("supply", "escort"), DEPOTS)), "rest")
    PLANS = (*(f"{verb} {x}" for verb, x in product(("ambush", "storm"), DEPOTS)), "refuel")

    horizon, actions = 14, (7, 7)
    shape = (FULL + 1, FULL + 1, FULL + 1, ESCORTS + 1, TANK + 1, 2)
    starts = np.array([(*stocks, 3, 3, 0) for stocks in product((1, 2, 3), repeat=3)])

    def simulator(self):
        return zs.Simulator(self.reset, self.step, self.choices, self.horizon)

    def reset(self, rng):
        return Front(tuple(rng.integers(1, 4, 3).tolist()), self.ESCORTS, fuel=3, fog=False)

    def choices(self, front):
        wanting = [x for x, n in zip(self.DEPOTS, front.stocks, strict=True) if n < self.FULL]
        orders = [
            f"{verb} {x}"
            for verb in ("supply", "escort")[: 1 + bool(front.escorts)]
            for x in wanting
        ]
        return [*orders, "rest"], [*self.PLANS[: 3 * min(front.fuel, 2)], "refuel"]

    def step(self, front, order, plan, rng):
        (sent, _, goal), (attack, _, target) = order.partition(" "), plan.partition(" ")
        stocks, arrives = dict(zip(self.DEPOTS, front.stocks, strict=True)), sent != "rest"
        fuel = min(front.fuel + {"ambush": -1, "storm": -2, "refuel": 2}[attack], self.TANK)
        if sent == "escort" and goal == target:
            fuel = 0
        elif attack == "storm":
            stocks[target] = max(stocks[target] - 2, 0)
        elif attack == "ambush" and goal == target:
            arrives = rng.random() >= self.AMBUSH[front.fog]
        if arrives:
            stocks[goal] = min(stocks[goal] + 2, self.FULL)
        draw = rng.random()
        drawn = self.DEPOTS[(draw >= self.DEMAND[0]) + (draw >= 1 - self.DEMAND[2])]
        reward, stocks[drawn] = 0.1 if stocks[drawn] else -0.3, max(stocks[drawn] - 1, 0)
        fog = front.fog != (rng.random() < self.WEATHER_TURNS)
        return Front(tuple(stocks.values()), front.escorts - (sent == "escort"), fuel, fog), reward

    # The judge's own account of those rules, on arrays.

    def legal(self, positions):
        wanting, always = positions[:, :3] < self.FULL, np.ones((len(positions), 1), bool)
        orders = np.hstack([wanting, wanting & (positions[:, [3]] > 0), always])
        return orders, positions[:, [4]] >= (1, 1, 1, 2, 2, 2, 0)

    def outcomes(self, positions, a, b):
        (order, goal), (plan, target) = divmod(a, 3), divmod(b, 3)
        foiled = order == 1 and plan < 2 and goal == target
        ambushed = order == 0 and plan == 0 and goal == target
        risk = np.take(self.AMBUSH, positions[:, 5])
        for lost, drawn, turns in np.ndindex(1 + ambushed, 3, 2):
            after = positions.copy()
            after[:, target] = (after[:, target] - 2 * (plan == 1 and not foiled)).clip(0)
            after[:, goal] = (after[:, goal] + 2 * (order < 2 and not lost)).clip(0, self.FULL)
            rewards = np.where(after[:, drawn], 0.1, -0.3)
            after[:, drawn] = (after[:, drawn] - 1).clip(0)
            after[:, 3] -= order == 1
            after[:, 4] = 0 if foiled else (after[:, 4] + (-1, -2, 2)[plan]).clip(0, self.TANK)
            after[:, 5] ^= turns
            chance = self.DEMAND[drawn] * (self.WEATHER_TURNS if turns else 1 - self.WEATHER_TURNS)
            yield chance * ((risk if lost else 1 - risk) if ambushed else 1), after, rewards, False

    def chances(self, policy, positions, step):
        fronts = [Front(tuple(x[:3]), x[3], x[4], bool(x[5])) for x in positions.tolist()]
        names, found = policy.batch_probabilities(fronts, step)
        table = np.zeros((len(fronts), 7))
        table[:, [(self.ORDERS, self.PLANS)[policy.seat].index(x) for x in names]] = found
        return table


class Heist(Batched):
    """A thief must fetch the key and then reach the vault, which pays 1. Leaving pays 0.05.

    A drone flies over walls, and stalls one time in five. Each time it lands on the thief it takes
    a quarter of the prize, down to the last quarter, and goes back to its dock. A state is the
    thief's cell, the drone's, whether he has the key, and the quarters lost.
    """

    PLAN = ("S..D..K", "...#...", "...#...", ".......", "####..#", ".......", "V......")
    WALLS, KEY, VAULT, DOCK = np.isin(list(map(list, PLAN)), ["#", "D"]), (0, 6), (6, 0), (0, 3)
    MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)])  # the thief's last is to leave

    horizon, actions, odds = 32, (5, 5), (0.8, 0.2)
    shape, starts = (7, 7, 7, 7, 2, 4), np.array([(0, 0, *DOCK, 0, 0)])

    def move(self, positions, a, b, stalls):
        aim = (positions[:, :2] + self.MOVES[a]).clip(0, 6)
        thief = np.where(self.WALLS[aim[:, 0], aim[:, 1], None], positions[:, :2], aim)
        drone = (positions[:, 2:4] + self.MOVES[b] * (1 - stalls[:, None])).clip(0, 6)
        hit = (thief == drone).all(axis=1)
        drone[hit] = self.DOCK
        key = positions[:, 4] | (thief == self.KEY).all(axis=1)
        lost = np.minimum(positions[:, 5] + hit, 3)
        opened = (key == 1) & (thief == self.VAULT).all(axis=1)
        rewards = np.where(opened, 1 - lost / 4, 0.05 * (a == 4))
        return np.column_stack([thief, drone, key, lost]), rewards, opened | (a == 4)


class Queues(Batched):
    """Max routes each job to one of four queues, while min jams one or charges his battery.

    A job that is sent to the jammed queue counts thrice. One server, the first most often, then
    clears three jobs unless it is jammed. Max pays for the squares of the lengths, and overflow.
    """

    LONGEST, BATTERY = 11, 4

    discount, actions, odds = 0.9, (4, 5), (0.4, 0.3, 0.2, 0.1)
    shape = (*[LONGEST + 1] * 4, BATTERY + 1)
    starts = np.indices(shape).reshape(5, -1).T

    def move(self, positions, a, b, server):
        lengths, battery, each = positions[:, :4].copy(), positions[:, 4], np.arange(len(a))
        jams = (b < 4) & (battery > 0)
        lengths[each, a] += 1 + 2 * (jams & (a == b))
        lengths[each, server] -= 3 * ~(jams & (server == b))
        overflow, lengths = (lengths - self.LONGEST).clip(0).sum(1), lengths.clip(0, self.LONGEST)
        battery = np.minimum(battery - jams + 2 * (b == 4), self.BATTERY)
        costs = (lengths**2).sum(axis=1) / 500 + 0.5 * overflow
        return np.column_stack([lengths, battery]), -costs, np.zeros(len(a), bool)


class PlainLock:
    """A state is the rich lock's observation, and then the step as a one-hot vector."""

    def __init__(self):
        self.rich = zs.load("rich-lock")
        self.hidden, self.horizon = self.rich.hidden, self.rich.horizon
        places = zip(self.hidden.table.codes, self.hidden.table.steps, strict=True)
        self.nodes = {place: node for node, place in enumerate(places)}

    def simulator(self):
        return zs.Simulator(self.reset, self.step, (5, 5), self.horizon)

    def reset(self, rng):
        return self.state(self.hidden.reset(1, rng), 0, rng)

    def step(self, state, a, b, rng):
        step = int(state[-self.horizon :].argmax())
        node = self.nodes[self.rich.decode(state[None, : -self.horizon])[0], step]
        nodes, rewards, over = self.hidden.step(*np.array([[node], [a], [b]]), rng)
        ended = over[0] or step + 1 == self.horizon
        return None if ended else self.state(nodes, step + 1, rng), rewards[0]

    def state(self, nodes, step, rng):
        return self.with_step(self.rich.observe(self.hidden.codes_of(nodes), rng), step)[0]

    def with_step(self, seen, step):
        return np.hstack([seen, np.eye(self.horizon)[[step] * len(seen)]])

    def secured(self, policy, seat):
        def rule(seen, step):
            return policy.batch_probabilities(self.with_step(seen, step), step).probabilities

        in_catalogue = as_policy(zs.Policy.batched(rule), self.rich.spec, seat)
        return self.rich.evaluator.worst_case(in_catalogue)

    nash_conv = Judged.nash_conv


PLAIN_GAMES = {"raid": Raid, "heist": Heist, "queues": Queues, "plain-lock": PlainLock}
