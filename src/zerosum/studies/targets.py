"""When a learner has reached a target NashConv."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from zerosum.api.learning import learn
from zerosum.learners.training import Row

HOLD = 1.5  # a target is reached once it has been held for half as many episodes again


def episodes_to_target(history: Sequence[Row], target: float, *, final: bool = False) -> int | None:
    """The first n such that no row from n to the first at or past `HOLD` n is above the target.

    final: the learner stopped by itself, so its last row holds for ever.
    """
    since = None
    for row in history:
        if row["nash_conv"] > target:
            since = None
            continue
        since = int(row["episodes"]) if since is None else since
        if row["episodes"] >= HOLD * since:
            return since
    return since if final else None


class _Held(Exception):
    pass


def learn_until(game: Any, target: float | None, **settings: Any) -> dict[str, Any]:
    """A run's history and details, as JSON values. The run ends once it has reached the target."""
    history: list[Row] = []
    shares = [0.0]  # of the budget, after each round

    def watch(_: int, progress: Row) -> None:
        row = dict(progress)
        shares.append(row.pop("spent"))
        if target is not None and "nash_conv" in row and row not in history[-1:]:
            history.append(row)
            if episodes_to_target(history, target) is not None:
                raise _Held

    with suppress(_Held):
        run = learn(game, progress=watch, **settings)
        # A budget of steps may also end short of its last step, if no whole episode fits.
        room = run.steps + run.game.spec.cutoff <= (run.settings["steps"] or math.inf)
        final = room and shares[-1] < 1
        return {
            "history": run.history,
            "final": final,
            "bounds": run.bounds,
            "details": run.details,
        }
    return {"history": history, "final": False, "bounds": None, "details": {}}
