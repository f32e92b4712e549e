"""Compiled loops behind `Counts`."""

import numpy as np
from numpy import uintp

from zerosum.arrays import Floats, Ints
from zerosum.compiling import kernel


@kernel
def _place(offsets: Ints, actions: Ints, node: int, legal: Ints, row: int, action: int) -> int:
    """The action's place in the node's legal actions, or -1 if others are on offer."""
    offered, place = 0, -1
    for column in range(legal.shape[1]):
        offered += legal[row, column] >= 0
    for entry in range(uintp(offsets[node]), uintp(offsets[node + 1])):
        place += (actions[entry] == action) * (np.int64(entry) - offsets[node] + 1)
    return place if offered == offsets[node + 1] - offsets[node] else -1


@kernel
def locate(
    max_offsets: Ints,
    max_actions: Ints,
    min_offsets: Ints,
    min_actions: Ints,
    cell_offsets: Ints,
    nodes: Ints,
    source: Ints,
    max_legal: Ints,
    min_legal: Ints,
    a: Ints,
    b: Ints,
) -> Ints:
    """The cell of each transition, or -1 where its position's actions are not its node's."""
    cells = np.empty(len(source), np.int64)
    for draw, position in enumerate(source):
        node = nodes[position]
        row = _place(max_offsets, max_actions, node, max_legal, position, a[draw])
        column = _place(min_offsets, min_actions, node, min_legal, position, b[draw])
        width = min_offsets[node + 1] - min_offsets[node]
        cells[draw] = cell_offsets[node] + row * width + column if min(row, column) >= 0 else -1
    return cells


@kernel
def merge(
    cell_count: int,
    node_count: int,
    cells: Ints,
    targets: Ints,
    counts: Floats,
    means: Floats,
    scatters: Floats,
    new_cells: Ints,
    new_targets: Ints,
    new_rewards: Floats,
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """The entries, still grouped by cell, with the new draws. Rewards follow Welford's update."""
    first_draw, next_draw = np.full(cell_count, -1), np.empty(len(new_cells), np.int64)
    for draw in range(len(new_cells) - 1, -1, -1):
        next_draw[draw], first_draw[new_cells[draw]] = first_draw[new_cells[draw]], draw
    room = len(cells) + len(new_cells)
    out_cells, out_targets = np.empty(room, np.int64), np.empty(room, np.int64)
    out_counts, out_means, out_scatters = np.empty(room), np.empty(room), np.empty(room)
    entry_of = np.full(node_count + 1, -1)  # stale if it points before the current cell's entries
    old = size = 0
    for cell in range(cell_count):
        first = size
        while old < len(cells) and cells[old] == cell:
            out_cells[size], out_targets[size], entry_of[targets[old]] = cell, targets[old], size
            out_counts[size], out_means[size] = counts[old], means[old]
            out_scatters[size] = scatters[old]
            old += 1
            size += 1
        draw = first_draw[cell]
        while draw >= 0:
            target, reward = new_targets[draw], new_rewards[draw]
            if entry_of[target] < first:
                out_cells[size], out_targets[size], entry_of[target] = cell, target, size
                out_counts[size] = out_means[size] = out_scatters[size] = 0.0
                size += 1
            entry = entry_of[target]
            out_counts[entry] += 1
            surprise = reward - out_means[entry]
            out_means[entry] += surprise / out_counts[entry]
            out_scatters[entry] += surprise * (reward - out_means[entry])
            draw = next_draw[draw]
    return (
        out_cells[:size],
        out_targets[:size],
        out_counts[:size],
        out_means[:size],
        out_scatters[:size],
    )


@kernel
def totals(
    cell_count: int, cells: Ints, counts: Floats, scatters: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """Each cell's first entry and visits; each entry's frequency; each cell's mean scatter."""
    offsets, frequencies = np.zeros(cell_count + 1, np.int64), np.empty(len(cells))
    visits, variances = np.zeros(cell_count), np.zeros(cell_count)
    for entry, cell in enumerate(cells):
        offsets[uintp(cell + 1)] = entry + 1
        visits[uintp(cell)] += counts[entry]
        variances[uintp(cell)] += scatters[entry]
    for entry, cell in enumerate(cells):
        frequencies[entry] = counts[entry] / visits[uintp(cell)]
    last = 0
    for cell in range(cell_count):
        last = max(last, offsets[cell + 1])
        offsets[cell + 1], variances[cell] = last, variances[cell] / max(visits[cell], 1.0)
    return offsets, visits, frequencies, variances
