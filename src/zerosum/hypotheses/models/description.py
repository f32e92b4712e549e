"""A list of candidate games, one of which is taken to be the truth."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from zerosum.errors import InputError
from zerosum.games import Game
from zerosum.games.spec import check_count, check_number
from zerosum.hypotheses.models.plans import Plans
from zerosum.hypotheses.models.stack import Stack
from zerosum.options import format_options

MAX_MODELS = 100_000


@dataclass(frozen=True, eq=False, init=False)
class Models:
    """Candidate games, as a list or as {name: game}. States and actions are matched by label.

    They are the class of the algorithm `"aoe"`.

    All have the played game's clock, and the same actions in the same state, but one may reach
    states that others do not. The limits are 100,000 models, and 100 million cells: models times
    steps times states times pairs of actions.

    Args:
        games: Games with known rules, with one horizon and discount.
        noise: The most that an observed reward differs from the model's. It must have mean zero.
            Give it where you know only the means of random rewards.

    Example:
        >>> models = zs.Models({slip: zs.load(f"pursuit:size=2,slip={slip}") for slip in (0, 0.5)})
        >>> run = zs.learn("pursuit:size=2,slip=0.5", "aoe", hypotheses=models, epsilon=0.1)
        >>> run.details["survivors"]
        ['0.5']
    """

    count: int
    noise: float
    fingerprint: str
    games: tuple[Game, ...] = field(repr=False)
    names: tuple[int | str, ...] = field(repr=False)
    stack: Stack = field(repr=False)

    def __init__(self, games: Iterable[Game] | Mapping[Any, Game], noise: float = 0.0) -> None:
        if not isinstance(games, Iterable) or isinstance(games, str):
            raise InputError(f"Models needs a list of games, not {games!r}")
        listed = tuple(games.values() if isinstance(games, Mapping) else games)
        count = check_count("the number of models", len(listed), most=MAX_MODELS)
        names = tuple(map(str, games) if isinstance(games, Mapping) else range(count))
        for name, game in zip(names, listed, strict=True):
            if not isinstance(game, Game):
                raise InputError(f"model {name} must be a Game with known rules, not {game!r}")
        vars(self).update(
            count=count,
            noise=check_number("noise", noise, 0, 1e150),
            stack=(stack := Stack.of(listed, [f"model {name}" for name in names])),
            fingerprint=_digest(stack),
            games=listed,
            names=names,
        )

    @classmethod
    def from_grid(
        cls, build: Callable[..., Game], grid: Mapping[str, Iterable[Any]], noise: float = 0.0
    ) -> "Models":
        """`build(**parameters)` for every combination of the grid's values, named by them.

        Args:
            build: Returns a game with known rules.
            grid: The values to try for each of its keywords.
            noise: As for `Models`.

        Returns:
            The models.

        Example:
            >>> def build(slip):
            ...     return zs.load(f"pursuit:size=2,slip={slip}")
            >>> zs.Models.from_grid(build, {"slip": [0.1, 0.2]}).names
            ('slip=0.1', 'slip=0.2')
        """
        if not callable(build):
            raise InputError(f"build must be a function that returns a Game, not {build!r}")
        if not isinstance(grid, Mapping) or not grid:
            raise InputError(f"grid must be {{parameter: values}}, not {grid!r}")
        axes = [_axis(name, values) for name, values in grid.items()]
        check_count("the number of models", math.prod(map(len, axes)), most=MAX_MODELS)
        games = {}
        for values in product(*axes):
            parameters = dict(zip(grid, values, strict=True))
            shown = {
                k: float(f"{x:.12g}") if type(x) is float else x for k, x in parameters.items()
            }
            if (name := format_options(shown)) in games:
                raise InputError(f"the grid lists {name} twice")
            try:
                games[name] = build(**parameters)
            except InputError as error:
                raise type(error)(f"model {name}: {error}") from None
        return cls(games, noise)

    @cached_property
    def plans(self) -> Plans:
        """Kept here so that runs on the same models share the planning."""
        return Plans(self.games, self.stack.index.spec)


def _axis(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable) or not (listed := list(values)):
        raise InputError(f"the grid needs a list of values for {name}, not {values!r}")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def _digest(stack: Stack) -> str:
    """Tells a resumed run whether these are the models that it began with."""
    lotteries, digest = stack.lotteries, hashlib.sha256()
    for array in (stack.lottery, stack.mean_rewards, lotteries.successors, lotteries.probabilities):
        digest.update(array.data)
    return digest.hexdigest()[:12]
