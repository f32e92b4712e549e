"""A policy that solves stage games whose payoffs are a network's features times a last layer."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Array, Arrays, Bools, Floats, nest, part
from zerosum.errors import InputError
from zerosum.games import SEATS, SIGNS, Policy, Spec, View
from zerosum.games.labels import keys_from_array
from zerosum.hypotheses.hedging import hedge
from zerosum.hypotheses.neural.description import Neural
from zerosum.hypotheses.neural.last_layer import leverages
from zerosum.hypotheses.neural.network import Network, Perceptron
from zerosum.matrix import solve_matrix
from zerosum.planning.padded import in_columns
from zerosum.planning.q_functions import is_stationary, steps_of

_NUMBERS_AT_ONCE = 2**20  # of a policy's working arrays


class Bonus(NamedTuple):
    """Adds roots * sqrt(u) + slope * u + jitter to a payoff of leverage u."""

    inverses: Array  # [layers, A * B, d, d]
    roots: Floats  # [steps]
    slope: float
    jitter: Floats  # [steps, A * B]: breaks the ties among untried moves


class Doubt(NamedTuple):
    """A payoff of leverage u has the standard error deviations * sqrt(u)."""

    inverses: Array  # [layers, A * B, d, d]
    deviations: Floats  # [steps]


class Seen(NamedTuple):
    """Positions, as the network sees them."""

    view: View
    features: Array  # as Network.move_features gives them
    leverage: Array | None = None  # [n, A * B], for a policy with a bonus or a doubt


class NeuralPolicy(Policy):
    """Solves each state's stage game, or answers `against` in it.

    heads [steps, A, B, d] turn features into payoffs. A stationary policy has one step.
    With a doubt, it hedges against the payoffs' errors.
    """

    kind = "neural"

    def __init__(
        self,
        spec: Spec,
        seat: int,
        network: Network,
        heads: Floats,
        bonus: Bonus | None = None,
        against: Policy | None = None,
        doubt: Doubt | None = None,
    ) -> None:
        stationary = is_stationary(spec) and (against is None or against.stationary)
        super().__init__(spec, seat, stationary=stationary)
        self.network, self.heads, self.bonus, self.against = network, heads, bonus, against
        self.doubt = doubt

    def weights(self, view: View, step: int) -> Floats:
        ellipsoids = self.bonus or self.doubt
        by_move = ellipsoids is not None or self.network.shifts is not None
        size = self.heads[0].size if by_move else self.heads[0, ..., 0].size
        count = max(_NUMBERS_AT_ONCE // size, 256)
        weights = np.empty(view.legal[self.seat].shape)
        for first in range(0, len(view), count):
            some = view.take(slice(first, first + count))
            features, leverage = self.network.move_features(some.states), None
            if ellipsoids is not None:
                inverses = ellipsoids.inverses
                leverage = leverages(features, inverses[min(step, len(inverses) - 1)]).T
            weights[first : first + count] = self.play(Seen(some, features, leverage), step)[1]
        return weights

    def payoffs(self, seen: Seen, step: int) -> Floats:
        """[n, A, B], by action code."""
        step = min(step, len(self.heads) - 1)
        heads, bonus = self.heads[step], self.bonus
        flat = heads.reshape(-1, heads.shape[-1])
        if len(seen.features) == 1:
            payoffs = seen.features[0] @ flat.T
        else:
            payoffs = np.ascontiguousarray((seen.features @ flat[..., None])[..., 0].T)
        if bonus is not None and seen.leverage is not None:
            payoffs += bonus.roots[step] * np.sqrt(seen.leverage) + bonus.jitter[step]
            payoffs += np.float64(bonus.slope) * seen.leverage
        return payoffs.reshape(len(payoffs), *heads.shape[:2])

    def play(self, seen: Seen, step: int) -> tuple[Floats, Floats]:
        """The stage games' values and the seat's strategies, in the view's columns.

        An action that first appeared after the heads were fitted is left out.
        """
        view, payoffs = seen.view, self.payoffs(seen, step)
        counts, seat = payoffs.shape[1:], self.seat
        known = [(view.legal[s] >= 0) & (view.legal[s] < counts[s]) for s in SEATS]
        whole = all(
            view.legal[s].shape[1] == counts[s] and (view.legal[s] == np.arange(counts[s])).all()
            for s in SEATS
        )
        slots = np.where(known[0], view.legal[0], 0), np.where(known[1], view.legal[1], 0)
        payoffs = in_columns(payoffs, slots)
        masks = [] if whole else [mask | ~mask.any(axis=1, keepdims=True) for mask in known]
        if self.doubt is not None and seen.leverage is not None:
            deviation = self.doubt.deviations[min(step, len(self.heads) - 1)]
            errors = in_columns(deviation * np.sqrt(seen.leverage).reshape(-1, *counts), slots)
            values, strategies = _hedged(payoffs, errors, masks or known, seat)
            return values, strategies * known[seat]
        if self.against is None:
            stage = solve_matrix(payoffs, *masks)
            return stage.value, (stage.max_strategy, stage.min_strategy)[seat] * known[seat]
        mixed = self._met(self.against, seen, step)
        gains = SIGNS[seat] * np.einsum("na,nab->nb" if seat else "nb,nab->na", mixed, payoffs)
        gains = np.where(masks[seat], gains, -np.inf) if masks else gains
        best = np.arange(gains.shape[1]) == gains.argmax(axis=1)[:, None]
        return SIGNS[seat] * gains.max(axis=1), (best & known[seat]).astype(np.float64)

    def _met(self, other: Policy, seen: Seen, step: int) -> Floats:
        """The other's strategies. One planned on the same data sees the states as we do."""
        if isinstance(other, NeuralPolicy) and other.network is self.network:
            mine, its = self.bonus, other.bonus
            if (its is None and other.doubt is None) or (
                mine and its and mine.inverses is its.inverses
            ):
                return other.play(seen, step)[1]
        return other.batch(seen.view, step)

    def to_arrays(self) -> Arrays:
        if self.bonus is not None or self.against is not None:
            raise InputError("a neural policy that explores or exploits cannot be saved")
        build, counts = self.network.design.build, self.heads.shape[1:3]
        sizes = [build.width, build.features] if isinstance(build, Perceptron) else []
        return {
            **nest("doubt", self.doubt._asdict() if self.doubt else {}),
            "sizes": np.array(sizes, dtype=np.int64),  # none for a network of the user's
            "heads": self.heads,
            **{f"actions/{s}": self.spec.actions[s].to_array(range(counts[s])) for s in SEATS},
            **nest("network", self.network.to_arrays()),
        }

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, spec: Spec, seat: int, hypotheses: Any = None
    ) -> "NeuralPolicy":
        if len(arrays["sizes"]):
            hypotheses = Neural(None, *arrays["sizes"].tolist())
        elif not isinstance(hypotheses, Neural) or hypotheses.network is None:
            raise InputError(
                "this policy has a network of your own: pass hypotheses=Neural(network) to load_run"
            )
        network = Network.from_arrays(part("network", arrays), hypotheses.design(spec))
        codes = []
        for labels, keys in zip(spec.actions, (arrays[f"actions/{s}"] for s in SEATS), strict=True):
            labels.add_keys(keys_from_array(keys))
            codes.append([labels.find_key(key) for key in keys_from_array(keys)])
        saved, size = arrays["heads"], network.design.size
        if saved.shape != (steps_of(spec), *map(len, codes), size) or not np.isfinite(saved).all():
            raise ValueError("its last layer does not fit the game")
        if network.shifts is not None:
            if network.shifts.shape != (*saved.shape[1:3], spec.vector_size):
                raise ValueError("its shifts do not fit the game")
            network = replace(network, shifts=_recoded(network.shifts[None], codes)[0])
        doubt = Doubt(**found) if (found := part("doubt", arrays)) else None
        if doubt is not None:
            if doubt.deviations.shape != saved.shape[:1]:
                raise ValueError("its errors do not fit the game")
            layers = len(doubt.inverses)
            by_action = _recoded(doubt.inverses.reshape(layers, *saved.shape[1:3], size**2), codes)
            doubt = doubt._replace(inverses=by_action.reshape(layers, -1, size, size))
        return cls(spec, seat, network, _recoded(saved, codes), doubt=doubt)


def _hedged(
    payoffs: Floats, errors: Floats, masks: list[Bools], seat: int
) -> tuple[Floats, Floats]:
    cells = masks[0][:, :, None] & masks[1][:, None]
    rows, columns = (mask.sum(axis=1) for mask in masks)
    strategies = np.zeros(masks[seat].shape)
    values, strategies[masks[seat]] = hedge(
        payoffs[cells], errors[cells].astype(np.float64), rows, columns, seat
    )
    return values, strategies


def _recoded(saved: Array, codes: list[list[int]]) -> Array:
    """[steps, A, B, n], with the actions moved to their codes in this process."""
    shape = (len(saved), max(codes[0]) + 1, max(codes[1]) + 1, saved.shape[-1])
    recoded = np.zeros(shape, saved.dtype)
    recoded[:, np.array(codes[0])[:, None], codes[1]] = saved
    return recoded
