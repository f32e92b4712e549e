"""Where the dynamics ignore the clock, a transition says as much about every other step."""

import numpy as np

from zerosum.arrays import Ints
from zerosum.games import PAD
from zerosum.hypotheses.neural.novelty import Novelty
from zerosum.hypotheses.neural.replay import RingReplay, Rows

_POSITIONS, _MOST_NUMBERS = 2048, 512  # more find the step in a state more surely, and take longer


def timelessness(replay: RingReplay, novelty: Novelty) -> float:
    """The share of the steps' variance that no linear function of the states explains.

    It is 0 where a state holds its step. Other steps never meet that state, and need no values.
    """
    seen = replay.take(np.random.default_rng(0).integers(len(replay), size=_POSITIONS)).seen
    numbers, steps = novelty.numbers(seen).astype(np.float64), seen.steps - seen.steps.mean()
    if not steps.any() or numbers.shape[1] > _MOST_NUMBERS:
        return 0.0
    numbers -= numbers.mean(axis=0)
    numbers /= np.where(numbers.any(axis=0), numbers.std(axis=0), 1)
    weights = np.linalg.solve(numbers.T @ numbers + np.eye(numbers.shape[1]), numbers.T @ steps)
    return float((steps - numbers @ weights).var() / steps.var())


def at_steps(rows: Rows, steps: Ints, horizon: int) -> Rows:
    """The rows as if played at those steps."""
    # What followed the last step was not kept.
    lost = (rows.seen.steps == horizon - 1) & (steps != horizon - 1)
    return rows._replace(
        seen=rows.seen._replace(steps=steps.astype(np.int32)),
        actions=np.where(lost[:, None], PAD, rows.actions),
        goes_on=rows.goes_on & (steps < horizon - 1),
    )


def shifted(rows: Rows, share: float, horizon: int, rng: np.random.Generator) -> Rows:
    """Moves that share of the episodes in time. One that passes the horizon goes on from step 0."""
    episodes = np.cumsum(np.append(False, ~rows.goes_on[:-1]))
    shifts = rng.integers(horizon, size=episodes[-1] + 1) * (rng.random(episodes[-1] + 1) < share)
    return at_steps(rows, (rows.seen.steps + shifts[episodes]) % horizon, horizon)
