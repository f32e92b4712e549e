"""Finite classes and AOE: how often the truth is dropped, or a reported bound fails.

Each line is 1,000 runs (seeds 0 to 999) at a failure probability of 5%, on 50 games in turn. A run
counts if the truth left the set after any round, or if its bounds are false or missing.

Finite classes. 1,000 episodes, of which each round adds a quarter; ONEMG meets a best responder.
The product class has two steps, coins for rewards and a start that it must estimate. The models
are close to each other. The last line is a fair coin against one rival, where the threshold has
least slack; and then the same with half the threshold, which must fail too often.

AOE. Ten models at epsilon 0.02. The paper's batches take about 1e12 episodes, so for them the
counts of moves are drawn from their exact law, and no episode is played.
"""

import math
import warnings
from functools import cache

import numpy as np
from candidates import coins, counted_batches, random_models
from timing import report

import zerosum as zs

RUNS, GAMES, MOST = 1000, 50, 67
OPTIONS = {"onemg": {"opponent": "best-response"}, "aove": {}}


class Watched:
    """A class that notes whether `dropped(its set)` was true after any round."""

    def __init__(self, hypotheses, dropped):
        self.hypotheses, self.dropped, self.failed = hypotheses, dropped, False

    def start(self, *setting):
        found = self.hypotheses.start(*setting)
        observe = found.observe

        def watch(transitions):
            observe(transitions)
            self.failed = self.failed or self.dropped(found)

        found.observe = watch
        return found


@cache
def product_case(seed, algorithm):
    """Function 0 is Q*. Step 0 then has the true Q of each last policy of max, and of min."""
    rng, shape = np.random.default_rng(seed), (2, 2, 2)
    wins, moves = rng.uniform(0.3, 0.7, shape), rng.dirichlet([1, 1], shape)

    def outcomes(*cell):
        paid = (wins[cell], 1), (1 - wins[cell], 0)
        return [(p * q, state, r) for state, p in enumerate(moves[cell]) for q, r in paid]

    def with_rivals(true):
        return np.concatenate([true, true[0] + 0.1 * rng.normal(size=(3, *shape))])

    def policies(functions):
        solution, pure = zs.solve_matrix(functions), np.eye(2)[:, None].repeat(2, axis=1)
        return [np.concatenate([x, pure]) for x in (solution.max_strategy, solution.min_strategy)]

    last = with_rivals(wins[None])
    of_max, of_min = policies(last)
    secured = np.einsum("psa,sab->psb", of_max, wins).min(axis=2)
    conceded = np.einsum("psb,sab->psa", of_min, wins).max(axis=2)
    first = with_rivals(np.array([wins + moves @ v for v in (secured[0], *secured, *conceded)]))
    classes = zip(policies(first), policies(last), strict=True)
    given = dict(zip(("max_policies", "min_policies"), classes, strict=True))
    hypotheses = zs.Finite([first, last], certify=True, **given if algorithm == "aove" else {})

    def dropped(found):
        family, count = found.family, len(of_max)
        if algorithm == "onemg":
            edges = family.edges(family.nodes(0), found.tally, found.threshold, None)
            return max(edges[0][0, 0], edges[1][0, 0]) > 1
        for seat in (0, 1):
            edges = family.edges(family.nodes(seat), found.tally, found.seat_threshold, seat)
            true = edges[0][1 + seat * count + np.arange(count), np.arange(count)]
            if max(*true, edges[1][0, 0]) > 1:
                return True
        return False

    game = zs.Game.from_rules({0: 0.4, 1: 0.6}, lambda _: ([0, 1], [0, 1]), outcomes, horizon=2)
    return game, hypotheses, dropped


@cache
def models_case(seed, algorithm):
    games = random_models(6, seed, spread=0.3, states=2, actions=2, horizon=3)

    def dropped(found):
        family, searches = found.family, [found.optimistic_search(0)]
        for seat in (0, 1) if algorithm == "aove" else ():
            next_played = family.strategies(seat, (searches[0].best(seat),))
            searches.append(
                family.pessimistic_search(seat, next_played, found.tally, found.seat_threshold)
            )
        return any(search.excess_losses[0] > 1 or not search.plausible[0] for search in searches)

    return games[0], zs.Finite.from_models(games), dropped


def wrong_bounds(run):
    return run.bounds is None or max(run.bounds[0] - run.lower, run.upper - run.bounds[1]) > 1e-9


def finite_run(case, algorithm, seed):
    game, hypotheses, dropped = case(seed % GAMES, algorithm)
    watched = Watched(hypotheses, dropped)
    options = {"episodes": 1000, "replan": 0.25, "record": 1e9, "regret": False}
    run = zs.learn(game, algorithm, hypotheses=watched, seed=seed, **options, **OPTIONS[algorithm])
    return watched.failed, wrong_bounds(run)


def coin_failures(beta):
    game, failures = coins([[0.5]]), 0
    hypotheses = zs.Finite([np.reshape([0.5, 0.65], (2, 1, 1, 1))], known_start=0, beta=beta)
    options = {"opponent": "uniform", "episodes": 300, "replan": 0.2, "score": False}
    for seed in range(RUNS):
        watched = Watched(hypotheses, lambda found: found.optimistic_search(0).excess_losses[0] > 1)
        zs.learn(game, "onemg", hypotheses=watched, seed=seed, **options)
        failures += watched.failed
    return failures


@cache
def aoe_models(seed):
    return zs.Models(random_models(10, seed, states=2, actions=2, horizon=3))


def aoe_run(elimination, seed):
    models = aoe_models(seed % GAMES)
    if elimination == "batches":
        run = counted_batches(models, 0, 0.02, seed)
    else:
        options = {"epsilon": 0.02, "episodes": 10**7, "replan": 0.25, "record": 1e9, "seed": seed}
        run = zs.learn(
            models.games[0], "aoe", hypotheses=models, elimination=elimination, **options
        )
    return 0 not in run.details["survivors"], wrong_bounds(run)


def count(name, runs):
    runs = np.array(list(runs))
    report(f"{name}: runs that failed", runs.any(axis=1).sum(), "", most=MOST)
    print(
        "  the truth was dropped in {}, and bounds were false or missing in {}".format(*runs.sum(0))
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # an empty set warns, and is counted
    for name, case in ("a product class", product_case), ("a class from models", models_case):
        for algorithm in OPTIONS:
            count(f"{algorithm}, {name}", (finite_run(case, algorithm, s) for s in range(RUNS)))
    report("a fair coin: runs that failed", coin_failures(None), "", most=MOST)
    report("  with half the threshold", coin_failures(math.log(1 / 0.05) / 4), "", least=MOST + 1)
    for elimination in "likelihood", "witness", "batches":
        count(f"aoe, {elimination}", (aoe_run(elimination, seed) for seed in range(RUNS)))
