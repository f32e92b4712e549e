"""Random play, to see how a simulator behaves."""

import hashlib
from collections.abc import Iterator

import numpy as np

from zerosum.games.episodes.environment import Playable
from zerosum.games.episodes.loop import Transitions, play
from zerosum.games.policies.policy import UniformPolicy
from zerosum.games.spec import SEATS


def random_play(game: Playable, episodes: int, seed: int) -> Iterator[Transitions]:
    environment = game.environment()
    first, second = (UniformPolicy(environment.spec, seat) for seat in SEATS)
    return play(environment, (first, second), episodes, np.random.default_rng(seed))


def digest_of_play(game: Playable, episodes: int, seed: int) -> str:
    """Equal for simulators that answer the seed alike. States count by their order of arrival."""
    digest = hashlib.sha256()
    for batch in random_play(game, episodes, seed):
        seen = (batch.view.seen_by(seat).states for seat in SEATS)
        for numbers in (*seen, *batch.actions, batch.target, batch.rewards):
            # Single precision, so that the last bits cannot tell two machines apart.
            digest.update(np.stack(np.frexp(numbers + 0.0)).astype("<f4").tobytes())
    return digest.hexdigest()
