"""The default learner's time to each target of the tabular study, beside tuned Nash-VI's.

Nash-VI is the baseline that needs the fewest episodes. For seeds 0 to 2, a scored run finds the
episodes needed, and an unscored run of that length is timed. Each figure is the median CPU time on
one thread. Catalogue games cost next to nothing to play, so this is the time of planning.
"""

import time
import tomllib
from pathlib import Path
from statistics import geometric_mean, median

from timing import report, using_threads

import zerosum as zs
from zerosum.studies.targets import episodes_to_target, learn_until

STUDY = tomllib.loads((Path(__file__).parent.parent / "studies" / "tabular.toml").read_text())


def seconds_to_target(entry, **options):
    game, times = zs.load(entry["game"]), []
    for seed in range(3):
        run = learn_until(
            game, entry["target"], episodes=entry["episodes"], seed=seed, record=0.09, **options
        )
        needed = episodes_to_target(run["history"], entry["target"]) or entry["episodes"]
        start = time.process_time()
        zs.learn(game, episodes=needed, seed=seed, score=False, **options)
        times.append(time.process_time() - start)
    return median(times)


if __name__ == "__main__":
    tuned = next(each["per_game"] for each in STUDY["learners"] if each["label"] == "Nash-VI")
    ratios = []
    with using_threads(1):
        for entry in STUDY["games"]:
            ours = seconds_to_target(entry, hypotheses="tabular")
            theirs = seconds_to_target(entry, algorithm="nash-vi", **tuned[entry["label"]])
            print(f"{entry['label']:<12}{ours:6.2f} s against {theirs:6.2f} s")
            ratios.append(ours / theirs)
    report("time over Nash-VI's, geometric mean", geometric_mean(ratios), "x", most=0.5)
