"""`lookahead`: a run's policies, strengthened by search."""

from pathlib import Path
from typing import Any

from zerosum.api.saving import load_run
from zerosum.errors import InputError
from zerosum.games import Playable, Policy
from zerosum.games.spec import check_count
from zerosum.hypotheses.hedging import hedge_padded
from zerosum.planning.search.policy import Search, SearchPolicy
from zerosum.results.run import Run

MOST_CALLS = 1_000_000


def lookahead(run: Run, calls: int = 2000) -> tuple[Policy, Policy]:
    """Policies that search with the simulator at each decision, over the run's values.

    Each is a fixed function of the state and step, so it can be evaluated like any other.

    The search replaces the payoffs that near-best play is likeliest to reach by simulated ones, and
    solves the stage games on the way back. The root is hedged against the errors that remain.
    Chance is listed exactly where it can be. Otherwise it is sampled, and a sample counts only as
    far as it is surer than the learned payoff.

    Args:
        run: Of a game that can be stepped from any state. To load one, give `load_run` the game.
        calls: The most steps that one decision may simulate.

    Returns:
        Max's policy and min's.

    Example:
        >>> run = zs.learn("big-match:horizon=3", episodes=10)
        >>> round(zs.evaluate(run.game, *zs.lookahead(run)).nash_conv, 6)
        0.0
    """
    if not isinstance(run, Run):
        raise InputError(f"lookahead needs a run, as learn or load_run gives, not {run!r}")
    calls, learned = check_count("calls", calls, most=MOST_CALLS), (run.max_policy, run.min_policy)
    search = Search(run.game, run.learned_q().for_search(), learned, calls, hedge_padded)
    return SearchPolicy(search, 0), SearchPolicy(search, 1)


def saved_lookahead(
    source: str | None, game: Playable, calls: int, **own: Any
) -> tuple[Policy, Policy]:
    """For the command's --lookahead. `own` holds the keywords of `load_run`."""
    if source is None or not Path(source).is_dir():
        raise InputError("--lookahead needs a run's values: name a folder written by learn --out")
    return lookahead(load_run(source, game, **own), calls)
