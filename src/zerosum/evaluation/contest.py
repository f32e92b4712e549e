"""Chooses the strongest attack on some episodes, and measures it on others."""

import math
from collections.abc import Sequence

import numpy as np

from zerosum.arrays import Floats
from zerosum.evaluation.attacks.training import Attack
from zerosum.evaluation.measuring import Meter, measured, returns_of
from zerosum.games import SIGNS, Environment
from zerosum.learners.protocol import Pair

_BATCH = 1024  # episodes that share a seed, and so their starts. More take fewer calls.
_CHOOSING, _TESTING = 0, 1
_SURE = 0.999  # that an attack is weaker, to drop it early. Less saves time, and errs more often.


class Contest:
    """All pairs meet the same starts, so that their luck cancels in the differences."""

    def __init__(self, meter: Meter, seed: int) -> None:
        self.meter, self.seed = meter, seed
        self._costs: dict[int, float] = {}  # steps for an episode, by the identity of a pair

    def cost(self, attack: Attack) -> float:
        """The steps that one of its episodes took, any search included."""
        return self._costs[id(attack.pair)]

    def strongest(
        self, attacks: Sequence[Attack], seat: int, first: int, episodes: int, steps: float
    ) -> Attack:
        """Against the seat's policy. Each plays `first` episodes, and those left play the rest.

        An attack must lead by a standard error to displace one that is listed before it.
        """
        began, sign = self.meter.steps, -SIGNS[seat]
        gains = [sign * self._play(x.environment, x.pair, first, (_CHOOSING, 0)) for x in attacks]
        leader, width = max(gains, key=np.mean), np.ptp(self.meter.returns_seen)
        left = [
            place
            for place, own in enumerate(gains)
            if measured(own - leader, _SURE, (-width, width)).high >= 0
        ]
        affordable = (steps - (self.meter.steps - began)) / sum(self.cost(attacks[x]) for x in left)
        if len(left) > 1 and (more := int(min(episodes - first, affordable))) > 0:
            for place in left:
                attack = attacks[place]
                found = self._play(attack.environment, attack.pair, more, (_CHOOSING, 1))
                gains[place] = np.append(gains[place], sign * found)
        best = left[0]
        for place in left[1:]:
            lead = gains[place] - gains[best]
            if lead.mean() > lead.std() / math.sqrt(len(lead)):
                best = place
        return attacks[best]

    def test(self, environment: Environment, pair: Pair, count: int, turn: int = 0) -> Floats:
        """Max's returns, in episodes that had no part in any choice, nor in another turn."""
        return self._play(environment, pair, count, (_TESTING + turn,))

    def _play(
        self, environment: Environment, pair: Pair, count: int, stream: tuple[int, ...]
    ) -> Floats:
        meter, began = self.meter, self.meter.steps
        returns = np.concatenate(
            [
                returns_of(environment, pair, min(_BATCH, count - done), (self.seed, *stream, done))
                for done in range(0, count, _BATCH)
            ]
        )
        meter.returns_seen = meter.returns_seen.including(returns)
        self._costs[id(pair)] = (meter.steps - began) / count
        return returns
