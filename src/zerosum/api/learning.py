"""`learn`: picks the algorithm and the class, trains, and keeps checkpoints."""

from typing import Any

import numpy as np

from zerosum.api.loading import load
from zerosum.api.saving import load_run
from zerosum.evaluation.assumptions import MOST_STEPS, check_assumptions
from zerosum.evaluation.exact import evaluator_for_run
from zerosum.evaluation.targets import target_of
from zerosum.games.spec import check_count, check_flag, check_number
from zerosum.hypotheses.neural import Neural
from zerosum.learners.budget import Budget
from zerosum.learners.protocol import Setting
from zerosum.learners.registry import (
    check_options,
    check_suits,
    function_class,
    learner_class,
    with_named_opponents,
)
from zerosum.learners.scoring import evaluator_of, exact_exploiter
from zerosum.learners.training import Pace, Training
from zerosum.parallel.environments import on_workers
from zerosum.results.checkpoints import Progress, recorded_budget, run_folder, train
from zerosum.results.finishing import finished_run, remarks_on
from zerosum.results.folders import PathName
from zerosum.results.monitoring import Matches
from zerosum.results.resuming import course_of
from zerosum.results.run import Run
from zerosum.results.saved_games import as_saved
from zerosum.storage.folder import Folder
from zerosum.storage.settings import describe


def learn(
    game: Any,
    algorithm: Any = "aove",
    *,
    hypotheses: Any = None,
    episodes: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    warm_start: Run | PathName | None = None,
    seed: int = 0,
    failure_probability: float = 0.05,
    replan: float = 0.05,
    record: float = 1.0,
    score: bool = True,
    regret: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: PathName | None = None,
    resume: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Learn both players' policies from played episodes alone.

    Args:
        game: A game or simulator, in any form that `load` takes.
        algorithm: A name, a subclass of `zs.extend.Learner`, or "my_file.py:name" for one.
        hypotheses: A function class or its name; by default a table or a network, by how often
            the states repeat.
        episodes: How many to play, for both players together. The first budget that is spent ends
            the run. With none, a table plays 200,000 episodes, and with no clock at most 20 million
            steps. A network plays 250,000 sqrt(H) steps, up to 4 million, where H is the horizon or
            1 / (1 - discount) if that is less.
        steps: How many steps to simulate, the check of a simulator included. It is never exceeded.
            A class that learns from whole episodes drops a last one that does not fit, and refuses
            a budget that ends in the first.
        seconds: How long to learn, with compiling and checkpoints, summed over resumptions. The
            last scoring, and a network's last fit, come on top. A seed does not repeat such a run.
        target: Stop at this NashConv. It is checked exactly whenever the steps have grown by a
            fifth, or else by an estimate's upper end whenever they have doubled. With no budget
            named, the default doubles up to four times. `run.details["target"]` says how it went.
        warm_start: A run or its folder, of this game or one with the same states and actions.
            It guides the answer, and never counts towards the bounds.
        seed: The same seed repeats a run.
        failure_probability: The chance that `run.bounds` may be wrong.
        replan: Each round plays one pair of policies, and adds this share to the play so far. Less
            is slower and saves some episodes; 0 replans as often as it can. A table's rounds are
            longer while its data are thin, and a network's stop growing at a few thousand steps.
        record: The history gets a row whenever the episodes have grown by this share.
        score: Measure the policies for the history: exactly if the game is known or can be listed,
            and is small enough; otherwise by their bounds, by sampled matches and by a final
            attack, which simulate a quarter as many steps again, or for a few seconds.
        regret: Also sum each round's exact regret; by default for ONEMG only, as it takes time.
        workers: Step a costly `Simulator` in so many processes. Any number gives the same run.
        scheduler: The address of a Dask scheduler, to step it on that cluster instead.
        out: A new folder for checkpoints and the result.
        resume: Go on with the run in `out`; with a larger budget, even if it has finished.
        progress: Called after each round with the episodes played and the last row of the history,
            whose added `spent` is the share of the budget that is gone.
        **options: The algorithm's own, such as `opponent` or `epsilon`.

    Returns:
        The run, with both policies and what is known of their worth.

    Example:
        >>> run = zs.learn("lock:horizon=2", episodes=2000, replan=0.5)
        >>> run.episodes, run.nash_conv < 0.05
        (2000, True)
    """
    game = as_saved(load(game), Folder(out)) if resume and out else load(game)
    environment = game.environment()
    spec, (algorithm, kind) = environment.spec, learner_class(algorithm)
    check_options(algorithm, kind, options)
    check_suits(algorithm, kind, spec, hypotheses)
    budget, named = Budget.named(episodes, steps, seconds), hypotheses is not None
    course = course_of(budget, target, warm_start, out if resume else None)
    budget = course.budget
    hypotheses = function_class(hypotheses, spec, budget) if kind.takes_hypotheses else None
    hypotheses = course.as_started(hypotheses)
    # The neural baselines take a user's network as an option of their own.
    reader = hypotheses if kind.takes_hypotheses else Neural(options.get("network"))
    earlier = course.earlier(game, spec, reader, kind)
    pace = Pace(budget, check_number("replan", replan, 0, 1000), check_number("record", record))
    seeds = np.random.SeedSequence(check_count("seed", seed, least=0)).spawn(2)
    play_rng, learner_rng = map(np.random.default_rng, seeds)
    risk = check_number("failure_probability", failure_probability, 1e-100, 0.5)
    expected, own = (budget or Budget()).expected_episodes(spec), with_named_opponents(options)
    learner = kind(
        Setting(spec, hypotheses, risk, expected, learner_rng, exact_exploiter(game)), **own
    )
    regret = learner.regret == "value" if regret is None else check_flag("regret", regret)
    score = check_flag("score", score)
    limits = recorded_budget(course, spec, learner, hypotheses) | course.settings()
    settings = (
        {"algorithm": algorithm, "hypotheses": hypotheses, **limits}
        | {"seed": seed, "failure_probability": failure_probability}
        | {"replan": replan, "record": record, "score": score, "regret": regret, **options}
    )
    described = describe(settings)
    parts = {"algorithm": kind, "hypotheses": hypotheses, **own}
    defaults = learn.__kwdefaults__ or {}
    with (
        on_workers(game, environment, workers, scheduler) as (sampled, environment),
        run_folder(out, resume, game, course, settings, defaults, parts) as folder,
    ):
        if folder is not None and folder.finished:
            return load_run(folder.path, game, reader, kind)
        exact = evaluator_for_run(game, hypotheses) if score or course.target is not None else None
        evaluator = exact if score else None
        ranged = bool(spec.reward_range or spec.return_range)
        training = Training(
            environment, learner, pace, (play_rng, learner_rng), evaluator, regret,
            track_bounds=score and ranged and not (spec.continuous or evaluator_of(game)),
        )  # fmt: skip
        if score and evaluator is None:
            training.monitor = Matches(sampled, spec, reader, seed)
        if course.target is not None:
            training.target = target_of(course.target, sampled, exact, seed)
        if earlier is not None:
            training.warm_start(earlier)
        training.steps = check_assumptions(game, int(min(training.steps_for_checks, MOST_STEPS)))
        train(training, folder, progress)
        remarks = remarks_on(game, training, hypotheses, named)
        run = finished_run(game, sampled, training, described, remarks)
        if folder is not None:
            folder.save(training, run)
    return run
