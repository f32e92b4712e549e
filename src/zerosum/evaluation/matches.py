"""Two policies against each other: max's return, and a few of their episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.evaluation.assumptions import check_assumptions, check_memory
from zerosum.evaluation.exact import UNANSWERED, quick_listing
from zerosum.evaluation.measuring import Measured, Meter, measured, returns_of
from zerosum.games import (
    END,
    MAX,
    Environment,
    Playable,
    Step,
    Transitions,
    View,
    as_policy,
    play,
)
from zerosum.games.episodes.filmed import Filmed
from zerosum.games.episodes.loop import Pair
from zerosum.games.spec import check_count, check_flag
from zerosum.planning import expected_return
from zerosum.planning.search.policy import SearchPolicy

CONFIDENCE = 0.95
# By default, sampling stops at about so many steps, but plays from the fewest to the most episodes.
# More narrow the interval, and take longer.
_STEPS, _FEWEST, _MOST = 200_000, 100, 10_000
_WITH_SEARCH = 500  # episodes. An exact return would search from every state.
_SHOWN = 3  # episodes
MOST_FRAMES = 500  # of a film; more would show long episodes whole, and take more time and memory


class Move(NamedTuple):
    """One step of an episode."""

    step: int
    state: Any  # as max sees it
    max_action: Any
    min_action: Any
    reward: float


@dataclass(frozen=True)
class Episode(Sequence[Move]):
    """Its moves in order."""

    moves: tuple[Move, ...]
    total: float  # max's discounted return
    last_state: Any  # None if the game ended, and otherwise where play was cut off

    def __len__(self) -> int:
        return len(self.moves)

    def __getitem__(self, index: Any) -> Any:
        return self.moves[index]


@dataclass(frozen=True)
class Match:
    """What `match` returns.

    Attributes:
        mean: Max's expected return, or its mean over the episodes that were played.
        low: The lower end of a 95% interval, which has no width if `exact`.
        high: Its upper end.
        exact: Whether the return was worked out from the game's rules or a listing.
        played: How many episodes the mean is over; 0 if `exact`.
        episodes: A few more. Each lists its moves, with `step`, `state`, `max_action`,
            `min_action` and `reward`, and has max's return as `total`.

    Example:
        >>> result = zs.match("big-match:horizon=2", "uniform", "uniform")
        >>> result.exact, result.episodes[0][0].state
        (True, 'playing')
    """

    mean: float
    low: float
    high: float
    exact: bool
    played: int
    episodes: tuple[Episode, ...] = field(repr=False, compare=False)


def play_match(
    game: Playable,
    given: Sequence[Any],
    episodes: int | None,
    seed: int,
    film: Filmed | None,
    *,
    average: bool = False,
) -> tuple[Match, list[Array]]:
    """Also returns the frames of the first episode, if there is a `film` to play it in."""
    seed = check_count("seed", seed, least=0)
    count = None if episodes is None else check_count("episodes", episodes, least=2)
    if count is None and any(isinstance(x, SearchPolicy) for x in given):
        count = _WITH_SEARCH
    (check_memory if check_flag("average", average) else check_assumptions)(game)
    value = _exact_return(game, given, average) if count is None else None
    if average and value is None:
        raise InputError("the average reward needs known rules: it cannot be estimated by play")
    environment = game.environment()
    first, second = (as_policy(x, environment.spec, seat) for seat, x in enumerate(given))
    pair, rng = (first, second), np.random.default_rng([seed, 0])
    camera = None if film is None else _Camera(film)
    shown = [
        _episode(next(play(own, pair, 1, rng)))
        for own in (camera or environment, *[environment] * (_SHOWN - 1))
    ]
    if value is None:
        found, played = _sampled_return(environment, pair, count, seed)
    else:
        found, played = Measured(value, value, value), 0
    return Match(*found, value is not None, played, tuple(shown)), camera.frames if camera else []


def _exact_return(game: Playable, given: Sequence[Any], average: bool) -> float | None:
    if (known := game if game.known else quick_listing(game)) is None:
        return None
    try:
        known, given = known.for_policies(given)
        if known.schedule().vast:
            return None
    except TooLargeError:
        return None
    pair = (as_policy(x, known.spec, seat) for seat, x in enumerate(given))
    try:
        return expected_return(known, *pair, average=average) + 0.0
    except UNANSWERED:
        if game.known:
            raise
        return None


def _sampled_return(
    environment: Environment, pair: Pair, count: int | None, seed: int
) -> tuple[Measured, int]:
    if (
        count is None
    ):  # other episodes choose the number, as stopping by their own lengths is biased
        meter, trial = Meter(environment), _FEWEST // 10
        returns_of(meter, pair, trial, (seed, 1))
        count = int(np.clip(_STEPS * trial // meter.steps, _FEWEST, _MOST))
    returns = returns_of(environment, pair, count, (seed, 2))
    spec = environment.spec
    limits = None if spec.open_ended else spec.value_range()
    possible = spec.return_range or limits or (returns.min(), returns.max())
    return measured(returns, CONFIDENCE, possible), count


def _episode(played: Transitions) -> Episode:
    view = played.view.seen_by(MAX)
    # A known game's states may be costly to rebuild, or be a library's own objects.
    states = view.items() if view.observed is None else view.user_states()
    first, second = (
        own.items_of(codes.tolist())
        for own, codes in zip(view.spec.actions, played.actions, strict=True)
    )
    rows = zip(played.source.tolist(), first, second, played.rewards.tolist(), strict=True)
    moves = (Move(step, states[at], a, b, paid + 0.0) for step, (at, a, b, paid) in enumerate(rows))
    last = None if played.target[-1] == END else states[played.target[-1]]
    return Episode(tuple(moves), float(played.returns[0]) + 0.0, last)


class _Camera(Environment):
    """Takes a frame at the start, and after each step."""

    def __init__(self, film: Filmed) -> None:
        self.film, self.game, self.spec = film, film.game, film.spec
        self.frames: list[Array] = []

    def start(self, count: int, rng: np.random.Generator) -> View:
        view = self.film.start(count, rng)
        self.frames.append(self.film.frame())
        return view

    def advance(self, view: View, steps: Ints, a: Ints, b: Ints, rng: np.random.Generator) -> Step:
        step = self.film.advance(view, steps, a, b, rng)
        if len(self.frames) < MOST_FRAMES:
            self.frames.append(self.film.frame())
        return step
