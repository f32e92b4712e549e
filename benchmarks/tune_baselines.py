"""Tune each tabular baseline on each game of studies/tabular.toml, on seeds from 100 up.

Method: successive halving over settings drawn from a grid, then over the winner and its neighbours
in the grid (three times for Nash-VI, whose grid is the largest). A setting's score is the geometric
mean of its episodes to the target. A run that misses the target scores its episodes times its
NashConv over the target, and runs are cut at three times the best score yet. It prints each
learner's `per_game` table for the study.

A winner on the edge of its grid calls for a wider grid, and then `--climb`.
"""

import itertools
import random
import tomllib
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import cyclopts

import zerosum as zs
from zerosum.studies.targets import HOLD, episodes_to_target, learn_until

STUDY = Path(__file__).parent.parent / "studies" / "tabular.toml"
DITHERING = {
    "exploration": [0, 0.05, 0.1, 0.2, 0.35, 0.6, 1],
    "warm_up": [0, 300, 1000, 3000, 10_000, 30_000, 100_000],
}
Q_LEARNING = {
    **DITHERING,
    "rate": [0.6, 0.8, 1, 1.25, 1.6, 2.5, 5, 10, 20, 100],
    "optimism": [-1, -0.3, 0, 0.1, 0.3, 1],
}
GRIDS = {
    "greedy-nash-vi": {**DITHERING, "untried": [0, 0.25, 0.4, 0.5, 0.6, 0.75, 1]},
    "nash-vi": {
        "bonus": [0.01, 0.03, 0.1, 0.2, 0.4, 0.8, 1.6],
        "tail": [0, 0.03, 0.1, 0.3, 1, 3, 10],
        "coupling": [0, 0.3, 1, 2, 4],
        "inequality": ["bernstein", "hoeffding"],
        "answer": ["narrowest", "model", "latest"],
    },
    "minimax-q": Q_LEARNING,
    "independent-q": {**Q_LEARNING, "temperature": [0, 0.003, 0.01, 0.02, 0.05, 0.1]},
}
# (settings kept, seeds each) for each rung.
WIDE = [(32, 1), (9, 3), (3, 6)]
NEAR = [(11, 3), (4, 6), (2, 12)]
# Independent Q-learning ends far from every target, so finer rungs would rank only noise.
ROUGH = [(16, 1), (3, 3)]


def tune(entry, algorithm, start=None):
    """The best setting found, and its score."""
    game, target, grid = zs.load(entry["game"]), entry["target"], GRIDS[algorithm]
    best = entry["episodes"]

    @cache
    def episodes(values, seed):
        budget = int(min(entry["episodes"], 3 * HOLD * best))
        options = dict(zip(grid, values, strict=True))
        history = learn_until(
            game, target, algorithm=algorithm, episodes=budget, seed=seed,
            replan=0.1, record=0.09, **options,
        )["history"]  # fmt: skip
        missed = budget * max(history[-1]["nash_conv"] / target, 1)
        return episodes_to_target(history, target) or missed

    def race(candidates, rungs):
        nonlocal best
        for kept, seeds in rungs:
            scores = {}
            for values in candidates[:kept]:
                scores[values] = geometric_mean(episodes(values, 100 + k) for k in range(seeds))
                best = min(best, scores[values])
            candidates = sorted(scores, key=scores.get)
        return candidates[0], scores[candidates[0]]

    if start:
        winner, visited = tuple(start[name] for name in grid), set()
        while winner not in visited:
            visited.add(winner)
            winner, score = race([winner, *neighbours(winner, grid)], NEAR)
        return dict(zip(grid, winner, strict=True)), score
    drawn = random.Random(0).sample(list(itertools.product(*grid.values())), WIDE[0][0])
    if algorithm == "independent-q":
        winner, score = race(drawn, ROUGH)
    else:
        winner, _ = race(drawn, WIDE)
        for _ in range(3 if algorithm == "nash-vi" else 1):
            winner, score = race([winner, *neighbours(winner, grid)], NEAR)
    return dict(zip(grid, winner, strict=True)), score


def neighbours(values, grid):
    for place, axis in enumerate(grid.values()):
        at = axis.index(values[place])
        for other in axis[max(at - 1, 0) : at] + axis[at + 1 : at + 2]:
            yield (*values[:place], other, *values[place + 1 :])


def main(*algorithms: str, game: tuple[str, ...] = (), climb: bool = False):
    """Tune the algorithms named; by default all four.

    Parameters
    ----------
    game
        The label of a game; by default all.
    climb
        Start from the study's settings, and move to a better neighbour until there is none.
    """
    study = tomllib.loads(STUDY.read_text())
    tuned = {entry["algorithm"]: entry.get("per_game") for entry in study["learners"]}
    for algorithm in algorithms or GRIDS:
        print(f"# {algorithm}")
        for entry in (entry for entry in study["games"] if not game or entry["label"] in game):
            start = tuned[algorithm][entry["label"]] if climb else None
            setting, score = tune(entry, algorithm, start)
            pairs = ", ".join(f"{key} = {value!r}" for key, value in setting.items())
            print(f"{entry['label']!r} = {{ {pairs} }}  # {score:,.0f}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
