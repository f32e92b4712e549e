"""The default learner beside tuned self-play PPO and magnetic mirror descent, on the arena.

Method: each game is learned in a process of its own, with no scoring, after a short run that
compiles. The parent process then measures the policies' NashConv. So seconds and memory are the
learner's alone; memory is that process's peak over its runs so far. `compiling` is what XLA still
spent in the timed run, and is not subtracted.

A game's bar is the lowest of REFERENCE and the medians of the tuned baselines. Baselines are tuned
on seed 100, which no figure uses. With no command, it runs everything but the tuning.
"""

import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, product
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median
from typing import Annotated, Literal

import cyclopts
from held_out import HELD_OUT
from plain_games import PLAIN_GAMES
from timing import report
from user_games import USER_GAMES

import zerosum as zs
from zerosum.options import parse_options

ARENA = ("field", "tron", "sumo", "bids", "gate", "chauffeur", "pendulum")
GROUPS = {"arena": ARENA, "plain": ("raid", "heist", "queues"), "held-out": (*HELD_OUT, "botnet")}
OWN_JUDGES = PLAIN_GAMES | HELD_OUT | USER_GAMES
STEPS, LOCK_EPISODES, TUNING_SEED = 1_000_000, 20_000, 100
BUDGETS = [STEPS >> halvings for halvings in range(5, -1, -1)]
# NashConv of another implementation of PPO after STEPS steps, on two layers of 128: one seed, and
# the best of GRID's first four settings.
REFERENCE = dict(zip(ARENA, (0.198, 1.347, 1.146, 1.146, 0.671, 0.580, 39.1), strict=True))
GRID = [
    "rate=0.001,entropy=0.05",
    "rate=0.002,entropy=0.2",
    "rate=0.003,entropy=0.5,last_entropy=0.05",
    "rate=0.002,entropy=0.05,last_entropy=0.005",
    "rate=0.002,entropy=0.05,muon=true",
    "rate=0.002,entropy=0.2,muon=true",
    "rate=0.003,entropy=0.5,last_entropy=0.05,muon=true",
    "rate=0.002,entropy=0.05,last_entropy=0.005,muon=true",
    "rate=0.006,entropy=0.2,last_entropy=0.02,muon=true",
    "rate=0.003,entropy=1,last_entropy=0.1",
]
# What `tune` found: each game's place in GRID. Any other game takes the learner's defaults.
_PLACES = {
    "ppo": (8, 1, 2, 2, 8, 8, 8, 2, 8, 8, 2, 8, 2, 8),
    "mmd": (2, 2, 1, 1, 8, 8, 8, 8, 2, 8, 2, 8, 8, 8),
}
TUNED = {
    algorithm: dict(zip(chain(*GROUPS.values()), (GRID[place] for place in places), strict=True))
    for algorithm, places in _PLACES.items()
}

WARM = set()  # the methods that this process has compiled
app = cyclopts.App(help=__doc__)
Numbers = Annotated[tuple[int, ...], cyclopts.Parameter(consume_multiple=True)]


@cyclopts.Parameter(name="*")
@dataclass
class Bench:
    """
    Parameters
    ----------
    log
        A file of JSON lines, to which each result is appended.
    warm_up
        Steps of the run that compiles.
    """

    log: Path | None = None
    warm_up: int = 20_000

    def __post_init__(self):
        lines = self.log.read_text().splitlines() if self.log and self.log.exists() else []
        self.rows = list(map(json.loads, lines))

    @contextmanager
    def learning(self, game):
        """Gives a function that learns the game, and prints and returns the row of results."""
        # A process that is spawned would inherit this one's peak memory.
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:

            def measure(algorithm="aove", options="", hypotheses=None, seed=0, **budget):
                method = {"algorithm": algorithm, "options": options, "hypotheses": hypotheses}
                job = process.submit(timed, game, self.warm_up, seed, budget, **method)
                policies, costs = job.result()
                row = {"game": game, **method, "seed": seed, "budget": budget, **costs}
                return self.record(row | {"nash_conv": nash_conv(game, policies)})

            yield measure

    def record(self, row):
        method = " ".join(filter(None, (row["algorithm"], row["hypotheses"], row["options"])))
        print(
            "{game} {0}, seed {seed}: NashConv {nash_conv:.4f}, {cpu:.1f} CPU s, {wall:.1f} s "
            "({compiling:.1f} compiling), {steps:,} steps, {memory:.2f} GB {chosen}".format(
                method, **row
            ),
            flush=True,
        )
        self.rows.append(row)
        if self.log:
            with self.log.open("a") as log:
                print(json.dumps(row), file=log)
        return row

    def runs(self, game, algorithm="aove", steps=STEPS):
        """{seed: its latest row}, of the default learner or of a tuned baseline."""
        wanted = {"game": game, "algorithm": algorithm, "options": tuned(algorithm, game)}
        wanted |= {"hypotheses": None, "budget": {"steps": steps}}
        rows = (row for row in self.rows if wanted.items() <= row.items())
        return {row["seed"]: row for row in rows if row["seed"] != TUNING_SEED}

    def median(self, measure, game, algorithm="aove"):
        runs = self.runs(game, algorithm).values()
        return median(row[measure] for row in runs) if runs else None

    def bar(self, game):
        figures = REFERENCE.get(game), *(self.median("nash_conv", game, x) for x in TUNED)
        return min((x for x in figures if x is not None), default=None)

    def reached(self, game, seed):
        """The first run of BUDGETS at the bar, or else the last. None if some are still to run."""
        for steps in BUDGETS:
            row = self.runs(game, steps=steps).get(seed)
            if row is None or row["nash_conv"] <= self.bar(game):
                break
        return row


def tuned(algorithm, game):
    return TUNED.get(algorithm, {}).get(game, "")


def named(games):
    return [game for name in games or ARENA for game in GROUPS.get(name, [name])]


@cache
def simulator(game):
    return OWN_JUDGES[game]().simulator() if game in OWN_JUDGES else zs.load(game)


@cache
def compiling():
    """A list to which each compilation's seconds are added."""
    import jax.monitoring

    def note(event, seconds, **_):
        if event.endswith("backend_compile_duration"):
            spent.append(seconds)

    spent = []
    jax.monitoring.register_event_duration_secs_listener(note)
    return spent


def timed(game, warm_up, seed, budget, algorithm, options, hypotheses):
    def run(**budget):
        settings = {"hypotheses": hypotheses, "seed": seed, "score": False, **budget}
        return zs.learn(simulator(game), algorithm, **settings, **parse_options(options))

    if warm_up and (method := (algorithm, options, hypotheses)) not in WARM:
        WARM.add(method)
        run(steps=warm_up)
    compiling().clear()
    cpu, wall = time.process_time(), time.perf_counter()
    learned = run(**budget)
    return (learned.max_policy, learned.min_policy), {
        "cpu": time.process_time() - cpu,
        "wall": time.perf_counter() - wall,
        "compiling": sum(compiling()),
        "steps": learned.steps,
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "chosen": learned.details.get("hypotheses", "").partition(",")[0],
    }


@lru_cache(maxsize=1)  # a judge's tables are large
def judge(game):
    return OWN_JUDGES[game]() if game in OWN_JUDGES else zs.load(game).evaluator


def nash_conv(game, policies):
    if game in OWN_JUDGES:
        return judge(game).nash_conv(*policies)
    return judge(game).score(policies)["nash_conv"]


@app.command
def learn(
    *games: str,
    algorithm: str = "aove",
    options: str | None = None,
    hypotheses: str | None = None,
    steps: Numbers = (STEPS,),
    episodes: int | None = None,
    seeds: Numbers = (0,),
    bench: Bench | None = None,
):
    """Learn games, and print each run's NashConv and costs.

    Parameters
    ----------
    games
        Of the catalogue, with any options, or of OWN_JUDGES; or one of GROUPS.
    options
        The algorithm's, as "rate=0.001,muon=true". By default those in TUNED.
    hypotheses
        A function class, as "neural:width=256".
    episodes
        A budget in place of the steps.
    """
    bench = bench or Bench()
    budgets = [{"episodes": episodes}] if episodes else [{"steps": count} for count in steps]
    for game in named(games):
        with bench.learning(game) as measure:
            own = tuned(algorithm, game) if options is None else options
            for budget, seed in product(budgets, seeds):
                measure(algorithm, own, hypotheses, seed, **budget)


@app.command
def tune(
    *games: str,
    algorithm: Literal["ppo", "mmd"] = "ppo",
    only: Numbers = (),
    steps: int = STEPS,
    bench: Bench | None = None,
):
    """Try GRID on seed 100, and print each game's line of TUNED.

    Parameters
    ----------
    only
        Places in GRID, from 0; by default all. Settings in the log count too, and are not rerun.
    """
    bench, settings = bench or Bench(), [GRID[place] for place in only] or GRID
    for game in named(games):
        same = {
            "game": game,
            "algorithm": algorithm,
            "seed": TUNING_SEED,
            "budget": {"steps": steps},
        }
        tried = {row["options"]: row for row in bench.rows if same.items() <= row.items()}
        with bench.learning(game) as measure:
            for options in (x for x in settings if x not in tried):
                tried[options] = measure(algorithm, options, seed=TUNING_SEED, steps=steps)
        best = min(tried.values(), key=lambda row: row["nash_conv"])
        print(f'"{game}": "{best["options"]}",  # {algorithm}, {best["nash_conv"]:.4f}', flush=True)


@app.command
def reach(*games: str, seed: int = 0, bench: Bench | None = None):
    """Double the steps from 31,250 until NashConv is at the bar, and time that run against PPO.

    Tuned PPO is run first, unless the log has it.
    """
    bench = bench or Bench()
    for game in named(games):
        with bench.learning(game) as measure:
            if not bench.runs(game, "ppo"):
                measure("ppo", tuned("ppo", game), seed=seed, steps=STEPS)
            for steps in BUDGETS:
                row = measure(seed=seed, steps=steps)
                if met := row["nash_conv"] <= bench.bar(game):
                    break
        wall, cpu = (row[x] / bench.median(x, game, "ppo") for x in ("wall", "cpu"))
        print(
            f"{game}: {'reached' if met else 'NEVER reached'} {bench.bar(game):.4f} in {steps:,} "
            f"steps, {wall:.2f} of PPO's time and {cpu:.2f} of its CPU",
            flush=True,
        )


@app.command
def summary(*, seed: int = 0, bench: Bench | None = None):
    """The ratios against their targets, from the latest results in the log.

    Parameters
    ----------
    seed
        Of the figures that take one seed. NashConv over the bar is the median of all seeds.
    """
    bench = bench or Bench()
    for (group, games), most in zip(GROUPS.items(), (1 / 3, 1 / 2, 1 / 2), strict=True):
        ratios = {}
        for game in games:
            ours, bar = bench.median("nash_conv", game), bench.bar(game)
            if ours is not None and bar is not None:
                ratios[game] = ours / bar
                print(
                    f"{game}: {ours:.4f} on seeds {[*bench.runs(game)]}, and the bar is {bar:.4f}"
                )
        show(f"{group}, NashConv over the bar", ratios, games, geometric_mean, most)
        show(f"{group}, NashConv over the bar", ratios, games, max, 1)
    minutes, times, gains, memory = {}, {}, {}, {}
    for game in ARENA:
        if runs := bench.runs(game):
            minutes[game] = max(row["cpu"] for row in runs.values()) / 60
        if bench.runs(game, "ppo") and (row := bench.reached(game, seed)):
            times[game] = row["wall"] / bench.median("wall", game, "ppo")
        if longer := bench.runs(game, steps=4 * STEPS).get(seed):
            memory[game] = longer["memory"]
            if seed in runs:
                gains[game] = longer["nash_conv"] / runs[seed]["nash_conv"]
    show("CPU minutes", minutes, ARENA, max, 3, "min")
    show("time to the bar over PPO's", times, ARENA, geometric_mean, 0.5)
    show("NashConv after 4 times the steps", gains, ARENA, max, 1)
    show("memory after 4 times the steps", memory, ARENA, max, 2, "GB")
    lock = {"game": "plain-lock", "algorithm": "aove", "options": "", "hypotheses": None}
    lock |= {"seed": seed, "budget": {"episodes": LOCK_EPISODES}}
    for row in [row for row in bench.rows if lock.items() <= row.items()][-1:]:
        report("plain-lock, NashConv", row["nash_conv"], "", most=0.1)


def show(name, figures, games, combine, most, unit="x"):
    if missing := [game for game in games if game not in figures]:
        print(f"{name}: NOT MEASURED on {', '.join(missing)}")
    if figures:
        kind = f"worst ({max(figures, key=figures.get)})" if combine is max else "geometric mean"
        report(f"{name}, {kind}", combine(figures.values()), unit, most=round(most, 3))


@app.default
def everything(*, bench: Bench | None = None):
    bench = bench or Bench()
    for algorithm in (*TUNED, "aove"):
        learn(*GROUPS, algorithm=algorithm, seeds=(0, 1, 2), bench=bench)
    reach(bench=bench)
    learn(steps=(4 * STEPS,), bench=bench)
    learn("plain-lock", episodes=LOCK_EPISODES, bench=bench)
    summary(bench=bench)


if __name__ == "__main__":
    app()
