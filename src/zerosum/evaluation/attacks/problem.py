"""The Markov decision process that a fixed policy leaves to its opponent.

The policy's probabilities are known and the simulator can be stepped from any state, so an attack
tries every reply against every action that the policy may play, and takes the mean over its mix.
Rewards, gains and values in this package are the attacker's own.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints, grown
from zerosum.evaluation.measuring import Meter, OverBudget
from zerosum.games import END, PAD, SIGNS, Policy, Spec, Transitions, View, play
from zerosum.games.episodes.transitions import joined
from zerosum.games.listing import Lister, UnlistableError
from zerosum.games.policies.functions import FunctionPolicy
from zerosum.games.ragged import sum_by
from zerosum.games.simulators.streams import RowStreams
from zerosum.games.states.numbering import Numbering, combined, hashes_of
from zerosum.games.states.restarting import restartable_states
from zerosum.games.states.view import no_actions
from zerosum.planning.q_functions import is_stationary

_NUMBERS_AT_ONCE = 2**19  # of the states stepped in one call: fewer calls against more memory
_SAMPLE = 256  # positions that show what the states are like
EPISODES_CHECKED = 2000  # for chance. More notice a rarer outcome, and waste more steps.
_SEARCH_SAMPLES = 4  # of each joint action, under chance. More choose better, and take longer.
# A discount for planning in a game without one, lest a plan put its reward off for ever. More is
# truer to the game, and converges more slowly.
_HASTE = 0.995

_MOST_PATHS = 48  # of a joint action that is listed. With more, samples tell more for the steps.

# Positions at which a user's function is asked twice, and its answers for a mix if those differ.
_CHECKED, _ASKINGS = 1000, 12

Cells = tuple[Ints, Ints, Ints]  # rows of a view, the policy's columns and the attacker's
Values = Callable[[View, Ints], Floats]  # of n positions, at steps [n]


class Successors(NamedTuple):
    """Of m transitions from some view's positions."""

    rows: Ints  # [m]: the position
    theirs: Ints  # [m]: the column of the policy's action
    replies: Ints  # [m]: the column of the attacker's
    rewards: Floats  # [m]
    going: Ints  # the transitions after which play goes on
    view: View  # where those lead
    steps: Ints
    weights: Floats  # [m]: 1 for a sample, and otherwise the outcome's probability


class Prior(NamedTuple):
    """What one attack has learned, for another to begin with."""

    policy: Policy
    values: Values
    payoffs: Callable[[View, Ints], Floats]  # [n, the policy's columns, the attacker's]


class Problem:
    """`seat` is the attacker's. `guide` is a policy for it, to follow where nothing is known."""

    def __init__(
        self, meter: Meter, policy: "Remembered", guide: "Remembered", rng: np.random.Generator
    ) -> None:
        self.meter, self.spec, self.rng = meter, meter.spec, rng
        self.seat, self.sign = guide.seat, SIGNS[guide.seat]
        self.discount = _HASTE if self.spec.open_ended else self.spec.discount
        self.timed = not (is_stationary(self.spec) and policy.stationary)
        self.policy, self.guide = policy, guide
        self.episodes = 0  # played in training
        self.has_chance = False  # whether the simulator has been seen to draw
        self.sample = meter.start(1, rng)  # some positions of play
        self.state_size = self.spec.vector_size or 1

    @property
    def sees_all(self) -> bool:
        """Whether the players see the simulator's own states, so that search gives nothing away."""
        return self.sample.raw is self.sample.observed

    def play(self, attacker: Policy, episodes: int) -> Transitions:
        pair = (self.policy, attacker) if self.seat else (attacker, self.policy)
        batches = list(play(self.meter, pair, episodes, self.rng))
        played = batches[0] if len(batches) == 1 else joined(batches)
        self.episodes += episodes
        self.sample = played.view.take(played.source[:: 1 + len(played.source) // _SAMPLE])
        if self.episodes - episodes < EPISODES_CHECKED and not self.has_chance:
            self._look_for_chance(played)
        self.meter.returns_seen = self.meter.returns_seen.including(played.returns)
        return played

    def _look_for_chance(self, played: Transitions) -> None:
        """Repeats some transitions, as chance may come from another source than our generator."""
        some = self.rng.permutation(len(played.source))[: 1 + len(played.source) // 4]
        source, target = played.source[some], played.target[some]
        a, b = (codes[some] for codes in played.actions)
        step = self.meter.advance(played.view.take(source), played.steps[source], a, b, self.rng)
        before, after = played.view.take(target[target != END]), step.view
        self.has_chance = not (
            np.array_equal(step.rewards, played.rewards[some]) and before.keys() == after.keys()
        )

    def cells(self, view: View, mixes: Array) -> Bools:
        """[n, the policy's columns, the attacker's]: the joint actions that can come up."""
        return (mixes > 0)[:, :, None] & (view.legal[self.seat] != PAD)[:, None]

    def successors(
        self,
        view: View,
        steps: Ints | None,
        cells: Bools,
        samples: int | Ints = 1,
        rng: np.random.Generator | None = None,
    ) -> Iterator[Successors]:
        """Steps each of the cells so many times, a batch at a time.

        Every reply meets the same draws of chance, so that their differences are measured better.
        `samples` may be by the policy's columns. Without `steps`, play goes on past any horizon,
        and the successors' legal actions may be missing.
        """
        rng, found = rng or self.rng, np.array(np.nonzero(cells.any(axis=2)))
        found = found.repeat(np.broadcast_to(samples, cells.shape[:2])[*found], axis=1)
        size = _NUMBERS_AT_ONCE // max(self.state_size, 8) + 1
        size = size if self.has_chance else size // cells.shape[2] + 1
        for first in range(0, found.shape[1], size):
            (rows, theirs), seed = found[:, first : first + size], int(rng.integers(2**63))
            replies, pairs = np.nonzero(cells[rows, theirs].T)
            for some in runs_of(replies) if self.has_chance else [slice(None)]:
                cell = rows[pairs[some]], theirs[pairs[some]], replies[some]
                own = np.random.default_rng(seed)
                if self.has_chance:
                    own = RowStreams.of(seed, combined(pairs[some], np.full(len(cell[0]), seed)))
                yield self._stepped(view, steps, cell, own)

    def _stepped(
        self, view: View, steps: Ints | None, cell: Cells, rng: np.random.Generator
    ) -> Successors:
        rows, before = cell[0], rng.bit_generator.state
        when = np.full(len(rows), self.spec.cutoff - 1) if steps is None else steps[rows]
        step = self.meter.advance(view.take(rows), when, *self._codes(view, cell), rng)
        self.has_chance |= rng.bit_generator.state != before
        going, after = np.flatnonzero(~step.terminated), step.view
        inside = when[going] + 1 < self.spec.cutoff
        if self.timed and steps is not None and not inside.all():
            going, after = going[inside], after.take(inside)
        rewards = self.sign * step.rewards
        return Successors(*cell, rewards, going, after, when[going] + 1, np.ones(len(rows)))

    def _codes(self, view: View, cell: Cells) -> tuple[Ints, Ints]:
        """Max's and min's."""
        rows, theirs, replies = cell
        first, second = (
            view.legal[1 - self.seat][rows, theirs],
            view.legal[self.seat][rows, replies],
        )
        return (first, second) if self.seat else (second, first)

    def listed(self, view: View, rows: Ints, theirs: Ints) -> Successors:
        """Every outcome of every reply, as `successors` has them without steps.

        Raises UnlistableError. A wrong listing can only weaken an attack, so it is not confirmed.
        """
        pairs, replies = np.nonzero(view.legal[self.seat][rows] != PAD)
        cell, lister = (rows[pairs], theirs[pairs], replies), Lister(self.meter.game, _MOST_PATHS)
        assert view.raw is not None
        found = lister.outcomes(view.raw[cell[0]], *self._codes(view, cell))
        self.meter.charge(lister.steps)
        going = np.flatnonzero(~found.over)
        after = self.meter.game.view(found.successors[going], no_actions(len(going)))
        rows, theirs, replies = (x[found.row] for x in cell)
        rewards = self.sign * found.rewards
        return Successors(
            rows, theirs, replies, rewards, going, after, 0 * going, found.probabilities
        )

    def listing_cost(self, positions: int) -> float:
        """The steps to list a joint action; infinite unless some can be listed, and twice alike."""
        view, seen = self.sample.take(slice(None, None, 1 + len(self.sample) // positions)), []
        theirs = (view.legal[1 - self.seat] != PAD).argmax(axis=1)
        with suppress(UnlistableError, OverBudget):
            for _ in range(2):
                began = self.meter.steps
                found = self.listed(view, np.arange(len(view)), theirs)
                seen.append((found.rewards.tolist(), found.view.keys()))
            if seen[0] == seen[1] and found.weights.min() < 1:
                return float((self.meter.steps - began) / found.weights.sum())
        return math.inf

    def earned(self, found: Successors, values: Values) -> Floats:
        """By each of the transitions, and then by `values`."""
        earned = found.rewards.copy()
        if len(found.going):
            earned[found.going] += self.discount * values(found.view, found.steps)
        return earned

    def gains(
        self,
        view: View,
        steps: Ints,
        values: Values,
        samples: int = 1,
        rng: np.random.Generator | None = None,
    ) -> Floats:
        """[n, columns]: what each reply earns in one step and then by `values`; -inf if illegal."""
        mixes, legal = self.policy.batch(view, steps), view.legal[self.seat]
        gains = np.zeros(legal.size)
        for found in self.successors(view, steps, self.cells(view, mixes), samples, rng):
            shares = mixes[found.rows, found.theirs] * self.earned(found, values) / samples
            gains += sum_by(found.rows * legal.shape[1] + found.replies, shares, legal.size)
        return np.where(legal != PAD, gains.reshape(legal.shape), -np.inf)


class Trainer(ABC):
    """One way to train an exploiter."""

    hypotheses: str  # the kind of function that it fits

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def rounds(self, steps: int) -> Iterator[None]:
        """Simulate about so many steps, or fewer if more would not help. Pauses between rounds."""

    @abstractmethod
    def exploiters(self) -> dict[str, Policy]:
        """By name, with the likely strongest first. Later rounds do not change them."""


class ByRow(Policy):
    """A policy that takes positions at any steps at once."""

    def weights(self, view: View, step: int) -> Floats:
        return self.weights_by_row(view, np.full(len(view), step))


class Remembered(ByRow):
    """Asks a costly policy only once about each position of one environment."""

    def __init__(self, policy: Policy, spec: Spec) -> None:
        super().__init__(spec, policy.seat, stationary=policy.stationary)
        self.policy, self._numbers = policy, Numbering()
        self._table, self._remembers = np.zeros((0, 0)), True
        self._draws, self._unchecked = False, _CHECKED * isinstance(policy, FunctionPolicy)

    @property
    def in_tests(self) -> Policy:
        """A user's function may draw an action itself, and an exploiter must not know the draw."""
        return self.policy if isinstance(self.policy, FunctionPolicy) else self

    def expect_no_repeats(self) -> None:
        """States that are not vectors must be kept to be known again, which fills the memory."""
        self._remembers = self.spec.vector_size is not None

    def weights_by_row(self, view: View, steps: Ints) -> Floats:
        if view.raw is None:  # asked from outside play, where the columns may differ
            return self.policy.batch(view, steps)
        if not self._remembers:
            return self._asked(view, steps)
        width = view.legal[self.seat].shape[1]
        hashes = combined(hashes_of(view, self.spec.states), steps * (not self.stationary))
        numbers, new = self._numbers.add_new(hashes)
        self._table = grown(self._table, (len(self._numbers), width))
        if len(new):
            self._table[numbers[new], :width] = self._asked(view.take(new), steps[new])
        return self._table[numbers, :width]

    def _asked(self, view: View, steps: Ints) -> Floats:
        """If a user's function draws its action itself, the mean of its answers is its mix."""
        mixes = self.policy.batch(view, steps)
        if self._unchecked > 0 and not self._draws:
            repeats = _ASKINGS if self._unchecked == _CHECKED else 1  # there may be no other state
            self._draws = any(
                (mixes != self.policy.batch(view, steps)).any() for _ in range(repeats)
            )
            self._unchecked -= len(view)
        if self._draws:
            mixes = np.mean([self.policy.batch(view, steps) for _ in range(_ASKINGS)], axis=0)
        return mixes


class Greedy(ByRow):
    """Plays the reply of greatest gain. `gains` gives them in a view's columns."""

    def __init__(self, problem: Problem, gains: Callable[[View, Ints], Floats]) -> None:
        super().__init__(problem.spec, problem.seat, stationary=not problem.timed)
        self.gains = gains

    def weights_by_row(self, view: View, steps: Ints) -> Floats:
        gains = np.where(view.legal[self.seat] != PAD, self.gains(view, steps), -np.inf)
        return 1.0 * (gains == gains.max(axis=1, keepdims=True))


class Exploring(ByRow):
    """Deviates from a policy to uniform play. Each episode has a rate of its own."""

    def __init__(self, policy: Policy, most: float, rng: np.random.Generator) -> None:
        super().__init__(policy.spec, policy.seat, stationary=policy.stationary)
        self.policy, self.rates = policy, most * rng.random(1021) ** 3

    def weights_by_row(self, view: View, steps: Ints) -> Floats:
        assert view.episodes is not None
        rates, legal = self.rates[view.episodes % len(self.rates), None], view.legal[self.seat] >= 0
        uniform = legal / legal.sum(axis=1, keepdims=True)
        return (1 - rates) * self.policy.batch(view, steps) + rates * uniform


def searching(problem: Problem, values: Values) -> Policy:
    """Tries every reply in the simulator at each decision, with `values` for what follows."""
    samples = _SEARCH_SAMPLES if problem.has_chance else 1
    return Greedy(problem, partial(_searched, problem, values, samples))


def _searched(problem: Problem, values: Values, samples: int, view: View, steps: Ints) -> Floats:
    own, seat = problem.meter.at(restartable_states(view, problem.sample)), problem.seat
    gains = problem.gains(own, steps, values, samples, np.random.default_rng(0))
    same = view.legal[seat][:, :, None] == own.legal[seat][:, None]
    return np.where(same, gains[:, None], -np.inf).max(axis=2)


def runs_of(numbers: Ints) -> list[slice]:
    """The stretches of equal numbers, such as the steps of whole episodes."""
    ends = np.flatnonzero(np.diff(numbers)) + 1
    return [slice(*pair) for pair in pairwise([0, *ends.tolist(), len(numbers)])]
