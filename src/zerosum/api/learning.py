"""`learn`: picks the algorithm and the class, trains, and keeps checkpoints."""

import inspect
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from zerosum.api.loading import load, read_script, split_script
from zerosum.api.registry import ALGORITHMS, HYPOTHESES, look_up
from zerosum.api.runs import PathName, Run, heading, load_run, read_run_manifest, write_run
from zerosum.api.settings import check_same_settings, describe
from zerosum.errors import InputError
from zerosum.games import Game, Playable, Policy, Spec
from zerosum.games.spec import check_count, check_number
from zerosum.learners.protocol import Setting
from zerosum.learners.scoring import judge_of
from zerosum.learners.training import Pace, Training
from zerosum.options import check_names, parse_named
from zerosum.planning import best_response
from zerosum.storage.folder import Folder

CHECKPOINT = "checkpoint.npz"
_SECONDS_BETWEEN_CHECKPOINTS = 2.0


def learn(
    game: Any,
    algorithm: str = "aove",
    *,
    hypotheses: Any = None,
    episodes: int = 200_000,
    seed: int = 0,
    failure_probability: float = 0.05,
    replan: float = 0.05,
    record: float = 1.0,
    score: bool = True,
    regret: bool | None = None,
    out: PathName | None = None,
    resume: bool = False,
    progress: Callable[[int, dict[str, float]], None] | None = None,
    **options: Any,
) -> Run:
    """Learn both players' policies from played episodes alone.

    hypotheses: a function class or its name; by default one that suits the states.
    failure_probability: the chance that `run.bounds` may be wrong.
    replan: a round adds this share to the episodes played so far; 0 replans every episode.
    record: the history gets a row whenever the episodes have grown by this share.
    score: measure the policies exactly for the history, if the game is known and small enough.
    regret: also sum each round's exact regret; by default for ONEMG only, as it takes time.
    out, resume: a new folder for checkpoints and the result; or go on with the run in it.
    progress: called after each round with the episodes played and the last row of the history.
    options: the algorithm's own, such as `opponent` or `epsilon`.
    """
    game = load(game)
    environment = game.environment()
    kind = look_up("algorithm", algorithm, ALGORITHMS)
    check_names(f"option of {algorithm}", options, list(inspect.signature(kind).parameters)[1:])
    if hypotheses is not None and not kind.takes_hypotheses:
        raise InputError(f"{algorithm} takes no hypotheses")
    hypotheses = _hypotheses(hypotheses, environment.spec) if kind.takes_hypotheses else None
    pace = Pace(
        check_count("episodes", episodes),
        check_number("replan", replan, 0, 1000),
        check_number("record", record),
    )
    seeds = np.random.SeedSequence(check_count("seed", seed, least=0)).spawn(2)
    play_rng, learner_rng = map(np.random.default_rng, seeds)
    setting = Setting(
        environment.spec,
        hypotheses,
        check_number("failure_probability", failure_probability, 1e-100, 0.5),
        pace.episodes,
        learner_rng,
        _exploiter(game),
    )
    learner = kind(setting, **_with_named_opponent(options))
    regret = learner.regret == "value" if regret is None else regret
    settings = describe(
        {"algorithm": algorithm, "hypotheses": hypotheses, "episodes": episodes, "seed": seed}
        | {"failure_probability": failure_probability, "replan": replan, "record": record}
        | {"score": score, "regret": regret, **options}
    )
    folder = _open_folder(out, resume, game, settings)
    if folder is not None and "results" in folder.read_manifest():
        return load_run(folder.path, game, hypotheses)

    judge = judge_of(game) if score else None
    training = Training(environment, learner, pace, (play_rng, learner_rng), judge, regret)
    _train(training, folder, progress)
    policies, history = training.finish()
    run = Run(
        policies[0],
        policies[1],
        training.played,
        learner.bounds(policies),
        None if judge is None else judge.value(),
        lower=history[-1].get("lower"),
        upper=history[-1].get("upper"),
        nash_conv=history[-1].get("nash_conv"),
        history=history,
        settings=settings,
        details=learner.details() | ({"scored_on": judge.basis} if judge and judge.basis else {}),
        game=game,
    )
    if folder is not None:
        write_run(run, folder, claimed=True)
        folder.remove(CHECKPOINT)
    return run


def default_class(spec: Spec) -> str:
    """The name of the class that suits the states."""
    if not spec.continuous:
        return "tabular"
    return "neural" if all(map(find_spec, ("jax", "equinox", "optax"))) else "kernel"


def _hypotheses(given: Any, spec: Spec) -> Any:
    if given is None:
        given = default_class(spec)
    if not isinstance(given, str):
        return given
    if script := split_script(given, "hypotheses"):
        found = read_script(*script)
        return found() if callable(found) else found
    name, options = parse_named(given)
    kind = look_up("hypotheses", name, HYPOTHESES)
    check_names(f"option of {name}", options, list(inspect.signature(kind).parameters))
    return kind(**options)


def _with_named_opponent(options: dict[str, Any]) -> dict[str, Any]:
    """An opponent may be another algorithm, which learners cannot look up for themselves."""
    name = options.get("opponent")
    if isinstance(name, str) and name in ALGORITHMS:
        return {**options, "opponent": look_up("algorithm", name, ALGORITHMS)}
    return options


def _exploiter(game: Playable) -> Callable[[Policy], Policy] | None:
    if isinstance(game, Game):  # tabulated only if an opponent asks
        return lambda policy: best_response(game, policy).policy
    judge = judge_of(game)
    return None if judge is None else judge.best_response


def _open_folder(
    out: PathName | None, resume: bool, game: Playable, settings: dict[str, Any]
) -> Folder | None:
    if out is None:
        if resume:
            raise InputError("resume needs out, the folder of the run to go on with")
        return None
    folder = Folder(out)
    if resume and not folder.is_free():
        check_same_settings(read_run_manifest(folder, game).get("settings"), settings, folder.path)
    else:
        folder.create(heading(game, settings))
    return folder


def _train(
    training: Training,
    folder: Folder | None,
    progress: Callable[[int, dict[str, float]], None] | None,
) -> None:
    if folder is not None and folder.has(CHECKPOINT):
        arrays = folder.read_arrays(CHECKPOINT)
        with folder.reading(CHECKPOINT):
            training.restore(arrays)
    due = 0.0  # the first round is saved, so that states which cannot be are refused early
    for _ in training.rounds():
        if folder is not None and (began := time.monotonic()) >= due:
            folder.write_arrays(CHECKPOINT, training.to_arrays())
            cost = time.monotonic() - began
            due = began + max(_SECONDS_BETWEEN_CHECKPOINTS, 20 * cost)
        if progress is not None:
            progress(training.played, training.history[-1] if training.history else {})
