"""Compiled loops over tables and batches. Callers check their input; -1 is END, PAD or UNKNOWN."""

import numpy as np
from numba import njit

from zerosum.arrays import Array, Floats, Ints

kernel = njit(cache=True, nogil=True, error_model="numpy")


@kernel
def positions_of_rows(offsets: Ints, rows: Ints) -> Ints:
    """The flat positions that the given rows of a ragged array occupy, row after row."""
    total = 0
    for row in rows:
        total += offsets[row + 1] - offsets[row]
    positions = np.empty(total, np.int64)
    filled = 0
    for row in rows:
        for position in range(offsets[row], offsets[row + 1]):
            positions[filled] = position
            filled += 1
    return positions


@kernel
def pad_rows(offsets: Ints, values: Ints, rows: Ints) -> Ints:
    width = 1
    for row in rows:
        width = max(width, offsets[row + 1] - offsets[row])
    padded = np.empty((len(rows), width), np.int32)
    for i in range(len(rows)):
        first, length = offsets[rows[i]], offsets[rows[i] + 1] - offsets[rows[i]]
        for j in range(width):
            padded[i, j] = values[first + j] if j < length else -1
    return padded


@kernel
def align(offsets: Ints, actions: Array, weights: Floats, rows: Ints, legal: Ints) -> Floats:
    """Each row's weights under the columns of `legal` that hold their actions."""
    count, width = legal.shape
    aligned = np.zeros((count, width))
    for i in range(count):
        if rows[i] < 0:
            continue
        column = 0  # the search goes on from the last match, so like orders take one pass
        for entry in range(offsets[rows[i]], offsets[rows[i] + 1]):
            for _ in range(width):
                if legal[i, column] == actions[entry]:
                    aligned[i, column] = weights[entry]
                    break
                column = column + 1 if column + 1 < width else 0
    return aligned


@kernel
def normalise(weights: Floats, legal: Ints) -> None:
    """Make each row a distribution over its legal columns: uniform if they have no weight."""
    for i in range(len(legal)):
        total, choices = 0.0, 0
        for j in range(legal.shape[1]):
            if legal[i, j] >= 0:
                total += weights[i, j]
                choices += 1
        for j in range(legal.shape[1]):
            if legal[i, j] < 0:
                weights[i, j] = 0.0
            elif total > 0:
                weights[i, j] /= total
            else:
                weights[i, j] = 1.0 / choices


@kernel
def keep_support(lengths: Ints, actions: Ints, weights: Floats) -> tuple[Ints, Array, Floats]:
    """Ragged strategies without their zeros: lengths, actions and weights."""
    kept_lengths = np.empty(len(lengths), np.int64)
    kept_actions = np.empty(len(actions), np.int32)
    kept_weights = np.empty(len(actions))
    entry = kept = 0
    for i in range(len(lengths)):
        before = kept
        for _ in range(lengths[i]):
            kept_actions[kept] = actions[entry]
            kept_weights[kept] = weights[entry]
            kept += weights[entry] > 0
            entry += 1
        kept_lengths[i] = kept - before
    return kept_lengths, kept_actions[:kept], kept_weights[:kept]


@kernel
def draw_columns(probabilities: Floats, uniforms: Floats) -> Ints:
    """One column per row, never one of probability 0, whatever the rounding."""
    columns = np.zeros(len(uniforms), np.int64)
    for i in range(len(uniforms)):
        left = uniforms[i]
        for j in range(probabilities.shape[1]):
            if probabilities[i, j] > 0 and left >= 0:
                columns[i] = j
            left -= probabilities[i, j]
    return columns


@kernel
def running_totals(offsets: Ints, probabilities: Floats) -> Floats:
    totals = np.empty(len(probabilities))
    for row in range(len(offsets) - 1):
        total = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            total += probabilities[entry]
            totals[entry] = total
    return totals


@kernel
def draw_entries(offsets: Ints, totals: Floats, rows: Ints, uniforms: Floats) -> Ints:
    """One entry from each of the given lotteries, by bisection of their running totals."""
    entries = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        low, high = offsets[rows[i]], offsets[rows[i] + 1] - 1
        while low < high:
            middle = (low + high) // 2
            if uniforms[i] < totals[middle]:
                high = middle
            else:
                low = middle + 1
        entries[i] = low
    return entries


@kernel
def expectations(
    offsets: Ints, successors: Ints, probabilities: Floats, rows: Ints, values: Floats
) -> Floats:
    """[K, len(rows)]: the mean of each row of `values` under the given lotteries."""
    means = np.empty((len(values), len(rows)))
    for k in range(len(values)):
        for i in range(len(rows)):
            mean = 0.0
            for entry in range(offsets[rows[i]], offsets[rows[i] + 1]):
                mean += probabilities[entry] * values[k, successors[entry]]
            means[k, i] = mean
    return means


@kernel
def add_continuations(rewards: Floats, targets: Ints, values: Floats, discount: float) -> Floats:
    """[K, cells]: each cell's reward plus the discounted value of where it leads."""
    payoffs = np.empty((len(values), len(rewards)))
    for k in range(len(values)):
        for cell in range(len(rewards)):
            payoffs[k, cell] = rewards[cell] + discount * values[k, targets[cell]]
    return payoffs


@kernel
def heights(offsets: Ints, targets: Ints) -> Ints:
    """The longest path from each vertex of a graph. If it has a cycle: one vertex on it, as ~v."""
    count = len(offsets) - 1
    height = np.full(count, -1)  # -1 unvisited, -2 on the path
    cursor = offsets[:-1].copy()
    longest = np.zeros(count, np.int64)
    path = np.empty(count, np.int64)
    for root in range(count):
        if height[root] >= 0:
            continue
        depth, path[0], height[root] = 0, root, -2
        while depth >= 0:
            vertex = path[depth]
            if cursor[vertex] == offsets[vertex + 1]:
                height[vertex] = longest[vertex]
                depth -= 1
                continue
            target = targets[cursor[vertex]]
            if target >= 0 and height[target] == -2:
                return np.full(1, ~min(target, vertex))
            if target >= 0 and height[target] == -1:
                depth += 1
                path[depth], height[target] = target, -2
                continue
            longest[vertex] = max(longest[vertex], 1 + (height[target] if target >= 0 else 0))
            cursor[vertex] += 1
    return height
