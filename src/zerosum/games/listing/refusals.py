"""Why a simulator cannot be listed, with the line of the user's code that is the cause."""

import linecache
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from zerosum.errors import InputError

_LIBRARIES = ("zerosum.games.", "numpy.", "scipy.", "random.", "secrets.", "copy.", "contextlib.")
_CALLERS = "zerosum.games.simulators.", "zerosum.games.listing.outcomes."


class UnlistableError(InputError):
    """A simulator's outcomes cannot be listed. It can still be sampled."""


class Refusal(BaseException):
    """Ends a replay from within the user's code, past any `except Exception` there."""


class Site(NamedTuple):
    file: str
    line: int

    @classmethod
    def of(cls, frame: FrameType) -> "Site":
        return cls(frame.f_code.co_filename, frame.f_lineno)

    def __str__(self) -> str:
        source = linecache.getline(self.file, self.line).strip()
        return f"{Path(self.file).name}, line {self.line}" + (f" (`{source}`)" if source else "")


def own_frames() -> list[FrameType]:
    """Those of the user's reset or step that are now running, innermost first."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return list(filter(is_own, takewhile(lambda x: not _module(x).startswith(_CALLERS), frames)))


def running_site() -> Site | None:
    return next(map(Site.of, own_frames()), None)


@contextmanager
def explained() -> Iterator[None]:
    """Whatever stops a listing becomes an UnlistableError, as sampling may still work."""
    try:
        yield
    except Refusal as refusal:
        raise UnlistableError(str(refusal)) from None
    except UnlistableError:
        raise
    except Exception as error:
        frames = reversed(list(traceback.walk_tb(error.__traceback__)))
        site = next((Site(x.f_code.co_filename, line) for x, line in frames if is_own(x)), None)
        raised = f"{site} raised {type(error).__name__}: " if site else ""
        raise UnlistableError(f"{raised}{error}") from error


def is_own(frame: FrameType) -> bool:
    code = frame.f_code
    generated = code.co_filename == "<string>" and code.co_name.startswith("__")  # by a dataclass
    return not (generated or _module(frame).startswith(_LIBRARIES))


def _module(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}."
