"""The folders that hold runs and solutions.

Each file appears whole or not at all, and none is a pickle. A game with another fingerprint, a
damaged file or another format version is an `InputError`.

- `max_policy.npz`, `min_policy.npz`: each policy's arrays, with its state and action keys.
- `values.npy`: where batched rules with levels and 100,000 states or more were solved, a float64
  for each position and a last 0. The policies follow from it and the rules. It stands in for their
  own files in a catalogue game, and past 5 million states.
- `game.npz`: the tables of a known game, up to 5 million entries. Catalogue and OpenSpiel games are
  rebuilt from their names instead.
- `policy.csv`, a solution's `values.csv` and a log's `habits.csv`: copies for a spreadsheet, up to
  200,000 rows. Editing them does not change what the folder loads.
- `q_function.npz`: a run's estimates, unless its policies' files hold them.
- `history.csv`, with its plot as `nash_conv.png`, or else `bounds.png` or `returns.png`.
- `checkpoint.npz`: an unfinished run's learner, and its policies so far.
- `learner.npz`: a finished run's learner, for going further. A network's holds its replay, up to 2
  GB, and may be deleted.
- `experience.npz`, `warm_start.npz`: a table's counts, and the run that this one began from.

`manifest.json` has these keys:

- `format`, `version`, `kind`: "zerosum", 1 and "run".
- `game`: its `name`, `fingerprint`, `horizon`, `discount`, `players`, `ending_as_discount` and
  `notes`.
- `settings`: the algorithm, class, seed and options. Arrays go by digest, and functions by name.
- `defaulted`: the class's fields that were left at their defaults. A resumed run keeps those
  values, even if a newer version has others.
- `provenance`: digests of the user's code and of seeded play, for resuming.
- `failed`: present if the run ended in an exception.
- `checksums`: of the policies and values, so that another seat's or run's file is refused.
- `results`: the figures, `bounds`, `details`, `history` and the kind of each policy. It is written
  last, so a folder without it is unfinished.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from zerosum.arrays import Arrays, part
from zerosum.errors import InputError
from zerosum.evaluation.estimate import Estimate
from zerosum.games import Playable, Spec
from zerosum.hypotheses.experience import Experience
from zerosum.planning import Solution
from zerosum.results.bundles import Bundle
from zerosum.results.claiming import CHECKPOINT, RESULT_FILES, VALUES
from zerosum.results.log_run import LogRun
from zerosum.results.run import EXACT_FIGURES, Run
from zerosum.results.saved_games import as_saved, describe_game, saved_game, store_game
from zerosum.results.saved_logs import LOG_FILE, logged_game, pack_log, with_log
from zerosum.results.saved_policies import EXPERIENCE, Supplied, pack_policies, read_policies
from zerosum.results.saved_solutions import BY_VALUES, needs_tables, read_solution, values_to_save
from zerosum.storage.folder import MANIFEST, Folder
from zerosum.storage.text import csv_bytes, records_text

PathName = str | os.PathLike[str]
INTERIM = "interim"  # the part of a checkpoint that holds the result so far
MOST_ROWS_UNASKED = 200_000  # larger tables are written only by `export`


def heading(game: Playable, settings: dict[str, Any]) -> dict[str, Any]:
    """The manifest of a run that is not yet finished."""
    return {"kind": "run", "game": describe_game(game), "settings": settings}


def write_run(
    result: Run | Solution, folder: Folder, manifest: dict[str, Any] | None = None
) -> None:
    """Fills a locked folder. `manifest` is the one that it holds already, if any.

    The manifest gets its results last, so a folder that has them has everything.
    """
    run = Run.of(result) if isinstance(result, Solution) else result
    values = values_to_save(run)
    files: dict[str, Arrays] = {}
    kinds: dict[str, Any] = {"policies": BY_VALUES}
    if values is None or needs_tables(run.game):
        files, kinds = pack_policies(run)
    if isinstance(run, LogRun):
        files[LOG_FILE], kinds["log"] = pack_log(run)
    if manifest is None:
        folder.write_manifest(manifest := heading(run.game, run.settings))
    for name, arrays in files.items():
        folder.write_arrays(name, arrays)
    if values is not None:
        folder.write_array(VALUES, values)
    store_game(run.game, folder)
    _write_tables(result, folder)
    if run.history:
        folder.write_text("history.csv", records_text(run.history))
    if run.has_curve():
        from zerosum.display.plots import learning_curve

        name = "bounds.png" if "floor" in run.history[-1] else "returns.png"
        with folder.writing(name if run.nash_conv is None else "nash_conv.png") as file:
            learning_curve(run.history, run.value).savefig(file, format="png")
    checksums = {name: folder.checksum(name) for name in (*files, VALUES) if folder.has(name)}
    folder.write_manifest({**manifest, "results": _results(run, kinds), "checksums": checksums})


def _write_tables(result: Run | Solution, folder: Folder) -> None:
    """Copies for spreadsheets, where they can be made. `export` says why when they cannot."""
    from zerosum.interop.files.writing import policy_rows, value_rows

    policies, tables = (result.max_policy, result.min_policy), {}
    scored = result.nash_conv is not None  # otherwise the game may be too costly to tabulate
    with suppress(InputError):
        game = result.game if scored else None
        tables["policy.csv"] = policy_rows(game, policies, MOST_ROWS_UNASKED)
        if isinstance(result, Solution):
            tables["values.csv"] = value_rows(result, MOST_ROWS_UNASKED)
        if isinstance(result, LogRun):
            tables["habits.csv"] = policy_rows(None, result.habits, MOST_ROWS_UNASKED)
    for name, rows in tables.items():
        with folder.writing(name) as file:
            file.write(csv_bytes(rows))


def bundle_of(run: Run) -> Bundle:
    files, kinds = pack_policies(run)
    manifest = heading(run.game, run.settings) | {"results": _results(run, kinds)}
    return Bundle.of(Path("the run"), manifest, files)


def _results(run: Run, kinds: dict[str, Any]) -> dict[str, Any]:
    return {**run.figures(), **kinds, "history": run.history}


def read_bundle(folder: Folder, *, same_game: bool = False) -> Bundle:
    """The folder's result, unread. `same_game` notes that it is surely for the game at hand."""
    source, manifest = _latest(folder, _run_manifest(folder))
    files = {name: source.read_arrays(name) for name in RESULT_FILES if source.has(name)}
    return Bundle.of(folder.path, manifest | {"same_game": same_game}, files)


def _latest(folder: Folder, manifest: dict[str, Any]) -> tuple[Folder, dict[str, Any]]:
    """Where the result lies, and its manifest. An unfinished run's is in its checkpoint."""
    if "results" in manifest:
        with folder.reading(MANIFEST):
            _check_files(folder, dict(manifest.get("checksums", {})))
        return folder, manifest
    arrays = folder.read_arrays(CHECKPOINT, INTERIM) if folder.has(CHECKPOINT) else {}
    if not arrays:
        raise InputError(
            f"the run in {folder.path} is unfinished, and has saved no policies yet: go on with it "
            "by --resume"
        )
    bundle = Bundle(folder.path / CHECKPOINT, part(INTERIM, arrays))
    return bundle, bundle.read_manifest()


def read_run(folder: PathName, game: Playable | None, supplied: Supplied) -> Run:
    """The run, with stand-ins for the parts that the caller would have to supply."""
    opened = Folder(folder)
    manifest = _run_manifest(opened)
    if opened.has(LOG_FILE):
        manifest = _latest(opened, manifest)[1]
        logged = logged_game(opened, manifest, game)
        run = run_in(opened, manifest, logged, supplied, logged.spec)
        return with_log(run, opened, manifest["results"], supplied)
    game = as_saved(saved_game(opened, manifest) if game is None else game, opened)
    source, manifest = _latest(opened, read_run_manifest(opened, game))
    return run_in(source, manifest, game, supplied, game.environment().spec)


def run_in(
    opened: Folder, manifest: dict[str, Any], game: Playable, supplied: Supplied, spec: Spec
) -> Run:
    """Its policies number their actions by the spec."""
    experience = None
    if opened.has(EXPERIENCE):
        with opened.reading(EXPERIENCE):
            experience = Experience.from_arrays(opened.read_arrays(EXPERIENCE))
    with opened.reading(MANIFEST):
        results = manifest["results"]
        if manifest["settings"]["algorithm"] == "solve":
            first, second, q_function = read_solution(opened, manifest, game, supplied, spec)
        else:
            first, second, q_function = read_policies(opened, results, game, supplied, spec)
        figures = {name: results.get(name) for name in EXACT_FIGURES}
        run = Run(
            first,
            second,
            int(results["episodes"]),
            results["bounds"] and (float(results["bounds"][0]), float(results["bounds"][1])),
            **{name: None if x is None else float(x) for name, x in figures.items()},
            history=[_numbers(row) for row in results["history"]],
            settings=dict(manifest["settings"]),
            details=dict(results["details"]),
            game=game,
            q_function=q_function,
            experience=experience,
            estimate=results.get("estimate") and Estimate.from_figures(results["estimate"]),
        )
        run.method()  # it needs the settings, so that their damage shows here
    return run


def _check_files(folder: Folder, checksums: dict[str, Any]) -> None:
    """Arrays of the right shape may still be the other seat's, or another run's."""
    for name in (*RESULT_FILES, VALUES):
        if name in checksums and (found := folder.checksum(name)) != checksums[name]:
            twins = [other for other, checksum in checksums.items() if checksum == found]
            reason = f"it is the run's {twins[0]}" if twins else "it is not what this run saved"
            raise InputError(f"{folder.path / name} is damaged: {reason}")


def _numbers(row: Any) -> dict[str, float]:
    numbers = {name: x if type(x) is int else float(x) for name, x in dict(row).items()}
    return {"episodes": row["episodes"], **numbers}


def _run_manifest(folder: Folder) -> dict[str, Any]:
    manifest = folder.read_manifest()
    with folder.reading(MANIFEST):
        if manifest["kind"] != "run":
            raise InputError(f"{folder.path} holds a {manifest['kind']}, not a run")
    return manifest


def read_run_manifest(folder: Folder, game: Playable) -> dict[str, Any]:
    manifest = _run_manifest(folder)
    with folder.reading(MANIFEST):
        saved = manifest["game"]
        if not game.matches(str(saved["fingerprint"])):
            which = "an earlier form of" if saved["name"] == game.name else f"{saved['name']}, not"
            raise InputError(f"{folder.path} is for another game: {which} {game.name}")
    return manifest
