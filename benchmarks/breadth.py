"""Time every command and public function on a usual input and on one ten times as large.

Each function has a process of its own, on one thread. It is called once to warm up, then timed on
a fresh usual input and on the large one; building the input is not timed. Each command is timed as
a whole process, start-up included. Times are CPU seconds, and memory is the process's peak so far.
Time that grows more than MOST_GROWTH times is more than sorting and cache misses explain,
unless the job itself grows as a higher power: the last line allows for POWERS.

Run with `uv run python benchmarks/breadth.py`, on compiled kernels. Arguments pick cases by name.
"""

import json
import os
import resource
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path

import chase
import numpy as np
from timing import report, run_python

import zerosum as zs

MOST_GROWTH = 20
# The definitions compare pairs of models, and triples.
POWERS = {"minimax_eluder_dimension (models)": 2, "witness_rank (models)": 3}
rng, names = np.random.default_rng(0), (f"out{k}" for k in count())


def named(n, clock="horizon=5"):
    return f"random:states={1000 * n},actions=3,successors=3,{clock}"


def known(n, clock="horizon=5"):
    return zs.load(named(n, clock))


def endless(n):
    return known(10 * n, "discount=0.99")


def arrays(n, usual=30_000):
    from scipy import sparse

    states = usual * n
    cells = np.arange(9 * states)
    moves = np.ones(len(cells)), (cells, rng.integers(states, size=len(cells)))
    return rng.random((states, 3, 3)), sparse.csr_array(moves, shape=(len(cells), states))


def ring(n):
    def outcomes(state, a, b):
        return [(0.5, (state + a - b) % (2000 * n), a == b), (0.5, (state + 1) % (2000 * n), 0)]

    return 0, lambda _: (range(3), range(3)), outcomes


def simulator():
    def step(state, a, b, rng):
        return (state + a - b + int(rng.random() < 0.3)) % 20, float(a == b)

    return zs.Simulator(lambda _: 0, step, (3, 3), horizon=10, reward_range=(0, 1))


def models(number):
    rewards, laws = rng.random((8, 3, 3)), rng.dirichlet(np.ones(8), (number, 8, 3, 3))
    return [zs.Game.from_arrays(rewards, law, horizon=3) for law in laws]


def with_models(function, number, wrap=list):
    games = models(number)
    return partial(function, games[0], wrap(games))


def learning(game, episodes, *algorithm, **options):
    return lambda n: partial(
        zs.learn, zs.load(game), *algorithm, episodes=episodes * n, score=False, **options
    )


def written(write, source, suffix=""):
    write(source, path := next(names) + suffix)
    return path


def solved(n):
    return written(zs.save, zs.solve(known(n)))


def table(n):
    return written(zs.export, known(n, "discount=0.9"), ".csv")


def workbook(n):
    from openpyxl import Workbook

    book = Workbook()
    for row in rng.random((100 * n, 100)).tolist():
        book.active.append(row)
    book.save(path := f"{next(names)}.xlsx")
    return path


def study(n):
    text = f'seeds = {2 * n}\nepisodes = 500\nreplan = 0.5\ngames = [{{game = "lock"}}]\n'
    Path(path := f"{next(names)}.toml").write_text(text + 'learners = [{algorithm = "aove"}]')
    return path


def rules(n):
    """A user's batched rules, of 100,000 states or a million."""
    return chase.game(10, 10 * n)


def no_clock(n):
    """Only like actions pay or end the game, so good play needs tiny chances."""
    rewards, laws = arrays(n, 300)
    return zs.Game.from_arrays(rewards * np.eye(3), laws, ends=0.1 * np.eye(3))


def unending(n):
    return zs.Game.from_arrays(*arrays(n, 300))


def prism(states, stride):
    """A race along a track. Short strides make it a corridor, where play lasts long."""
    stem = next(names)
    rows = "".join(
        f"{state}:{state % 2} {choice} {min(max(state + step, 0), states - 1)} {chance} m{choice}\n"
        for state in range(states)
        for choice in range(2)
        for step, chance in [(-1 - choice * stride, 0.3), (7 * stride + choice, 0.7)]
    )
    Path(f"{stem}.tra").write_text(f"{states}:2 {2 * states} {4 * states}\n{rows}")
    labels = f"0: 0\n{states - 2}: 2\n{states - 1}: 1\n"
    Path(f"{stem}.lab").write_text(f'0="init" 1="won" 2="lost"\n{labels}')
    return f"{stem}.tra"


def log(n):
    rows = np.arange(50_000 * n)
    columns = [rows // 5, *(rng.integers(k, size=len(rows)) for k in (100 * n, 3, 3, 2))]
    header, path = "episode,state,a_max,a_min,u_max", f"{next(names)}.csv"
    np.savetxt(path, np.column_stack(columns), "%d", ",", header=header, comments="")
    return path


def searching(n):
    run = zs.learn("soccer:horizon=10", episodes=200, score=False)
    state = next(iter(run.game.start))
    return partial(zs.lookahead(run, 2000 * n)[0].probabilities, state)


def network(n):
    return zs.learn("rich-lock", hypotheses="neural", episodes=200 * n, score=False)


def play_gymnasium(n):
    game = zs.load("gymnasium:CartPole-v1", min_actions=2, disturb=lambda env, action, b: action)
    return partial(zs.match, game, "uniform", "uniform", episodes=100 * n)


def repeatedly(times, function, *arguments):
    return lambda: [function(*arguments) for _ in range(times)]


def play_pettingzoo(game, episodes):
    env = zs.to_pettingzoo(game)
    for seed in range(episodes):
        env.reset(seed=seed)
        while env.agents:
            env.step(dict.fromkeys(env.agents, 0))


def openspiel_queries(n):
    game = zs.load(f"openspiel:markov_soccer(horizon={10 * n})")
    solution = zs.solve(game)
    policy = zs.to_openspiel_policy(game, solution.max_policy, solution.min_policy)
    root = policy.game.new_initial_state()
    state = root.child(root.legal_actions()[0])
    return repeatedly(100 * n, policy.action_probabilities, state, 0)


# {name (what grows): a function from 1 or 10 to the call to time}
FUNCTIONS = {
    "solve_matrix (games)": lambda n: partial(zs.solve_matrix, rng.random((50_000 * n, 5, 5))),
    "from_arrays (states)": lambda n: partial(zs.Game.from_arrays, *arrays(n), discount=0.9),
    "from_rules (states)": lambda n: partial(zs.Game.from_rules, *ring(n), discount=0.9),
    "load, catalogue (states)": lambda n: partial(known, 3 * n),
    "load, table (rows)": lambda n: partial(zs.load, table(n)),
    "load, workbook (cells)": lambda n: partial(zs.load, workbook(n)),
    "load, PRISM (rows)": lambda n: partial(zs.load, prism(10_000 * n, 1), reach="won"),
    "solve (states)": lambda n: partial(zs.solve, known(3 * n)),
    "solve (horizon)": lambda n: partial(zs.solve, zs.load("soccer", horizon=100 * n)),
    "solve, discounted (states)": lambda n: partial(zs.solve, endless(n)),
    "solve, array rules (states)": lambda n: partial(zs.solve, f"oshi-zumo:coins=20,size={5 * n}"),
    "solve, a user's rules (states)": lambda n: partial(zs.solve, rules(n)),
    "solve, no clock (states)": lambda n: partial(zs.solve, no_clock(n)),
    "solve, average (states)": lambda n: partial(zs.solve, unending(n), average=True),
    "solve, PRISM (states)": lambda n: partial(
        zs.solve, zs.load(prism(10_000 * n, 100 * n), reach="won", avoid="lost")
    ),
    "solve, PRISM (corridor's length)": lambda n: partial(
        zs.solve, zs.load(prism(3000 * n, 1), reach="won", avoid="lost")
    ),
    "solve, OpenSpiel (horizon)": lambda n: partial(
        zs.solve, f"openspiel:pig(winscore=20,horizon={100 * n})"
    ),
    "alternatives (states)": lambda n: partial(zs.analysis.alternatives, zs.solve(known(3 * n))),
    "sensitivities (states)": lambda n: partial(zs.analysis.sensitivities, zs.solve(known(n))),
    "vary (states)": lambda n: partial(zs.vary, known(n, "discount=0.9"), "0/0/0", range(10)),
    "exploit (states)": lambda n: partial(zs.exploit, known(n), "uniform", seat="min", risk=0.01),
    "match (states)": lambda n: partial(zs.match, known(3 * n), "uniform", "uniform"),
    "match, sampled (episodes)": lambda n: partial(
        zs.match, simulator(), "uniform", "uniform", episodes=3000 * n
    ),
    "match, OpenSpiel (episodes)": lambda n: partial(
        zs.match, "openspiel:connect_four", "uniform", "uniform", episodes=1000 * n
    ),
    "match, Gymnasium (episodes)": play_gymnasium,
    "lookahead (calls)": searching,
    "learn_from_log (rows, states)": lambda n: partial(
        zs.learn_from_log, log(n), reward_range=(0, 1)
    ),
    "check_learner (episodes)": lambda n: partial(
        zs.extend.check_learner, "lock:horizon=2", episodes=20 * n
    ),
    "evaluate (states)": lambda n: partial(zs.evaluate, known(3 * n), "uniform", np.eye(3)[0]),
    "evaluate, function (states)": lambda n: partial(zs.evaluate, known(n), lambda *_: {0: 1}),
    "evaluate, simulator (episodes)": lambda n: partial(
        zs.evaluate, simulator(), "uniform", episodes=1000 * n
    ),
    "best_response (states)": lambda n: partial(zs.best_response, endless(n), "uniform", "max"),
    "probabilities (calls, states)": lambda n: repeatedly(
        500 * n, zs.solve(known(n)).max_policy.probabilities, 0
    ),
    "batch_act (states)": lambda n: partial(
        zs.solve(endless(n)).max_policy.batch_act, np.arange(10_000 * n), 0, rng
    ),
    "learn, tabular (episodes)": learning("pursuit", 2000),
    "learn, tabular (states)": lambda n: partial(
        zs.learn, known(n), hypotheses="tabular", episodes=1000, replan=0.5
    ),
    "learn, simulator (episodes)": lambda n: partial(zs.learn, simulator(), episodes=2000 * n),
    "learn, onemg (episodes)": learning("random", 2000, "onemg", opponent="best-response"),
    "learn, linear (episodes)": learning("linear", 500, hypotheses="linear"),
    "learn, kernel (episodes)": learning("rich-lock", 300, hypotheses="kernel"),
    "learn, neural (episodes)": learning("rich-lock", 200, hypotheses="neural"),
    "learn, finite (models)": lambda n: with_models(
        lambda game, games: zs.learn(game, hypotheses=zs.Finite.from_models(games), episodes=500),
        10 * n,
    ),
    "learn, aoe (models)": lambda n: with_models(
        lambda game, games: zs.learn(game, "aoe", hypotheses=zs.Models(games), epsilon=0.1), 20 * n
    ),
    "check (episodes)": lambda n: partial(zs.check, simulator(), episodes=300 * n),
    "save (states)": lambda n: partial(zs.save, zs.solve(known(n)), next(names)),
    "save, a user's rules (states)": lambda n: partial(zs.save, zs.solve(rules(n)), next(names)),
    "load_run, a user's rules (states)": lambda n: partial(
        zs.load_run, written(zs.save, zs.solve(rules(n))), rules(n)
    ),
    "load_run (states)": lambda n: partial(zs.load_run, solved(n)),
    "load_policies (states)": lambda n: partial(zs.load_policies, solved(n), known(n)),
    "export, game (states)": lambda n: partial(
        written, zs.export, known(n, "discount=0.9"), ".csv"
    ),
    "export, policy (states)": lambda n: partial(written, zs.export, zs.solve(known(n)), ".csv"),
    "export, workbook (states)": lambda n: partial(
        written, zs.export, zs.solve(named(n, "horizon=1")), ".xlsx"
    ),
    "export, page (states)": lambda n: partial(written, zs.export, zs.solve(rules(n)), ".html"),
    "export, ONNX (episodes)": lambda n: partial(written, zs.export, network(n), ".onnx"),
    "sweep (seeds)": lambda n: partial(zs.sweep, study(n), next(names), workers=1),
    "to_pettingzoo (episodes)": lambda n: partial(play_pettingzoo, zs.load("soccer"), 30 * n),
    "to_openspiel_policy (calls, horizon)": openspiel_queries,
    "check_class (states)": lambda n: partial(
        zs.complexity.check_class, known(n), zs.Finite.from_models([known(n)])
    ),
    "eluder_dimension (points)": lambda n: partial(
        zs.complexity.eluder_dimension, rng.random((20, 20 * n)), 0.3
    ),
    "minimax_eluder_dimension (models)": lambda n: with_models(
        partial(zs.complexity.minimax_eluder_dimension, epsilon=0.1), 3 * n, zs.Finite.from_models
    ),
    "witness_rank (models)": lambda n: with_models(zs.complexity.witness_rank, 3 * n),
}

# {name (what grows): a function from 1 or 10 to the arguments}
COMMANDS = {
    "zerosum games": lambda n: "games",
    "zerosum solve --out (states)": lambda n: f"solve {named(n)} --out {next(names)}",
    "zerosum learn (episodes)": lambda n: f"learn random --episodes {5000 * n}",
    "zerosum evaluate (states)": lambda n: f"evaluate {named(n)} {solved(n)}",
    "zerosum learn --log (rows, states)": lambda n: f"learn --log {log(n)} --reward-range 0 1",
    "zerosum match (states)": lambda n: f"match {named(n)} {solved(n)} uniform",
    "zerosum exploit (states)": lambda n: f"exploit {named(n)} uniform --seat min --risk 0.01",
    "zerosum check (episodes)": lambda n: f"check soccer --episodes {300 * n}",
    "zerosum play (states)": lambda n: f"play {named(n)}",
    "zerosum export (states)": lambda n: f"export {solved(n)} {next(names)}.csv",
    "zerosum report (states)": lambda n: f"report {solved(n)}",
    "zerosum sweep (seeds)": lambda n: f"sweep {study(n)} --workers 1 --out {next(names)}",
}


def time_here(name, n):
    call, start = FUNCTIONS[name](n), time.process_time()
    call()
    seconds = time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def measure(name):
    """(seconds, GB) on the usual input and on the large one."""
    if name in FUNCTIONS:
        return json.loads(run_python(__file__, "--here", name).out)
    arguments = json.loads(run_python(__file__, "--here", name).out)
    return [run_python("-m", "zerosum", *words.split())[-2:] for words in arguments]


def main(picks):
    print(f"{'':<38}{'usual, s':>9}{'GB':>6}{'large, s':>10}{'GB':>6}{'growth':>8}")
    growths = {}
    for name in FUNCTIONS | COMMANDS:
        if not picks or any(pick in name for pick in picks):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                (usual, little), (large, much) = measure(name)
            growths[name] = large / usual / 10 ** (POWERS.get(name, 1) - 1)
            figures = f"{usual:9.3f}{little:6.2f}{large:10.3f}{much:6.2f}{large / usual:8.1f}"
            print(f"{name:<38}{figures}", flush=True)
    worst = max(growths, key=growths.get)
    report(f"worst growth: {worst}", growths[worst], "x", most=MOST_GROWTH)


if __name__ == "__main__":
    if sys.argv[1:2] != ["--here"]:
        os.environ.update(ZEROSUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
        main(sys.argv[1:])
    elif sys.argv[2] in FUNCTIONS:
        print(json.dumps([time_here(sys.argv[2], n) for n in (1, 1, 10)][1:]))
    else:  # inputs are built apart, as a child would inherit its parent's peak memory
        print(json.dumps([COMMANDS[sys.argv[2]](n) for n in (1, 10)]))
