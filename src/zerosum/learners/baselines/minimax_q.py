"""Minimax-Q (Littman 1994)."""

from zerosum.arrays import Floats, Ints
from zerosum.games import Table
from zerosum.games.known.schedule import TableBlock
from zerosum.learners.baselines.q_learning import QLearning


class MinimaxQ(QLearning):
    """Q-learning over joint actions, in which a state is worth the value of its matrix game."""

    def entry_offsets(self, table: Table, seat: int) -> Ints:
        return table.cell_offsets

    def entries(self, table: Table, seat: int, nodes: Ints, cells: Ints) -> Ints:
        return cells

    def decide(self, block: TableBlock, q: Floats, seat: int) -> tuple[Floats, Floats]:
        values, strategies = self.even_equilibria(block, q)
        return values, strategies[seat]
