"""Every move played so far, kept for gradient descent."""

from dataclasses import replace

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints
from zerosum.games import END, PAD, Transitions
from zerosum.hypotheses.neural.network import Network
from zerosum.hypotheses.neural.shifts import fit_shifts

_MOST_SAMPLED = 2**15  # states that set the inputs' scales


class Replay:
    """Columns that grow. `source` and `target` are rows of `states`; the others are per move."""

    def __init__(self) -> None:
        self._buffers: Arrays = {}
        self._columns: Arrays = {}

    def __len__(self) -> int:
        return len(self._columns.get("rewards", ()))

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def add(self, transitions: Transitions, **per_state: Array) -> None:
        states = transitions.view.states
        # Offsets from the first state keep their digits in single precision.
        origin = self._columns.setdefault("origin", states[0].astype(np.float64))
        known, target = len(self._columns.get("states", ())), transitions.target
        columns = {
            "states": (states - origin).astype(np.float32),
            "source": transitions.source + known,
            "target": np.where(target == END, END, target + known),
            "steps": transitions.steps[transitions.source].astype(np.int32),
            "a": transitions.actions[0].astype(np.int32),
            "b": transitions.actions[1].astype(np.int32),
            "rewards": transitions.rewards,
        }
        for name, rows in (columns | per_state).items():
            self._append(name, rows)

    def _append(self, name: str, rows: Array) -> None:
        old = self._columns.get(name, rows[:0])
        buffer, end = self._buffers.get(name, old), len(old) + len(rows)
        width = tuple(map(max, old.shape[1:], rows.shape[1:]))  # lists of legal actions may widen
        if end > len(buffer) or width != buffer.shape[1:]:
            buffer = self._buffers[name] = np.full((end + end // 2, *width), PAD, rows.dtype)
            buffer[tuple(map(slice, old.shape))] = old
        buffer[len(old) :][tuple(map(slice, rows.shape))] = rows
        self._columns[name] = buffer[:end]

    def inputs(self, network: Network, rows: Ints | slice) -> Array:
        return network.standardised(self["states"][rows], self["origin"])

    def move_inputs(self, network: Network, moves: Ints) -> Array:
        inputs = self.inputs(network, self["source"][moves])
        if network.shifts is not None:
            inputs += network.shifts[self["a"][moves], self["b"][moves]]
        return inputs

    def features(self, network: Network, first: int = 0) -> tuple[Array, Array]:
        """Those of the states from move `first`'s on, and those of the moves from it on."""
        sources = self["source"][first:]
        features = network.features(self.inputs(network, slice(sources[0], None)))
        if network.shifts is None:
            return features, features[sources - sources[0]]
        return features, network.features(self.move_inputs(network, np.arange(first, len(self))))

    def outcomes(self, moves: Ints, features: Array, offset: int = 0) -> Floats:
        """The next state's features, then the reward. `features` start at state `offset`."""
        targets = self["target"][moves]
        following = features[np.maximum(targets - offset, 0)] * (targets != END)[:, None]
        return np.column_stack([following, self["rewards"][moves]])

    def shifted(self, network: Network, counts: tuple[int, int]) -> Network:
        """The network with the shifts that the moves so far suggest, if any."""
        moves = np.flatnonzero(self["target"] != END)
        moves = moves[:: 1 + len(moves) // _MOST_SAMPLED]
        before, after = (self.inputs(network, self[end][moves]) for end in ("source", "target"))
        shifts = fit_shifts(before, after, (self["a"][moves], self["b"][moves]), counts)
        return replace(network, shifts=None if shifts is None else shifts.astype(np.float32))

    def rescaled(self, network: Network) -> Network:
        """The network with each input's mean and deviation; 1 for an input that never varied."""
        sample = self["states"][:: 1 + len(self["states"]) // _MOST_SAMPLED].astype(np.float64)
        spread = np.where(np.ptp(sample, axis=0) > 0, sample.std(axis=0), 1.0)
        return replace(network, centre=self["origin"] + sample.mean(axis=0), spread=spread)

    def to_arrays(self) -> Arrays:
        return dict(self._columns)

    def restore(self, arrays: Arrays) -> None:
        self._buffers, self._columns = {}, dict(arrays)
