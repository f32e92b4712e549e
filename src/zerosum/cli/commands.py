"""solve, learn, evaluate and games."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import zerosum as zs
from zerosum.cli import analysing
from zerosum.cli.arguments import (
    NO_OPTIONS,
    Average,
    Flag,
    GameName,
    GameOptions,
    Json,
    LearnedWith,
    Lookahead,
)
from zerosum.cli.logs import NO_LOG, LogOptions, learn_log
from zerosum.cli.output import (
    print_figures,
    print_json,
    print_opening,
    print_table,
    print_text,
    progress_bar,
    working,
)
from zerosum.options import format_options, parse_options

_MOST_OPENINGS = 6
_Settings = Annotated[tuple[str, ...], Parameter(name="--set", negative=(), show_default=False)]


def solve(
    game: GameName,
    /,
    *,
    tolerance: float = 1e-8,
    average: Average = False,
    state: str | None = None,
    step: int | None = None,
    sensitivities: Flag = False,
    vary: str | None = None,
    plot: Path | None = None,
    out: Path | None = None,
    json: Json = False,
    options: GameOptions = NO_OPTIONS,
) -> None:
    """Find a game's value, with bounds, and its opening strategies.

    With --json it prints value, lower, upper, nash_conv and openings, and stage and sensitivities
    if asked for. With --vary it prints name, game, players, settings, values, openings and files.
    An infinite figure is the text "Infinity" or "-Infinity".

    Parameters
    ----------
    tolerance
        Where play can go on for ever: the bounds' distance, as a share of the rewards' range.
    state
        Show this state's stage game, what each action loses, and the range of optimal mixes.
    step
        The step of that state, from 0. Given alone, the state is the likeliest start.
    sensitivities
        Rank the payoffs and probabilities that the value depends on most.
    vary
        NAME=LOW:HIGH:COUNT solves for each setting of an option, such as discount; of a payoff,
        as STATE/ACTION/ACTION with max's action first; or of a probability, by adding /NEXT_STATE.
    plot
        With --vary: a new .png, .svg, .pdf or .html file for the value and the opening mixes.
    out
        A new folder for both policies. With --vary, a new .csv or .xlsx file for its table.
    """
    asks_state = (state, step) != (None, None)
    if vary is not None:
        if asks_state or sensitivities:
            raise zs.InputError("--vary goes with neither --state, --step nor --sensitivities")
        analysing.vary(game, vary, (plot, out), json, options, tolerance=tolerance, average=average)
        return
    if plot is not None:
        raise zs.InputError("--plot needs --vary NAME=LOW:HIGH:COUNT")
    from zerosum.results.claiming import new_folder

    # The folder is claimed before the work, and filled after the answer is printed.
    with nullcontext() if out is None else new_folder(out) as folder:
        with working(), progress_bar("solving") as update:

            def progress(solved: int, row: dict[str, float]) -> None:
                update(row.get("spent"), f"{solved:,} stage games")

            loaded = options.load(game)
            if folder is not None:
                from zerosum.results.saved_solutions import check_room

                check_room(loaded, folder)
            solution = zs.solve(loaded, tolerance, average=average, progress=progress)
            stage = zs.analysis.alternatives(solution, state, step or 0) if asks_state else None
            slopes = zs.analysis.sensitivities(solution) if sensitivities else None
        _print_solution(solution, stage, slopes, json)
        if folder is not None:
            from zerosum.results.folders import write_run  # which loads every kind of policy

            with working(), progress_bar("saving"):
                write_run(solution, folder)
            if not json:
                print(f"\nSaved in {out}")


def _print_solution(solution: "zs.Solution", stage: Any, slopes: Any, json: bool) -> None:
    figures = {name: getattr(solution, name) for name in ("value", "lower", "upper", "nash_conv")}
    openings = solution.openings(_MOST_OPENINGS)
    if json:
        asked = {
            name: x.to_json() for name, x in (("stage", stage), ("sensitivities", slopes)) if x
        }
        print_json({**figures, "openings": [x.to_json() for x in openings], **asked}, solution.game)
        return
    print_figures(solution.game.name, figures, solution.game)
    if stage:
        print()
        analysing.print_stage(stage)
    else:
        for opening in openings:
            print()
            print_opening(opening, solution.game)
        if len(solution.game.start) > len(openings):
            print(f"\nThese are the likeliest of {len(solution.game.start):,} openings.")
    if slopes:
        analysing.print_sensitivities(slopes)


def learn(
    game: GameName | None = None,
    /,
    *,
    algorithm: str = "aove",
    hypotheses: str | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    warm_start: Path | None = None,
    seed: int = 0,
    settings: _Settings = (),
    workers: int | None = None,
    scheduler: str | None = None,
    out: Path | None = None,
    resume: Flag = False,
    json: Json = False,
    options: GameOptions = NO_OPTIONS,
    log: LogOptions = NO_LOG,
) -> None:
    """Learn both policies from played episodes alone, or from a log of them.

    With --json it prints episodes, steps, bounds (a pair or null), details and settings; and value,
    lower, upper, nash_conv and regret where they are known, or else estimate and sampled returns.

    Parameters
    ----------
    algorithm
        aove, onemg, aoe, a baseline, or my_learner.py:name.
    hypotheses
        tabular, linear, kernel, neural or my_class.py:name; by default one that suits the states.
    episodes
        How many to play, for both players together. The first budget that is spent ends the run;
        with none, a table plays 200,000 episodes.
    steps
        How many steps to simulate.
    seconds
        How long to learn.
    target
        Stop at this NashConv: exact where it is known, and else an estimate's upper end.
    warm_start
        The folder of a run to begin from, of this game or a slightly changed one.
    seed
        The same seed repeats a run.
    settings
        Any other argument of zerosum.learn, as name=value.
    workers
        Step a costly simulator in so many processes. Any number gives the same run.
    scheduler
        The address of a Dask scheduler, to step it on that cluster instead.
    out
        A new folder for checkpoints, both policies, the history and its plot.
    resume
        Go on with the run in --out; with a larger budget, even if it has finished.
    """
    more = parse_options(",".join(settings))
    given: dict[str, Any] = {"algorithm": algorithm, "hypotheses": hypotheses, "episodes": episodes}
    given |= {"steps": steps, "seconds": seconds, "seed": seed, "out": out, "resume": resume}
    given |= {"workers": workers, "scheduler": scheduler}
    given |= {"target": target, "warm_start": warm_start}
    if twice := more.keys() & {*given, "game", "progress"}:
        raise zs.InputError(f"{min(twice)} cannot be given by --set")
    if game is None or log != NO_LOG:
        learn_log(log, game, given | options.given() | more, json)
        return
    with working(), progress_bar("learning") as update:

        def progress(played: int, row: dict[str, float]) -> None:
            gap = f", NashConv {row['nash_conv']:.4g}" if "nash_conv" in row else ""
            if "min_vs_uniform" in row:
                gap = ", against uniform play max earns {max_vs_uniform:.3g}"
                gap = (gap + " and min concedes {min_vs_uniform:.3g}").format(**row)
            update(row["spent"], f"{played:,} episodes{gap}")

        run = zs.learn(options.load(game), progress=progress, **given, **more)
    if json:
        print_json({**run.figures(), "steps": run.steps, "settings": run.settings}, run.game)
        return
    figures = run.summary()
    if (steps, seconds, target) != (None, None, None):
        figures = {"episodes": run.episodes, "steps": run.steps} | figures
    print_figures(run.title(), figures, run.game)
    if out is not None:
        print(f"Saved in {out}")


def evaluate(
    game: GameName,
    policy: str,
    /,
    *,
    attacker: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = (),
    steps: int | None = None,
    episodes: int | None = None,
    hypotheses: str | None = None,
    seed: int | None = None,
    lookahead: Lookahead = None,
    average: Average = False,
    learned_with: LearnedWith = None,
    json: Json = False,
    options: GameOptions = NO_OPTIONS,
) -> None:
    """Measure how exploitable a pair of policies is.

    With --json a known game gives value, lower, upper, nash_conv, max_exploitability and
    min_exploitability. An estimate gives max_exploited, min_exploited and gap_found, each with
    mean, low and high; and confidence, training_episodes, test_episodes, hypotheses, caveat,
    strongest, improving, exact and conclusive.

    Parameters
    ----------
    policy
        A folder written with --out, a policy's .csv file, or "uniform".
    attacker
        A policy to try beside our own attacks, after the seat that it plays: min=my_file.py:name,
        or a folder or .csv file. It may be repeated.
    steps
        To simulate in training against each policy. On a known game, it asks for that estimate in
        place of the exact figures.
    episodes
        The same budget, in episodes.
    hypotheses
        Also attack with a learner of this class.
    seed
        The same seed repeats an estimate.
    """
    from zerosum.api.matching import policy_of
    from zerosum.api.searching import saved_lookahead
    from zerosum.results.opening import own_code

    given: dict[str, Any] = {"steps": steps, "episodes": episodes, "hypotheses": hypotheses}
    given = {name: value for name, value in (given | {"seed": seed}).items() if value is not None}
    with working(), progress_bar("evaluating"):
        loaded = options.load(game)
        own = own_code(learned_with)
        policies = (
            zs.load_policies(policy, loaded, encoding=options.encoding, **own)
            if lookahead is None
            else saved_lookahead(policy, loaded, lookahead, **own)
        )
        for text in attacker:
            seat, _, source = text.partition("=")
            if seat not in ("max", "min") or not source:
                raise zs.InputError(f"--attacker takes max=POLICY or min=POLICY, not {text!r}")
            script = policy_of(source, loaded, int(seat == "min"), encoding=options.encoding, **own)
            given.setdefault("attackers", {}).setdefault(seat, []).append(script)
        result = zs.evaluate(loaded, *policies, average=average, **given)
    title = f"{policy} on {loaded.name}"
    if json:
        print_json(asdict(result) if isinstance(result, zs.Report) else result.figures(), loaded)
    elif isinstance(result, zs.Report):
        print_figures(title, asdict(result), loaded)
    else:
        print_figures(title, result.summary(), loaded)
        print_text(result.caveat)


def games(*, json: Json = False) -> None:
    """List the catalogue, with each game's options.

    With --json it prints each game's name, with its summary and options.
    """
    from zerosum import catalog

    listed = {name: (catalog.summary(name), catalog.defaults(name)) for name in catalog.GAMES}
    if json:
        print_json({name: {"summary": x[0], "options": x[1]} for name, x in listed.items()})
    else:
        print_table(
            row
            for name, (summary, options) in listed.items()
            for row in ((name, summary), ("", format_options(options).replace(",", ", ")), ())
        )
        print("Change an option as in: zerosum solve goofspiel:cards=4")
