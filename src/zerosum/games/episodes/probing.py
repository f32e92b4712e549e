"""Random play, to see how a simulator behaves."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from zerosum.arrays import Ints
from zerosum.games.episodes.environment import Environment, Step
from zerosum.games.episodes.loop import play
from zerosum.games.episodes.transitions import Transitions
from zerosum.games.playable import Playable
from zerosum.games.policies.policy import UniformPolicy
from zerosum.games.spec import SEATS
from zerosum.games.states.view import View


def random_play(game: Playable, episodes: int, seed: int) -> Iterator[Transitions]:
    return _play_uniformly(game.environment(), episodes, seed)


def digest_of_play(game: Playable, episodes: int, seed: int) -> str:
    """Equal for simulators that answer the seed alike. States count by their order of arrival."""
    digest = hashlib.sha256()
    for batch in _play_uniformly(_Repeatable(game.environment()), episodes, seed):
        seen = (batch.view.seen_by(seat).states for seat in SEATS)
        for numbers in (*seen, *batch.actions, batch.target, batch.rewards):
            # Single precision, so that the last bits cannot tell two machines apart.
            digest.update(np.stack(np.frexp(numbers + 0.0)).astype("<f4").tobytes())
    return digest.hexdigest()


def _play_uniformly(environment: Environment, episodes: int, seed: int) -> Iterator[Transitions]:
    first, second = (UniformPolicy(environment.spec, seat) for seat in SEATS)
    return play(environment, (first, second), episodes, np.random.default_rng(seed))


class _Repeatable(Environment):
    """Saved digests number states on arrival, and cut episodes by the discount alone."""

    def __init__(self, environment: Environment) -> None:
        self.environment, self.game = environment, environment.game
        self.spec = replace(environment.spec, reward_range=None, return_range=None)

    def start(self, count: int, rng: np.random.Generator) -> View:
        return self._numbered(self.environment.start(count, rng))

    def advance(self, view: View, steps: Ints, a: Ints, b: Ints, rng: np.random.Generator) -> Step:
        step = self.environment.advance(view, steps, a, b, rng)
        return step._replace(view=self._numbered(step.view))

    @staticmethod
    def _numbered(view: View) -> View:
        for seat in SEATS:
            view.seen_by(seat).items()
        return view
