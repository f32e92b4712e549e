"""Linear ONEMG's regret at its default, over that of OMNI-VI tuned for each dimension.

Regret is against an exact best responder, after 20,000 episodes on the `linear` game, as a mean
over ten games. OMNI-VI's radius is chosen for each d on seeds 100 to 109, among four constant ones,
as published, and three that follow the noise as ours does. Both are then run on seeds 0 to 9.
"""

import numpy as np
from timing import report

import zerosum as zs

RADII = [
    *({"radius": "constant", "bonus": bonus} for bonus in (0.35, 0.5, 0.7, 1.0)),
    *({"radius": "noise", "bonus": bonus} for bonus in (0.45, 0.65, 0.9)),
]


def regret(algorithm, dimension, seeds, **options):
    options |= {"hypotheses": "linear", "opponent": "best-response", "episodes": 20_000}
    runs = (
        zs.learn(f"linear:dimension={dimension},seed={s}", algorithm, seed=s, record=1e9, **options)
        for s in seeds
    )
    return np.mean([run.history[-1]["regret"] for run in runs])


if __name__ == "__main__":
    ratios = []
    for d in (4, 8, 16, 32):
        tried = [regret("omni-vi", d, range(100, 110), **radius) for radius in RADII]
        best = RADII[np.argmin(tried)]
        ours, theirs = regret("onemg", d, range(10)), regret("omni-vi", d, range(10), **best)
        ratios.append(ours / theirs)
        print(f"d = {d}: ONEMG {ours:.0f}, OMNI-VI {theirs:.0f} with {best} of {np.round(tried)}")
    report("regret over OMNI-VI's, geometric mean", np.exp(np.log(ratios).mean()), "x", most=0.5)
