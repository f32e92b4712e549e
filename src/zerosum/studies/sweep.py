"""`sweep`: runs a study, and saves each run as it finishes."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

from zerosum.options import check_names
from zerosum.parallel.pools import choose_pool
from zerosum.studies.results import Results
from zerosum.studies.study import read_study
from zerosum.studies.study_folder import StudyFolder
from zerosum.studies.study_report import write_results
from zerosum.studies.workers import run_trials


def sweep(
    study: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    rerun: str | Sequence[str] = (),
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Run games x learners x settings x seeds, and write tables and plots into `out`.

    Runs that `out` already holds are not repeated, so the same call resumes or extends a study.
    A run that fails is listed in `failures` of the result, and is tried again by the next call.

    A saved run is known by its game, settings and seed, and by the text of any .py file that the
    study names. It is also repeated when a file of yours that those import has changed, or data
    that they load as they start. The old run is kept, and counts again if the change is undone. A
    lost worker's runs are repeated too. A folder takes one sweep at a time.

    Args:
        study: A TOML file, or a dict of the same shape.
        out: A new folder, or that of an earlier sweep of this study.
        workers: How many local processes; by default one for each core.
        scheduler: The address of a Dask scheduler, whose workers then do the runs.
        rerun: Labels of learners whose saved runs are discarded.
        progress: Called with the number of runs finished, and of all runs.

    Returns:
        The tables `summary`, `runs`, `curves` and `failures`, each a list of dicts.

    Example:
        >>> study = {"games": ["lock:horizon=2"], "learners": ["aove"], "seeds": 2, "episodes": 20}
        >>> [row["seed"] for row in zs.sweep(study, "lock-study", workers=1).runs]
        [0, 1]
    """
    pool = choose_pool(workers, scheduler)
    checked, folder = read_study(study), StudyFolder(out)
    again = [rerun] if isinstance(rerun, str) else list(rerun)
    check_names("learner to rerun", again, sorted({trial.learner for trial in checked.trials}))
    with folder.locked():
        left = folder.begin(checked, again)
        total = len({trial.key for trial in checked.trials})
        try:
            with closing(run_trials(left, pool)) as finished:
                for done, (key, outcome) in enumerate(finished, total - len(left) + 1):
                    folder.save(key, outcome)
                    if progress is not None:
                        progress(done, total)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(
                f"The finished runs are saved. Sweep into {folder.path} again to go on."
            )
            raise
        results = folder.read()
        write_results(results, folder)
    return results
