"""`match`: two policies against each other."""

import os
from pathlib import Path
from typing import Any

from zerosum.api.loading import load
from zerosum.api.saving import load_policies
from zerosum.errors import InputError
from zerosum.evaluation.matches import Match, play_match
from zerosum.games import SEAT_NAMES, Playable
from zerosum.planning import Solution
from zerosum.results.folders import PathName
from zerosum.results.run import Run
from zerosum.scripts import read_script, split_script
from zerosum.storage.folder import Folder


def match(
    game: Any,
    max_policy: Any,
    min_policy: Any,
    *,
    episodes: int | None = None,
    seed: int = 0,
    average: bool = False,
    render: PathName | None = None,
) -> Match:
    """Play two policies against each other: exactly if the game is known or can be listed.

    A sampled mean has Student's 95% interval, widened for rare returns within the declared ranges.

    Args:
        game: A game or a simulator, or anything that `load` takes.
        max_policy: In any form that `evaluate` takes; or a run, a solution, its folder or a
            policy's .csv file, of which max's policy plays; or "my_policy.py:name".
        min_policy: The same for min.
        episodes: Sample so many, even where the return could be exact. By default, sampling
            plays 100 to 10,000, for about 200,000 steps. Policies of `lookahead` play 500.
        seed: The same seed repeats the episodes.
        average: Give the long-run reward per step, as in `solve`. It is never sampled.
        render: A new .gif file for the first of the result's episodes, as the environment renders
            it or as the game's `drawing` shows it. It has at most 500 frames.

    Returns:
        Max's return with an interval, and three episodes move by move.

    Example:
        >>> result = zs.match("big-match:horizon=4", zs.solve("big-match:horizon=4"), "uniform")
        >>> print(round(result.mean, 6), result.low == result.high)
        2.0 True
    """
    path = None if render is None else _new_gif(render)
    game = load(game)
    given = [policy_of(x, game, seat) for seat, x in enumerate((max_policy, min_policy))]
    film = game.filmed() if path else None
    result, frames = play_match(game, given, episodes, seed, film, average=average)
    if path is not None:
        from zerosum.report.films import drawn, gif  # Matplotlib is slow to load

        data = gif(frames or drawn(result.episodes[0], game.drawing))
        with Folder(path.parent).writing(path.name) as file:
            file.write(data)
    return result


def policy_of(given: Any, game: Playable, seat: int, **reading: Any) -> Any:
    """The seat's policy, where `given` holds both. `reading` is for `load_policies`."""
    if isinstance(given, Run | Solution):
        return (given.max_policy, given.min_policy)[seat]
    if not isinstance(given, str | os.PathLike):
        return given
    if script := split_script(os.fspath(given), f"{SEAT_NAMES[seat]}_policy"):
        return read_script(*script)
    if (policy := load_policies(given, game, **reading)[seat]) is None:
        raise InputError(f"{given} has no rows for {SEAT_NAMES[seat]}")
    return policy


def _new_gif(render: Any) -> Path:
    if not isinstance(render, str | os.PathLike) or Path(render).suffix.lower() != ".gif":
        raise InputError(f"render must name a .gif file, not {str(render)!r}")
    if (path := Path(render)).exists():
        raise InputError(f"{path} exists, and is never overwritten: name a new file")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}, as there is no folder {path.parent}")
    return path
