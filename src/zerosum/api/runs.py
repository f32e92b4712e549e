"""The result of learning, and the folders that hold runs and solutions."""

import os
from dataclasses import dataclass, field
from typing import Any

from zerosum.api.loading import load
from zerosum.api.registry import POLICY_KINDS, look_up
from zerosum.errors import InputError
from zerosum.games import SEAT_NAMES, SEATS, Playable, Policy
from zerosum.planning import Solution
from zerosum.storage.folder import MANIFEST, Folder
from zerosum.storage.plots import draw_history
from zerosum.storage.text import records_text

PathName = str | os.PathLike[str]
EXACT_FIGURES = ("value", "lower", "upper", "nash_conv")


@dataclass(frozen=True)
class Run:
    """What `learn` returns. The four exact figures are None unless the game's tables are known."""

    max_policy: Policy
    min_policy: Policy
    episodes: int
    bounds: tuple[float, float] | None  # a floor under `lower` and a ceiling over `upper`
    value: float | None
    lower: float | None
    upper: float | None
    nash_conv: float | None
    history: list[dict[str, float]] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    details: dict[str, Any] = field(repr=False)  # the algorithm's own findings
    game: Playable = field(repr=False)

    def figures(self) -> dict[str, Any]:
        """What is known of the run, as JSON values."""
        exact = {name: getattr(self, name) for name in EXACT_FIGURES}
        known = {name: figure for name, figure in exact.items() if figure is not None}
        return {"episodes": self.episodes, **known, "bounds": self.bounds, "details": self.details}

    def title(self) -> str:
        """The algorithm, its class and the game."""
        hypotheses = self.settings.get("hypotheses")
        name = hypotheses["class"] if isinstance(hypotheses, dict) else hypotheses
        return f"{self.settings['algorithm']}{f' with {name}' if name else ''} on {self.game.name}"

    @classmethod
    def of(cls, solution: Solution) -> "Run":
        """A solution, as a run that needed no episodes."""
        return cls(
            solution.max_policy,
            solution.min_policy,
            episodes=0,
            bounds=(solution.lower, solution.upper),
            value=solution.value,
            lower=solution.lower,
            upper=solution.upper,
            nash_conv=solution.nash_conv,
            history=[],
            settings={"algorithm": "solve"},
            details={},
            game=solution.game,
        )


def save(result: Run | Solution, folder: PathName) -> None:
    """Write a run or a solution into a new folder, which `load_run` opens."""
    run = Run.of(result) if isinstance(result, Solution) else result
    write_run(run, Folder(folder), claimed=False)


def heading(game: Playable, settings: dict[str, Any]) -> dict[str, Any]:
    """The manifest of a run that is not yet finished."""
    described = {"name": game.name, "fingerprint": game.fingerprint}
    return {"kind": "run", "game": described, "settings": settings}


def write_run(run: Run, folder: Folder, *, claimed: bool) -> None:
    """The manifest gets its results last, so a folder that has them has everything."""
    policies = (run.max_policy, run.min_policy)
    manifest, arrays = heading(run.game, run.settings), [p.to_arrays() for p in policies]
    if not claimed:
        folder.create(manifest)
    for seat in SEATS:
        folder.write_arrays(f"{SEAT_NAMES[seat]}_policy.npz", arrays[seat])
    if run.history:
        folder.write_text("history.csv", records_text(run.history))
    if run.history and run.nash_conv is not None:
        with folder.writing("nash_conv.png") as file:
            draw_history(run.history, run.game.name, file)
    results = {**run.figures(), "policies": [p.kind for p in policies], "history": run.history}
    folder.write_manifest({**manifest, "results": results})


def load_run(folder: PathName, game: Any, hypotheses: Any = None) -> Run:
    """Open what `--out` or `save` wrote. `game` is the game it was made for, or its name.

    `hypotheses` resupplies a class that holds functions of your own, such as features.
    """
    opened, game = Folder(folder), load(game)
    manifest = read_run_manifest(opened, game)
    if "results" not in manifest:
        raise InputError(f"the run in {folder} is unfinished: go on with it by --resume")
    with opened.reading(MANIFEST):
        results = manifest["results"]
        first, second = (
            _read_policy(opened, results["policies"][s], game, s, hypotheses) for s in SEATS
        )
        return Run(
            first,
            second,
            results["episodes"],
            results["bounds"] and tuple(results["bounds"]),
            **{name: results.get(name) for name in EXACT_FIGURES},
            history=results["history"],
            settings=manifest["settings"],
            details=results["details"],
            game=game,
        )


def load_policies(source: str, game: Playable) -> tuple[Any, Any]:
    """Both seats' policies from a POLICY of the command line."""
    if source == "uniform":
        return source, source
    run = load_run(source, game)
    return run.max_policy, run.min_policy


def read_run_manifest(folder: Folder, game: Playable) -> dict[str, Any]:
    manifest = folder.read_manifest()
    with folder.reading(MANIFEST):
        if manifest["kind"] != "run":
            raise InputError(f"{folder.path} holds a {manifest['kind']}, not a run")
        saved = manifest["game"]
        if saved["fingerprint"] != game.fingerprint:
            which = "an earlier form of" if saved["name"] == game.name else f"{saved['name']}, not"
            raise InputError(f"{folder.path} is for another game: {which} {game.name}")
    return manifest


def _read_policy(folder: Folder, kind: str, game: Playable, seat: int, hypotheses: Any) -> Policy:
    name = f"{SEAT_NAMES[seat]}_policy.npz"
    reader, arrays = look_up("kind of policy", kind, POLICY_KINDS), folder.read_arrays(name)
    with folder.reading(name):
        return reader.from_arrays(arrays, game.environment().spec, seat, hypotheses)
