"""Steps a costly simulator on a pool of workers.

A batch is cut into shares by its length alone, and each share draws from a seed of its own. So no
result depends on which worker takes a share, on how many there are, or on how often it is tried.

A run without workers differs as another seed's would. The seed also goes to the global generators
and to any that the user's functions hold. Dask's threads share the global ones, and Dask itself
draws from `random`'s, so on a cluster a simulator that uses them may not repeat its run.

A batch has at most 120 shares; a network starts with 16 episodes side by side, and a table with
one. A lost worker's batch is played again, up to three times. Known games ignore workers, and
PettingZoo's and Gymnasium's environments refuse them.
"""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.games import Environment, Simulator, View
from zerosum.games.dynamics import Outcome
from zerosum.parallel.pools import Pool, Workers
from zerosum.parallel.shares import Parcel, Share, run_shares

MOST_SHARES = 120  # of a batch. More keep more workers busy, and cost a seeding and a call each.
_TRIES = 3  # more outlast more accidents, and give up later on a simulator that always crashes


class Crew:
    """Workers that hold one simulator. `opened` keeps their pool until the run ends."""

    def __init__(self, game: Simulator, pool: Pool, opened: ExitStack) -> None:
        self._parcel, self._pool, self._opened = Parcel.of(game.environment().game), pool, opened
        self._workers = self._new_workers()

    def _new_workers(self) -> Workers:
        executor, width = workers = self._opened.enter_context(self._pool())
        for _ in range(width):  # they start and load the game while this process goes on
            executor.submit(run_shares, self._parcel, [])
        return workers

    def run(self, shares: list[Share]) -> list[Any]:
        """Their results. A lost worker ends its pool, and a new one tries the batch again."""
        for attempt in range(_TRIES):
            try:
                if attempt:
                    self._workers = self._new_workers()
                with self._opened.pop_all() as pool:  # so that the pool sees any error
                    results = self._dealt(shares)
                    self._opened.push(pool.pop_all())
                return results
            except BrokenExecutor as error:
                cause = error
        raise RuntimeError(
            f"a worker died {_TRIES} times on one batch: the simulator crashes, or runs out of "
            "memory"
        ) from cause

    def _dealt(self, shares: list[Share]) -> list[Any]:
        executor, width = self._workers
        hands = [shares[first::width] for first in range(min(width, len(shares)))]
        label = self._parcel.label()
        futures: list[Any] = [executor.submit(run_shares, label, hand) for hand in hands]
        for place, hand in enumerate(hands):
            if futures[place].result() is None:  # a new worker, which lacks the game
                futures[place] = executor.submit(run_shares, self._parcel, hand)
        results: list[Any] = [None] * len(shares)
        for first, future in enumerate(futures):
            results[first::width] = future.result()
        return results


class OnWorkers(Environment):
    """Calls `reset` and `step` on the workers."""

    def __init__(self, environment: Environment, crew: Crew) -> None:
        super().__init__(environment.game)
        self.crew = crew

    def start(self, count: int, rng: np.random.Generator) -> View:
        shares = [Share(seed, rows.stop - rows.start) for seed, rows in _cut(count, rng)]
        return self.at(np.concatenate(self.crew.run(shares)))

    def _outcome(self, view: View, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        assert view.raw is not None
        actions: Array = np.column_stack([a, b])
        if self.spec.reader.by_row:  # each process numbers such actions as it meets them
            actions = np.column_stack(
                [(x == actions[:, [seat]]).argmax(axis=1) for seat, x in enumerate(view.legal)]
            )
        shares = [
            Share(seed, rows.stop - rows.start, view.raw[rows], actions[rows])
            for seed, rows in _cut(len(view), rng)
        ]
        states, rewards, over = map(np.concatenate, zip(*self.crew.run(shares), strict=True))
        return states, rewards, over


class SimulatorOnWorkers(Simulator):
    """For the play that scores a run, which would otherwise wait on one core."""

    def __init__(self, game: Simulator, crew: Crew) -> None:
        vars(self).update(vars(game))
        self.crew = crew

    def environment(self) -> Environment:
        return OnWorkers(super().environment(), self.crew)


def _cut(count: int, rng: np.random.Generator) -> Iterator[tuple[int, slice]]:
    """Each share's seed and rows."""
    shares = min(count, MOST_SHARES)
    edges = [count * share // shares for share in range(shares + 1)]
    seeds = rng.integers(2**63, size=shares).tolist()
    return zip(seeds, (slice(*ends) for ends in pairwise(edges)), strict=True)
