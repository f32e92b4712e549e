"""`learn`: picks the algorithm and the class, trains, and keeps checkpoints."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from zerosum.api.checkpoints import CHECKPOINT, Progress, open_folder, train
from zerosum.api.class_regret import judge_for
from zerosum.api.classes import default_class, function_class, sparse_states
from zerosum.api.loading import load
from zerosum.api.registry import ALGORITHMS, look_up
from zerosum.api.run_folders import PathName, load_run, write_run
from zerosum.api.runs import Run
from zerosum.api.settings import describe
from zerosum.errors import InputError
from zerosum.games import Game, Playable, Policy, Spec
from zerosum.games.labels import CodedLabels
from zerosum.games.spec import check_count, check_flag, check_number
from zerosum.hypotheses.protocol import Hypotheses
from zerosum.learners.aove import AOVE
from zerosum.learners.onemg import ONEMG
from zerosum.learners.private_views import EachView
from zerosum.learners.protocol import Setting
from zerosum.learners.scoring import Judge, judge_of
from zerosum.learners.training import Pace, Training
from zerosum.options import check_names
from zerosum.planning import best_response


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
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Learn both players' policies from played episodes alone.

    hypotheses: a function class or its name; by default one that suits the states.
    failure_probability: the chance that `run.bounds` may be wrong.
    replan: a round adds this share to the episodes played so far; 0 replans every episode.
    record: the history gets a row whenever the episodes have grown by this share.
    score: measure the policies for the history: exactly if the game is known and small enough, and
        otherwise by their bounds.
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
    chosen = hypotheses is None and kind.takes_hypotheses
    hypotheses = function_class(hypotheses, environment.spec) if kind.takes_hypotheses else None
    pace = Pace(
        check_count("episodes", episodes),
        check_number("replan", replan, 0, 1000),
        check_number("record", record),
    )
    seeds = np.random.SeedSequence(check_count("seed", seed, least=0)).spawn(2)
    play_rng, learner_rng = map(np.random.default_rng, seeds)
    setting = Setting(
        environment.spec,
        _for_views(hypotheses, kind, algorithm, environment.spec),
        check_number("failure_probability", failure_probability, 1e-100, 0.5),
        pace.episodes,
        learner_rng,
        _exploiter(game),
    )
    learner = kind(setting, **_with_named_opponent(options))
    regret = learner.regret == "value" if regret is None else check_flag("regret", regret)
    score = check_flag("score", score)
    settings = describe(
        {"algorithm": algorithm, "hypotheses": hypotheses, "episodes": episodes, "seed": seed}
        | {"failure_probability": failure_probability, "replan": replan, "record": record}
        | {"score": score, "regret": regret, **options}
    )
    folder = open_folder(out, resume, game, settings)
    if folder is not None and "results" in folder.read_manifest():
        folder.remove(CHECKPOINT)  # left if the run was stopped just as it finished
        return load_run(folder.path, game, hypotheses)

    judge = judge_for(game, hypotheses) if score else None
    ranged = bool(environment.spec.reward_range or environment.spec.return_range)
    training = Training(
        environment, learner, pace, (play_rng, learner_rng), judge, regret,
        track_bounds=score and judge is None and ranged and not environment.spec.continuous,
    )  # fmt: skip
    train(training, folder, game, settings, progress)
    policies, history = training.finish()
    last = history[-1]
    run = Run(
        policies[0],
        policies[1],
        training.played,
        (last["floor"], last["ceiling"]) if "floor" in last else learner.bounds(policies),
        None if judge is None else judge.value(),
        lower=last.get("lower"),
        upper=last.get("upper"),
        nash_conv=last.get("nash_conv"),
        history=history,
        settings=settings,
        details=learner.details() | _remarks(game, training, chosen, judge),
        game=game,
    )
    if folder is not None:
        write_run(run, folder, claimed=True)
        folder.remove(CHECKPOINT)
    return run


def _for_views(hypotheses: Any, kind: type, algorithm: str, spec: Spec) -> Any:
    if spec.shared_view:
        return hypotheses
    if not (issubclass(kind, AOVE | ONEMG) and isinstance(hypotheses, Hypotheses)):
        raise InputError(
            f"the seats observe different things, which {algorithm} cannot take into account: "
            "use aove or onemg with a function class, or load the game with observe='both'"
        )
    return EachView(hypotheses)


def _remarks(
    game: Playable, training: Training, chosen: bool, judge: Judge | None
) -> dict[str, str]:
    spec, remarks = training.environment.spec, {}
    if chosen:
        remarks["hypotheses"] = "{}, as {}".format(*default_class(spec))
    if judge is not None and judge.basis:
        remarks["scored_on"] = judge.basis
    # A table's labels list all of its states, whether they were met or not.
    listed = isinstance(game, Game) and spec.states is game.spec.states
    met = 0 if listed or isinstance(spec.states, CodedLabels) or judge else len(spec.states)
    if advice := sparse_states(met, training.steps):
        remarks["warning"] = advice
    return remarks


def _with_named_opponent(options: dict[str, Any]) -> dict[str, Any]:
    """An opponent may be another algorithm, which learners cannot look up for themselves."""

    def found(given: Any) -> Any:
        named = isinstance(given, str) and given in ALGORITHMS
        return look_up("algorithm", given, ALGORITHMS) if named else given

    if isinstance(options.get("among"), list | tuple):
        options = {**options, "among": list(map(found, options["among"]))}
    return {**options, "opponent": found(options["opponent"])} if "opponent" in options else options


def _exploiter(game: Playable) -> Callable[[Policy], Policy] | None:
    if isinstance(game, Game):  # tabulated only if an opponent asks
        return lambda policy: best_response(game, policy).policy
    judge = judge_of(game)
    return None if judge is None else judge.best_response
