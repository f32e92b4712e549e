"""What `target=` measures: NashConv where it is known, and else an estimate's upper end."""

from zerosum.evaluation.estimating import quick_estimate
from zerosum.games import Playable
from zerosum.learners.protocol import Pair
from zerosum.learners.scoring import Evaluator
from zerosum.learners.target import Target

# How much a run grows between checks. Less overshoots less, and spends more time on checks; an
# estimate may simulate only a share of the steps since the last, so it needs long gaps.
_EXACT_GROWTH, _ESTIMATE_GROWTH = 0.2, 1.0
_LEAST_TESTS = 100  # episodes. Fewer let a run stop sooner, on the word of a weaker attack.


def target_of(level: float, game: Playable, evaluator: Evaluator | None, seed: int) -> Target:
    if evaluator is not None:
        return Target(
            level, lambda pair, _: evaluator.score(pair)["nash_conv"], "NashConv", _EXACT_GROWTH
        )

    def upper_end(pair: Pair, steps: int) -> float | None:
        found = target.estimate = quick_estimate(game, pair, steps, seed)
        enough = found and found.conclusive and found.test_episodes >= _LEAST_TESTS
        return found.gap_found.high if found and found.gap_found and enough else None

    target = Target(level, upper_end, "the estimate's upper end", _ESTIMATE_GROWTH)
    return target
