"""A large game in batched rules, written plainly: 24 million states, and as many chance positions.

A patrol and a poacher move at once on a square of sea. The poacher gains each hour, and more in the
south. Meeting him pays the patrol 1 and ends the game. Then the current may carry him east.
"""

import numpy as np

import zerosum as zs

SIDE, HOURS, DRIFT = 30, 30, 0.2
STEPS = {"wait": (0, 0), "east": (0, 1), "west": (0, -1), "south": (1, 0), "north": (-1, 0)}


class Chase(zs.Rules):
    actions = (list(STEPS), list(STEPS))

    def __init__(self, side=SIDE, hours=HOURS):
        self.side, self.shape = side, (hours, side**2, side**2)
        self.states = self.chances = side**4 * hours
        self.start = self.code((0, side**2 // 2 + side // 2, hours))
        rows, columns = np.divmod(np.arange(side**2), side)
        self.moved = np.column_stack(
            [
                (rows + down).clip(0, side - 1) * side + (columns + right).clip(0, side - 1)
                for down, right in STEPS.values()
            ]
        )

    def move(self, states, a, b):
        spare, patrol, boat = np.unravel_index(states, self.shape)
        patrol, boat = self.moved[patrol, a], self.moved[boat, b]
        caught = patrol == boat
        adrift = self.states + ((spare - 1) * self.shape[1] + patrol) * self.shape[2] + boat
        fished = boat // self.side / self.side**2
        return np.where(caught | (spare == 0), self.END, adrift), np.where(caught, 1.0, -fished)

    def chance(self, positions):
        states = positions - self.states
        spare, patrol, boat = np.unravel_index(states, self.shape)
        carried = np.ravel_multi_index((spare, patrol, self.moved[boat, 1]), self.shape)
        return [(1 - DRIFT, states, 0), (DRIFT, carried, 0)]

    def level(self, positions):
        return positions % self.states // self.side**4 + 1

    def label(self, state):
        spare, patrol, boat = map(int, np.unravel_index(state, self.shape))
        return patrol, boat, spare + 1

    def code(self, label):
        patrol, boat, hours = label
        return int(np.ravel_multi_index((hours - 1, patrol, boat), self.shape))


def game(side=SIDE, hours=HOURS):
    return zs.Game.from_batched_rules(Chase(side, hours))
