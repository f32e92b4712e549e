"""Policy regret within the user's policy classes, as Section 4.2.1 defines it."""

from functools import cached_property
from typing import Any

from zerosum.complexity.policy_classes import PolicyClasses
from zerosum.games import Game, Playable
from zerosum.hypotheses.finite import Finite
from zerosum.learners.protocol import Match
from zerosum.learners.scoring import ExactJudge, Judge, judge_of


def judge_for(game: Playable, hypotheses: Any) -> Judge | None:
    judge = judge_of(game)
    restricted = isinstance(hypotheses, Finite) and hypotheses.max_policies is not None
    if restricted and isinstance(judge, ExactJudge):
        return _ClassJudge(judge.game, hypotheses)
    return judge


class _ClassJudge(ExactJudge):
    """Its other figures stay those of the whole game."""

    def __init__(self, game: Game, hypotheses: Finite) -> None:
        super().__init__(game)
        self.hypotheses = hypotheses

    @cached_property
    def classes(self) -> PolicyClasses:
        return PolicyClasses(self.game, self.hypotheses)

    def regret(self, match: Match, kind: str) -> float:
        if kind != "policy" or match.seat is None:
            return super().regret(match, kind)
        return self.classes.best(match.seat) - self.classes.secured(match.policies[match.seat])
