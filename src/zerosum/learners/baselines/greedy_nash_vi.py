"""Epsilon-greedy Nash value iteration (Ding et al. 2022)."""

from zerosum.games import Transitions
from zerosum.games.spec import check_number
from zerosum.learners.baselines.tabular import Dithering, TabularBaseline
from zerosum.learners.protocol import Pair, Round, Setting


class GreedyNashVI(TabularBaseline):
    """Solve the game of the observed frequencies, and play its equilibrium with dithering.

    exploration, warm_up: see `Dithering`.
    untried: the value of a move never played, from 0 (the least possible) to 1 (the most).
    """

    def __init__(
        self, setting: Setting, exploration: float = 0.3, warm_up: float = 0, untried: float = 0.5
    ) -> None:
        super().__init__(setting)
        self.dithering = Dithering(exploration, warm_up)
        self.untried = check_number("untried", untried, 0, 1)
        self._equilibrium: Pair | None = None

    def propose(self, episodes: int) -> Round:
        return Round(self.dithering.around(self.recommend(), self.played), episodes)

    def observe(self, transitions: Transitions) -> None:
        super().observe(transitions)
        self._equilibrium = None

    def recommend(self) -> Pair:
        if self._equilibrium is None:
            self._equilibrium = self.model_equilibrium(self.untried)
        return self._equilibrium
