"""An attack for continuous states: backward induction on states that play has met.

Every joint action is stepped from each of those points, and the value of where it leads is a mean
over the nearest points (Ormoneit and Sen 2002). It needs no network, and so has other blind spots
than a network's. It is strong where a state is a few numbers.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from zerosum.arrays import Floats, Ints
from zerosum.compiling import kernel
from zerosum.evaluation.attacks.problem import Exploring, Greedy, Problem, Trainer, searching
from zerosum.games import PAD, Policy, View
from zerosum.games.ragged import sum_by

# Each of these trades the accuracy of the values against time.
_MOST_POINTS, _MOST_CELLS, _MOST_ASKED = 24_000, 2**20, 1_200_000  # the last, of the policy
_MOST_SWEEPS = 1000  # where one value serves all steps
_SAMPLES = 6  # of each joint action at a point, under chance
_KNOTS = 50  # steps at which a policy that depends on the step is asked about every point
_NEAREST, _SWEEPS = 4, 5  # neighbours, besides two for each number; and turns to weigh them
_LOCALITY = 1.5  # more favours the nearest points: sharper values, and less even ones
_EVERYWHERE = 0.1  # more spreads points evenly, and less gathers them where the values change
_SHARES = 0.15, 0.2, 0.25, 0.4  # of the points, by round. More rounds follow the exploiter better.
_GUIDED = 2  # rounds that follow the guide. More begin better, and find less that is new.
_CANDIDATES = 4  # positions played for each point that is kept
_DEVIATES = 0.8  # more covers more states, and fewer of those that matter


class Neighbours(Trainer):
    hypotheses = "Neighbours"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.exploiter: Policy = problem.guide

    def rounds(self, steps: int) -> Iterator[None]:
        problem, parts, began = self.problem, list[_Points](), self.problem.meter.steps
        pilot = problem.play(problem.guide, 2)
        length = len(pilot.source) / 2
        widths = [(legal[pilot.source] != PAD).sum(axis=1).mean() for legal in pilot.view.legal]
        cells = int(widths[0] * widths[1])
        samples = _SAMPLES if problem.has_chance else 1
        searched = 0 if problem.has_chance else cells // 2
        affordable = steps // (samples * cells + _CANDIDATES * (1 + searched))
        knots = 1 if problem.policy.stationary else min(_KNOTS, problem.spec.cutoff)
        stored = problem.timed * problem.spec.cutoff * (1 + problem.has_chance * int(max(widths)))
        asked = min(_MOST_ASKED, steps) // max(knots, stored // _KNOTS)
        total = min(_MOST_POINTS, _MOST_CELLS // (samples * cells), affordable, asked)
        values, rng = None, problem.rng
        for share in _SHARES:
            count = int(share * total) + 1
            usual = self.exploiter if len(parts) >= _GUIDED else problem.guide
            episodes = int(_CANDIDATES * count / length) + 1
            played = problem.play(Exploring(usual, _DEVIATES, rng), episodes)
            view, length = played.view.take(played.source), len(played.source) / episodes
            vectors, needs = _vectors(view), np.ones(len(view))
            if values is not None:
                needs = values.spread(vectors, played.steps[played.source])
                needs += _EVERYWHERE * needs.mean() + 1e-30
            rows = _spread_out(vectors, needs, count, rng)
            parts.append(_Points(problem, view.take(rows), knots, samples))
            values = _Values(problem, parts)
            # Under chance, the points' samples tell more than a few new ones would.
            self.exploiter = (
                Greedy(problem, values.gains) if samples > 1 else searching(problem, values)
            )
            yield
            if problem.meter.steps - began >= steps:
                return

    def exploiters(self) -> dict[str, Policy]:
        return {"nearest neighbours": self.exploiter}


def _vectors(view: View) -> Floats:
    assert view.spec.encoding is not None
    return view.spec.encoding.vectors(view.encodable())


def _scale_of(vectors: Floats) -> Floats:
    deviations = vectors.std(axis=0)
    return 1 / np.where(deviations > 0, deviations, 1)


def _spread_out(vectors: Floats, needs: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Rows, drawn in proportion to the room around them, as play crowds into a few places."""
    rows = np.unique(vectors, axis=0, return_index=True)[1]
    vectors = vectors[rows] * _scale_of(vectors)
    room = KDTree(vectors).query(vectors, [min(_NEAREST + 1, len(rows))], eps=1)[0][:, 0]
    return rows[np.argsort(-room * np.sqrt(needs[rows]) / rng.exponential(size=len(rows)))[:count]]


@kernel
def _interpolation(offsets: Floats) -> Floats:
    """Weights [n, k] on neighbours at offsets [n, k, d], whose mean offset is nearly 0.

    Weights by distance alone would move each state a little, and a planner would count on those
    moves. So they are tilted, an axis at a time, as local maximum-entropy weights are (Arroyo and
    Ortiz 2006).
    """
    count, near, size = offsets.shape
    weights = np.empty((count, near))
    for row in range(count):
        x, w = offsets[row], weights[row]
        for i in range(near):
            w[i] = 0.0
            for axis in range(size):
                w[i] += x[i, axis] ** 2
        least, scale = w[0], (w[0] + w[min(size, near - 1)]) / 2 + 1e-300
        for i in range(near):
            w[i] = np.exp(-_LOCALITY * (w[i] - least) / scale) + 1e-3
        for turn in range(_SWEEPS * size):
            total = mean = square = 0.0
            for i in range(near):
                along = x[i, turn % size]
                total, mean, square = total + w[i], mean + w[i] * along, square + w[i] * along**2
            pull = mean / (square + 0.01 * scale * total)
            for i in range(near):
                w[i] *= min(max(1 - pull * x[i, turn % size], 0.2), 3.0) / total
        total = w.sum()
        for i in range(near):
            w[i] /= total
    return weights


class _Points:
    """Some states, the policy's mixes there at `count` steps, and samples of each joint action."""

    def __init__(self, problem: Problem, view: View, count: int, samples: int) -> None:
        self.vectors, self.legal = _vectors(view), view.legal[problem.seat] != PAD
        self.codes, self.samples = view.legal[problem.seat], samples
        knots = ((np.arange(count) + 0.5) * problem.spec.cutoff / count).astype(int)
        self.mixes = [problem.policy.policy.batch(view, int(step)) for step in knots]
        cells = problem.cells(view, np.sum(self.mixes, axis=0))
        found = list(problem.successors(view, None, cells, samples))  # a point serves all steps
        self.rows, self.theirs, self.replies, self.rewards = (
            np.concatenate(column) for column in list(zip(*found, strict=True))[:4]
        )
        firsts = np.cumsum([0, *(len(x.rows) for x in found)])
        self.going = np.concatenate([at + x.going for at, x in zip(firsts, found, strict=False)])
        self.after = np.concatenate([_vectors(x.view) for x in found])

    def transitions(self, knot: int, landings: csr_array) -> tuple[Floats, csr_array]:
        """Each reply's mean reward, or -inf if it is illegal, and its chances of each point."""
        slots, size = self.replies * len(self.legal) + self.rows, self.legal.size
        shares = self.mixes[knot][self.rows, self.theirs] / self.samples
        rewards = np.where(
            self.legal.T.ravel(), sum_by(slots, shares * self.rewards, size), -np.inf
        )
        played = np.flatnonzero(shares[self.going])
        entries = shares[self.going[played]], (slots[self.going[played]], played)
        return rewards, csr_array(entries, (size, len(self.going))) @ landings


class _Values:
    def __init__(self, problem: Problem, parts: list[_Points]) -> None:
        vectors, cutoff = np.concatenate([part.vectors for part in parts]), problem.spec.cutoff
        cutoff = cutoff if problem.timed else min(cutoff, _MOST_SWEEPS)
        self.timed, self.scale = problem.timed, _scale_of(vectors)
        self.tree = KDTree(vectors * self.scale)
        landings = [self._weights(part.after) for part in parts]
        self.seat, actions = problem.seat, len(problem.spec.actions[problem.seat])
        self.table = np.zeros((cutoff + 1 if self.timed else 1, len(vectors)), np.float32)
        # Under chance, what each reply loses against the best, by code; NaN where it is illegal.
        kept = len(self.table) if parts[0].samples > 1 else 0
        self.losses = np.full((kept, len(vectors), actions + 1), np.nan, np.float32)
        values, knot = np.zeros(len(vectors)), -1
        firsts = np.cumsum([0, *(len(part.vectors) for part in parts)])
        for step in reversed(range(cutoff)):
            if knot != (knot := step * len(parts[0].mixes) // cutoff):
                models = [x.transitions(knot, own) for x, own in zip(parts, landings, strict=True)]
            later, values = values, np.empty(len(values))
            for part, first, (paid, chances) in zip(parts, firsts, models, strict=False):
                gains = (paid + problem.discount * (chances @ later)).reshape(part.codes.T.shape)
                rows = first + np.arange(len(part.codes))
                values[rows] = best = gains.max(axis=0)
                if kept:
                    self.losses[step * self.timed, rows, part.codes.T] = best - gains
            self.table[step * self.timed] = values

    def gains(self, view: View, steps: Ints) -> Floats:
        """Each column's, less the best's, as a mean over the nearest points where it is legal."""
        ranks = range(1, min(_SAMPLES * _NEAREST // 2, self.tree.n) + 1)
        points = self.tree.query(_vectors(view) * self.scale, ranks, eps=0.5)[1]
        codes = view.legal[self.seat].clip(PAD, self.losses.shape[2] - 1)
        losses = self.losses[steps[:, None, None] * self.timed, points[:, :, None], codes[:, None]]
        weights = np.isfinite(losses) / np.sqrt(ranks)[:, None]
        totals = (weights * np.nan_to_num(losses, posinf=0)).sum(axis=1)
        return np.where(weights.any(axis=1), -totals / weights.sum(axis=1).clip(1e-300), -1e300)

    def _nearest(self, vectors: Floats) -> tuple[Floats, Ints]:
        vectors = vectors * self.scale
        ranks = range(1, min(_NEAREST + 2 * vectors.shape[1], self.tree.n) + 1)
        points = self.tree.query(vectors, ranks, eps=0.5)[1]
        return _interpolation(self.tree.data[points] - vectors[:, None]), points

    def spread(self, vectors: Floats, steps: Ints) -> Floats:
        """How far the values differ around each of the states."""
        ranks = range(1, min(_NEAREST, self.tree.n) + 1)
        points = self.tree.query(vectors * self.scale, ranks, eps=1)[1]
        return np.ptp(self.table[steps[:, None] * self.timed, points], axis=1)

    def _weights(self, vectors: Floats) -> csr_array:
        weights, points = self._nearest(vectors)
        offsets = points.shape[1] * np.arange(len(points) + 1)
        return csr_array((weights.ravel(), points.ravel(), offsets), (len(points), self.tree.n))

    def __call__(self, view: View, steps: Ints) -> Floats:
        weights, points = self._nearest(_vectors(view))
        return (weights * self.table[steps[:, None] * self.timed, points]).sum(axis=1)
