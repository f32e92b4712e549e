"""Epsilon-greedy Nash value iteration (Ding et al. 2022)."""

from typing import Any

from zerosum.games import Transitions
from zerosum.games.spec import check_number
from zerosum.learners.baselines.tabular import SELF_PLAY, Dithering, TabularBaseline
from zerosum.learners.protocol import Pair, Setting


class GreedyNashVI(TabularBaseline):
    """Solve the game of the observed frequencies, and play its equilibrium with dithering.

    exploration, warm_up: see `Dithering`.
    untried: the value of a joint action never played, from 0 (the least possible) to 1 (the most).
    """

    def __init__(
        self,
        setting: Setting,
        exploration: float = 0.3,
        warm_up: float = 0,
        untried: float = 0.5,
        *,
        seat: str | int = "max",
        opponent: Any = SELF_PLAY,
        among: Any = None,
        every: int | None = None,
    ) -> None:
        super().__init__(setting, seat=seat, opponent=opponent, among=among, every=every)
        self.dithering = Dithering(exploration, warm_up)
        self.untried = check_number("untried", untried, 0, 1)
        self._equilibrium: Pair | None = None

    def behaviour(self) -> Pair:
        return self.dithering.around(self.recommend(), self.played)

    def observe(self, transitions: Transitions) -> None:
        super().observe(transitions)
        self._equilibrium = None

    def recommend(self) -> Pair:
        if self._equilibrium is None:
            self._equilibrium = self.model_equilibrium(self.untried)
        return self._equilibrium
