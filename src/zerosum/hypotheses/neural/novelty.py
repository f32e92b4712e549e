"""How novel a state is, by counts in hashed tiles (Tang et al. 2017).

A tiling cuts one, two or three of a state's numbers into bins, at each step apart. So a state is
novel if it shows a rare value, or a rare pair or triple, however many other numbers are noise.
"""

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints
from zerosum.compiling import kernel
from zerosum.hypotheses.neural.observations import Observations

# More of each tell more states apart, and take longer to look up.
_MOST_SINGLES, _COMBINATIONS, _PROJECTIONS, _PERIODS = 128, 8, 8, 32
_COUNTERS, _VISIT_COUNTERS = 2**19, 2**21 - 9  # more collide less, and take more memory
_CACHED_NUMBERS = 2**17
_MOST_WHOLE_BINS = 64  # a whole number with no more values gets a bin for each


class Novelty:
    """1 / sqrt(n) for a state whose tiles were each met n times."""

    def __init__(self, arrays: Arrays, steps: int) -> None:
        self.arrays, self.steps = {name: x.copy() for name, x in arrays.items()}, steps

    @classmethod
    def fitted(cls, seen: Observations, steps: int, rng: np.random.Generator) -> "Novelty":
        """With bins about one deviation of these states wide, and no counts yet."""
        projections = {
            f"projection{place}": rng.standard_normal((x[0].size, _PROJECTIONS), np.float32)
            for place, x in enumerate(seen.shaped)
        }
        numbers = _numbers(seen, projections).astype(np.float64)
        size, spans = numbers.shape[1], np.ptp(numbers, axis=0)
        whole = (numbers == numbers.round()).all(axis=0) & (spans < _MOST_WHOLE_BINS)
        singles = rng.permutation(size)[:_MOST_SINGLES, None].repeat(3, axis=1)
        pairs, triples = rng.integers(size, size=(2, _COMBINATIONS, 3))
        columns = np.vstack([singles, pairs[:, [0, 1, 1]], triples])
        arrays = {
            "columns": columns,
            "widths": np.where(whole | (spans == 0), 1.0, numbers.std(axis=0)),
            "shifts": rng.random(len(columns)),
            "mixer": rng.random(size) / np.where(spans > 0, spans, 1),
            "visits": np.zeros(_VISIT_COUNTERS, np.float32),
            "counters": np.zeros(_COUNTERS, np.float32),
        }
        return cls(arrays | projections, steps)

    def numbers(self, seen: Observations) -> Array:
        """[n, d]: what it reads of each state."""
        return _numbers(seen, self.arrays)

    def tiles(self, seen: Observations) -> Ints:
        """[n, tilings]: each state's counters."""
        periods = seen.steps.astype(np.int64) * min(self.steps, _PERIODS) // self.steps
        layout = (self.arrays[name] for name in ("columns", "widths", "shifts"))
        return _hashed(self.numbers(seen), periods * (self.steps > 1), *layout)

    def count(self, tiles: Ints) -> None:
        np.add.at(self.arrays["counters"], tiles.ravel(), np.float32(1))

    def visit(self, seen: Observations) -> tuple[Array, float]:
        """Count each whole state. Returns how often each has now been met, and the share of new.

        A new state may land on a counter in use. The share allows for that, and the counters start
        afresh when half are in use.
        """
        visits = self.arrays["visits"]
        if (unused := 1 - int(np.count_nonzero(visits)) / len(visits)) < 0.5:
            visits[:], unused = 0, 1.0
        keys = (self.numbers(seen) * self.arrays["mixer"]).sum(axis=1)
        places = keys.view(np.int64) % len(visits)
        np.add.at(visits, places, np.float32(1))
        return visits[places], min(float(np.mean(visits[places] == 1) / unused), 1.0)

    def of(self, tiles: Ints) -> Floats:
        return _novelty(tiles, self.arrays["counters"])


def _numbers(seen: Observations, arrays: Arrays) -> Array:
    """Single pixels say little, so planes and pictures give random projections."""
    projected = [
        _projected(x.reshape(len(x), -1), arrays[f"projection{place}"])
        for place, x in enumerate(seen.shaped)
    ]
    return np.hstack([seen.flat, *projected])


def _projected(rows: Array, projection: Array) -> Array:
    """A few rows at a time, so that their copy as floats stays in the processor's cache."""
    pieces = np.array_split(rows, min(1 + rows.size // _CACHED_NUMBERS, max(len(rows), 1)))
    return np.vstack([piece.astype(np.float32) @ projection for piece in pieces])


@kernel
def _hashed(numbers: Array, periods: Ints, columns: Ints, widths: Floats, shifts: Floats) -> Ints:
    tiles, densities = np.empty((len(numbers), len(columns)), np.int32), 1 / widths
    for row in range(len(numbers)):
        for tiling in range(len(columns)):
            key = periods[row] * len(columns) + tiling
            for column in columns[tiling]:
                place = numbers[row, column] * densities[column] + shifts[tiling]
                key = key * 1_000_003 + int(np.floor(min(max(place, -1e15), 1e15)))
            tiles[row, tiling] = (key * -7046029254386353131 >> 40) & (_COUNTERS - 1)  # Fibonacci
    return tiles


@kernel
def _novelty(tiles: Ints, counters: Array) -> Floats:
    novelty = np.zeros(len(tiles))
    for row in range(len(tiles)):
        for tile in tiles[row]:
            novelty[row] += 1 / max(counters[tile], 1)
    return np.sqrt(novelty / tiles.shape[1])
