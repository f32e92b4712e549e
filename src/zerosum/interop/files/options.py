"""What the caller says about a file: what it lacks, and what it leaves in doubt."""

from dataclasses import dataclass, fields
from typing import Any

from zerosum.errors import InputError
from zerosum.games.spec import check_clock, check_flag
from zerosum.options import check_names


@dataclass(frozen=True)
class Options:
    horizon: int | None = None
    discount: float | None = None
    start: Any = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # the decimal mark
    payoffs: str | None = None  # their cells, such as B2:D4
    layout: str | None = None  # "matrix", or "list" for one row for each pairing
    pairs: bool | None = None  # whether a cell holds both players' payoffs
    ignore: tuple[str, ...] = ()  # labels of columns, or of a matrix's rows, to leave out

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Options":
        check_names("option for a game from a file", given, [f.name for f in fields(cls)])
        given = {name: value for name, value in given.items() if value is not None}
        horizon, discount = check_clock(given.get("horizon"), given.get("discount"))
        check_names("decimal mark", [given.get("decimal", ".")], [".", ","])
        check_names("layout", [given.get("layout", "list")], ["matrix", "list"])
        check_flag("pairs", given.get("pairs", False))
        for name in "encoding", "payoffs":
            if not isinstance(given.get(name, ""), str):
                raise InputError(f"{name} must be text, not {given[name]!r}")
        ignore = given.get("ignore", ())
        given["ignore"] = tuple(map(str, ignore if isinstance(ignore, list | tuple) else [ignore]))
        given |= {"horizon": horizon, "discount": discount if "discount" in given else None}
        return cls(**given)


def option(name: str, value: Any) -> str:
    """An option as a message names it, for the command and for Python."""
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{name} ({name}={value})"
    typed = value if str(value).replace(":", "").replace(".", "").isalnum() else repr(value)
    return f"--{name} {typed} ({name}={value!r})"
