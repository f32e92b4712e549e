"""Kernels that turn masked batches into ragged ones, and their strategies back."""

from zerosum.arrays import Bools, Floats, Ints
from zerosum.compiling import kernel


@kernel
def pack(
    payoffs: Floats, max_legal: Bools, min_legal: Bools, flat: Floats, rows: Ints, columns: Ints
) -> int:
    """Copy the legal payoffs of [N, A, B] to `flat`, count the actions, and return the length."""
    at = 0
    for game in range(len(payoffs)):
        m = n = 0
        for j in range(payoffs.shape[2]):
            n += min_legal[game, j]
        for i in range(payoffs.shape[1]):
            if max_legal[game, i]:
                m += 1
                for j in range(payoffs.shape[2]):
                    # Writing every entry, and then overwriting some, spares a branch.
                    flat[at] = payoffs[game, i, j]
                    at += min_legal[game, j]
        rows[game], columns[game] = m, n
    return at


@kernel
def unpack(flat: Floats, legal: Bools, strategies: Floats) -> None:
    """Spread flat strategies over the legal entries of `strategies`, and zero the rest."""
    at = 0
    for k in range(len(legal)):
        strategies[k] = flat[min(at, len(flat) - 1)] * legal[k]
        at += legal[k]
