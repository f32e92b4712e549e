"""Arguments that several commands share."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

GameName = Annotated[
    str,
    Parameter(
        help="A catalogue name (soccer, goofspiel:cards=5), openspiel:NAME, pettingzoo:NAME, "
        "my_game.py:name, or a .csv, .xlsx or .nfg file."
    ),
]
LearnedWith = Annotated[
    str | None,
    Parameter(
        help="my_file.py:name of the folder's learner or function class, if its policies need "
        "code of your own."
    ),
]
Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Json = Annotated[Flag, Parameter(help="Print one JSON object and nothing else.")]


@Parameter(name="*", group="Game options")
@dataclass(frozen=True)
class GameOptions:
    horizon: int | None = None
    """The number of steps."""
    discount: float | None = None
    """The weight of the next step's reward, from 0 to 1."""
    start: str | None = None
    """The first state of a game from a file."""
    max_states: int | None = None
    """The most states of an OpenSpiel game to tabulate; 500,000 by default."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def load(self, name: str) -> Any:
        from zerosum.api.loading import load

        return load(name, **self.given())


NO_OPTIONS = GameOptions()
