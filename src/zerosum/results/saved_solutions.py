"""Solutions in folders. A large one of batched rules is its values, from which the policies follow.

Values go by the rules' own numbers, so a game of the catalogue may never be renumbered.
"""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from zerosum.arrays import Floats
from zerosum.errors import InputError
from zerosum.games import SEATS, Playable, Policy, Spec, TablePolicy
from zerosum.games.known import large_arrays
from zerosum.planning import solve
from zerosum.planning.exact_q import ExactQ, ValuesByStep
from zerosum.planning.planned import PlannedPolicy
from zerosum.planning.q_functions import QFunction
from zerosum.planning.replanned import ReplannedPolicy, by_state, needs_replanning, solves
from zerosum.results.claiming import VALUES
from zerosum.results.run import Run
from zerosum.results.saved_policies import AbsentPolicy, Supplied, read_policies
from zerosum.storage.folder import Folder

BY_VALUES = ["replanned", "replanned"]  # the manifest's kinds of policies that have no files
# With fewer states, naming each of them in a table of strategies takes no time to speak of.
_FEWEST_STATES = 100_000


def values_to_save(run: Run) -> Floats | None:
    first, second = (
        policy.position_values if isinstance(policy, PlannedPolicy) else None
        for policy in (run.max_policy, run.min_policy)
    )
    own = run.game.known and run.max_policy.spec.states is run.game.spec.states
    return (
        first if own and first is second and len(run.game.spec.states) >= _FEWEST_STATES else None
    )


def needs_tables(game: Playable) -> bool:
    """Values say nothing without the rules, which a folder can rebuild only from the catalogue."""
    return game.identity is None and not needs_replanning(game.spec, game.schedule())


def check_room(game: Playable, folder: Folder) -> None:
    """Refuses before the solve, rather than after it, if the values will not fit."""
    if game.known and needs_replanning(game.spec, schedule := game.schedule()):
        needed, free = 8 * schedule.size, shutil.disk_usage(folder.path).free
        alike = Path(tempfile.gettempdir()).stat().st_dev == folder.path.stat().st_dev
        if alike and needed > large_arrays.MOST_BYTES_IN_MEMORY:
            needed *= 2  # the temporary file is there too
        if free < needed:
            raise InputError(
                f"cannot write to {folder.path}: to solve and save takes {needed / 1e9:.3g} GB, "
                f"and its disk has {free / 1e9:.3g} GB free"
            )


def read_solution(
    folder: Folder, manifest: dict[str, Any], game: Playable, supplied: Supplied, spec: Spec
) -> tuple[Policy, Policy, QFunction | None]:
    first: Policy
    second: Policy
    if game.known and VALUES in manifest.get("checksums", ()) and _streams(game):
        values = _checked_values(folder, game)
        first, second = (ReplannedPolicy(spec, seat, game.schedule(), values) for seat in SEATS)
        return first, second, ExactQ(game, by_state(values, spec).copy, values)
    if manifest["results"]["policies"] == BY_VALUES:
        reason = InputError(
            f"the policies in {folder.path} follow from the rules of {game.name}, and a folder "
            "never runs code: give the game too, as --game GAME or as load_run's second argument"
        )
        return AbsentPolicy(spec, 0, reason), AbsentPolicy(spec, 1, reason), None
    first, second, q_function = read_policies(folder, manifest["results"], game, supplied, spec)
    first, second = (PlannedPolicy.of(p) if type(p) is TablePolicy else p for p in (first, second))
    if game.known:  # its values are not saved, but follow from the game
        average = bool(manifest["settings"].get("average"))
        q_function = ExactQ(game, partial(_solved_values, game, average), average=average)
    return first, second, q_function


def _streams(game: Playable) -> bool:
    """A folder's own copy of the game is a table, which numbers no chance positions."""
    return game.schedule().blocks_of is not None


def _checked_values(folder: Folder, game: Playable) -> Floats:
    schedule, values = game.schedule(), folder.map_array(VALUES)
    fits = values.shape == (1, schedule.size + 1) and values.dtype == float
    if not (fits and solves(values, game.spec, schedule)):
        raise InputError(
            f"{folder.path} is for another game: its values do not follow from the rules of "
            f"{game.name}"
        )
    return values


def _solved_values(game: Playable, average: bool) -> ValuesByStep:
    return solve(game, average=average).values
