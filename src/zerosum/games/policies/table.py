"""Policies stored state by state, and how planning collects them block by block."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints
from zerosum.errors import TooLargeError
from zerosum.games import kernels
from zerosum.games.known.schedule import Block
from zerosum.games.labels import Labels, keys_from_array
from zerosum.games.policies.policy import Policy
from zerosum.games.ragged import Index, offsets_of
from zerosum.games.spec import Spec
from zerosum.games.states.reader import ActionLists
from zerosum.games.states.view import View

MAX_SAVED_STATES = 5_000_000


@dataclass(frozen=True)
class Layer:
    """The strategies of some states at one step. Only actions that are played are stored."""

    index: Index  # of state codes
    offsets: Ints
    actions: Array  # int32 action codes
    probabilities: Floats


class TablePolicy(Policy):
    """One layer per step, or a single one if stationary. It is uniform in states that it lacks."""

    kind = "table"

    def __init__(
        self, spec: Spec, seat: int, states: Labels, layers: dict[int, Layer], *, stationary: bool
    ) -> None:
        super().__init__(spec, seat, stationary=stationary)
        self.states, self.layers = states, layers

    def weights(self, view: View, step: int) -> Floats:
        legal = view.legal[self.seat]
        layer = self.layers.get(0 if self.stationary else step)
        if layer is None:
            return np.zeros(legal.shape)
        rows = layer.index.find(view.codes_in(self.states))
        return kernels.align(layer.offsets, layer.actions, layer.probabilities, rows, legal)

    def chances_at(self, state: Any, step: int, lists: ActionLists) -> Floats | None:
        spec, layer = self.spec, self.layers.get(0 if self.stationary else step)
        if spec.vector_size is None or spec.encoding is None:
            key = spec.states.key_for(state)
        else:
            key = tuple(spec.encoding.vectors([state])[0].tolist())  # type: ignore[arg-type]
        if layer is None or (row := layer.index.find(np.array([self.states.find_key(key)]))[0]) < 0:
            return self._where_lacking(len(lists[self.seat]))
        entries = slice(layer.offsets[row], layer.offsets[row + 1])
        actions, chances = layer.actions[entries].tolist(), layer.probabilities[entries].tolist()
        held, find = dict(zip(actions, chances, strict=True)), spec.actions[self.seat].find
        weights = [held.get(find(action), 0.0) for action in lists[self.seat]]
        return np.array(weights) / total if (total := sum(weights)) > 0 else None

    def _where_lacking(self, actions: int) -> Floats | None:
        return np.full(actions, 1 / actions)

    def to_arrays(self) -> Arrays:
        layers = self.layers.values()
        codes, rows = np.unique(_joined([x.index.codes for x in layers]), return_inverse=True)
        check_table_size(len(codes))
        return {
            "state_keys": self.states.to_array(codes.tolist()),
            "action_keys": self.spec.actions[self.seat].to_array(),
            "stationary": np.array(self.stationary),
            "steps": np.array(list(self.layers), dtype=np.int64),
            "layer_sizes": np.array([len(x.index.codes) for x in layers], dtype=np.int64),
            "states": rows,
            "support_sizes": _joined([np.diff(x.offsets) for x in layers]),
            "actions": _joined([x.actions for x in layers]).astype(np.int32),
            "probabilities": _joined([x.probabilities for x in layers]),
        }

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, spec: Spec, seat: int, hypotheses: Any = None
    ) -> "TablePolicy":
        states = Labels()
        states.add_keys(keys_from_array(arrays["state_keys"]))
        keys, own = keys_from_array(arrays["action_keys"]), spec.actions[seat]
        own.add_keys(keys)
        actions = np.array([own.find_key(key) for key in keys], np.int32)[arrays["actions"]]
        rows, entries = offsets_of(arrays["layer_sizes"]), offsets_of(arrays["support_sizes"])
        probabilities = arrays["probabilities"].astype(np.float64)
        sizes_agree = rows[-1] == len(entries) - 1 == len(arrays["states"])
        if not (sizes_agree and entries[-1] == len(actions) == len(probabilities)):
            raise ValueError("its arrays disagree in length")
        if (np.diff(entries) < 0).any() or not (probabilities >= 0).all():
            raise ValueError("it holds negative sizes or probabilities")
        layers = {}
        for step, first, last in zip(arrays["steps"].tolist(), rows[:-1], rows[1:], strict=True):
            own_entries = slice(entries[first], entries[last])
            layers[step] = Layer(
                Index(arrays["states"][first:last]),
                entries[first : last + 1] - entries[first],
                actions[own_entries],
                probabilities[own_entries],
            )
        return cls(spec, seat, states, layers, stationary=bool(arrays["stationary"]))


def check_table_size(states: int) -> None:
    if states > MAX_SAVED_STATES:
        raise TooLargeError(
            f"a policy of {states:,} states passes the limit of {MAX_SAVED_STATES:,} "
            "that can be saved as a table"
        )


def _joined(parts: list[Array]) -> Array:
    return np.concatenate([np.zeros(0, dtype=np.int32), *parts])


class Recorder:
    """Gathers arrays by step. Buffers grow in place, as a copy could double a large solve."""

    def __init__(self) -> None:
        self._buffers: list[bytearray] = []
        self._types: list[np.dtype] = []
        self._firsts: dict[int, list[int]] = {}  # where each step begins in each buffer

    def add(self, step: int, *arrays: Array) -> None:
        """The blocks of one step must follow each other, as they do in a schedule."""
        if not self._buffers:
            self._buffers, self._types = [bytearray() for _ in arrays], [x.dtype for x in arrays]
        if step not in self._firsts:
            sizes = zip(self._buffers, self._types, strict=True)
            self._firsts[step] = [len(buffer) // dtype.itemsize for buffer, dtype in sizes]
        for buffer, array in zip(self._buffers, arrays, strict=True):
            buffer += np.ascontiguousarray(array).data

    def finish(self) -> dict[int, list[Array]]:
        wholes = list(map(np.frombuffer, self._buffers, self._types))
        ends = pairwise([*self._firsts.values(), list(map(len, wholes))])
        return {
            step: [whole[a:b] for whole, a, b in zip(wholes, firsts, stops, strict=True)]
            for step, (firsts, stops) in zip(self._firsts, ends, strict=True)
        }


class PolicyRecorder:
    """Gathers one seat's strategies into a TablePolicy."""

    def __init__(self, seat: int) -> None:
        self.seat, self._recorder = seat, Recorder()

    def add(self, step: int, block: Block, strategies: Floats) -> None:
        legal = block.legal[self.seat]
        support = kernels.keep_support(legal.lengths, legal.values, strategies)
        self._recorder.add(step, block.codes, *support)

    def finish(self, spec: Spec, states: Labels, *, stationary: bool) -> TablePolicy:
        layers = {
            step: Layer(Index(codes), offsets_of(lengths), actions, probabilities)
            for step, (codes, lengths, actions, probabilities) in self._recorder.finish().items()
        }
        return TablePolicy(spec, self.seat, states, layers, stationary=stationary)
