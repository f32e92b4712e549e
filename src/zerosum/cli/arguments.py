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
Json = Annotated[bool, Parameter(help="Print one JSON object and nothing else.", negative=())]


@Parameter(name="*", group="Game options")
@dataclass(frozen=True)
class GameOptions:
    horizon: int | None = None
    """The number of steps."""
    discount: float | None = None
    """The weight of the next step's reward, from 0 to 1."""
    start: str | None = None
    """The first state of a game from a file."""

    def load(self, name: str) -> Any:
        from zerosum.api.loading import load

        return load(name, **{key: value for key, value in vars(self).items() if value is not None})


NO_OPTIONS = GameOptions()
