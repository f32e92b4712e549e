"""Chance comes in clusters: a move is likelier to be random where its neighbours are."""

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games.ragged import sum_by
from zerosum.hypotheses.counts import Empirical

# As numbers of cells: the weight of the group's rate in a state's, and of that in a line's.
_STATE_PRIOR, _LINE_PRIOR = 6.0, 4.0


def odds_of_chance(model: Empirical, groups: Ints) -> Floats:
    """[cells]: the factor on the odds of being random, from the cell's state, row and column."""
    table = model.table
    caught = (np.diff(table.lotteries.offsets) > 1).astype(float)
    # How likely a coin is to have shown both of its sides by now.
    watched = np.maximum(1 - np.exp2(1 - model.visits.clip(1, 50)), caught)
    nodes = model.cell_nodes
    rows, columns = np.divmod(
        np.arange(len(nodes)) - table.cell_offsets[nodes], table.menus[1].lengths[nodes]
    )

    def rate(keys: Ints, usual: Floats | float, weight: float) -> Floats:
        """Among the other cells with the same key."""
        hits, tries = (sum_by(keys, x)[keys] - x for x in (caught, watched))
        return ((hits + weight * usual) / (tries + weight)).clip(1e-6, 1 - 1e-6)

    in_group = rate(groups, 0.5, 2.0)
    in_state = rate(nodes, in_group, _STATE_PRIOR)
    in_row, in_column = (
        rate(menu.offsets[nodes] + line, in_state, _LINE_PRIOR)
        for menu, line in zip(table.menus, (rows, columns), strict=True)
    )
    # Never below 1: exploration would then pass over the first random move of a calm state.
    return np.maximum(_odds(in_row) * _odds(in_column) / (_odds(in_state) * _odds(in_group)), 1)


def _odds(chances: Floats) -> Floats:
    return chances / (1 - chances)
