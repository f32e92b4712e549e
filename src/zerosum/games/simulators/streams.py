"""Common random numbers for simulators that take one state at a time."""

from collections.abc import Iterable, Iterator
from itertools import repeat

import numpy as np

from zerosum.arrays import Array

_WIDENING = 0x9E3779B97F4A7C15F39CC0605CEDC835  # odd: it spreads a hash over the generator's state


class RowStreams(np.random.Generator):
    """Gives each row of a batch the draws that its hash stands for.

    With one stream, a row that draws once more would shift the luck of all the rows after it.
    """

    hashes: Array | None = None  # which a spawned one lacks

    @classmethod
    def of(cls, seed: int, hashes: Array) -> "RowStreams":
        """`seed` serves a simulator that draws for the whole batch at once."""
        streams = cls(np.random.PCG64(seed))
        streams.hashes = hashes
        return streams


def by_row(rng: np.random.Generator, count: int) -> Iterable[np.random.Generator]:
    """The generator for each row's step, in turn."""
    if isinstance(rng, RowStreams) and rng.hashes is not None:
        return _rewound(rng.spawn(1)[0], rng.hashes)
    return repeat(rng, count)


def _rewound(rng: np.random.Generator, hashes: Array) -> Iterator[np.random.Generator]:
    bits = rng.bit_generator
    state = dict(bits.state)
    state["state"]["inc"] = _WIDENING
    for own in hashes.tolist():
        state["state"]["state"] = own * _WIDENING % 2**128
        bits.state = state
        yield rng
