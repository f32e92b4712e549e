"""Plain simulators that were written after the defaults were fixed. `arena.py` learns them by name.

They are judged as in `plain_games.py`.

intrusion: flags on a graph, 132 joint actions, and chance in every move.
race: turns, a die, a discount, and a reward only at the end.
forge: deep exploration, as selling wood pays at once and the sword takes 22 moves in order.
"""

import numpy as np
from plain_games import Batched


class Intrusion(Batched):
    """Max breaks into a host that faces outwards or lies beside one of his, and earns their worth.

    Min watches one host, or trains her staff. An attack on the watched host fails and raises the
    alert. A watched host that max holds is won back, more surely as the alert rises.
    """

    LINKS = ((0, 2), (0, 3), (1, 3), (1, 4), (2, 5), (3, 5), (3, 6), (4, 7), (5, 8), (6, 8), (6, 9))
    LINKS += ((7, 9), (8, 10), (9, 10))
    WORTH = np.array([1, 1, 1, 2, 1, 3, 2, 4, 3, 5, 12]) / 50
    DEFENCE = np.array([0, 1, 0, 1, 0, 1, 2, 1, 1, 2, 2])  # luck must be at least this

    horizon, actions, odds = 16, (11, 12), (0.25,) * 4
    shape, starts = (*[2] * 11, 4), np.array([[0] * 12, [1] + [0] * 11, [0, 1] + [0] * 10])

    def __init__(self):
        self.beside = np.zeros((11, 11), int)
        for first, second in self.LINKS:
            self.beside[first, second] = self.beside[second, first] = 1

    def move(self, positions, a, b, luck):
        held, alert, each = positions[:, :11].copy(), positions[:, 11], np.arange(len(a))
        reaches = (a < 2) | (held * self.beside[a]).any(axis=1)
        held[each, a] |= reaches & (a != b) & (luck >= self.DEFENCE[a])
        cleans = (b < 11) & ((luck + 2) % 4 <= alert)
        held[each[cleans], b[cleans]] = 0
        alert = np.minimum(alert + (a == b) + ((b == 11) & (luck == 0)), 3)
        return np.column_stack([held, alert]), held @ self.WORTH, np.zeros(len(a), bool)


class Race(Batched):
    """Each player has two pieces on one track. The first to bring both home wins.

    The mover advances one piece by the die, or both by one; the other's action is ignored. A lone
    piece that is landed on starts again. A state is the four pieces, the die and whose turn it is.
    """

    HOME = 11

    discount, actions, odds = 0.97, (3, 3), (0.25,) * 4
    shape = (*[HOME + 1] * 4, 4, 2)
    starts = np.array([(0, 0, 0, 1, die, 0) for die in range(4)])

    def move(self, positions, a, b, luck):
        die, turn = positions[:, 4:5] + 1, positions[:, 5:]
        own = np.where(turn, positions[:, 2:4], positions[:, :2])
        other = np.where(turn, positions[:, :2], positions[:, 2:4])
        choice = np.where(turn, b[:, None], a[:, None])
        own = np.minimum(own + np.where(choice == 2, 1, die * (choice == [0, 1])), self.HOME)
        alone = (other[:, :1] != other[:, 1:]) & (other < self.HOME)
        other = np.where(alone & ((other == own[:, :1]) | (other == own[:, 1:])), 0, other)
        pieces = np.where(turn, np.hstack([other, own]), np.hstack([own, other]))
        won = (own == self.HOME).all(axis=1)
        return np.column_stack([pieces, luck, 1 - turn]), won * (1.0 - 2 * turn[:, 0]), won


class Forge(Batched):
    """A smith walks a road with a forest, a market, a forge and a mine, and works or keeps guard.

    Wood sells for 0.03. The forge makes a pick, which the mine needs, then a hammer, and then a
    sword, which pays 2. A thief in the same place may take wood or ore, and must then lie low.
    """

    FOREST, MARKET, FORGE, MINE, FULL, HIDING = 0, 1, 2, 4, 6, 5
    NEEDS = np.array([(3, 0), (2, 2), (0, 4)])  # wood and ore, for each tool
    WALKS = np.array([-1, 1, 0, 0])  # then to work or guard; and to take wood or ore

    horizon, actions, odds = 36, (4, 4), (0.7, 0.3)
    shape = (5, 5, FULL + 1, FULL + 1, 3, HIDING + 1)
    starts = np.array([(FORGE, MINE, 0, 0, 0, 0)])

    def move(self, positions, a, b, fumbles):
        smith, thief, wood, ore, tools, hiding = positions.T
        works, tries = a == 2, (b >= 2) & (smith == thief) & (hiding == 0)
        takes = tries & (a != 3) & (fumbles == 0)
        goods = (np.column_stack([wood, ore]) - takes[:, None] * (b[:, None] == [2, 3])).clip(0)
        sells = works & (smith == self.MARKET) & (goods[:, 0] > 0)
        makes = works & (smith == self.FORGE) & (goods >= self.NEEDS[tools]).all(axis=1)
        goods -= makes[:, None] * self.NEEDS[tools]
        goods[:, 0] += 1 * (works & (smith == self.FOREST)) - sells
        goods[:, 1] += works & (smith == self.MINE) & (tools > 0)
        places = (positions[:, :2] + self.WALKS[np.column_stack([a, b])]).clip(0, 4)
        hiding, sword = np.where(tries, self.HIDING, (hiding - 1).clip(0)), makes & (tools == 2)
        after = [places, goods.clip(0, self.FULL), np.minimum(tools + makes, 2), hiding]
        return np.column_stack(after), 0.03 * sells + 2.0 * sword, sword


HELD_OUT = {"intrusion": Intrusion, "race": Race, "forge": Forge}
