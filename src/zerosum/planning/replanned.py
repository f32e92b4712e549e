"""Equilibrium policies of games too large to save. They keep values, a tenth of the memory."""

from functools import cached_property

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import TooLargeError
from zerosum.games import UNKNOWN, Policy, Spec, TablePolicy, View
from zerosum.games.known.schedule import Schedule
from zerosum.games.policies.table import MAX_SAVED_STATES, Layer, PolicyRecorder
from zerosum.planning.stages import equilibria


def suits(spec: Spec, schedule: Schedule) -> bool:
    return schedule.blocks_of is not None and len(spec.states) > MAX_SAVED_STATES


class ReplannedPolicy(TablePolicy):
    """Solves the stage games of the states that it is asked about.

    A stage game's answer does not depend on its batch, so these are the certified strategies.
    """

    def __init__(self, spec: Spec, seat: int, schedule: Schedule, values: Floats) -> None:
        Policy.__init__(self, spec, seat, stationary=True)
        assert schedule.blocks_of is not None
        self.states, self._blocks_of, self._values = spec.states, schedule.blocks_of, values

    @cached_property
    def layers(self) -> dict[int, Layer]:  # type: ignore[override]
        raise TooLargeError(
            f"a policy of {len(self.states):,} states passes the limit of {MAX_SAVED_STATES:,} "
            "that can be saved"
        )

    def weights(self, view: View, step: int) -> Floats:
        codes, recorder = view.codes_in(self.states), PolicyRecorder(self.seat)
        for block in self._blocks_of(np.unique(codes[codes != UNKNOWN])):
            stage = equilibria(block, block.payoffs(self._values)[0])
            recorder.add(0, block, (stage.max_strategy, stage.min_strategy)[self.seat])
        return recorder.finish(self.spec, self.states, stationary=True).weights(view, step)
