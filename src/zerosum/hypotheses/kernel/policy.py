"""The policy of one member of the kernel class, and its saved form."""

from typing import Any, ClassVar

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.games import (
    SEATS,
    UNKNOWN,
    Labels,
    Policy,
    Spec,
    View,
)
from zerosum.games.labels import action_labels, keys_from_array
from zerosum.hypotheses.kernel.sums import Landmarks
from zerosum.hypotheses.stages import (
    PayoffPolicy,
    Stages,
    in_columns,
)


class KernelPolicy(PayoffPolicy):
    """thetas is [steps, m, A + 1, B + 1]: by the codes of `actions`, then for any other action."""

    kind: ClassVar[str] = "kernel"

    def __init__(
        self,
        spec: Spec,
        seat: int,
        landmarks: Landmarks,
        thetas: Floats,
        actions: tuple[Labels, Labels],
        against: Policy | None = None,
    ) -> None:
        super().__init__(spec, seat, against)
        self.landmarks, self.thetas, self.actions = landmarks, thetas, actions

    def payoffs(self, view: View, step: int) -> Floats:
        theta, slots = self.thetas[min(step, len(self.thetas) - 1)], []
        for seat in SEATS:
            codes = self.actions[seat].translate(view.legal[seat], view.spec.actions[seat])
            slots.append(np.where(codes < theta.shape[1 + seat], codes, UNKNOWN))
        table = np.tensordot(self.landmarks.features(view.states), theta, 1)
        return in_columns(table, (slots[0], slots[1]))

    def to_arrays(self) -> Arrays:
        if self.against is not None:
            return super().to_arrays()
        keys = {
            f"action_keys_{seat}": self.actions[seat].to_array(
                range(self.thetas.shape[2 + seat] - 1)
            )
            for seat in SEATS
        }
        return {"thetas": self.thetas, **self.landmarks._asdict(), **keys}

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, spec: Spec, seat: int, hypotheses: Any = None
    ) -> "KernelPolicy":
        landmarks, thetas = landmarks_from(arrays), arrays["thetas"].astype(np.float64)
        actions = action_labels(), action_labels()
        for number, labels in enumerate(actions):
            labels.add_keys(keys_from_array(arrays[f"action_keys_{number}"]))
        inputs, size = spec.vector_size, len(landmarks.offsets)
        shapes = [(inputs,), (inputs, size), (size,)]
        shapes.append((Stages(spec).steps, size, len(actions[0]) + 1, len(actions[1]) + 1))
        for array, shape in zip((*landmarks, thetas), shapes, strict=True):
            if array.shape != shape or not np.isfinite(array).all():
                raise ValueError("its weights do not fit the game")
        return cls(spec, seat, landmarks, thetas, actions)


def landmarks_from(arrays: Arrays) -> Landmarks:
    return Landmarks(*(arrays[name].astype(np.float64) for name in Landmarks._fields))
