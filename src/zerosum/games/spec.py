"""What a learner or a policy may know about a game without playing it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from zerosum.arrays import Bools
from zerosum.errors import InputError, TooLargeError
from zerosum.games.labels import Labels

MAX, MIN = 0, 1
SEATS = (MAX, MIN)
SEAT_NAMES = ("max", "min")
SIGNS = (1.0, -1.0)  # what turns max's reward into each seat's own

MAX_HORIZON = 100_000
NEGLIGIBLE_DISCOUNT = 1e-3

Range = tuple[float, float]
Menus = tuple[Sequence[Any], Sequence[Any]]


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The clock, names and ranges of a game."""

    horizon: int | None
    discount: float
    states: Labels
    actions: tuple[Labels, Labels]
    menus: Callable[[Any, int], Menus] | None = None  # the legal actions of a state and step
    masks: Callable[[Any], tuple[Bools, Bools]] | None = None  # the same, for a batch of states
    # A View of many states at one step, in the game's own numbering: (a spec, states, step).
    view: Callable[["Spec", Any, int], Any] | None = None
    # Turns what a seat observes into a state, with its legal actions if the observation has them.
    read: Callable[[Any, int], tuple[Any, Sequence[Any] | None]] | None = None
    at_once: int | None = None  # the most episodes that can run side by side
    longest: int | None = None  # no episode has more steps, with or without a horizon
    clocked: bool = False  # dynamics may depend on the step, so experience must not be pooled
    vector_size: int | None = None  # states are vectors of this length, not codes of `states`
    continuous: bool = False  # states may never repeat, so no table can hold them
    shared_view: bool = True  # both seats observe the same thing
    features: Any = None  # what `Linear()` uses when it is given none
    reward_range: Range | None = None  # of one step
    return_range: Range | None = None  # of an episode's discounted sum

    @property
    def steps(self) -> int | None:
        """The most steps that the game can last, if there is such a number."""
        return min((n for n in (self.horizon, self.longest) if n is not None), default=None)

    @property
    def cutoff(self) -> int:
        """The most steps that a played episode lasts."""
        if self.steps is not None:
            return self.steps
        if self.discount < NEGLIGIBLE_DISCOUNT:
            return 1
        return math.floor(math.log(NEGLIGIBLE_DISCOUNT) / math.log(self.discount)) + 1

    def value_range(self, step: int = 0) -> Range | None:
        """What the reward range alone says of the value still to come. The game may end early."""
        if self.reward_range is None:
            return None
        left = math.inf if self.steps is None else max(self.steps - step, 0)
        if self.horizon is None and self.steps is not None:
            left = self.steps  # values are stationary
        weight = left if self.discount == 1 else (1 - self.discount**left) / (1 - self.discount)
        low, high = self.reward_range
        return min(low, 0.0) * weight, max(high, 0.0) * weight


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) > most:
        raise TooLargeError(f"{name} is {int(value):,}, past the limit of {most:,}")
    return int(value)


def check_number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be a number {limits}, not {value!r}")
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    """Text such as "no" would otherwise count as true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def check_clock(horizon: Any, discount: Any) -> tuple[int | None, float]:
    return (
        None if horizon is None else check_count("horizon", horizon, most=MAX_HORIZON),
        1.0 if discount is None else check_number("discount", discount, 0, 1),
    )


def check_range(name: str, limits: Any) -> Range | None:
    if limits is None:
        return None
    try:
        low, high = map(float, limits)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low <= high < math.inf:
        raise InputError(f"{name} must be two finite numbers (low, high), not {limits!r}")
    return low, high


def check_seat(seat: Any) -> int:
    if seat in SEAT_NAMES:
        return SEAT_NAMES.index(seat)
    if seat in SEATS:
        return int(seat)
    raise InputError(f"seat must be 'max' or 'min', not {seat!r}")


def check_menus(state: Any, menus: Any) -> Menus:
    """Both seats' actions as tuples. A player with no move has the one action None."""
    try:
        first, second = (_as_menu(menu) for menu in menus)
        repeats = len(set(first)) < len(first) or len(set(second)) < len(second)
    except (TypeError, ValueError):
        raise InputError(
            f"actions({state!r}) must return two lists of hashable actions, not {menus!r}"
        ) from None
    if repeats:
        raise InputError(f"actions({state!r}) lists an action twice: {menus!r}")
    return first, second


def _as_menu(menu: Iterable[Any] | None) -> tuple[Any, ...]:
    if isinstance(menu, set | frozenset):
        menu = sorted(menu, key=repr)  # the order of a set differs between processes
    return (() if menu is None else tuple(menu)) or (None,)
