"""A NumPy generator whose draws follow a path through their tree."""

import math
import operator
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games.listing.lazy import LazyNumber, lazy
from zerosum.games.listing.paths import SLIVER, Path
from zerosum.games.listing.refusals import Site

_MOST_TRIALS = 1000  # of a binomial draw; its coefficients overflow a little past this
_SUM_TOLERANCE = 1e-3  # of given probabilities. NumPy's own is finer, and confirming applies it.
DRAWS = (
    "integers", "choice", "permutation", "permuted", "shuffle", "binomial", "multinomial",
    "random", "uniform",
)  # fmt: skip


class _Sampling(np.random.Generator):
    """NumPy's own."""


class _Refusing(_Sampling):
    """Has every method of NumPy's, and refuses each."""

    path: Path

    def _refuse(self, name: str) -> NoReturn:
        self.path.tree.refuse(f"uses rng.{name}, and only these can be listed: {', '.join(DRAWS)}")

    def retire(self) -> None:
        """From now on it samples, in case the user's code has kept it."""
        self.__class__ = _Sampling  # type: ignore[assignment]


def _refusing(name: str) -> Callable[..., Any]:
    return lambda self, *given, **options: self._refuse(name)


for _name in (*(x for x in dir(np.random.Generator) if not x.startswith("_")), "__reduce__"):
    _method = _refusing(_name)
    setattr(_Refusing, _name, property(_method) if _name == "bit_generator" else _method)


class Branching(_Refusing):
    """Each method has the law of NumPy's, and returns the same types."""

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: Any = 0
    ) -> Any:
        if high is None:
            low, high = 0, low
        if size is None and type(low) is int and type(high) is int and low < high + endpoint:
            drawn = low + self.path.one_below(high + bool(endpoint) - low)
        else:
            low, high = (np.asarray(x).astype(np.int64) for x in (low, high))
            counts = _sized(high + bool(endpoint) - low, size)
            if (counts < 1).any():
                raise ValueError("low >= high")
            drawn = low + self.path.below(counts)
            if counts.ndim or size is not None:
                return np.asarray(drawn, dtype)
        return dtype(drawn) if isinstance(dtype, type) else np.dtype(dtype).type(drawn)

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if out is not None or (dtype is not np.float64 and np.dtype(dtype) != np.float64):
            self._refuse("random with out= or in single precision")
        site = Site.of(sys._getframe(1))
        if size is None:
            return LazyNumber(self.path, site, self.path.one_uniform(), 1.0, 0.0)
        return lazy(self.path, site, self.path.uniforms(_sized(0, size).shape), 1.0, 0.0)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        site, low = Site.of(sys._getframe(1)), np.asarray(low, np.float64)
        widths = _sized(np.asarray(high, np.float64) - low, size)
        if size is None and not widths.ndim:
            return lazy(self.path, site, self.path.one_uniform(), float(widths), float(low))
        return lazy(self.path, site, self.path.uniforms(widths.shape), widths, low)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        items = np.asarray(a)
        count = items.shape[axis] if items.ndim else operator.index(items.item())
        weights = None if p is None else np.asarray(p, np.float64).tolist()
        if weights is not None and not (
            len(weights) == count and min(weights) >= 0 and abs(sum(weights) - 1) < _SUM_TOLERANCE
        ):
            raise ValueError(f"p must be {count} probabilities that sum to 1")
        places: Any
        if size is None:
            places = self._one_of(count, weights)
        elif not replace:
            if not shuffle:
                self._refuse("choice with shuffle=False, whose order NumPy leaves open")
            shape = _sized(0, size).shape
            places = self._distinct(count, math.prod(shape), weights).reshape(shape)
        elif weights is None:
            places = self.path.below(_sized(count, size))
        else:
            places = self.path.pick(np.broadcast_to(weights, (*_sized(0, size).shape, count)))
        return items.take(places, axis) if items.ndim else places

    def _one_of(self, count: int, weights: list[float] | None) -> int:
        if count < 1:
            raise ValueError("there is nothing to choose from")
        return self.path.one_below(count) if weights is None else self.path.pick_one(weights)

    def _distinct(self, count: int, wanted: int, weights: list[float] | None = None) -> Ints:
        """Places drawn one after another, each from those that are left."""
        self.path.tree.check_options(count)
        if weights is None:
            self.path.tree.check_options(math.perm(count, min(wanted, 20)))
        left, drawn = list(range(count)), []
        for _ in range(wanted):
            own = None if weights is None else [weights[place] for place in left]
            drawn.append(left.pop(self._one_of(len(left), own)))
        return np.array(drawn, np.int64)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        if isinstance(x, int | np.integer):
            return self._distinct(int(x), int(x))
        items = np.asarray(x)
        return items.take(self.permutation(items.shape[axis]), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        self._check_own(x)
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x, axis)
            return
        for place, item in enumerate([x[i] for i in self.permutation(len(x)).tolist()]):
            x[place] = item

    def _check_own(self, x: Any) -> None:
        """An object that outlives its replay would begin the next one in another order."""
        path = self.path
        if path.tree.shuffled.setdefault(id(x), (x, path))[1] is not path:
            path.tree.refuse("shuffles something outside the state in place: shuffle a copy")

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        items = np.asarray(x)
        if axis is None:
            result = self.permutation(items.ravel()).reshape(items.shape)
        else:
            lines = np.moveaxis(items, axis, -1)
            lines = np.take_along_axis(lines, self.path.orders(lines.shape), axis=-1)
            result = np.moveaxis(lines, -1, axis)
        if out is x:
            self._check_own(x)
        if out is not None:
            out[...] = result
        return result if out is None else out

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        if size is None and type(n) is int and isinstance(p, float) and 0 <= n <= _MOST_TRIALS:
            return self.path.pick_one(_one_binomial_law(n, p))
        table = self._binomial_law(np.asarray(n), np.asarray(p, np.float64))
        shape = _sized(table[..., 0], size).shape
        drawn = self.path.pick(np.broadcast_to(table, (*shape, table.shape[-1])))
        return drawn if shape or size is not None else int(drawn)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        """As NumPy draws it: a binomial for each kind but the last, which gets the rest."""
        chances = np.moveaxis(np.asarray(pvals, np.float64), -1, 0)
        left, rest, counts = _sized(np.broadcast_arrays(n, chances[0])[0], size), 1.0, []
        for chance in chances[:-1]:
            share = np.where(rest - chance < SLIVER, 1.0, chance / np.maximum(rest, SLIVER))
            counts.append(self.binomial(left, share))
            left, rest = left - counts[-1], rest - chance
        return np.stack([*counts, left], axis=-1).astype(np.int64)

    def _binomial_law(self, trials: Ints, chance: Floats) -> Floats:
        """[..., the most trials + 1]."""
        from scipy.special import binom

        if not ((trials >= 0).all() and (chance >= 0).all() and (chance <= 1).all()):
            raise ValueError("n must not be negative, and p must lie from 0 to 1")
        if (most := int(trials.max(initial=0))) > _MOST_TRIALS:
            self.path.tree.refuse(f"makes more than {_MOST_TRIALS:,} trials in one draw")
        n, p, k = trials.astype(np.int64)[..., None], chance[..., None], np.arange(most + 1)
        return (k <= n) * binom(n, k) * p**k * (1 - p) ** np.maximum(n - k, 0)


@lru_cache(maxsize=4096)
def _one_binomial_law(n: int, p: float) -> list[float]:
    if not 0 <= p <= 1:
        raise ValueError("p must lie from 0 to 1")
    return [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]


def _sized(parameters: Any, size: Any) -> Any:
    return np.asarray(parameters) if size is None else np.broadcast_to(parameters, size)
