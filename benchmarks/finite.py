"""Finite classes: the time of a run, and how regret grows.

Time. 10,000 episodes through `learn` with its defaults and a best responder, on a game of 10 steps,
10 states and 3 x 3 actions. The class is the Q* of 50 models as plain arrays, or made from those
models. CPU time, after a short run that loads the compiled code.

Regret. The exponent is log10 of the mean regret after 200,000 episodes over that after 20,000, for
ten games (seeds 0 to 9). ONEMG meets an exact best responder; AOVE's is its policy regret. The
classes have members at every distance from the truth, so that regret does not simply stop.
"""

import time

import numpy as np
from candidates import complete_class, random_models
from regret import OPTIONS, report_exponent
from timing import report

import zerosum as zs


def times():
    games = random_models(50, 0, spread=0.2, states=10, horizon=10)
    arrays = np.stack([q_star(game) for game in games], axis=1)
    zs.learn(games[0], hypotheses=zs.Finite.from_models(games[:2]), episodes=10)
    for name, build in (
        ("arrays", lambda: zs.Finite(arrays)),
        ("models", lambda: zs.Finite.from_models(games)),
    ):
        for algorithm, options in OPTIONS.items():
            began = time.process_time()
            zs.learn(games[0], algorithm, hypotheses=build(), episodes=10_000, **options)
            spent = time.process_time() - began
            report(f"{algorithm}, 50 functions x 10 steps, from {name}", spent, "s", most=10)


def q_star(game):
    """[H, S, A, B], for a game in which every state can be reached after the first step."""
    first, *later = zs.Models([game]).stack.equilibria[0].payoffs
    return np.concatenate([np.broadcast_to(first, later[0].shape), *later])


def product_case(seed):
    game, functions = complete_class(seed)
    return game, zs.Finite(functions, known_start=0)


def models_case(seed):
    games = random_models(20, seed, spread=[0, *np.geomspace(1, 0.01, 19)], states=4, horizon=3)
    return games[0], zs.Finite.from_models(games)


def regrets():
    for name, case, algorithm in [
        ("a complete product class", product_case, "onemg"),
        ("a class from models", models_case, "onemg"),
        ("a complete product class", product_case, "aove"),
        ("a class from models", models_case, "aove"),
    ]:
        report_exponent(name, algorithm, case)


if __name__ == "__main__":
    times()
    regrets()
