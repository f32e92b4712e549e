"""Where actions push a state that otherwise drifts, all joint actions share one function.

If x' = F x + u_a + v_b + noise, playing (a, b) at x is like drifting from x + F^-1 (u_a + v_b).
The network is shown that point, so what is learned of one move carries over to the others.
"""

import numpy as np

from zerosum.arrays import Array, Floats, Ints

PERSISTENT = 0.5  # the least singular value of F along which the state counts as carried over
EXPLAINED = 0.5  # the share of what F leaves open that the actions must explain
MOST_PAIRS = MOST_INPUTS = 128  # every pair of actions costs a pass through the network
_MOVES_PER_UNKNOWN = 10


def fit_shifts(
    before: Array, after: Array, actions: tuple[Ints, Ints], counts: tuple[int, int]
) -> Floats | None:
    """[A, B, inputs], from moves between standardised states. None if the law does not fit."""
    moves, inputs = before.shape
    if counts[0] * counts[1] > MOST_PAIRS or inputs > MOST_INPUTS:
        return None
    if moves < _MOVES_PER_UNKNOWN * (inputs + sum(counts)):
        return None
    taken = [np.eye(count)[codes] for codes, count in zip(actions, counts, strict=True)]
    x, y = np.hstack([before, *taken]), after - after.mean(axis=0, dtype=float)
    x -= x.mean(axis=0)
    gram, cross = x.T @ x + 1e-6 * moves * np.eye(x.shape[1]), x.T @ y
    law = np.linalg.solve(gram, cross)
    drift = np.linalg.solve(gram[:inputs, :inputs], cross[:inputs])
    left, sizes, right = np.linalg.svd(law[:inputs])
    kept = sizes > PERSISTENT
    errors, open_by_drift = (
        (((y - fitted) @ right[kept].T) ** 2).sum() for fitted in (x @ law, x[:, :inputs] @ drift)
    )
    if errors >= (1 - EXPLAINED) * open_by_drift:
        return None
    pushes = law[inputs:] @ right[kept].T / sizes[kept] @ left[:, kept].T
    return pushes[: counts[0], None] + pushes[counts[0] :]
