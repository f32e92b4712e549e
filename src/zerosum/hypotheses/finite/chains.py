"""The class that candidate models induce: one chain of functions for each model and backup.

Such a class is seldom complete, so a function's rivals are not the class's other functions, but
every model's backup of its successor. Chains never mix models, which keeps the policies to m.
"""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.hypotheses.finite.family import Path, Search, Threshold
from zerosum.hypotheses.finite.tally import Sample, Tally
from zerosum.hypotheses.models import Models
from zerosum.hypotheses.models.board import START, Strategies
from zerosum.hypotheses.models.stack import Induction
from zerosum.hypotheses.models.witnesses import log_evidence

_NUMBERS_AT_ONCE = 2**22
_POLICIES_REMEMBERED = 16
_FALSE_ALARMS = 0.01  # as a share of the failure probability; they withhold bounds, and no more


class Chain(NamedTuple):
    """Every model's values under one backup."""

    values: list[Floats]  # by step: [m, S + 1]
    roots: Floats
    widths: dict[int, Floats]  # by step, [m]: of r + V(x') in any one cell, if the model is true


class Chains:
    paired, complete = False, True

    def __init__(self, models: Models) -> None:
        self.stack, self.board, self.noise = models.stack, models.stack.board, models.noise
        self._responses = lru_cache(_POLICIES_REMEMBERED)(self._respond)

    @cached_property
    def _minimax(self) -> Chain:
        return self._chain(self.stack.equilibria[0])

    def hopes(self, seat: int, tally: Tally, threshold: Threshold) -> Search:
        return self._search(self._minimax, tally, threshold, truths=1)

    def strategies(self, seat: int, path: Path) -> Strategies:
        return [strategies[path[0]] for strategies in self.stack.equilibria[1][seat]]

    def fears(self, seat: int, fixed: Strategies, tally: Tally, threshold: Threshold) -> Search:
        chain = self._responses(seat, *(step.tobytes() for step in fixed))[0]
        return self._search(chain, tally, threshold, truths=len(self.stack))

    def answers(self, seat: int, fixed: Strategies, path: Path) -> Strategies:
        answers = self._responses(seat, *(step.tobytes() for step in fixed))[1]
        return [answer[path[0]] for answer in answers]

    def _respond(self, seat: int, *packed: bytes) -> tuple[Chain, Strategies]:
        fixed = [
            np.frombuffer(step).reshape(stage.legal[seat].shape)
            for step, stage in zip(packed, self.board.stages, strict=True)
        ]
        induction, answers = self.stack.responses(self.stack.everyone, seat, fixed)
        return self._chain(induction), answers

    def _chain(self, induction: Induction) -> Chain:
        stack, widths = self.stack, {}
        for step in stack.steps:
            cells = stack.all_cells(step)
            firsts, _, successors, rewards, _ = stack.outcomes(step, stack.everyone, cells)
            owners = stack.everyone.repeat(np.diff(firsts[:: len(cells)], append=len(rewards)))
            g = rewards + self.board.discount(step) * induction.values[step + 1][owners, successors]
            by_cell = np.maximum.reduceat(g, firsts) - np.minimum.reduceat(g, firsts)
            noise = 0 if step == START else 2 * self.noise
            widths[step] = by_cell.reshape(len(stack), -1).max(axis=1) + noise
        return Chain(induction.values, induction.roots, widths)

    def _search(self, chain: Chain, tally: Tally, threshold: Threshold, truths: int) -> Search:
        stack, strains, misfit = self.stack, np.zeros(len(self.stack)), np.zeros(len(self.stack))
        log_events = math.log(len(stack.steps) * max(len(stack) - 1, 1) * truths)
        slack = stack.rounding * len(stack.steps)
        for step, sample in tally.samples().items():
            if step not in stack.steps:
                continue
            excess, errors = self._losses(step, sample, chain.values[step + 1])
            own = threshold.strains(excess, sample, chain.widths[step], log_events, slack)
            n, variance = sample.visits, chain.widths[step][:, None] ** 2 / 4
            evidence = log_evidence(n * errors, n * variance, n * slack, 4 * variance + slack**2)
            strains, misfit = np.maximum(strains, own), np.maximum(misfit, evidence.max(axis=1))
        # Some model always beats its rivals at one step, so a wrong list must be caught cell by cell.
        cells = sum(len(stack.all_cells(step)) for step in stack.steps)
        limit = math.log(cells * truths / (_FALSE_ALARMS * threshold.failure_probability))
        return Search(strains, chain.roots, lambda root: (root,), plausible=misfit <= limit)

    def _losses(self, step: int, sample: Sample, following: Floats) -> tuple[Floats, Floats]:
        """Each model's loss on its own next values, less the least of any model's on them [m].

        Then its mean error in each cell [m, cells].
        """
        models, excess, own = self.stack.everyone, [], []
        pieces = min(1 + len(models) ** 2 * len(sample.cells) // _NUMBERS_AT_ONCE, len(models))
        for some in np.array_split(models, pieces):
            errors = self.stack.backups(step, models, sample.cells, following[some])
            errors -= sample.targets(following[some])
            own.append(errors[some, :, np.arange(len(some))])
            losses = sample.visits @ np.square(errors, out=errors)
            excess.append(losses[some, np.arange(len(some))] - losses.min(axis=0))
        return np.concatenate(excess), np.concatenate(own)
