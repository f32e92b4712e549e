"""Values that are smooth in a vector state: a linear class on kernels around landmarks.

Next values are interpolated from one position near each landmark, so the data shrink to sums and
planning costs the same however many episodes were played.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zerosum.arrays import Arrays, Floats, nest, part
from zerosum.errors import InputError, TooLargeError
from zerosum.games import (
    END,
    SIGNS,
    Policy,
    Spec,
    Transitions,
    UniformPolicy,
    View,
)
from zerosum.games.spec import check_count, check_number
from zerosum.hypotheses.kernel.design import SIZES, design
from zerosum.hypotheses.kernel.policy import KernelPolicy, landmarks_from
from zerosum.hypotheses.kernel.sums import Landmarks, Moves, Regression, Shape, Sums
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses, Member
from zerosum.hypotheses.stages import (
    Points,
    Stages,
    in_columns,
    view_arrays,
    view_from,
)

MAX_SUMS = 2**24  # cells times landmarks squared; with many cells there are fewer landmarks
_MOST_MOVES_KEPT = 2**19  # past either limit the landmarks stay, and moves only add to the sums
_MOST_NUMBERS_KEPT = 2**25
_INTERPOLATION_RIDGE = 3e-3
_UNTRIED = 0.5  # the bonus of an untried move, as a share of the rewards' spread


@dataclass(frozen=True)
class Kernel(Hypotheses):
    """Gaussian kernels whose metric, landmarks and width are chosen from the data.

    exploration: the bonus, in standard errors.
    landmarks: the most that may be used. Time grows with its square or cube.
    """

    exploration: float = 1.0
    landmarks: int = 256

    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> "KernelSet":
        check_number("exploration", self.exploration, 0, 1e9)
        check_count("landmarks", self.landmarks, most=SIZES[-1])
        if spec.vector_size is None:
            raise InputError("Kernel needs states that are NumPy vectors: these suit Tabular")
        return KernelSet(self, spec, rng)


class KernelSet(ConfidenceSet):
    def __init__(self, options: Kernel, spec: Spec, rng: np.random.Generator) -> None:
        self.options, self.spec, self.rng, self.stages = options, spec, rng, Stages(spec)
        self._shape()
        self.kept: list[Moves] = []
        self.first = np.zeros(0, np.int64)  # the kept positions that began an episode
        self.moves = self.due = 0  # the landmarks are chosen afresh when `due` moves are made
        self.rungs = np.zeros(2, np.int64)

    def _shape(self) -> Shape:
        layers = self.stages.steps if self.spec.clocked else 1
        rows, columns = map(len, self.spec.actions)
        if 4 * layers * rows * columns > MAX_SUMS:
            raise TooLargeError(
                f"{rows:,} x {columns:,} actions at {layers:,} steps pass Kernel's limit of "
                f"{MAX_SUMS // 4:,} cells"
            )
        return layers, rows, columns

    def observe(self, transitions: Transitions) -> None:
        steps = self.stages.note(transitions)
        cells = np.column_stack([steps * self.spec.clocked, *transitions.actions])
        view, source = transitions.view, transitions.source
        moves = Moves(view, source, transitions.target, cells, transitions.rewards)
        self.moves += len(source)
        self.__dict__.pop("layers", None)
        if self.due >= 0:
            before = sum(len(kept.view) for kept in self.kept)
            self.first = np.append(self.first, before + np.arange(transitions.episodes))
            self.kept.append(moves)
        shape = self._shape()
        if 0 <= self.due <= self.moves:
            self._rebuild(Moves.join(self.kept), shape)
        else:
            self.sums.widen(shape)
            self._add(moves, view.states[: transitions.episodes])

    def _rebuild(self, moves: Moves, shape: Shape) -> None:
        most = min(self.options.landmarks, int((MAX_SUMS / np.prod(shape)) ** 0.5))
        chosen = design(moves, shape, most, self.rungs, self.rng)
        self.ridge, self.rungs = chosen.ridge, chosen.rungs
        self._place(chosen.landmarks, moves.view.take(chosen.nearest))
        size = len(chosen.nearest)
        self.sums, self.starts = Sums(shape, size, size + 2), np.zeros(size)
        self._add(moves, moves.view.states[self.first])
        growth = 1.5 if self.moves < 2**14 else 2  # each rebuild reads every move again
        self.kept, self.due = [moves], int(growth * self.moves) + 16
        if self.due > min(_MOST_MOVES_KEPT, _MOST_NUMBERS_KEPT // moves.view.states.shape[1]):
            self.kept, self.first, self.due = [], np.zeros(0, np.int64), -1

    def _place(self, landmarks: Landmarks, probes: View) -> None:
        self.landmarks, self.probes = landmarks, Points(probes)
        self.at_probes = near = landmarks.features(probes.states)
        # Turns values at the probes into weights. Without it each step would blur them.
        identity = np.eye(len(near))
        gram = near.T @ near + _INTERPOLATION_RIDGE * identity
        self.sharpen = identity + np.linalg.solve(gram, near.T @ (identity - near))

    def _add(self, moves: Moves, starts: Floats) -> None:
        def targets(chunk: Moves) -> Floats:
            reached = self.landmarks.features(chunk.view.states[chunk.target])
            reached[chunk.target == END] = 0.0
            return np.column_stack([reached, chunk.rewards, chunk.rewards**2])

        self.sums.add(moves, self.landmarks, targets)
        for chunk in np.array_split(starts, len(starts) // 1024 + 1):
            self.starts += self.landmarks.features(chunk).sum(axis=0)

    @cached_property
    def layers(self) -> list[tuple[Regression, Floats]]:
        """Each layer's regression, and its moves [A, B, m] near each landmark."""
        return [(Regression(grams, self.ridge), grams.sum(axis=-1)) for grams in self.sums.grams]

    def _plan(self, seat: int, exploration: float, against: Policy | None) -> Member:
        stages, discount = self.stages, self.spec.discount
        if not stages.started:
            return Member(UniformPolicy(self.spec, seat), 0.0)
        _, rows, columns, size, _ = self.sums.products.shape
        # One more row and column, for actions that have not been seen.
        thetas = np.zeros((stages.steps, size, rows + 1, columns + 1))
        lean = SIGNS[seat] * exploration

        def payoffs(stage: int, following: Floats) -> Floats:
            layer = stage if self.spec.clocked else 0
            (regression, visits), theta = self.layers[layer], thetas[stages.step(stage)]
            paid = discount * following if len(following) else np.zeros(size)
            mixing = np.zeros((size + 2, 5))
            mixing[:size, :3] = np.column_stack([self.sharpen @ paid, paid, paid**2])
            mixing[size, 0] = mixing[size, 3] = mixing[size + 1, 4] = 1.0
            sums = self.sums.products[layer] @ mixing
            estimate = regression.weights(sums[..., :1])[..., 0]
            means = sums / np.maximum(visits, 1e-9)[..., None]
            variance = means[..., 2] - means[..., 1] ** 2 + means[..., 4] - means[..., 3] ** 2
            bonus = np.sqrt(variance.clip(0) / (visits + 1)) + _UNTRIED * stages.spread / (
                visits + 1
            )
            theta[:] = (estimate.mean(axis=(0, 1)) + lean * _UNTRIED * stages.spread)[:, None, None]
            theta[:, :-1, :-1] = (estimate + lean * bonus).transpose(2, 0, 1)
            return in_columns(np.tensordot(self.at_probes, theta, 1), self.probes.view.legal)

        groups = [self.probes] * stages.groups
        plan = stages.induct(
            groups, self.starts @ self.sharpen, payoffs, stages.responder(groups, against)
        )
        policy = KernelPolicy(self.spec, seat, self.landmarks, thetas, self.spec.actions, against)
        return Member(policy, plan.value)

    def optimistic(self, seat: int) -> Member:
        return self._plan(seat, self.options.exploration, None)

    def pessimistic(self, policy: Policy) -> Member:
        return self._plan(1 - policy.seat, self.options.exploration, policy)

    def recommend(self, seat: int) -> Policy:
        return self._plan(seat, 0.0, None).policy

    def exploiter(self, policy: Policy) -> Policy:
        """The best response to the policy in the plain estimate."""
        return self._plan(1 - policy.seat, 0.0, policy).policy

    def bound(self, policy: Policy) -> float | None:
        """None: nothing says that the true values are smooth."""
        return None

    def to_arrays(self) -> Arrays:
        if not self.stages.started:
            return {}
        arrays = {
            "counts": np.array([self.moves, self.due]),
            "ridge": np.array(self.ridge),
            "rungs": self.rungs,
            "first": self.first,
            "rewards_seen": self.stages.rewards_seen,
            "starts": self.starts.copy(),
            "grams": self.sums.grams.copy(),
            "products": self.sums.products.copy(),
            **self.landmarks._asdict(),
            **nest("probes", view_arrays(self.probes.view)),
        }
        if self.kept:
            moves = Moves.join(self.kept)._asdict()
            arrays |= nest("kept", view_arrays(moves.pop("view")) | moves)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        if not arrays:
            return
        (self.moves, self.due), self.ridge = arrays["counts"].tolist(), float(arrays["ridge"])
        self.rungs, self.first = arrays["rungs"], arrays["first"]
        self.stages.rewards_seen, self.starts = arrays["rewards_seen"], arrays["starts"].copy()
        self._place(landmarks_from(arrays), view_from(part("probes", arrays), self.spec))
        self.sums = Sums((0, 0, 0), 0, 0)
        self.sums.grams, self.sums.products = arrays["grams"].copy(), arrays["products"].copy()
        if kept := part("kept", arrays):
            columns = (kept[name] for name in Moves._fields[1:])
            self.kept = [Moves(view_from(kept, self.spec), *columns)]
