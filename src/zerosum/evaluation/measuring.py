"""Returns of sampled episodes: what they cost, and the intervals of their means."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.games import Environment, Policy, Step, View, play
from zerosum.games.simulators.streams import RowStreams
from zerosum.games.states.numbering import combined
from zerosum.hypotheses.ranges import SeenRange


class Measured(NamedTuple):
    """A mean over test episodes. The interval covers their chance alone."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:.4g} ± {max(self.high - self.mean, self.mean - self.low):.2g}"


def measured(returns: Floats, confidence: float, possible: tuple[float, float]) -> Measured:
    """Student's interval, widened for a return that is `possible` but too rare to have come up.

    n episodes may all miss an event of chance log(2 / (1 - confidence)) / n: the rule of three.
    """
    from scipy.special import stdtrit

    count, mean = len(returns), float(returns.mean())
    margin = stdtrit(count - 1, (1 + confidence) / 2) * returns.std(ddof=1) / math.sqrt(count)
    missed = 1 - ((1 - confidence) / 2) ** (1 / count)
    below, above = missed * (mean - possible[0]), missed * (possible[1] - mean)
    return Measured(mean, mean - float(max(margin, below)), mean + float(max(margin, above)))


class OverBudget(Exception):
    """A step would have passed a meter's limit."""


class Meter(Environment):
    """An environment that keeps account of what is simulated in it."""

    def __init__(self, environment: Environment) -> None:
        self.environment, self.game, self.spec = environment, environment.game, environment.spec
        self.steps, self.limit = 0, math.inf
        self.returns_seen = SeenRange()
        self.cut_short = False  # whether the environment stopped an episode before its end

    @contextmanager
    def within(self, steps: float) -> Iterator[None]:
        """Allows at most so many more, for a while."""
        limit, self.limit = self.limit, min(self.limit, self.steps + steps)
        try:
            yield
        finally:
            self.limit = limit

    def charge(self, steps: int) -> None:
        if self.steps + steps > self.limit:
            raise OverBudget
        self.steps += steps

    def start(self, count: int, rng: np.random.Generator) -> View:
        return self.environment.start(count, rng)

    def at(self, states: Array) -> View:
        return self.environment.at(states)

    def playable(self, view: View) -> Bools:
        return self.environment.playable(view)

    def advance(self, view: View, steps: Ints, a: Ints, b: Ints, rng: np.random.Generator) -> Step:
        self.charge(len(a))
        step = self.environment.advance(view, steps, a, b, rng)
        if step.truncated is not None:
            early = steps[~step.terminated] + 1 < self.spec.cutoff
            self.cut_short |= bool((step.truncated & early).any())
        return step


class _SameLuck(Meter):
    """Each step of each episode has its own draws, whatever was drawn before it."""

    def __init__(self, environment: Environment, seed: int) -> None:
        super().__init__(environment)
        self.seed = seed

    def advance(self, view: View, steps: Ints, a: Ints, b: Ints, rng: np.random.Generator) -> Step:
        assert view.episodes is not None
        hashes = combined(np.full(len(a), self.seed), view.episodes, steps)
        return super().advance(view, steps, a, b, RowStreams.of(int(rng.integers(2**63)), hashes))


def returns_of(
    environment: Environment, pair: tuple[Policy, Policy], count: int, seed: tuple[int, ...]
) -> Floats:
    """Max's returns. Pairs that are given one seed meet the same luck, so far as they can."""
    returns, spec, rng = [], environment.spec, np.random.default_rng(seed)
    if not environment.game.in_batches:
        environment = _SameLuck(environment, int(rng.integers(2**63)))
    for batch in play(environment, pair, count, rng):
        returns.append(batch.returns)
        if spec.open_ended and batch.steps.max() >= spec.cutoff:
            warnings.warn(
                f"some episodes were cut at the limit of {spec.cutoff:,} steps, and count only "
                "what they had collected by then",
                RuntimeWarning,
                stacklevel=1,
            )
    return np.concatenate(returns)
