"""One member of the kernel class, and its saved form."""

from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.games import SEATS, UNKNOWN, Labels, Spec, View
from zerosum.hypotheses.kernel.sums import Landmarks
from zerosum.planning.padded import in_columns
from zerosum.planning.q_functions import QFunction, steps_of
from zerosum.planning.q_table import saved_actions


class KernelQ(QFunction):
    """thetas is [steps, m, A + 1, B + 1]: by the codes of `actions`, then for any other action."""

    kind = "kernel"

    def __init__(
        self, spec: Spec, landmarks: Landmarks, thetas: Floats, actions: tuple[Labels, Labels]
    ) -> None:
        super().__init__(spec)
        self.landmarks, self.thetas, self.actions = landmarks, thetas, actions

    def payoffs(self, view: View, step: int) -> Floats:
        theta, slots = self.thetas[min(step, len(self.thetas) - 1)], []
        for seat in SEATS:
            codes = self.actions[seat].translate(view.legal[seat], view.spec.actions[seat])
            slots.append(np.where(codes < theta.shape[1 + seat], codes, UNKNOWN))
        table = np.tensordot(self.landmarks.features(view.states), theta, 1)
        return in_columns(table, (slots[0], slots[1]))

    def to_arrays(self) -> Arrays:
        arrays = {"thetas": self.thetas, **self.landmarks._asdict()}
        for seat in SEATS:
            seen = range(self.thetas.shape[2 + seat] - 1)
            arrays[f"action_keys_{seat}"] = self.actions[seat].to_array(seen)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, spec: Spec, hypotheses: Any = None) -> "KernelQ":
        landmarks, actions = Landmarks.from_arrays(arrays), saved_actions(arrays)
        thetas = arrays["thetas"].astype(np.float64)
        inputs, size = spec.vector_size, len(landmarks.offsets)
        shapes = [(inputs,), (inputs, size), (size,)]
        shapes.append((steps_of(spec), size, len(actions[0]) + 1, len(actions[1]) + 1))
        for array, shape in zip((*landmarks, thetas), shapes, strict=True):
            if array.shape != shape or not np.isfinite(array).all():
                raise ValueError("its weights do not fit the game")
        return cls(spec, landmarks, thetas, actions)
