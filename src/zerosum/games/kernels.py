"""Compiled loops over tables and batches. Callers check their input; -1 is END, PAD or UNKNOWN."""

import numpy as np
from numpy import uintp

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.compiling import kernel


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
    for i, row in enumerate(rows):
        first, length, j = offsets[row], offsets[row + 1] - offsets[row], 0
        while j < width:  # a range would be set up for vectors, at a loss on short rows
            padded[i, uintp(j)] = values[uintp(first + j)] if j < length else -1
            j += 1
    return padded


@kernel
def align(offsets: Ints, actions: Array, weights: Floats, rows: Ints, legal: Ints) -> Floats:
    """Each row's weights under the columns of `legal` that hold their actions."""
    count, width = legal.shape
    aligned = np.zeros((count, width))
    for i in range(count):
        if rows[i] < 0:
            continue
        column = 0  # the search goes on after the last match, so like orders take one pass
        for entry in range(uintp(offsets[rows[i]]), uintp(offsets[rows[i] + 1])):
            for _ in range(width):
                here, column = column, column + 1 if column + 1 < width else 0
                if legal[i, uintp(here)] == actions[entry]:
                    aligned[i, uintp(here)] = weights[entry]
                    break
    return aligned


@kernel
def normalise(weights: Floats, legal: Ints) -> tuple[Floats, int]:
    """Each row as a distribution over its legal columns: uniform if they have no weight.

    Also the first row with a weight that is NaN, infinite or negative beyond rounding, or -1.
    """
    chances = np.zeros(legal.shape)
    for i in range(len(legal)):
        total, least, choices = 0.0, 0.0, 0
        for j in range(legal.shape[1]):
            if legal[i, j] >= 0:
                least = min(least, weights[i, j])
                chances[i, j] = 0.0 if weights[i, j] < 0 else weights[i, j]
                total += chances[i, j]
                choices += 1
        if not (total < np.inf and least >= -1e-9 * total):
            return chances, i
        for j in range(legal.shape[1]):
            if legal[i, j] >= 0:
                chances[i, j] = chances[i, j] / total if total > 0 else 1.0 / choices
    return chances, -1


@kernel
def _place_in_row(offsets: Ints, values: Ints, row: int, sought: int) -> int:
    first, length = offsets[row], offsets[row + 1] - offsets[row]
    if 0 <= sought < length and values[first + sought] == sought:
        return sought  # as it is wherever all actions are legal
    for place in range(length):
        if values[first + place] == sought:
            return place
    return -1


@kernel
def cells_played(
    first: tuple[Ints, Ints],
    second: tuple[Ints, Ints],
    cell_offsets: Ints,
    nodes: Ints,
    a: Ints,
    b: Ints,
) -> tuple[Ints, int]:
    """From each seat's ragged (offsets, actions). Also the first row with an illegal one, or -1."""
    cells = np.empty(len(nodes), np.int64)
    for i, node in enumerate(nodes):
        row = _place_in_row(first[0], first[1], node, a[i])
        column = _place_in_row(second[0], second[1], node, b[i])
        if row < 0 or column < 0:
            return cells, i
        cells[i] = cell_offsets[node] + row * (second[0][node + 1] - second[0][node]) + column
    return cells, -1


@kernel
def draw_actions(probabilities: Floats, legal: Ints, uniforms: Floats) -> Ints:
    """The code in the column that `draw_columns` picks."""
    columns = draw_columns(probabilities, uniforms)
    codes = np.empty(len(columns), np.int32)
    for i, column in enumerate(columns):
        codes[i] = legal[i, column]
    return codes


@kernel
def keep_support(lengths: Ints, actions: Ints, weights: Floats) -> tuple[Ints, Array, Floats]:
    """Ragged strategies without their zeros: lengths, actions and weights."""
    kept_lengths = np.empty(len(lengths), np.int32)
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
        left, column = uniforms[i], 0
        for j in range(probabilities.shape[1]):
            # Arithmetic in place of a branch, which could not be predicted.
            column = max(column, j * ((probabilities[i, j] > 0) & (left >= 0)))
            left -= probabilities[i, j]
        columns[i] = column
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
def postorder(offsets: Ints, targets: Ints, strict: bool) -> Ints:
    """A graph's vertices, each after those that it leads to, but for edges that close a cycle.

    If `strict`, the first such edge ends the search, with [~v] for the lesser of its two ends.
    """
    count = len(offsets) - 1
    order, path = np.empty(count, np.int64), np.empty(count, np.int64)
    cursor = np.empty(count, np.int64)  # the next edge of each vertex on the path
    seen, finished = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    done = 0
    for root in range(count):
        depth = -1 if seen[root] else 0
        path[0], cursor[0], seen[root] = root, offsets[root], True
        while depth >= 0:
            vertex, edge = path[depth], cursor[depth]
            if edge == offsets[vertex + 1]:
                order[done], finished[vertex] = vertex, True
                done, depth = done + 1, depth - 1
                continue
            target, cursor[depth] = targets[edge], edge + 1
            if target >= 0 and not seen[target]:
                depth += 1
                path[depth], cursor[depth], seen[target] = target, offsets[target], True
            elif strict and target >= 0 and not finished[target]:
                order[0] = ~min(target, vertex)
                return order[:1]
    return order


@kernel
def heights(offsets: Ints, targets: Ints, order: Ints) -> Ints:
    """The longest path from each vertex of a graph without cycles, given its postorder."""
    height = np.zeros(len(order) + 1, np.int64)
    height[-1] = -1  # an edge to END is no step
    for vertex in order:
        for edge in range(offsets[vertex], offsets[vertex + 1]):
            height[vertex] = max(height[vertex], height[targets[edge]] + 1)
    return height[:-1]


@kernel
def count_legal(mask: Bools) -> Ints:
    """The sum of each column, several times as fast as NumPy adds truth values."""
    counts = np.zeros(mask.shape[1], np.int64)
    for action in range(len(mask)):
        for i in range(len(counts)):
            counts[i] += mask[action, i]
    return counts


@kernel
def legal_rows(mask: Bools, width: int) -> Ints:
    """The legal actions of each column of a mask [A, N], as rows [N, width] filled up with PAD."""
    rows = np.empty(mask.shape[1] * width + 1, np.int32)
    for i in range(mask.shape[1]):
        filled = i * width
        for action in range(len(mask)):
            rows[uintp(filled)] = action
            filled += mask[action, i]
        for entry in range(filled, (i + 1) * width):
            rows[uintp(entry)] = -1
    return rows[:-1].reshape(mask.shape[1], width)


@kernel
def unpad_moves(targets: Ints, rewards: Floats, rows: Ints, columns: Ints) -> tuple[Ints, Floats]:
    """Arrays [A, B, N] as N games of the given shapes, end to end and each row-major."""
    flat_targets, flat_rewards = np.empty(targets.size, np.int64), np.empty(targets.size)
    cell = 0
    for i in range(len(rows)):
        for a in range(rows[i]):
            for b in range(columns[i]):
                flat_targets[uintp(cell)] = targets[a, b, i]
                flat_rewards[uintp(cell)] = rewards[a, b, i]
                cell += 1
    return flat_targets[:cell], flat_rewards[:cell]


@kernel
def pack_outcomes(
    chances: Floats, successors: Ints, rewards: Floats, totals: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """Arrays [K, N] as the fields of N lotteries, without their impossible outcomes."""
    offsets, kept_successors = np.zeros(len(totals) + 1, np.int64), np.empty(chances.size, np.int64)
    kept_chances, kept_rewards = np.empty(chances.size), np.empty(chances.size)
    kept = 0
    for i in range(len(totals)):
        for k in range(len(chances)):
            kept_successors[kept], kept_rewards[kept] = successors[k, i], rewards[k, i]
            kept_chances[kept] = chances[k, i] / totals[i]
            kept += chances[k, i] > 0
        offsets[i + 1] = kept
    return offsets, kept_successors[:kept], kept_chances[:kept], kept_rewards[:kept]
