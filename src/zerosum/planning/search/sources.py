"""Where a search gets the outcomes of joint actions, and what they cost in simulated steps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.games import Environment, Playable, UniformPolicy, play
from zerosum.games.dynamics import Dynamics
from zerosum.games.listing import Lister, UnlistableError
from zerosum.games.listing.outcomes import LEAST_ROWS
from zerosum.games.states.view import no_actions

_MOST_PATHS = 24  # of a joint action. With more, samples tell more for the same steps.
# Random play shows how many paths there are. More of it sees more of the rules, and takes longer.
_PROBE_EPISODES, _PROBE_STEPS = 16, 400


class Asked(NamedTuple):
    """m joint actions, in order of their searches."""

    search: Ints  # [m]
    states: Array  # of some nodes
    node: Ints  # [m]: each one's row in `states`
    a: Ints  # action codes
    b: Ints


class Found(NamedTuple):
    row: Ints  # which joint action
    weights: Floats  # a probability, or 1 for a sample
    rewards: Floats
    successors: Array
    over: Bools


class Source(ABC):
    """What a search finds never depends on the others that are made beside it."""

    exact = True
    steps_each = 1  # the most that one joint action may cost
    least = 1  # joint actions that a call costs, however few it has

    @abstractmethod
    def outcomes(
        self, dynamics: Dynamics, asked: Asked, generators: Sequence[np.random.Generator]
    ) -> Found | None:
        """A joint action that is left out keeps its learned payoff."""


def source_of(game: Playable, environment: Environment, calls: int) -> Source:
    """Exact outcomes where the rules are known or can be listed within `calls`; else samples."""
    if game.known:
        return _Known()
    pair = UniformPolicy(environment.spec, 0), UniformPolicy(environment.spec, 1)
    played = next(play(environment, pair, _PROBE_EPISODES, rng := np.random.default_rng(0)))
    view = played.view.take(rng.choice(played.source, _PROBE_STEPS))
    a, b = (policy.draw(view, 0, rng) for policy in pair)
    assert view.raw is not None
    with suppress(UnlistableError):
        listed = _Listed(environment, view.raw, a, b)
        if 2 * listed.least * listed.steps_each <= calls:
            return listed
    return _Sampled()


class _Known(Source):
    def outcomes(
        self, dynamics: Dynamics, asked: Asked, generators: Sequence[np.random.Generator]
    ) -> Found:
        assert isinstance(dynamics, Playable)
        every = dynamics.expand(asked.states).outcomes()
        sizes = len(asked.states), *(int(x.max()) + 1 for x in (every.a, every.b))
        cells = np.ravel_multi_index((every.row, every.a, every.b), sizes)
        wanted = np.ravel_multi_index((asked.node, asked.a, asked.b), sizes)
        order = np.argsort(wanted)
        rows = order[np.searchsorted(wanted, cells, sorter=order).clip(max=len(order) - 1)]
        kept = wanted[rows] == cells
        parts = rows, every.probabilities, every.rewards, every.successors, every.over
        return Found(*(part[kept] for part in parts))


class _Listed(Source):
    def __init__(self, environment: Environment, states: Array, a: Ints, b: Ints) -> None:
        """Raises UnlistableError unless those transitions can be listed, and twice alike."""
        lister, seen = Lister(environment.game, _MOST_PATHS), []
        for _ in range(2):
            found = lister.outcomes(states, a, b)
            going = found.successors[~found.over]
            after = environment.game.view(going, no_actions(len(going)))
            seen.append((found.row.tolist(), found.rewards.tolist(), after.keys()))
        if seen[0] != seen[1]:
            raise UnlistableError("it has chance from another source than rng")
        self.in_lockstep = lister.in_lockstep
        self.paths = self.steps_each = int(np.bincount(found.row).max())
        if self.in_lockstep:  # all rows take every path that any of them has
            self.steps_each = self.paths = lister.steps // (2 * (len(a) + 1))
            self.least = LEAST_ROWS

    def outcomes(
        self, dynamics: Dynamics, asked: Asked, generators: Sequence[np.random.Generator]
    ) -> Found | None:
        found = self._of(dynamics, asked, np.arange(len(asked.a)))
        if found is not None or asked.search[0] == asked.search[-1]:
            return found
        parts = [self._of(dynamics, asked, rows) for rows in _by_search(asked)]
        return _joined([part for part in parts if part is not None])

    def _of(self, dynamics: Dynamics, asked: Asked, rows: Ints) -> Found | None:
        lister = Lister(dynamics, self.paths)
        lister.in_lockstep = self.in_lockstep
        with suppress(UnlistableError):
            found = lister.outcomes(asked.states[asked.node[rows]], asked.a[rows], asked.b[rows])
            return Found(rows[found.row], *found[1:5])
        return None


class _Sampled(Source):
    """A batched simulator's draws depend on the whole batch, so each search steps its own."""

    exact = False

    def outcomes(
        self, dynamics: Dynamics, asked: Asked, generators: Sequence[np.random.Generator]
    ) -> Found | None:
        parts = []
        for rows in _by_search(asked):
            rng = generators[asked.search[rows[0]]]
            successors, rewards, over = dynamics.step(
                asked.states[asked.node[rows]], asked.a[rows], asked.b[rows], rng
            )
            parts.append(Found(rows, np.ones(len(rows)), rewards, successors, over))
        return _joined(parts)


def _by_search(asked: Asked) -> list[Ints]:
    return np.split(np.arange(len(asked.a)), np.flatnonzero(np.diff(asked.search)) + 1)


def _joined(parts: Sequence[Found]) -> Found | None:
    return Found(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
