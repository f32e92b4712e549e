"""The policies that planning returns. Where they hold no strategy they refuse, and never guess."""

from collections.abc import Callable

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import InputError
from zerosum.games import PAD, UNKNOWN, TablePolicy, View


class PlannedPolicy(TablePolicy):
    """Planning may skip a state at a step where no play reaches it."""

    # Gives the policy of every state at every step, where that can be worked out.
    complete: Callable[[], TablePolicy] | None = None
    # [1, nodes + 1] where batched rules were solved level by level: the strategies follow from it.
    position_values: Floats | None = None

    @classmethod
    def of(cls, table: TablePolicy) -> "PlannedPolicy":
        return cls(table.spec, table.seat, table.states, table.layers, stationary=table.stationary)

    def _where_lacking(self, actions: int) -> None:
        """`weights` decides."""

    def weights(self, view: View, step: int) -> Floats:
        weights = super().weights(view, step)
        empty = np.flatnonzero(weights @ np.ones(weights.shape[1]) == 0)
        if not len(empty):
            return weights
        if self.complete is not None:
            return self.complete().weights(view, step)
        codes = view.codes_in(self.states)[empty]
        layer = self.layers.get(0 if self.stationary else step)
        skipped = (view.legal[self.seat][empty] != PAD).sum(axis=1) > 1  # or there is no choice
        if layer is not None:  # a state that is held may have had its best actions masked
            skipped &= layer.index.find(codes) == UNKNOWN
        if skipped.any():
            state = view.take(empty[skipped][:1]).items()[0]
            when = "" if self.stationary else f" at step {step}"
            raise InputError(
                f"the policy has no strategy for the state {state!r}{when}, which play cannot "
                "reach in the game that was solved: solve a game that starts there"
            )
        return weights
