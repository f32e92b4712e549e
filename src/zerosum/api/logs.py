"""`learn_from_log`: reads a log, and picks the class that suits its states."""

import os
from contextlib import nullcontext
from typing import Any

from zerosum.api.loading import SHEET
from zerosum.errors import InputError
from zerosum.games.spec import Range, check_count, check_number, check_range
from zerosum.hypotheses.neural import Neural
from zerosum.hypotheses.registry import given_hypotheses
from zerosum.hypotheses.tabular import Tabular
from zerosum.interop.files.options import Options
from zerosum.interop.logs.reading import Declared, read_log
from zerosum.options import check_names
from zerosum.results.claiming import new_folder
from zerosum.results.folders import PathName, write_run
from zerosum.results.from_logs import neural_run, tabular_run
from zerosum.results.log_run import ALGORITHM, LogRun
from zerosum.storage.settings import describe


def learn_from_log(
    log: Any,
    *,
    horizon: int | None = None,
    discount: float | None = None,
    start: Any = None,
    actions: Any = None,
    reward_range: Range | None = None,
    return_range: Range | None = None,
    hypotheses: Any = None,
    failure_probability: float = 0.05,
    seed: int = 0,
    out: PathName | None = None,
    **options: Any,
) -> LogRun:
    """Learn the players' habits, and a cautious policy for each, from moves that were played.

    Of the log's columns, only the actions and a payoff are required:

    - `a_NAME`, twice: max's action, then min's. An empty cell is a turn without a move.
    - `u_NAME`: that player's payoff.
    - `state`, or several `state_NAME`: all that the outcome depends on besides the actions.
    - `episode`: which game the row belongs to. Without it, give `horizon=1` or `start`.
    - `step`: a number or a time, so that rows may be in any order.
    - `to_state`, or `to_state_NAME`: the next state, or empty at the end. By default it is the next
      row's state.
    - `done`, `truncated`: whether the game ended, or only the record. By default an episode's last
      row ends the game, unless its `to_state` is played elsewhere.

    A table's policies are the least exploitable on average over the games that the log leaves
    possible. Its bounds hold even if the players adapted, the record stopped early or states went
    unvisited, but not if rows were left out for their outcome. With neither horizon nor discount
    they need `return_range`. A network gives no bounds, and avoids actions that the habits do not
    support.

    Args:
        log: A .csv file, a workbook or a DataFrame, with one row for each move.
        horizon: The most steps of a game. By default, what the episodes' lengths show.
        discount: The weight of each step relative to the one before.
        start: A state, or {state: probability}. By default, as the episodes begin.
        actions: Two counts, two lists, or a function from a state to both lists. "seen" allows
            only those that were played in each state. By default, every action that a player used
            anywhere is legal everywhere.
        reward_range: (low, high) of one reward. The bounds need this or the next.
        return_range: (low, high) of an episode's discounted sum.
        hypotheses: "tabular", "neural" or a `Neural`. By default a network where the states are
            numbers that seldom repeat, and else a table.
        failure_probability: The chance that `run.bounds` may be wrong.
        seed: The same seed repeats a network's run. A table's needs none.
        out: A new folder for the result.
        **options: `sheet`, `encoding`, `decimal` and `ignore`, as for `load`.

    Returns:
        A `Run` that also has `habits`, the two policies that the log shows; `limiting`, the joint
        actions whose few rows most widen the bounds; and `choices(state, step)`, which gives each
        seat's actions with their habit, their cautious chance and their payoff against the other's
        habit.

    Example:
        >>> rows = ["left,left,0", "left,right,1", "right,left,1"] * 100 + ["right,right,0"] * 3
        >>> with open("kicks.csv", "w") as file:
        ...     print("a_kicker,a_keeper,u_kicker", *rows, sep="\\n", file=file)
        >>> run = zs.learn_from_log("kicks.csv", reward_range=(0, 1))
        >>> round(run.habits[0].probabilities("start")["left"], 2), run.limiting[0][1:4]
        (0.66, ('right', 'right', 3))
    """
    check_names("option for a log", options, ["sheet", "encoding", "decimal", "ignore"])
    if isinstance(log, str | os.PathLike) and (book := SHEET.fullmatch(os.fspath(log))):
        log, options = book[1], {"sheet": book[2], **options}
    told = Options.checked({"horizon": horizon, "discount": discount, "start": start, **options})
    hypotheses = given_hypotheses(hypotheses)
    if not isinstance(hypotheses, Tabular | Neural | None):
        raise InputError(f"a log is learned by the tabular or the neural class, not {hypotheses!r}")
    ranges = check_range("reward_range", reward_range), check_range("return_range", return_range)
    risk = check_number("failure_probability", failure_probability, 1e-100, 0.5)
    settings = {"failure_probability": risk, "seed": check_count("seed", seed, least=0)}
    continuous = None if hypotheses is None else isinstance(hypotheses, Neural)
    with nullcontext() if out is None else new_folder(out) as folder:
        read = read_log(log, told, Declared(actions, *ranges, continuous))
        hypotheses = hypotheses or (Neural() if read.log.spec.continuous else Tabular())
        described = describe({"algorithm": ALGORITHM, "hypotheses": hypotheses, **settings})
        if isinstance(hypotheses, Neural):
            run = neural_run(read, described, hypotheses)
        else:
            run = tabular_run(read, described)
        if folder is not None:
            write_run(run, folder)
    return run
