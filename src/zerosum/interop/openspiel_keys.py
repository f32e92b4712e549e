"""Keys that merge OpenSpiel states only when their futures agree.

Printed states leave out the clock and more, so a game gets a compact key only if it is listed here.
Any other game is keyed by its whole history, which can merge nothing.

- `markov_soccer`, `pig`: the board or the scores. The clock becomes the horizon, so pass `step` to
  a policy.
- `goofspiel`: both hands, the set of past prizes, the prize shown and max's lead.
- `oshi_zumo`, `laser_tag`, `capture_the_flag`: the board, and the clock where it can run out.
- `repeated_game`: the round.
- `tic_tac_toe`, `mnk`, `connect_four`, `hex`, `nim`, `breakthrough`, `clobber`: the board and the
  player to move.
"""

from collections.abc import Callable, Hashable
from typing import Any

StateKey = Callable[[Any], Hashable]

# The printed board, with the player to move, settles everything: no clocks or repetition rules.
_BOARD_GAMES = {"tic_tac_toe", "connect_four", "nim", "mnk", "breakthrough", "clobber", "hex"}


def state_key(game: Any) -> StateKey:
    name, parameters = game.get_type().short_name, game.get_parameters()
    if name in ("markov_soccer", "pig"):
        return str  # the clock becomes our horizon
    if name == "oshi_zumo":
        never_times_out = parameters["min_bid"] * parameters["horizon"] >= parameters["coins"]
        return str if never_times_out else _with_clock
    if name == "capture_the_flag":
        return str  # which shows the clock
    if name == "laser_tag" and parameters["zero_sum"]:
        return _with_clock if parameters["horizon"] >= 0 else str
    if name == "goofspiel":
        return _goofspiel
    if name == "repeated_game":
        return _clock
    return _board if name.removeprefix("python_") in _BOARD_GAMES else history_key


def horizon_of(game: Any) -> int | None:
    """The horizon, for games whose key leaves the clock out."""
    # In soccer, placing the ball uses one tick, and a goal on the last move pays nothing.
    unused = {"markov_soccer": 2, "pig": 0}.get(game.get_type().short_name)
    return None if unused is None else int(game.get_parameters()["horizon"]) - unused


def steps_played(state: Any) -> int:
    """Chance takes no step, and both players' simultaneous actions take one."""
    movers = [move.player for move in state.full_history() if move.player >= 0]
    simultaneous = state.get_game().get_type().dynamics.name == "SIMULTANEOUS"
    return len(movers) // 2 if simultaneous else len(movers)


def history_key(state: Any) -> Hashable:
    return tuple(state.history())


def _board(state: Any) -> Hashable:
    return str(state), state.current_player()


def _clock(state: Any) -> Hashable:
    return state.move_number()


def _with_clock(state: Any) -> Hashable:
    return str(state), state.move_number()


def _goofspiel(state: Any) -> Hashable:
    """Hands, prizes gone, prize shown and max's lead. The order of past prizes does not matter."""
    lines = dict(line.split(":") for line in str(state).splitlines() if ":" in line)
    first, second, prizes, points = (
        tuple(map(int, lines[name].split()))
        for name in ("P0 hand", "P1 hand", "Point card sequence", "Points")
    )
    return first, second, tuple(sorted(prizes[:-1])), prizes[-1:], points[0] - points[1]
