"""Whether play repeats its state-action pairs often enough for a table to learn them."""

import numpy as np

from zerosum.arrays import Array, Arrays, Floats
from zerosum.games import PAD, Transitions, View

# A table needs about this many steps for each state-action pair. More turns to a network sooner.
STEPS_PER_PAIR = 10
# Between these sizes the budget decides. A network takes seconds to start, which a small table
# saves; a large one takes long to fill, whatever the budget.
ALWAYS_A_TABLE, NEVER_A_TABLE = 20_000, 1_000_000
_DOUBT = 3  # added to the states met twice. More keeps a table longer when they are few by chance.
_FEWEST_EPISODES = 10  # before floats that have not repeated count as continuous


class Repeats:
    """Counts the visits to each state. Optimistic play goes to those that may matter."""

    def __init__(self) -> None:
        self.keys: Floats = np.zeros(0)
        self.visits: Array = np.zeros(0)
        self.episodes = self.steps = self.pairs = 0  # `pairs` sums each step's joint actions

    def add(self, transitions: Transitions) -> None:
        view = transitions.view.take(transitions.source)
        rows, columns = ((legal != PAD).sum(axis=1) for legal in view.legal)
        self.keys, places = np.unique(np.append(self.keys, _keys(view)), return_inverse=True)
        self.visits = np.bincount(places, np.append(self.visits, np.ones(len(view))))
        self.episodes += transitions.episodes
        self.steps += len(view)
        self.pairs += int(rows @ columns)

    @property
    def states(self) -> float:
        """Those met, and those still to come by Chao's (1984) estimate."""
        once, twice = (int((self.visits == count).sum()) for count in (1, 2))
        return len(self.keys) + once * (once - 1) / (2 * (twice + _DOUBT))

    @property
    def never(self) -> bool:
        """Whether only the odd state, such as a fixed start, has come again."""
        once = int((self.visits == 1).sum())
        return once >= _FEWEST_EPISODES <= self.episodes and len(self.keys) - once <= 1

    def outgrow(self, steps: float) -> bool:
        """Whether a table would be too large for a budget of so many steps."""
        most = np.clip(steps / STEPS_PER_PAIR, ALWAYS_A_TABLE, NEVER_A_TABLE)
        return bool(self.states * self.pairs / self.steps > most)

    def to_arrays(self) -> Arrays:
        totals = np.array([self.episodes, self.steps, self.pairs])
        return {"keys": self.keys, "visits": self.visits, "totals": totals}

    def restore(self, arrays: Arrays) -> None:
        self.keys, self.visits = arrays["keys"], arrays["visits"]
        self.episodes, self.steps, self.pairs = arrays["totals"].tolist()


def _keys(view: View) -> Floats:
    """A number for each state: its code, or a random projection of its vector."""
    states = view.states
    if states.ndim == 1:
        return states.astype(np.float64)
    return (states * np.random.default_rng(0).random(states.shape[1])).sum(axis=1)
