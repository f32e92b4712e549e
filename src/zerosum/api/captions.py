"""States and actions in words, for the games whose keys are only numbers."""

import re
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

from zerosum.api.boards import Board, Position
from zerosum.games import SEAT_NAMES, Playable


class Captions:
    def __init__(self, game: Playable, board: Board | None) -> None:
        self.board = board
        name = re.split("[: ]", game.fingerprint)[0]
        self.kind = f"openspiel:{name}" if hasattr(game, "openspiel") else name

    def state(self, state: Any) -> Any:
        """Text, or the state itself if it says enough."""
        if self.board is not None and (position := self.board.position(state)):
            return _placed(position)
        if isinstance(state, tuple) and self.kind in _STATES:
            return _STATES[self.kind](*state)
        if self.kind.startswith("openspiel:") and isinstance(state, tuple) and state:
            return state[0] if isinstance(state[0], str) else state  # the rest is the clock or turn
        return f"state {state}" if isinstance(state, Integral) else state

    def alias(self, seat: int, action: Any) -> str | None:
        """A word for an action that is only a number."""
        if self.kind == "openspiel:goofspiel" and isinstance(action, int):
            return f"bid {action + 1}"
        return self.board.direction(seat, action) if self.board else None


def _placed(position: Position) -> str:
    cells = [f"{seat} {cell}" for seat, cell in zip(SEAT_NAMES, position.cells, strict=True)]
    text = ", ".join([*cells, *map(str, position.rest)])
    if position.ball in SEAT_NAMES:
        return f"{text}\n{position.ball} has the ball"
    return text if position.ball is None else f"{text}\nball {position.ball}"


def _cards(cards: Iterable[int]) -> str:
    return " ".join(map(str, cards)) or "none"


def _hands(first: Iterable[int], second: Iterable[int]) -> str:
    return f"max holds {_cards(first)}\nmin holds {_cards(second)}"


def _goofspiel(first: Any, second: Any, hidden: Any, shown: int) -> str:
    return f"prize {shown}; to come: {_cards(hidden)}\n{_hands(first, second)}"


def _openspiel_goofspiel(first: Any, second: Any, gone: Any, shown: Any, lead: int) -> str:
    prizes = f"prize {_cards(shown)}; gone: {_cards(gone)}"
    return f"{prizes}\n{_hands(first, second)}\nmax leads by {lead}"


def _oshi_zumo(first: int, second: int, position: int, *left: int) -> str:
    clock = "".join(f", {moves} moves left" for moves in left)
    return f"max has {first} coins, min {second}\nwrestler at {position:+}{clock}"


_STATES: dict[str, Callable[..., str]] = {
    "goofspiel": _goofspiel,
    "openspiel:goofspiel": _openspiel_goofspiel,
    "oshi-zumo": _oshi_zumo,
}
