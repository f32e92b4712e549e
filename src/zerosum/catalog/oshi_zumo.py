"""Oshi-Zumo, with OpenSpiel's rules.

Both bid coins, which are lost, and the higher bid pushes the wrestler one place. A player short of
the least bid bids what is left. Pushing the wrestler past `size` places wins 1. Otherwise, when the
coins or the steps run out, the side that has pushed further wins, unless `alesia` calls it a draw.

A state is (max's coins, min's coins, position), with max pushing towards positive positions. Under
a horizon the steps left are a fourth part.
"""

from typing import Any

import numpy as np

from zerosum.arrays import Array, Bools, Ints
from zerosum.errors import InputError
from zerosum.games import Game, Rules
from zerosum.games.drawing import Drawing
from zerosum.games.spec import MAX_HORIZON, check_count, check_flag


def oshi_zumo(
    coins: int = 50,
    size: int = 3,
    min_bid: int = 1,
    alesia: bool = False,
    horizon: int | None = None,
) -> Game:
    """Sealed bids of coins push a wrestler off the field.

    With `min_bid=0` it needs a horizon.
    """
    coins, size = check_count("coins", coins, most=10_000), check_count("size", size, 0, 10_000)
    if check_count("min_bid", min_bid, 0, coins) == 0 and horizon is None:
        raise InputError("with min_bid=0 play can go on for ever: give a horizon")
    if horizon is not None:
        check_count("horizon", horizon, most=MAX_HORIZON)
    alesia = check_flag("alesia", alesia)
    game = Game.from_batched_rules(_OshiZumo(coins, size, min_bid, alesia, horizon))
    game.drawing = _Purses()
    return game


class _Purses(Drawing):
    def caption(self, state: Any) -> str:
        first, second, position, *left = state
        clock = "".join(f", {steps} steps left" for steps in left)
        return f"max has {first} coins, min {second}\nwrestler at {position:+}{clock}"


class _OshiZumo(Rules):
    reward_range = return_range = (-1.0, 1.0)

    def __init__(
        self, coins: int, size: int, min_bid: int, alesia: bool, horizon: int | None
    ) -> None:
        self.size, self.min_bid, self.alesia, self.timed = size, min_bid, alesia, bool(horizon)
        self.actions = (range(coins + 1), range(coins + 1))
        self.shape = (horizon or 1, coins + 1, coins + 1, 2 * size + 1)  # spare steps come first
        self.states = int(np.prod(self.shape))
        self.start = self.states - 1 - size

    def level(self, states: Ints) -> Ints:
        spare, mine, theirs, _ = np.unravel_index(states, self.shape)
        return spare + 1 if self.timed else np.maximum(mine, theirs).clip(1)

    def legal(self, states: Ints) -> tuple[Bools, Bools]:
        bids = np.arange(self.shape[1])[:, None]
        mine, theirs = (
            (bids <= coins) & (bids >= np.minimum(coins, self.min_bid))
            for coins in np.unravel_index(states, self.shape)[1:3]
        )
        return mine, theirs

    def move(self, states: Ints, a: Ints, b: Ints) -> tuple[Ints, Array]:
        spare, mine, theirs, place = np.unravel_index(states, self.shape)
        push = np.sign(a - b)
        position = place - self.size + push
        out = abs(position) > self.size
        over = out | (mine == a) & (theirs == b) | self.timed & (spare == 0)
        _, _, purse, places = self.shape
        spent = ((self.timed * purse + a) * purse + b) * places
        decided = out if self.alesia else over
        return np.where(over, self.END, states - spent + push), np.sign(position) * decided

    def label(self, state: int) -> tuple[int, ...]:
        spare, mine, theirs, place = map(int, np.unravel_index(state, self.shape))
        return (mine, theirs, place - self.size, spare + 1)[: 3 + self.timed]

    def code(self, label: Any) -> int:
        spare = label[3] - 1 if self.timed else 0
        return int(np.ravel_multi_index((spare, *label[:2], label[2] + self.size), self.shape))
