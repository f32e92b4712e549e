"""A `pyspiel.State` as a label, as a network's input, and as numbers that can be saved."""

from array import array
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from zerosum.arrays import Array
from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.games import SEATS, UNKNOWN, Encoding, Labels
from zerosum.games.states.encoding import Field, array_field
from zerosum.games.states.reader import ActionLists, Reader
from zerosum.interop import openspiel_moves as moves
from zerosum.interop.openspiel_keys import StateKey, steps_played


def is_state(given: Any) -> bool:
    return hasattr(given, "legal_actions")


class KeyOfState:
    """A state may also go by its key."""

    def __init__(self, key: StateKey) -> None:
        self.key = key

    def __call__(self, state: Any) -> Hashable:
        return self.key(state) if is_state(state) else state


class StateLabels(Labels):
    """States are heavy, so each is kept as its key and the history that first led to it."""

    def __init__(self, game: Any, key: StateKey) -> None:
        super().__init__(key=KeyOfState(key))
        self.game = game
        self._histories: dict[Hashable, Sequence[int]] = {}

    def _kept(self, item: Any, key: Hashable) -> Any:
        if is_state(item):
            self._histories[key] = array("i", item.history())
        return key

    def original(self, code: int) -> Any:
        """The key itself, for a state that was loaded and has not been met since."""
        history = self._histories.get(self.key_of(code))
        return self[code] if history is None else replayed(self.game, history)


class StateReader(Reader):
    """A network is given max's observation tensor, and which seats are to move."""

    all_legal, by_row = False, True

    def __init__(self, game: Any, listed: Labels | None = None) -> None:
        self.game, self.listed = game, listed
        self.shape = tuple(game.observation_tensor_shape()) if _has_tensor(game) else None

    def encoding(self) -> Encoding | None:
        if self.shape is None:
            return None
        return Encoding(
            (array_field(("tensor",), self.shape, "float32"), Field(("to_move",), (2,)))
        )

    def legal_actions(self, state: Any, step: int) -> ActionLists:
        """A state of a tabulated game may also go by its key."""
        if self.listed and not is_state(state) and (code := self.listed.find(state)) != UNKNOWN:
            state = self.listed.original(code)
        elif is_state(state) and state.is_terminal() and steps_played(state):
            raise InputError(f"expected a pyspiel.State in which a player is to move: {state!r}")
        return moves.legal_actions(state)

    def encodable(self, states: Array) -> Array:
        observer = require("open_spiel.python.observation", "openspiel").make_observation(self.game)
        tensors = np.empty((len(states), len(observer.tensor)), np.float32)
        for tensor, state in zip(tensors, states, strict=True):
            if not is_state(state):
                raise InputError(f"a network needs a pyspiel.State, not {state!r}")
            observer.set_from(state, 0)
            tensor[:] = observer.tensor
        records = np.empty(len(states), [("tensor", "f4", self.shape), ("to_move", "?", 2)])
        records["tensor"] = tensors.reshape(records["tensor"].shape)
        movers = np.array([state.current_player() for state in states])
        for seat in SEATS:  # both, in a simultaneous game
            records["to_move"][:, seat] = movers != 1 - seat
        return records


def replayed(game: Any, history: Sequence[int]) -> Any:
    state, actions = game.new_initial_state(), iter(history)
    for action in actions:
        if state.is_simultaneous_node():
            state.apply_actions([action, next(actions)])
        else:
            state.apply_action(action)
    return state


def _has_tensor(game: Any) -> bool:
    return bool(game.get_type().provides_observation_tensor)
