"""Turns a simulator into a known game, by replaying it under every outcome of its draws.

These draws from `rng` can be listed:

- `integers`, `choice`, `permutation`, `permuted`, `shuffle`, `binomial` and `multinomial`, with any
  sizes and array arguments.
- `random` and `uniform`, if the number is compared, scaled, shifted, rounded, clipped, or given to
  `searchsorted`, `digitize`, `argmax` or `argsort`. It may not be passed to `float`, printed, or
  added to or compared with another such number.
- Drawing again until the result is fit, if each try leaves the same variables. Other loops drop
  paths of chance below 2^-60, if long paths bring no new outcomes.

A batch is listed at once if every draw has one axis of length n, and otherwise row by row. Anything
else is refused, with its line: another distribution, a random real number in a state or a reward,
or a draw from any other generator of Python's or NumPy's. So is a `key` that merges states, or a
state of another class that has none.

Each listing is confirmed with a real generator, on every joint action and on 10,000 steps or one
second of random play. That is the only test for chance from a clock or from compiled code.

The limits are 500,000 states (2 million for arrays and batches) or 512 MB of them, 20 million
outcomes, 250,000 paths through one call, and without a horizon, 10,000 steps to the furthest state.
Runs are scored exactly up to 50,000 pairs of a state and a step.
"""

from zerosum.games.listing.game import ListedGame, list_game
from zerosum.games.listing.outcomes import Lister, Outcomes
from zerosum.games.listing.refusals import UnlistableError

__all__ = ["ListedGame", "Lister", "Outcomes", "UnlistableError", "list_game"]
