"""The neural class's confidence set: ellipsoids round the last layer. They give no bounds.

Planning is least-squares value iteration. Stage games are solved at a fixed number of anchor
states, and their values projected onto the features, so a plan's cost does not grow with the data.
Whenever the data have grown by a share, the network is trained again.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints, nest, part
from zerosum.games import MAX, SIGNS, Policy, Spec, Transitions, UniformPolicy, View
from zerosum.hypotheses.neural.last_layer import LastLayer, Sums, check_size, groups, leverages
from zerosum.hypotheses.neural.lesson import TARGETS, Lesson, Valued
from zerosum.hypotheses.neural.network import BATCH, Design, Network
from zerosum.hypotheses.neural.policy import (
    Bonus,
    Doubt,
    NeuralPolicy,
    Seen,
)
from zerosum.hypotheses.neural.replay import Replay
from zerosum.hypotheses.protocol import ConfidenceSet, Member
from zerosum.planning.q_functions import is_stationary, steps_of

GROWTH = 1.25  # of the data, between trainings of the network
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

    seen: Seen
    features: Array  # [n, d], of the states themselves
    projection: Floats  # [d, n]: from their values to v


class NeuralSet(ConfidenceSet):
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
        grown = self.sums.gram.shape[:3] != self._shape()  # new actions have appeared
        if grown and self.network.shifts is not None:
            self.network = replay.shifted(self.network, self._shape()[1:])
        self._sum_from(0 if grown else known)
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
        features, sources = replay.features(self.network, first)
        for cell, rows in groups(self._cells(moves)):
            self.sums.add(cell, sources[rows], replay.outcomes(moves[rows], features, offset))
        starts = features[replay["source"][moves[replay["steps"][first:] == 0]] - offset]
        self.starts = self.starts + np.append(starts.sum(axis=0, dtype=float), len(starts))
        for derived in ("_last_layer", "_stages"):
            self.__dict__.pop(derived, None)

    def _state_features(self, view: View) -> Array:
        return self.network.features(self.network.standardised(view.states))

    def _cells(self, moves: Ints) -> Ints:
        steps, a, b = (self.replay[name][moves] for name in ("steps", "a", "b"))
        return np.ravel_multi_index((steps % self.layers, a, b), self._shape())

    def _choose_anchors(self, transitions: Transitions, *, first: bool) -> None:
        rows = transitions.source
        view, layers = transitions.view.take(rows), transitions.steps[rows] % self.layers
        luck = 1 - self.rng.random(len(rows))
        if not first:
            old = self.anchors
            view = View.join([old.view, view])
            layers, luck = np.append(old.layers, layers), np.append(old.luck, luck)
        features, kept = self._state_features(view), []
        for layer, rows in groups(layers):
            novelty = leverages(features[rows], self._last_layer.state_inverses[layer])
            order = np.argsort(-novelty / luck[rows], kind="stable")
            kept.append(rows[order[: ANCHORS if self.layers > 1 else POOLED_ANCHORS]])
        rows = np.concatenate(kept)
        self.anchors = Anchors(view.take(rows), layers[rows], luck[rows])

    @cached_property
    def _last_layer(self) -> LastLayer:
        return LastLayer(self.sums, shifted=self.network.shifts is not None)

    @cached_property
    def _stages(self) -> dict[int, Stage]:
        fit, stages = self._last_layer, {}
        prior = ANCHOR_RIDGE * fit.ridge * np.eye(self.network.design.size)
        for layer, rows in groups(self.anchors.layers):
            view = self.anchors.view.take(rows)
            moves = self.network.move_features(view.states)
            x = (moves[0] if len(moves) == 1 else self._state_features(view)).astype(np.float64)
            seen = Seen(view, moves, leverages(moves, fit.inverses[layer]).T)
            stages[layer] = Stage(seen, x, np.linalg.inv(x.T @ x + prior) @ x.T)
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
        deviations = np.zeros(steps)
        policy = NeuralPolicy(spec, seat, self.network, heads, bonus, against)
        values = self.values[1].copy() if final else self.values[1 - lean]
        ranges, slack = replace(spec, reward_range=tuple(self.seen[0])), 2 * width * abs(lean)

        def backup(step: int) -> float:
            layer, target = step % self.layers, self._target(values, step)
            heads[step] = (fit.settled if final else fit.solutions)[layer] @ target
            deviations[step] = self.sums.deviation(layer, target, heads[step])
            if bonus is not None:
                bonus.roots[step] = lean * self.exploration * deviations[step]
            if (stage := self._stages.get(layer)) is None:
                return 0.0
            low, high = ranges.value_range(step) or (0, 0)
            found = policy.play(stage.seen, step)[0].clip(low - slack, high + slack)
            before, values[step] = values[step].copy(), stage.projection @ found
            return abs(stage.features @ (values[step] - before)).max()

        if is_stationary(spec):
            for _ in range(spec.cutoff + 1 if final else _SWEEPS_PER_ROUND):
                if backup(0) <= _TOLERANCE * width * (1 - spec.discount):
                    break
        else:
            for step in reversed(range(steps)):
                backup(step)
        # Hedging takes the payoffs' errors as independent, which under shifts they are not.
        if final and against is None and self.network.shifts is None:
            policy.doubt = Doubt(fit.inverses, deviations)
        return Member(policy, float(self.starts[:-1] @ values[0] / self.starts[-1]))

    def _target(self, values: Floats, step: int) -> Floats:
        """What multiplies a move's outcome to give its reward plus the value that follows."""
        following = step if is_stationary(self.spec) else step + 1
        later = values[following] if following < len(values) else np.zeros(values.shape[1])
        return np.append(self.spec.discount * later, 1.0)

    def _train(self) -> None:
        neutral = self._plan(MAX, 0, None).policy
        assert isinstance(neutral, NeuralPolicy)
        reward, last = np.eye(self.network.design.size + 1)[-1], len(neutral.heads) - 1
        mixes, anchors = [], []
        for layer in range(self.layers):
            if self.layers == 1 and last:  # one layer serves every step, so it learns several
                steps = np.linspace(0, last, TARGETS).round().astype(int).tolist()
                backups = [self._target(self.values[1], step) for step in steps[:-1]]
            else:
                steps = [layer] * TARGETS
                backups = [self._target(values, layer) for values in self.values]
            mixes.append(np.column_stack([reward, *backups]))
            if (stage := self._stages.get(layer)) is not None:
                found = {step: neutral.play(stage.seen, step)[0] for step in set(steps)}
                values = np.column_stack([found[step] for step in steps])
                anchors.append(Valued(stage.seen.view.states, values, stage.projection))
        lesson = Lesson(self.replay, self.network, self.training, self.rng)
        cells = self._cells(np.arange(len(self.replay)))
        self.network = lesson.teach(self._last_layer, cells, np.array(mixes), anchors)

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
