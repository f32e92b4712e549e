"""The neural class's confidence set: ellipsoids round the last layer. They give no bounds.

Planning is least-squares value iteration. Stage games are solved at a fixed number of anchor
states, and their values projected onto the features, so a plan's cost does not grow with the data.
Whenever the data have grown by a share, the network is trained to predict rewards and backups.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints, nest, part
from zerosum.games import END, MAX, SIGNS, Policy, Spec, Transitions, UniformPolicy, View
from zerosum.hypotheses.neural.last_layer import LastLayer, Sums, check_size, groups, leverages
from zerosum.hypotheses.neural.network import BATCH, STRIDE, Descent, Design, Examples, Network
from zerosum.hypotheses.neural.policy import Bonus, NeuralPolicy, is_stationary, steps_of
from zerosum.hypotheses.neural.replay import Replay
from zerosum.hypotheses.protocol import Member

GROWTH = 1.25  # of the data, between trainings of the network
EPOCHS = 2.0  # of a training, within these numbers of gradient steps:
FEWEST_STEPS, MOST_STEPS = 25, 600
RATES = (3e-3, 1e-2)  # the network's and the heads'; each falls to a tenth within a training
DECAY = 0.1
PRIO = POWER = 1.0
ANCHORS, POOLED_ANCHORS = 256, 1024  # of each step; of all steps, where they share dynamics
NOVELTY = 0.2  # a move tried n times gains this share of the returns' width, over n
ANCHOR_RIDGE = 0.03  # of the cells' ridge
_SWEEPS_PER_ROUND = 25  # without a horizon; the next round goes on from there
_TOLERANCE = 1e-3


class Anchors(NamedTuple):
    """Played states, sampled by priority: those with the largest leverage / luck stay."""

    view: View
    layers: Ints
    luck: Floats  # uniform, drawn once


class Stage(NamedTuple):
    """One layer's anchors."""

    view: View
    features: Array
    leverage: Array  # [n, A * B]
    projection: Floats  # [d, n]: from their values to v


class NeuralSet:
    def __init__(
        self,
        spec: Spec,
        design: Design,
        exploration: float,
        training: float,
        rng: np.random.Generator,
    ) -> None:
        self.spec, self.exploration, self.training, self.rng = spec, exploration, training, rng
        self.layers = spec.cutoff if spec.clocked else 1
        self.sums = Sums.empty(self._shape(), design.size)
        check_size((steps_of(spec), *self._shape()[1:]), design.size)
        self.network, self.replay = Network.drawn(design, rng), Replay()
        self.anchors: Anchors
        self.trained_on = np.array(0)  # moves
        self.seen = np.array([[np.inf, -np.inf]] * 2)  # the ranges of rewards and of returns
        self.starts = np.zeros(design.size + 1)  # the sum of their features, and their number
        # v by step in the last plans that leant to max, to neither seat and to min
        self.values = np.zeros((3, steps_of(spec), design.size))

    def _shape(self) -> tuple[int, int, int]:
        return self.layers, len(self.spec.actions[0]), len(self.spec.actions[1])

    def observe(self, transitions: Transitions) -> None:
        replay, known = self.replay, len(self.replay)
        replay.add(transitions)
        for limits, found in zip(
            self.seen, (transitions.rewards, transitions.returns), strict=True
        ):
            limits[:] = min(limits[0], found.min()), max(limits[1], found.max())
        if not known:
            self.network = replay.rescaled(self.network)
        self._sum_from(known if self.sums.gram.shape[:3] == self._shape() else 0)
        self._choose_anchors(transitions, first=not known)
        if self.training and len(replay) >= max(GROWTH * self.trained_on, BATCH):
            self._train()
            self._sum_from(0)
            self.trained_on = np.array(len(replay))

    def _sum_from(self, first: int) -> None:
        """Add the moves from `first` on to the sums, which start afresh if that is all of them."""
        if not first:
            self.sums = Sums.empty(self._shape(), self.network.design.size)
            self.starts = np.zeros_like(self.starts)
        replay, moves = self.replay, np.arange(first, len(self.replay))
        offset = replay["source"][first]
        features = replay.features(self.network, slice(offset, None))
        for cell, rows in groups(self._cells(moves)):
            sources = features[replay["source"][moves[rows]] - offset]
            self.sums.add(cell, sources, self._outcomes(moves[rows], features, offset))
        starts = features[replay["source"][moves[replay["steps"][first:] == 0]] - offset]
        self.starts = self.starts + np.append(starts.sum(axis=0, dtype=float), len(starts))
        for derived in ("_last_layer", "_stages"):
            self.__dict__.pop(derived, None)

    def _cells(self, moves: Ints) -> Ints:
        steps, a, b = (self.replay[name][moves] for name in ("steps", "a", "b"))
        return np.ravel_multi_index((steps % self.layers, a, b), self._shape())

    def _outcomes(self, moves: Ints, features: Array, offset: int = 0) -> Floats:
        targets = self.replay["target"][moves]
        following = features[np.maximum(targets - offset, 0)] * (targets != END)[:, None]
        return np.column_stack([following, self.replay["rewards"][moves]])

    def _choose_anchors(self, transitions: Transitions, *, first: bool) -> None:
        rows = transitions.source
        view, layers = transitions.view.take(rows), transitions.steps[rows] % self.layers
        luck = 1 - self.rng.random(len(rows))
        if not first:
            old = self.anchors
            view = View.join([old.view, view])
            layers, luck = np.append(old.layers, layers), np.append(old.luck, luck)
        features, kept = self.network.features(view.states), []
        for layer, rows in groups(layers):
            novelty = leverages(features[rows], self._last_layer.state_inverses[layer])[:, 0]
            order = np.argsort(-(novelty**POWER) / luck[rows], kind="stable")
            kept.append(rows[order[: ANCHORS if self.layers > 1 else POOLED_ANCHORS]])
        rows = np.concatenate(kept)
        self.anchors = Anchors(view.take(rows), layers[rows], luck[rows])

    @cached_property
    def _last_layer(self) -> LastLayer:
        return LastLayer(self.sums)

    @cached_property
    def _stages(self) -> dict[int, Stage]:
        fit, features, stages = (
            self._last_layer,
            self.network.features(self.anchors.view.states),
            {},
        )
        prior = ANCHOR_RIDGE * fit.ridge * np.eye(features.shape[1])
        for layer, rows in groups(self.anchors.layers):
            x = features[rows].astype(np.float64)
            stages[layer] = Stage(
                self.anchors.view.take(rows),
                features[rows],
                leverages(features[rows], fit.inverses[layer]),
                np.linalg.inv(x.T @ x + prior) @ x.T,
            )
        return stages

    def optimistic(self, seat: int) -> Member:
        return self._plan(seat, int(SIGNS[seat]), None)

    def pessimistic(self, policy: Policy) -> Member:
        return self._plan(1 - policy.seat, -int(SIGNS[policy.seat]), policy)

    def recommend(self, seat: int) -> Policy:
        return self._plan(seat, 0, None, final=True).policy

    def exploiter(self, policy: Policy) -> Policy:
        """The best response to the policy in the fitted functions, with no bonus."""
        return self._plan(1 - policy.seat, 0, policy, final=True).policy

    def bound(self, policy: Policy) -> None:
        return None

    def _plan(self, seat: int, lean: int, against: Policy | None, *, final: bool = False) -> Member:
        """Value iteration, with `lean` times the bonus. A final plan leaves the set as it was."""
        if not len(self.replay):
            return Member(UniformPolicy(self.spec, seat), 0.0)
        spec, fit, steps = self.spec, self._last_layer, steps_of(self.spec)
        _, a, b = self.sums.gram.shape[:3]
        width = float(np.ptp(self.seen[1]) or abs(self.seen).max() or 1.0)
        heads, bonus = np.zeros((steps, a, b, self.network.design.size)), None
        if lean:
            jitter = 1e-4 * width * self.rng.random((steps, a * b))
            slope = lean * self.exploration * NOVELTY * width
            bonus = Bonus(fit.inverses, np.zeros(steps), slope, jitter)
        policy = NeuralPolicy(spec, seat, self.network, heads, bonus, against)
        values = self.values[1].copy() if final else self.values[1 - lean]
        ranges, slack = replace(spec, reward_range=tuple(self.seen[0])), 2 * width * abs(lean)

        def backup(step: int) -> float:
            layer, target = step % self.layers, self._target(values, step)
            heads[step] = fit.solutions[layer] @ target
            if bonus is not None:
                deviation = self.sums.deviation(layer, target, heads[step])
                bonus.roots[step] = lean * self.exploration * deviation
            if (stage := self._stages.get(layer)) is None:
                return 0.0
            payoffs = policy.payoffs(stage.features, step, stage.leverage)
            low, high = ranges.value_range(step) or (0, 0)
            found = policy.play(payoffs, stage.view, step)[0].clip(low - slack, high + slack)
            before, values[step] = values[step].copy(), stage.projection @ found
            return abs(stage.features @ (values[step] - before)).max()

        if is_stationary(spec):
            for _ in range(spec.cutoff + 1 if final else _SWEEPS_PER_ROUND):
                if backup(0) <= _TOLERANCE * width * (1 - spec.discount):
                    break
        else:
            for step in reversed(range(steps)):
                backup(step)
        return Member(policy, float(self.starts[:-1] @ values[0] / self.starts[-1]))

    def _target(self, values: Floats, step: int) -> Floats:
        """What multiplies a move's outcome to give its reward plus the value that follows."""
        following = step if is_stationary(self.spec) else step + 1
        later = values[following] if following < len(values) else np.zeros(values.shape[1])
        return np.append(self.spec.discount * later, 1.0)

    def _backups(self, layer: int) -> list[Floats]:
        return [self._target(values, layer) for values in self.values]

    def _train(self) -> None:
        """Fit the reward and the three last plans' backups, replaying rare moves more often."""
        self._plan(MAX, 0, None)
        replay, fit, d = self.replay, self._last_layer, self.network.design.size
        steps = self.training * np.clip(EPOCHS * len(replay) / BATCH, FEWEST_STEPS, MOST_STEPS)
        steps = STRIDE * max(int(steps / STRIDE), 1)
        features, cells = replay.features(self.network, slice(None)), self._cells(np.s_[:])
        rarity = np.empty(len(replay))
        for cell, rows in groups(cells):
            inverse = fit.cell_inverses.reshape(-1, d, d)[cell].astype(np.float32)
            rarity[rows] = leverages(features[replay["source"][rows]], inverse)[:, 0] + 1e-12
        rarity **= PRIO
        moves = self.rng.choice(len(replay), steps * BATCH, p=rarity / rarity.sum())

        mixes = np.zeros((self.layers, d + 1, 1 + len(self._backups(0))))
        targets = np.empty((len(moves), mixes.shape[2]))
        for layer, rows in groups(replay["steps"][moves] % self.layers):
            mix = np.column_stack([np.eye(d + 1)[-1], *self._backups(layer)])
            found = self._outcomes(moves[rows], features) @ mix
            spread = found.std(axis=0)
            spread[spread <= 1e-3 * abs(found).max(axis=0)] = np.inf  # a constant teaches nothing
            mixes[layer], targets[rows] = mix / spread, found / spread
        heads = (fit.solutions @ mixes[:, None, None]).reshape(-1, d, mixes.shape[2])

        network = replay.rescaled(self.network)
        rates = np.column_stack([np.outer(np.linspace(1, 0.1, steps), RATES), [DECAY] * steps])
        examples = Examples(replay.inputs(network, moves), cells[moves], targets)
        descent = network.design.descend(Descent.at_rest(network.weights, heads), examples, rates)
        self.network = replace(network, weights=descent.weights)

    def to_arrays(self) -> Arrays:
        arrays = nest("network", self.network.to_arrays())
        if not len(self.replay):
            return arrays
        view, layers, luck = self.anchors
        anchors = {"states": view.states, "a": view.legal[0], "b": view.legal[1]}
        return {
            **arrays,
            **{name: getattr(self, name).copy() for name in _SAVED},
            **nest("replay", self.replay.to_arrays()),
            **nest("sums", {name: x.copy() for name, x in vars(self.sums).items()}),
            **nest("anchors", {**anchors, "layers": layers, "luck": luck}),
        }

    def restore(self, arrays: Arrays) -> None:
        self.network = Network.from_arrays(part("network", arrays), self.network.design)
        self.replay.restore(part("replay", arrays))
        if not len(self.replay):
            return
        for name in _SAVED:
            setattr(self, name, arrays[name].copy())
        self.sums = Sums(**{name: x.copy() for name, x in part("sums", arrays).items()})
        anchors = part("anchors", arrays)
        view = View(self.spec, anchors["states"], (anchors["a"], anchors["b"]))
        self.anchors = Anchors(view, anchors["layers"], anchors["luck"])


_SAVED = ("trained_on", "seen", "starts", "values")
