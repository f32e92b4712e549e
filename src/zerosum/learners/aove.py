"""AOVE (Algorithm 3): self-play by alternate optimism."""

import numpy as np

from zerosum.arrays import Arrays
from zerosum.games.spec import check_flag
from zerosum.learners.protocol import Round, SetLearner, Setting


class AOVE(SetLearner):
    """The seats take turns on one shared data set.

    One plays its optimistic policy, and the other exploits it. An episode's regret is the game's
    value, less what that policy secures against a best response, in the seat's own rewards.

    audit: on every other turn of a seat, send the exploiter against the policy that the seat would
        hand back, in place of its optimistic one. By default, when its class asks for that, as a
        table does while its data are thin.
    """

    regret = "policy"

    def __init__(self, setting: Setting, audit: bool | None = None) -> None:
        super().__init__(setting)
        self.audit = None if audit is None else check_flag("audit", audit)
        self.turn = 0

    def propose(self, episodes: int) -> Round:
        lap, seat = divmod(self.turn, 2)
        self.turn += 1
        audit = self.set.needs_audit() if self.audit is None else self.audit
        audited = audit and lap % 2
        policy = self.set.recommend(seat) if audited else self.set.optimistic(seat).policy  # line 5
        exploiter = self.set.pessimistic(policy).policy  # line 6
        return Round.of(policy, exploiter, episodes)

    def to_arrays(self) -> Arrays:
        return {**super().to_arrays(), "aove_turn": np.array(self.turn)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.turn = int(arrays["aove_turn"])
