"""Reads what version 0.1 saved of its neural learners: policies, and checkpoints' transitions.

Its payoffs were a trunk's features times a last layer for each step and joint action.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, part
from zerosum.errors import InputError
from zerosum.games import END, MAX, PAD, Policy, Spec, Transitions, View
from zerosum.games.states.positions import view_of
from zerosum.games.states.view import all_legal
from zerosum.hypotheses.hedging import hedge_padded
from zerosum.hypotheses.neural.libraries import eqx, jax
from zerosum.hypotheses.neural.options import TrunkOptions, own_trunk
from zerosum.hypotheses.neural.q_function import Slots, by_column, known_games, masks_of
from zerosum.planning.q_functions import is_stationary, steps_of

_FARTHEST = 1e4
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class _Perceptron:
    width: int
    features: int

    def __call__(self, inputs: int, key: Any) -> Any:
        layers = eqx.nn.MLP(inputs, self.features, self.width, depth=2, key=key)
        return eqx.nn.Sequential([eqx.nn.Lambda(layers), eqx.nn.Lambda(jax.nn.softmax)])


class ReleasedPolicy(Policy):
    """Solves each stage game, hedged against the last layer's standard errors if those were saved.

    With shifts, each joint action adds a vector of its own to the trunk's input.
    """

    kind = "neural"

    def __init__(self, arrays: Arrays, spec: Spec, seat: int, hypotheses: Any = None) -> None:
        super().__init__(spec, seat, stationary=is_stationary(spec))
        if len(arrays["sizes"]):
            hypotheses = TrunkOptions(_Perceptron(*arrays["sizes"].tolist()))
        self.arrays, self.slots = arrays, Slots.from_arrays(arrays, spec)
        self.trunk = own_trunk(hypotheses, spec, flat=True)
        saved = part("network/weights", arrays)
        self.leaves = [saved[str(place)] for place in range(len(saved))]
        if [x.shape for x in self.leaves] != [x.shape for x in self.trunk.leaves]:
            raise InputError("the saved weights do not fit this network: give the one that learned")
        shape = steps_of(spec), *map(len, self.slots.codes), self.trunk.features
        if arrays["heads"].shape != shape or not np.isfinite(arrays["heads"]).all():
            raise ValueError("its last layer does not fit the game")

    def _in_own_actions(self, view: View) -> View:
        return view  # the slots translate

    def weights(self, view: View, step: int) -> Floats:
        firsts = range(0, len(view), _ROWS_AT_ONCE)
        views = (view.take(slice(first, first + _ROWS_AT_ONCE)) for first in firsts)
        return np.concatenate([self._strategies(some, step) for some in views])

    def _strategies(self, view: View, step: int) -> Floats:
        def of_step(name: str) -> Array:
            return self.arrays[name][min(step, len(self.arrays[name]) - 1)]

        heads, slots = of_step("heads"), self.slots.of(view)
        games, features = known_games(view, slots), self._features(view.states)
        payoffs = by_column((features * heads).sum(axis=-1), slots)
        if "doubt/inverses" not in self.arrays:
            return games.equilibrium(payoffs).strategies[self.seat]
        x = features[:, 0, 0]
        leverages = np.einsum("cnd,nd->nc", x @ of_step("doubt/inverses"), x).clip(0)
        errors = of_step("doubt/deviations") * np.sqrt(leverages).reshape(-1, *heads.shape[:2])
        return hedge_padded(payoffs, by_column(errors, slots), masks_of(games), self.seat)

    def _features(self, states: Floats) -> Array:
        """[n, A, B, d], or [n, 1, 1, d] without shifts."""
        network = part("network", self.arrays)
        inputs = ((states - network["centre"]) / network["spread"]).clip(-_FARTHEST, _FARTHEST)
        inputs = inputs.astype(np.float32)[:, None, None] + network.get("shifts", np.float32(0))
        features = self.trunk.apply(self.leaves, inputs.reshape(-1, states.shape[1]))
        return np.asarray(features).reshape(*inputs.shape[:3], -1)

    def to_arrays(self) -> Arrays:
        return self.arrays


def released_transitions(replay: Arrays, spec: Spec) -> Transitions:
    """A checkpoint's replay, whose transitions are in the order of play."""
    source, target, rewards = replay["source"], replay["target"], replay["rewards"]
    states = replay["states"] + replay["origin"]
    steps, episodes = np.zeros(len(states), np.int64), np.arange(len(states))
    for step in range(int(replay["steps"].max()) + 1):
        moves = np.flatnonzero((replay["steps"] == step) & (target != END))
        steps[target[moves]], episodes[target[moves]] = step + 1, episodes[source[moves]]
    firsts, episode = np.unique(episodes[source], return_inverse=True)

    legal = all_legal(spec, len(states))
    if "max_legal" in replay:
        legal = replay["max_legal"], replay["min_legal"]
    elif not spec.reader.all_legal and not spec.reader.transforms:
        asked = np.flatnonzero(steps != spec.horizon)
        listed = view_of(spec, MAX, list(states[asked]), 0)
        legal = (
            np.full((len(states), listed.legal[0].shape[1]), PAD, np.int32),
            np.full((len(states), listed.legal[1].shape[1]), PAD, np.int32),
        )
        for seat, labels in enumerate(spec.actions):
            legal[seat][asked] = labels.translate(listed.legal[seat], listed.spec.actions[seat])
    returns: Array = np.bincount(episode, spec.discount ** steps[source] * rewards)
    numbers, whole = np.arange(len(firsts)), np.ones(len(firsts), dtype=bool)
    return Transitions(
        len(firsts), View(spec, states, legal), steps, source, target, (replay["a"], replay["b"]),
        rewards, episode, returns, numbers, numbers, whole, whole,
    )  # fmt: skip
