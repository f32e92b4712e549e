"""How regret grows with the linear and tabular classes.

The exponent is log10 of the mean regret after 200,000 episodes over that after 20,000, for ten
games (seeds 0 to 9). ONEMG meets an exact best responder; AOVE's is its policy regret. The games
are `linear` and `random` with their default options.
"""

import numpy as np
from timing import report

import zerosum as zs

OPTIONS = {"onemg": {"opponent": "best-response"}, "aove": {"regret": True}}
GAMES = {"linear": "linear", "tabular": "random"}
EPISODES = 200_000


def report_exponent(name, algorithm, case):
    """`case(seed)` gives a game and a class."""
    totals = []
    for seed in range(10):
        game, hypotheses = case(seed)
        options = {"episodes": EPISODES, "seed": seed, "record": 0.2, **OPTIONS[algorithm]}
        history = zs.learn(game, algorithm, hypotheses=hypotheses, **options).history
        played, regret = ([row[column] for row in history] for column in ("episodes", "regret"))
        totals.append(np.interp([EPISODES / 10, EPISODES], played, regret))
    early, late = np.mean(totals, axis=0)
    report(f"{algorithm} on {name}: exponent", np.log10(late / early), "", most=0.6)
    print(f"  mean regret {early:.1f}, then {late:.1f}")


if __name__ == "__main__":
    for name, game in GAMES.items():
        for algorithm in OPTIONS:
            report_exponent(name, algorithm, lambda s, g=game, h=name: (f"{g}:seed={s}", h))
