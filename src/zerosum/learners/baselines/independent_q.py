"""Independent Q-learning (Tan 1993): each player takes the other for a part of the world."""

from typing import Any

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import SIGNS, Table
from zerosum.games.known.schedule import TableBlock
from zerosum.games.spec import check_number
from zerosum.learners.baselines.q_learning import QLearning
from zerosum.learners.baselines.tabular import SELF_PLAY, TIE
from zerosum.learners.protocol import Setting


class IndependentQ(QLearning):
    """Q-learning over one's own actions. It need not converge, and its greedy policy cannot mix.

    temperature: of a Boltzmann policy, as a share of the range of returns; 0 is greedy.
    """

    def __init__(
        self,
        setting: Setting,
        exploration: float = 0.1,
        warm_up: float = 0,
        rate: float = 2.0,
        optimism: float = 0.0,
        temperature: float = 0.01,
        *,
        seat: str | int = "max",
        opponent: Any = SELF_PLAY,
        among: Any = None,
        every: int | None = None,
    ) -> None:
        super().__init__(
            setting,
            exploration,
            warm_up,
            rate,
            optimism,
            seat=seat,
            opponent=opponent,
            among=among,
            every=every,
        )
        self.temperature = check_number("temperature", temperature, 0, 1e9)

    def entry_offsets(self, table: Table, seat: int) -> Ints:
        return table.legal[seat].offsets

    def entries(self, table: Table, seat: int, nodes: Ints, cells: Ints) -> Ints:
        places = np.divmod(cells - table.cell_offsets[nodes], table.legal[1].lengths[nodes])
        return table.legal[seat].offsets[nodes] + places[seat]

    def decide(self, block: TableBlock, q: Floats, seat: int) -> tuple[Floats, Floats]:
        listing, own = block.legal[seat], SIGNS[seat] * q
        best = np.maximum.reduceat(own, listing.offsets[:-1])
        shortfall = (best.repeat(listing.lengths) - own) / self.width()
        weights = np.exp(-shortfall / self.temperature) if self.temperature else shortfall <= TIE
        totals = np.add.reduceat(weights, listing.offsets[:-1], dtype=np.float64)
        return SIGNS[seat] * best, weights / totals.repeat(listing.lengths)
