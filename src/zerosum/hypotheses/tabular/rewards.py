"""What each cell pays: sample means, with their noise pooled over the game."""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from zerosum.arrays import Floats, Ints
from zerosum.compiling import kernel
from zerosum.games import END
from zerosum.hypotheses.counts import Empirical

# What the noise of the whole game counts for in a cell's own. More steadies the estimate from a few
# draws, and makes a quiet cell in a noisy game look noisy for longer.
_POOLED_DRAWS = 8.0


class Rewards(NamedTuple):
    usual: Floats  # [cells]: also what a successor not yet seen is taken to pay
    extras: Floats  # [entries]: paid on top, with that successor
    variances: Floats  # [cells]: of the mean reward, from noise that successors do not explain


def estimate_rewards(model: Empirical) -> Rewards:
    seen, cells = model.table.lotteries, (model.visits, model.reward_variance)
    entries = seen.offsets, seen.owners, seen.successors, seen.rewards, model.draws
    return Rewards(*_estimate(model.table.cell_offsets, *entries, *cells))


@kernel
def _estimate(
    cell_offsets: Ints,
    offsets: Ints,
    owners: Ints,
    successors: Ints,
    rewards: Floats,
    draws: Floats,
    visits: Floats,
    sample_variances: Floats,
) -> tuple[Floats, Floats, Floats]:
    """A cell's usual reward is what it pays when play goes on, or else what its state's others do.

    A prize for ending the game is left to the extras, as it stands in for a next value.
    """
    usual, extras, variances = np.zeros(len(visits)), np.empty(len(draws)), np.empty(len(visits))
    going, scatter, repeats = np.zeros(len(visits)), 0.0, -1.0 * len(draws)
    for entry, owner in enumerate(owners):
        count = draws[entry] * (successors[entry] != END)
        going[uintp(owner)] += count
        usual[uintp(owner)] += count * rewards[entry]
    for node in range(len(cell_offsets) - 1):
        first, stop = uintp(cell_offsets[node]), uintp(cell_offsets[node + 1])
        siblings = of_siblings = 0.0
        for cell in range(first, stop):
            usual[cell] /= max(going[cell], 1.0)
            siblings, of_siblings = siblings + min(going[cell], 1.0), of_siblings + usual[cell]
            scatter += sample_variances[cell] * visits[cell]
            repeats += visits[cell]
        if siblings:
            of_siblings /= siblings
            for cell in range(first, stop):
                usual[cell] = usual[cell] if going[cell] else of_siblings
        else:
            for entry in range(offsets[first], offsets[stop]):
                usual[owners[entry]] += draws[entry] / visits[owners[entry]] * rewards[entry]
    for entry, owner in enumerate(owners):
        extras[entry] = rewards[entry] - usual[uintp(owner)]
    pooled = _POOLED_DRAWS * scatter / max(repeats, 1)
    for cell in range(len(visits)):
        freedom = visits[cell] - (offsets[cell + 1] - offsets[cell]) + _POOLED_DRAWS
        noise = sample_variances[cell] * visits[cell] + pooled
        variances[cell] = noise / (freedom * max(visits[cell], 1))
    return usual, extras, variances
