"""ONEMG (Algorithm 1): one seat learns by optimism, against an opponent whose policy is hidden."""

from typing import Any

from zerosum.arrays import Arrays, nest, part
from zerosum.games import Policy, Transitions
from zerosum.games.spec import check_seat
from zerosum.hypotheses.protocol import Stream
from zerosum.learners.opponents import make_opponent
from zerosum.learners.protocol import Round, SetLearner, Setting


class ONEMG(SetLearner):
    """The seat plays the max-min policy of its optimistic function in each round.

    The opponent chooses a policy for each round, and may look at the learner's. It is one of:

    - "exploiter": the best response in the function that is worst for the learner's policy.
    - "best-response": the exact one, in a known game.
    - "self-play": its own seat's optimistic policy, from the same episodes.
    - "switching": those in the list `among` in turn, each for `every` episodes, by default a tenth
      of the run. Without `among`, always its first legal action, then its second, and so on.
    - An algorithm's name or a `Learner` class: that learner, with its default options and its own
      copy of the function class.
    - A fixed policy, in any form that `evaluate` takes.
    - An object whose `respond(policy)` returns such a policy. It learns if it has
      `observe(transitions)`, and then needs `to_arrays()` and `restore(arrays)` to be resumed.
    - "my_file.py:name" for any of the last three.

    An episode's regret is the game's value, less the learner's expected return against the policy
    that it met, in the seat's own rewards.
    """

    regret = "value"

    def __init__(
        self,
        setting: Setting,
        seat: str | int = "max",
        opponent: Any = "exploiter",
        among: Any = None,
        every: int | None = None,
    ) -> None:
        self.seat = check_seat(seat)
        super().__init__(setting)
        own = {"exploiter": self._exploit, "self-play": self._self_play}
        self.opponent = make_opponent(opponent, setting, 1 - self.seat, own, among, every)
        if not (isinstance(opponent, str) and opponent in own):
            self.set.play_alone(self.seat)

    def stream(self) -> Stream | None:
        """Online play has no restarts."""
        return None if self.set.stream() is None or self.opponent.observes else Stream()

    def _exploit(self, policy: Policy) -> Policy:
        return self.set.pessimistic(policy).policy

    def _self_play(self, policy: Policy) -> Policy:
        return self.set.optimistic(1 - policy.seat).policy

    def propose(self, episodes: int) -> Round:
        optimistic = self.set.optimistic(self.seat).policy  # line 5
        return Round.of(optimistic, *self.opponent.meet(optimistic, episodes))

    def observe(self, transitions: Transitions) -> None:
        super().observe(transitions)  # lines 10 and 11
        self.opponent.observe(transitions)

    def to_arrays(self) -> Arrays:
        return {**nest("set", super().to_arrays()), **nest("opponent", self.opponent.to_arrays())}

    def restore(self, arrays: Arrays) -> None:
        super().restore(part("set", arrays))
        self.opponent.restore(part("opponent", arrays))
