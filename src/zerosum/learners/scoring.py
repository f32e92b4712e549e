"""Exact figures for a run on a known game. Nothing here reaches the learner."""

from zerosum.games import SIGNS, Game
from zerosum.learners.protocol import Match, Pair
from zerosum.planning import expected_return, game_value, worst_case


def score(game: Game, policies: Pair) -> dict[str, float]:
    lower, upper = (worst_case(game, policy) for policy in policies)
    return {"lower": lower, "upper": upper, "nash_conv": max(upper - lower, 0.0)}


def regret_of(game: Game, match: Match, kind: str) -> float:
    """One episode's regret: against the policy met (Eq 3), or against a best response."""
    if match.seat is None:
        return 0.0
    if kind == "value":
        earned = expected_return(game, *match.policies)
    else:
        earned = worst_case(game, match.policies[match.seat])
    return SIGNS[match.seat] * (game_value(game) - earned)
