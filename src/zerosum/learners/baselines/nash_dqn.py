"""Nash-DQN, with and without its exploiter (Ding et al. 2022), on the neural class's network."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints, nest, part
from zerosum.errors import InputError
from zerosum.games import END, MAX, MIN, PAD, SEATS, Policy, Transitions, UniformPolicy, View
from zerosum.games.spec import check_count, check_flag, check_number
from zerosum.hypotheses.neural import Neural
from zerosum.hypotheses.neural.last_layer import check_size, groups
from zerosum.hypotheses.neural.network import BATCH, STRIDE, Descent, Examples, Network
from zerosum.hypotheses.neural.policy import NeuralPolicy, Seen
from zerosum.hypotheses.neural.replay import Replay
from zerosum.learners.baselines.tabular import Dithering
from zerosum.learners.protocol import Learner, Pair, Round, Setting
from zerosum.planning.q_functions import is_stationary, steps_of


class NashDQN(Learner):
    """Q-learning from replayed moves, towards the stage values of a target network.

    exploiter: the seats take turns against a learned best response, in place of self-play.
    exploration, warm_up: see `Dithering`.
    rate, head_rate: Adam's step sizes for the network and its last layer. Both fall linearly to
        zero over the run. decay is the network's weight decay.
    replays: moves replayed for each one played. period: gradient steps between target networks.
    network, width, features: as for `Neural`.
    """

    takes_hypotheses = False

    def __init__(
        self,
        setting: Setting,
        exploiter: bool = False,
        exploration: float = 0.5,
        warm_up: float = 0,
        rate: float = 3e-3,
        head_rate: float = 1e-2,
        decay: float = 0.1,
        replays: float = 8,
        period: int = 50,
        network: Callable[[int, Any], Any] | None = None,
        width: int = Neural.width,
        features: int = Neural.features,
    ) -> None:
        exploiter = check_flag("exploiter", exploiter)
        self.spec, self.rng, self.budget = setting.spec, setting.rng, setting.episodes
        self.dithering, self.exploiter = Dithering(exploration, warm_up), exploiter
        self.rates = check_number("rate", rate, 0, 1), check_number("head_rate", head_rate, 0, 1)
        self.decay = check_number("decay", decay, 0, 1)
        self.replays = check_number("replays", replays, 0, 10_000)
        self.period = check_count("period", period, STRIDE, 10_000)
        if self.period % STRIDE:
            raise InputError(f"period must be a multiple of {STRIDE}, not {period}")
        design = Neural(network, width, features).design(self.spec)
        self.network, self.replay = Network.drawn(design, self.rng), Replay()
        # Head 0 is the game's Q. Head 1 + seat is that of the seat's policy against its exploiter.
        heads = 3 if exploiter else 1
        self.shape: tuple[int, ...] = (steps_of(self.spec), 0, 0, design.size, heads)
        self.descent = Descent.at_rest(self.network.weights, np.zeros((0, *self.shape[3:])))
        self._make_room()
        self.played = self.descended = self.rounds = 0
        self.unit = 0.0  # of the heads: the largest return so far, in size

    def _make_room(self) -> None:
        """Heads for the actions that have appeared."""
        steps, a, b, *rest = self.shape
        shape = (steps, len(self.spec.actions[MAX]), len(self.spec.actions[MIN]), *rest)
        if shape != self.shape:
            check_size(shape[:3], *rest)
            heads = np.zeros(shape)
            heads[:, :a, :b] = self.descent.heads.reshape(self.shape)
            self.descent = Descent.at_rest(self.descent.weights, heads.reshape(-1, *rest))
            self.shape = shape

    def _policy(self, seat: int, against: Policy | None = None) -> NeuralPolicy:
        head = 0 if against is None else 1 + against.seat
        heads = self.unit * self.descent.heads.reshape(self.shape)[..., head].astype(np.float64)
        return NeuralPolicy(self.spec, seat, self.network, heads, against=against)

    def recommend(self) -> Pair:
        if not self.descended:
            return UniformPolicy(self.spec, MAX), UniformPolicy(self.spec, MIN)
        return self._policy(MAX), self._policy(MIN)

    def propose(self, episodes: int) -> Round:
        policies, seat = self.recommend(), self.rounds % 2
        self.rounds += 1
        if self.exploiter and self.descended:
            own = policies[seat]
            policies = Round.of(own, self._policy(1 - seat, own), episodes).policies
        return Round(self.dithering.around(policies, self.played), episodes)

    def observe(self, transitions: Transitions) -> None:
        legal = transitions.view.legal
        self.replay.add(transitions, max_legal=legal[MAX], min_legal=legal[MIN])
        self._make_room()
        unit = max(self.unit, float(abs(transitions.returns).max()))
        if unit > self.unit:
            self.descent = self.descent._replace(heads=self.descent.heads * (self.unit / unit))
            self.unit = unit
        before, self.played = self.played, self.played + transitions.episodes
        periods = int(self.replays * len(self.replay) / BATCH - self.descended) // self.period
        if not (periods and unit):
            return
        self.network = self.replay.rescaled(self.network)
        left = 1 - np.linspace(before, self.played, periods * self.period) / self.budget
        rates = np.column_stack([np.outer(left.clip(0), self.rates), [self.decay] * len(left)])
        for some in np.split(rates, periods):
            self.descent = self.network.design.descend(self.descent, self._examples(), some)
            self.network = replace(self.network, weights=self.descent.weights)
            self.descended += self.period

    def _examples(self) -> Examples:
        """One period's moves, with targets from the network as it stands."""
        replay, (count, *_) = self.replay, self.shape
        moves = self.rng.integers(len(replay), size=self.period * BATCH)
        steps, following = replay["steps"][moves] % count, replay["target"][moves]
        if not self.spec.clocked:
            # A move teaches any step, unless the horizon hid its successor's legal actions.
            free = (following == END) | (replay["max_legal"][following] != PAD).any(axis=1)
            steps = np.where(free, self.rng.integers(count, size=len(moves)), steps)
        targets = replay["rewards"][moves, None].repeat(self.shape[-1], axis=1)
        later = steps if is_stationary(self.spec) else steps + 1
        for step, rows in groups(np.where(following == END, count, later)):
            if step < count:
                targets[rows] += self.spec.discount * self._values(following[rows], step)
        cells = np.ravel_multi_index(
            (steps, replay["a"][moves], replay["b"][moves]), self.shape[:3]
        )
        return Examples(replay.move_inputs(self.network, moves), cells, targets / self.unit)

    def _values(self, positions: Ints, step: int) -> Floats:
        """[n, heads]"""
        replay, policies = self.replay, [self._policy(MAX)]
        if self.exploiter:
            policies += [self._policy(1 - seat, self._policy(seat)) for seat in SEATS]
        legal = replay["max_legal"][positions], replay["min_legal"][positions]
        view = View(self.spec, replay["states"][positions] + replay["origin"], legal)
        seen = Seen(view, self.network.features(replay.inputs(self.network, positions))[None])
        return np.column_stack([policy.play(seen, step)[0] for policy in policies])

    def to_arrays(self) -> Arrays:
        return {
            "counts": np.array([self.played, self.descended, self.rounds, *self.shape]),
            "unit": np.array(self.unit),
            **nest("network", self.network.to_arrays()),
            **nest("descent", self.descent.to_arrays()),
            **nest("replay", self.replay.to_arrays()),
        }

    def restore(self, arrays: Arrays) -> None:
        self.played, self.descended, self.rounds, *shape = arrays["counts"].tolist()
        self.shape, self.unit = tuple(shape), float(arrays["unit"])
        self.network = Network.from_arrays(part("network", arrays), self.network.design)
        self.descent = self.descent.restored(part("descent", arrays))
        self.replay.restore(part("replay", arrays))
