"""The default learner's time to each target of the tabular study, beside tuned Nash-VI's.

Nash-VI is the baseline that needs the fewest episodes. For seeds 10 to 19, a scored run finds the
episodes needed, and an unscored run of that length is timed. The two learners take turns. Each
figure is a median, of episodes or of CPU time on one thread. These games cost next to nothing to
play, so this is the time of planning.

The last game, a small siege, is left out of the means. Our learner was not developed on it, and
Nash-VI was tuned for it by `tune_baselines.tune`.
"""

import time
import tomllib
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from python_rules import siege
from timing import report, using_threads

import zerosum as zs
from zerosum.studies.targets import episodes_to_target, learn_until

STUDY = tomllib.loads((Path(__file__).parent.parent / "studies" / "tabular.toml").read_text())
SEEDS = range(10, 20)
FOR_SIEGE = {"bonus": 0.2, "tail": 0.3, "coupling": 0.3, "answer": "model"}


def to_target(game, target, budget, **options):
    """Episodes and seconds."""
    run = learn_until(game, target, episodes=budget, record=0.09, **options)
    needed = episodes_to_target(run["history"], target) or budget
    start = time.process_time()
    zs.learn(game, episodes=needed, score=False, **options)
    return needed, time.process_time() - start


def compare(label, game, target, episodes, tuned):
    """Our episodes and time over Nash-VI's."""
    game, learners = zs.load(game), [{"hypotheses": "tabular"}, {"algorithm": "nash-vi", **tuned}]
    runs = [[to_target(game, target, episodes, seed=n, **x) for x in learners] for n in SEEDS]
    ours, theirs = np.median(runs, axis=0)
    print(f"{label:<12}" + " against ".join(f"{n:7,.0f} in {s:.2f} s" for n, s in (ours, theirs)))
    return ours / theirs


if __name__ == "__main__":
    tuned = next(each["per_game"] for each in STUDY["learners"] if each["label"] == "Nash-VI")
    with using_threads(1):
        ratios = [compare(**entry, tuned=tuned[entry["label"]]) for entry in STUDY["games"]]
        compare("siege", zs.Game.from_rules(*siege(4), horizon=8), 0.03, 40_000, FOR_SIEGE)
    episodes, seconds = map(geometric_mean, zip(*ratios, strict=True))
    report("episodes over Nash-VI's, geometric mean", episodes, "x", most=0.5)
    report("time over Nash-VI's, geometric mean", seconds, "x", most=0.5)
