"""How many steps and episodes an estimate takes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from zerosum.evaluation.measuring import Meter, OverBudget
from zerosum.games import PAD, SEATS, Playable, Transitions, UniformPolicy
from zerosum.games.spec import check_count
from zerosum.learners.budget import Budget

# The defaults for each policy. More find a stronger attack, or measure it better, and take longer.
_STEPS_IN_BATCHES, _MOST_NUMBERS, _STEPS_ONE_BY_ONE = 30_000_000, 2**31, 4_000_000
_STEPS_AGAINST_SEARCH = 60_000
_EPISODES, _LEARNER_STEPS = 20_000, 1_500_000  # of a learner
_CONTEST_STEPS = 50_000, 1_500_000  # those of training, between these unless it takes batches
_TEST_STEPS, _FEWEST_TESTS, _MOST_TESTS = 400_000, 100, 50_000
_RETESTS = 3
# If the default would keep the simulator busy for longer than the first, it is cut to the second.
# They lie far apart so that only a slow simulator's estimate depends on the clock.
_TOO_MANY_SECONDS, _SECONDS = 80, 30
# Scoring may simulate a quarter of a run's steps: this share for its history, and this for the
# attack. A quick simulator gives a short run more, as a weak attack would flatter it.
HISTORY_SHARE, _ATTACK_SHARE = 0.025, 0.19
_QUICK_FACTOR, _QUICK_STEPS, _FEW_SECONDS = 2, 100_000, 4
_TRAINING_SHARE, _CHOOSING_SHARE = 0.24, 0.05  # of the scoring's steps, for each policy
_THOROUGH_STEPS = 1_000_000  # of training, in a game too large for a table
_FEWEST_QUICK_TESTS = 8
_PILOT = 32  # episodes that show how long one is. More show it better, and leave fewer steps.
_TIMED, _TIMINGS = 16, 8  # states in a batch, and batches. More time a simulator better.
_CALL_SECONDS = 5e-4  # that any batch may take, which would make a small one look slow


@dataclass(frozen=True)
class Effort:
    """For each policy that is attacked."""

    steps: int  # to train its exploiters
    learning: Budget  # for a learner, which plays whole episodes
    test_episodes: int
    allowance: float = math.inf  # steps that the whole estimate must not pass
    # For choosing an attack, and again for testing it. One that searches costs many an episode.
    contest_steps: float = math.inf
    retests: int = 0  # how many times as long a second test may be

    @property
    def quick(self) -> bool:
        return self.allowance < math.inf

    @property
    def short(self) -> bool:
        """Whether it is too little for a large game."""
        return self.quick and self.steps < _THOROUGH_STEPS

    @property
    def most_training(self) -> float:
        """Trainers aim at `steps`, and may run over."""
        return 1.2 * _TRAINING_SHARE * self.allowance

    def budget(self, spent: int) -> Budget:
        """For a learner, after other trainers have spent so many steps."""
        return Budget(steps=max(self.steps - spent, 1)) if self.quick else self.learning

    def choosing(self) -> tuple[int, int, float]:
        """The episodes of every attack, those of the stronger ones, and the steps for all."""
        if self.quick:
            first = self.test_episodes // 50
        else:
            first = max(self.test_episodes // 16, min(self.test_episodes, _FEWEST_TESTS))
        steps = min(_CHOOSING_SHARE * self.allowance, self.contest_steps)
        return max(first, 2), self.test_episodes // 3, steps

    def tests(self, meter: Meter, cost: float) -> int:
        """`cost` is the steps of one episode of each chosen attack. Other tests may add as many."""
        count = int(min(self.test_episodes, (self.allowance - meter.steps) / (2.4 * cost)))
        if self.quick and count < _FEWEST_QUICK_TESTS:
            raise OverBudget
        return int(min(count, max(len(SEATS) * self.contest_steps / cost, _FEWEST_TESTS)))

    def more_tests(self, count: int, cost: float) -> int:
        """For a second test, if the first is too noisy; 0 if it could not be much longer."""
        more = int(min(self.retests * count, len(SEATS) * self.contest_steps / cost))
        return more if more >= 2 * count else 0


def named_effort(
    game: Playable,
    pilot: Callable[[int], Transitions],
    named: Budget | None,
    tests: Any,
    *,
    searches: bool,
) -> Effort:
    """What the user named, and defaults that suit the simulator for the rest.

    `pilot` plays so many episodes. `searches` says whether a policy does, and so is slow to ask.
    """
    tests = None if tests is None else check_count("test_episodes", tests, least=2)
    played = pilot(_PILOT // 8 if searches or named or not game.restartable else _PILOT)
    length = len(played.source) / played.episodes
    if named is None:
        steps: float = min(_default_steps(game), _STEPS_AGAINST_SEARCH if searches else math.inf)
        learning = Budget(_EPISODES, min(steps, _LEARNER_STEPS))
    else:  # each step of an episode may bring a trial of every reply
        replies = max((x[played.source] != PAD).sum(axis=1).mean() for x in played.view.legal)
        steps, learning = min(named.steps, named.episodes * length * (1 + replies)), named
    contest_steps = steps if steps > _STEPS_ONE_BY_ONE else float(np.clip(steps, *_CONTEST_STEPS))
    contest_steps = contest_steps if tests is None else math.inf
    retests = _RETESTS * (tests is None and named is None and game.restartable and not searches)
    if tests is None and named is not None and named.episodes < math.inf:
        tests = max(int(named.episodes) // 2, _FEWEST_TESTS)
    elif tests is None:
        most = _MOST_TESTS if game.restartable else _EPISODES // 2
        tests = int(np.clip(min(steps / 3, _TEST_STEPS) / length, _FEWEST_TESTS, most))
    return Effort(math.ceil(steps), learning, tests, contest_steps=contest_steps, retests=retests)


def _default_steps(game: Playable) -> int:
    dynamics, steps = game.environment().game, _STEPS_ONE_BY_ONE
    if not dynamics.restartable:
        return _LEARNER_STEPS
    if dynamics.in_batches and dynamics.reset(1, np.random.default_rng(0)).dtype != object:
        steps = min(_STEPS_IN_BATCHES, _MOST_NUMBERS // (game.spec.vector_size or 1))
    return affordable_steps(game, steps)


def affordable_steps(
    game: Playable, steps: int, too_many: float = _TOO_MANY_SECONDS, cut_to: float = _SECONDS
) -> int:
    """All of them, unless they take `too_many` seconds to simulate."""
    seconds = _seconds_for(game, steps, too_many)
    return steps if seconds <= too_many else int(steps * cut_to / seconds) + 1


def quick_allowance(game: Playable, run_steps: float, wanted: float | None) -> float:
    """The steps for an attack on a run's policies. `wanted` are taken if they are quick."""
    wanted = min(_QUICK_FACTOR * run_steps if wanted is None else wanted, _QUICK_STEPS)
    share = _ATTACK_SHARE * run_steps
    return wanted if wanted > share and is_quick(game, wanted) else share


def quick_effort(pilot: Callable[[int], Transitions], allowance: float, cutoff: int) -> Effort:
    played = pilot(int(np.clip(allowance / cutoff / 20, 1, _PILOT // 2)))
    tests = min(allowance / 10 * played.episodes / len(played.source), _MOST_TESTS)
    return Effort(int(_TRAINING_SHARE * allowance) + 1, Budget(), int(tests), allowance)


def is_quick(game: Playable, steps: float) -> bool:
    return _seconds_for(game, steps, _FEW_SECONDS) <= _FEW_SECONDS


def _seconds_for(game: Playable, steps: float, enough: float) -> float:
    """To simulate so many, by the quickest of a few batches, as the machine may be busy."""
    environment, rng = game.environment(), np.random.default_rng(0)
    count = int(min(steps / 2000 + 1, _TIMED if steps <= _STEPS_ONE_BY_ONE else 16 * _TIMED))
    count, times = min(count, game.spec.at_once or count), list[float]()
    while len(times) < _TIMINGS and (not times or sum(times) < _FEW_SECONDS / 2):
        view = environment.start(count, rng)
        a, b = (UniformPolicy(environment.spec, seat).draw(view, 0, rng) for seat in SEATS)
        began = time.perf_counter()
        environment.advance(view, np.zeros(count, np.int64), a, b, rng)
        times.append(max(time.perf_counter() - began - _CALL_SECONDS, 0))
        if times[-1] * steps / count <= enough:
            break
    return min(times) * steps / count
