"""All that squared Bellman losses need of the data: counts of transitions, and sums of rewards."""

from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints
from zerosum.games.ragged import offsets_of
from zerosum.hypotheses.models.index import START, StateActionIndex
from zerosum.hypotheses.models.transitions import NO_TRANSITIONS, TransitionCounts, run_starts
from zerosum.hypotheses.ranges import SeenRange


class Sample(NamedTuple):
    """The cells of one step that were visited."""

    cells: Ints
    visits: Floats
    rewards: Floats  # means
    flows: Any  # [cells, S + 1], sparse: the share of visits that led to each state
    discount: float

    def targets(self, following: Floats) -> Floats:
        """[cells, J]: the mean of r + V(x') for each of the next values [J, S + 1]."""
        return self.rewards[:, None] + self.discount * (self.flows @ following.T)


class Tally:
    """The counts so far, laid out by step as the losses read them."""

    def __init__(self, index: StateActionIndex) -> None:
        self.index, self.observed = index, NO_TRANSITIONS
        self.reward_range = SeenRange()
        self._samples: dict[int, Sample] | None = None

    def add(self, observed: TransitionCounts) -> None:
        self.observed = TransitionCounts.merge(self.observed, observed).with_mean_rewards()
        self.reward_range = self.reward_range.including(observed.rewards[observed.steps != START])
        self._samples = None

    def samples(self) -> dict[int, Sample]:
        """By step, for those that were reached."""
        if self._samples is None:
            self._samples = {step: self._sample(step, own) for step, own in self.observed.by_step()}
        return self._samples

    def _sample(self, step: int, observed: TransitionCounts) -> Sample:
        from scipy import sparse

        firsts = run_starts(observed.cells)
        edges = np.append(firsts, len(observed.cells))
        visits = np.add.reduceat(observed.counts, firsts)
        shares = observed.counts / visits.repeat(np.diff(edges))
        shape = len(firsts), self.index.end + 1
        return Sample(
            observed.cells[firsts],
            visits,
            np.add.reduceat(shares * observed.rewards, firsts),
            sparse.csr_array((shares, observed.successors, edges), shape),
            self.index.discount(step),
        )

    def to_arrays(self) -> Arrays:
        return {**self.observed._asdict(), "reward_range": np.array(self.reward_range)}

    def restore(self, arrays: Arrays) -> None:
        if "keys" in arrays:
            arrays = self._from_packed_keys(arrays)
        self.observed = TransitionCounts._make(arrays[name] for name in TransitionCounts._fields)
        self.reward_range, self._samples = SeenRange.from_array(arrays["reward_range"]), None

    def _from_packed_keys(self, arrays: Arrays) -> Arrays:
        """Version 0.1.0 packed step, cell and successor into one key, and summed the rewards."""
        firsts = offsets_of(np.array([1, *(stage.playable.size for stage in self.index.stages)]))
        cells, successors = np.divmod(arrays["keys"], self.index.end + 1)
        places = np.searchsorted(firsts, cells, side="right") - 1
        return arrays | {
            "steps": places + START,
            "cells": cells - firsts[places],
            "successors": successors,
            "rewards": arrays["rewards"] / arrays["counts"],
        }
