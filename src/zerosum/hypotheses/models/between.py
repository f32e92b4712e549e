"""The games between one model and its rivals, any of which may be the truth of a coarse grid.

In the game of weight t, each transition follows the rival with chance t and the model otherwise.
If that game is the truth, the model's likelihood over its own is a supermartingale, which ever
reaches 1 / q with chance at most q (Ville's inequality). The log of that ratio is convex in t and
0 at t = 0, so the weights that the data allow are an interval from 0.
"""

from collections.abc import Callable

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.hypotheses.models.index import START
from zerosum.hypotheses.models.likelihood import chances
from zerosum.hypotheses.models.stack import Stack
from zerosum.hypotheses.models.transitions import TransitionCounts, run_starts
from zerosum.hypotheses.models.witnesses import Witnesses

# Weights are bisected in the logarithm. More halvings save up to 3% of the episodes, and cost time.
_LEAST_LOG_WEIGHT, _HALVINGS = -32.0, 11

LogEvidence = Callable[[Floats], Floats]  # against each rival's game of the given weight


def largest_weights(
    witnesses: Witnesses, model: int, rivals: Ints, observed: TransitionCounts, limit: float
) -> Floats:
    """[rivals]: a weight from which on the log evidence passes `limit`, or else 1."""
    tests = [_likelihood_ratio(witnesses, model, rivals, observed)]
    if witnesses.noise:  # the likelihood then says nothing of rewards
        tests.append(_hoeffding_ratio(witnesses, model, rivals, observed))
    low, high = np.full(len(rivals), _LEAST_LOG_WEIGHT), np.zeros(len(rivals))
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        evidence = np.max([test(np.exp2(middle)) for test in tests], axis=0)
        refuted = evidence >= limit + np.log(len(tests))
        low, high = np.where(refuted, low, middle), np.where(refuted, middle, high)
    return np.exp2(high)


def _likelihood_ratio(
    witnesses: Witnesses, model: int, rivals: Ints, observed: TransitionCounts
) -> LogEvidence:
    stack, noise = witnesses.stack, witnesses.noise
    pooled = _pooled_over_steps(stack, observed)
    pooled = pooled.with_mean_rewards() if noise else pooled
    found = chances(stack, np.append(model, rivals), pooled, noise)[0]
    # What the model rules out refutes it, which is for the test of fit to find.
    excess = found[1:] / np.maximum(found[0], 1e-100) - 1
    return lambda weights: -np.log1p(weights[:, None] * excess) @ pooled.counts


def _pooled_over_steps(stack: Stack, observed: TransitionCounts) -> TransitionCounts:
    """Steps with the same transition laws count as the first of them. The last stays apart."""
    offsets = stack.offsets[:START]
    firsts = np.append(np.searchsorted(offsets, offsets[:-1]), [len(offsets) - 1, START])
    return TransitionCounts.merge(observed._replace(steps=firsts[observed.steps]))


def _hoeffding_ratio(
    witnesses: Witnesses, model: int, rivals: Ints, observed: TransitionCounts
) -> LogEvidence:
    """The same ratio for a normal law of r + V(x'), with Hoeffding's bound as its variance."""
    information, score = np.zeros((2, len(rivals)))
    for step, own in observed.by_step():
        firsts = run_starts(own.cells)
        (means,), (widths,) = witnesses.predict(step, np.append(model, rivals), own.cells[firsts])
        shifts = means[1:] - means[0]
        variances = (np.maximum(widths[1:], widths[0]) ** 2 + shifts**2) / 4
        slopes = shifts / (variances + witnesses.stack.rounding**2)
        information += (slopes * shifts) @ np.add.reduceat(own.counts, firsts)
        score -= slopes @ witnesses.misses(step, own, np.array([model])).sums[0, 0]
    return lambda weights: weights**2 * information / 2 - weights * score
