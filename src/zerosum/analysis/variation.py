"""A game solved again and again, as one of its numbers changes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from zerosum.analysis.naming import spelled
from zerosum.display.meanings import without_noise
from zerosum.errors import InputError
from zerosum.games import SEATS
from zerosum.games.spec import check_count, check_number
from zerosum.planning import Solution
from zerosum.planning.solution import Opening

MOST_SETTINGS = 10_000


@dataclass(frozen=True)
class Variation:
    """What `vary` returns. The lists have one entry for each setting."""

    name: str
    game: str
    players: tuple[str, str]
    settings: list[float]
    values: list[float]
    openings: list[Opening]  # the likeliest start, with both mixes

    def mixes(self, seat: int) -> dict[str, list[float]]:
        """The probabilities of each action that the seat ever opens with."""
        strategies = [(x.max_strategy, x.min_strategy)[seat] for x in self.openings]
        played = dict.fromkeys(a for own in strategies for a, p in own.items() if p > 1e-9)
        return {spelled(a): [own.get(a, 0.0) for own in strategies] for a in played}

    def rows(self) -> list[Sequence[Any]]:
        """A table with a header."""
        columns: list[list[Any]] = [[self.name, *self.settings], ["value", *self.values]]
        for seat in SEATS:
            columns += [[f"{self.players[seat]}: {a}", *p] for a, p in self.mixes(seat).items()]
        return list(zip(*columns, strict=True))

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "openings": [opening.to_json() for opening in self.openings]}

    def _repr_html_(self) -> str:
        from zerosum.display.pages import picture  # Matplotlib is slow to load
        from zerosum.display.what_ifs import variation_figure

        return f'<img src="{picture(variation_figure(self))}" alt="The value and the mixes">'


def solved_over(name: str, settings: Any, solve: Callable[[Any], Solution]) -> Variation:
    values, openings, checked = [], [], _checked(settings)
    for setting in checked:
        try:
            solution = solve(setting)
        except InputError as error:
            raise type(error)(f"at {name}={setting:g}: {error}") from None
        values.append(without_noise(solution.value, solution.game))
        openings.append(solution.openings(1)[0])
    return Variation(name, solution.game.name, solution.game.players, checked, values, openings)


def _checked(settings: Any) -> list[float]:
    """Whole numbers become integers, as options such as a horizon need."""
    if isinstance(settings, str) or not isinstance(settings, Iterable):
        raise InputError(f"settings must list numbers, not be {settings!r}")
    numbers = [
        check_number("a setting", x, -1e300, 1e300) for x in islice(settings, MOST_SETTINGS + 1)
    ]
    check_count("the number of settings", len(numbers), most=MOST_SETTINGS)
    return [int(x) if x.is_integer() and abs(x) < 2**53 else x for x in numbers]
