"""Gillette's Big Match. Max earns 1 a step for guessing min's coin.

Guessing "heads" leaves the game in the state "playing". Guessing "tails" settles it: every later
step repeats this step's reward, in the state "won" or "lost".
"""

from zerosum.games import Game

SIDES = ("heads", "tails")


def big_match(horizon: int | None = None, discount: float | None = 0.99) -> Game:
    """Guess a coin each step; one of the two guesses fixes the reward for ever."""
    return Game.from_rules("playing", _actions, _outcomes, horizon, discount=discount)


def _actions(state: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return (SIDES, SIDES) if state == "playing" else ((), ())


def _outcomes(state: str, guess: str, coin: str) -> list[tuple[float, str, float]]:
    if state != "playing":
        return [(1.0, state, float(state == "won"))]
    right = guess == coin
    return [(1.0, "playing" if guess == "heads" else "won" if right else "lost", float(right))]
