"""The game and the class that a measure is asked about."""

from typing import Any

from zerosum.errors import InputError
from zerosum.hypotheses.finite import Finite
from zerosum.hypotheses.finite.truth import Truth
from zerosum.planning.solving import check_known


def truth_of(game: Any, hypotheses: Any) -> Truth:
    if not isinstance(hypotheses, Finite):
        raise InputError(f"expected a Finite class, not {hypotheses!r}")
    return Truth(game, hypotheses.family(check_known(game).spec)[0])
