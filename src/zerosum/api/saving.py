"""Saving results, and opening them again."""

from pathlib import Path
from typing import Any

from zerosum.api.loading import load
from zerosum.errors import InputError
from zerosum.planning import Solution
from zerosum.results.claiming import new_folder
from zerosum.results.folders import PathName, write_run
from zerosum.results.opening import open_run, present_policies
from zerosum.results.run import Run
from zerosum.results.saved_games import AbsentGame


def save(result: Run | Solution, folder: PathName) -> None:
    """Write a run or a solution into a new folder, which `load_run` opens.

    Args:
        result: What `solve` or `learn` returned.
        folder: A new or empty folder. Earlier results are never overwritten.

    Returns:
        None.

    Example:
        >>> zs.save(zs.solve("big-match"), "solved")
        >>> print(round(zs.load_run("solved").value, 6))
        50.0
    """
    if not isinstance(result, Run | Solution):
        raise InputError(f"save takes what solve or learn returned, not {result!r}")
    with new_folder(folder) as claimed:
        write_run(result, claimed)


def load_run(
    folder: PathName, game: Any = None, hypotheses: Any = None, algorithm: Any = None
) -> Run:
    """Open what `--out` or `save` wrote. No code that the folder names is imported or run.

    Args:
        folder: The folder of a run or of a solution. An unfinished run gives the policies of its
            last checkpoint, unscored.
        game: The game that it was made for, or its name. A simulator must be given; most other
            games are found in the folder.
        hypotheses: The run's function class, if it holds functions or policies of your own.
        algorithm: The run's learner, if its policies are of a class of your own.

    Returns:
        The run. A solution comes back as a run of no episodes.

    Example:
        >>> zs.save(zs.solve("big-match"), "solved")
        >>> print(round(zs.load_run("solved").min_policy.probabilities("playing")["heads"], 6))
        0.5
    """
    run = open_run(folder, None if game is None else load(game), hypotheses, algorithm)
    if isinstance(run.game, AbsentGame):
        run.game.check_present()
    present_policies(run)
    return run


def load_policies(
    source: PathName,
    game: Any = None,
    hypotheses: Any = None,
    algorithm: Any = None,
    *,
    encoding: str | None = None,
) -> tuple[Any, Any]:
    """Read both seats' policies, as the command reads its POLICY argument.

    A table has the columns `player`, `action` and `probability`, and may have `state` and `step`. A
    player is `max`, `min` or its own name. The state `*` stands for all that have no rows of their
    own, and an empty step for all steps. Actions that are left out get 0, and a state's
    probabilities must sum to 1 within 0.002 or their rounding.

    An illegal action is an error, and so is an unknown state of a known game or a listed simulator.
    Where a state that play can reach has no rows, a known game refuses the policy, and a simulator
    plays uniformly.

    Args:
        source: A folder of results, a table such as its policy.csv, or "uniform".
        game: The game that they play, or its name. A table needs it, but a folder's policies
            answer without their simulator, given `legal=` where the legal actions vary.
        hypotheses: As for `load_run`.
        algorithm: As for `load_run`.
        encoding: Of a table, such as "cp1251". By default Unicode, or else Windows-1252.

    Returns:
        Max's policy and min's, in forms that `evaluate` takes. A seat for which a table has no
        rows gets None.

    Example:
        >>> zs.save(zs.solve("big-match"), "solved")
        >>> policies = zs.load_policies("solved/policy.csv", "big-match")
        >>> zs.evaluate("big-match", *policies).nash_conv < 1e-6
        True
    """
    if source == "uniform":
        return source, source
    path = Path(source)
    if not path.exists():
        raise InputError(f'there is no folder or file {path}; a policy may also be "uniform"')
    if path.is_file():
        from zerosum.interop.files.policies import read_policies

        if game is None:
            raise InputError(f"{path} names states and actions, so it needs its game: give game=")
        return read_policies(path, load(game), encoding)
    run = open_run(path, None if game is None else load(game), hypotheses, algorithm)
    if isinstance(run.game, AbsentGame) and not run.game.described:
        run.game.check_present()
    return present_policies(run)
