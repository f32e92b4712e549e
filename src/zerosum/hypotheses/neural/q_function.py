"""The Q function of a few networks, and the policy that hedges against their disagreement."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Array, Arrays, Bools, Floats, Ints, nest, part
from zerosum.games import PAD, SEATS, Policy, Spec, View
from zerosum.games.labels import keys_from_array
from zerosum.games.states.reader import ActionLists
from zerosum.hypotheses.hedging import hedge_padded, noise_of
from zerosum.hypotheses.neural.legality import LegalSample, fitted, likely
from zerosum.hypotheses.neural.libraries import jnp
from zerosum.hypotheses.neural.network import Network
from zerosum.hypotheses.neural.observations import Observations, observations_of
from zerosum.hypotheses.neural.one_position import Asker, output_of, stacked
from zerosum.hypotheses.neural.options import own_trunk
from zerosum.planning.padded import StageGames, in_columns
from zerosum.planning.q_functions import QFunction, is_stationary

_PAYOFFS_AT_ONCE = 2**18
_LISTS_REMEMBERED = 10_000  # more spare more look-ups, and take memory


class Slots:
    """Where each action lies in a network's outputs. By default, at its code."""

    def __init__(self, spec: Spec, codes: Sequence[Sequence[int]] | None = None) -> None:
        self.spec = spec
        self.codes = codes or [range(len(labels)) for labels in spec.actions]  # by slot
        self._by_code = [np.full(len(labels) + 1, PAD) for labels in spec.actions]
        for table, own in zip(self._by_code, self.codes, strict=True):
            table[list(own)] = np.arange(len(own))
        self._of_lists: dict[tuple[Any, ...], Ints | None] = {}

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.codes[0]), len(self.codes[1])

    def of_list(self, seat: int, actions: Sequence[Any]) -> Ints | None:
        """None if the network never met one of them. It remembers, as `act` asks again."""
        key = seat, *actions
        if key not in self._of_lists:
            if len(self._of_lists) >= _LISTS_REMEMBERED:
                self._of_lists.clear()
            table, codes = self._by_code[seat], list(map(self.spec.actions[seat].find, actions))
            slots = table[np.clip(codes, PAD, len(table) - 1)]
            self._of_lists[key] = None if PAD in slots else slots
        return self._of_lists[key]

    def of(self, view: View) -> tuple[Ints, Ints]:
        """For the view's columns. An action that the network never met has PAD."""
        first, second = (
            table[labels.translate(legal, theirs).clip(PAD, len(table) - 1)]
            for table, labels, legal, theirs in zip(
                self._by_code, self.spec.actions, view.legal, view.spec.actions, strict=True
            )
        )
        return first, second

    def to_arrays(self) -> Arrays:
        return {f"actions/{s}": self.spec.actions[s].to_array(self.codes[s]) for s in SEATS}

    @classmethod
    def from_arrays(cls, arrays: Arrays, spec: Spec) -> "Slots":
        codes = []
        for seat, labels in enumerate(spec.actions):
            keys = keys_from_array(arrays[f"actions/{seat}"])
            labels.add_keys(keys)
            codes.append([labels.find_key(key) for key in keys])
        return cls(spec, codes)


def known_games(view: View, slots: tuple[Ints, Ints]) -> StageGames:
    """The view's games without the actions that have no slot, unless a seat has no other."""
    first, second = (
        np.where((own != PAD) | (own == PAD).all(axis=1, keepdims=True), legal, PAD)
        for own, legal in zip(slots, view.legal, strict=True)
    )
    return StageGames(view.with_actions(view.spec, (first, second)))


def masks_of(games: StageGames) -> tuple[Bools, Bools]:
    return games.view.legal[0] != PAD, games.view.legal[1] != PAD


class NeuralQ(QFunction):
    """The mean of the networks' payoffs."""

    kind = "network-q"

    def __init__(self, slots: Slots, networks: Sequence[Network], output: str = "payoffs") -> None:
        super().__init__(slots.spec)
        self.slots, self.networks, self.output = slots, networks, output
        self.positions: LegalSample | None = None  # where the legal actions vary
        self._rules: dict[int, Network] = {}

    def rules(self, seat: int) -> Network | None:
        """What guesses the seat's legal actions; None if they were never seen to vary."""
        if self.positions is None or self.positions.masks[seat].all():
            return None
        if seat not in self._rules:
            self._rules[seat] = fitted(self.networks[-1].uncorrected(), self.positions, seat)
        return self._rules[seat]

    def samples(self, view: View, steps: int | Ints, slots: tuple[Ints, Ints]) -> Floats:
        """[networks, n, A, B], in the view's columns."""
        seen = observations_of(view, steps, self.networks[0].origin)
        return np.stack(
            [x.values(by_column(x.outputs(seen)[self.output], slots)) for x in self.networks]
        )

    def for_search(self) -> "NeuralQ":
        return NeuralQ(self.slots, self.networks[-1:], self.output)

    def payoffs(self, view: View, step: int) -> Floats:
        return self.payoffs_by_row(view, np.full(len(view), step))

    def payoffs_by_row(self, view: View, steps: Ints) -> Floats:
        return self.samples(view, steps, self.slots.of(view)).mean(axis=0)

    def to_arrays(self) -> Arrays:
        arrays = self.slots.to_arrays() | {"networks": np.array(len(self.networks))}
        for place, network in enumerate(self.networks):
            arrays |= nest(str(place), network.to_arrays())
        return arrays | nest("positions", self.positions.to_arrays() if self.positions else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays, spec: Spec, hypotheses: Any = None) -> "NeuralQ":
        networks = [
            read_network(part(str(place), arrays), spec, hypotheses)
            for place in range(int(arrays["networks"]))
        ]
        q = cls(Slots.from_arrays(arrays, spec), networks)
        if saved := part("positions", arrays):
            q.positions = LegalSample.from_arrays(saved)
        return q


def read_network(arrays: Arrays, spec: Spec, hypotheses: Any) -> Network:
    return Network.from_arrays(arrays, lambda: own_trunk(hypotheses, spec))


def by_column(table: Array, slots: tuple[Ints, Ints]) -> Array:
    """An older network may have fewer slots; it then answers for its last."""
    rows, columns = table.shape[1:]
    return in_columns(table, (slots[0].clip(0, rows - 1), slots[1].clip(0, columns - 1)))


class NetworkPolicy(Policy):
    """A network takes positions at any steps at once, so a subclass gives `weights_by_row`."""

    def newest(self) -> tuple[Slots, Network]:
        """The network that saw the most data."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if not isinstance(x, Asker)}

    def _in_own_actions(self, view: View) -> View:
        """Slots translate the actions. A known game's views, when it plans, have no encoding."""
        if view.spec.encoding is not None:
            return view
        return view.with_actions(replace(view.spec, encoding=self.spec.encoding), view.legal)

    def weights(self, view: View, step: int) -> Floats:
        return self.weights_by_row(view, np.full(len(view), step))


class NeuralPolicy(NetworkPolicy):
    """Plays each of Q's stage games, hedged against its errors, or answers `against` in them.

    An error is taken to be `hedge` times the deviation among Q's networks.
    """

    kind = "network"

    def __init__(
        self, q: NeuralQ, seat: int, against: Policy | None = None, hedge: float = 0.0
    ) -> None:
        stationary = is_stationary(q.spec) and (against is None or against.stationary)
        super().__init__(q.spec, seat, stationary=stationary)
        self.q, self.against, self.hedge = q, against, hedge

    def newest(self) -> tuple[Slots, Network]:
        return self.q.slots, self.q.networks[-1].uncorrected()

    def weights_by_row(self, view: View, steps: Ints) -> Floats:
        weights = np.empty(view.legal[self.seat].shape)
        size = max(_PAYOFFS_AT_ONCE // (view.legal[0].shape[1] * view.legal[1].shape[1]), 1)
        size = min(size, 2 * self.q.networks[0].most_rows)
        for first in range(0, len(view), size):
            rows = slice(first, first + size)
            weights[rows] = self._strategies(view.take(rows), steps[rows])
        return weights

    @property
    def _guessed_rules(self) -> Network | None:
        return None if self.spec.reader.knows_rules else self.q.rules(1 - self.seat)

    @cached_property
    def _ask(self) -> Asker:
        """Gives the networks' payoffs; and after them, any odds of legal actions in one table."""
        q, rules, seat = self.q, self._guessed_rules, self.seat
        samples = stacked(q.networks, q.output, q.slots.counts)

        def with_odds(seen: Observations) -> Any:
            assert rules is not None
            odds = jnp.expand_dims(output_of(rules, "legal")(seen), seat)
            return jnp.concatenate([samples(seen), jnp.broadcast_to(odds, (1, *q.slots.counts))])

        return Asker(samples if rules is None else with_odds, self.spec, q.networks[0].origin)

    def chances_at(self, state: Any, step: int, lists: ActionLists) -> Floats | None:
        from zerosum.hypotheses.hedging_one import hedge_one  # it loads compiled code

        seat, slots = self.seat, self.q.slots
        own, theirs = slots.of_list(seat, lists[seat]), slots.of_list(1 - seat, lists[1 - seat])
        if own is None or theirs is None or self.against is not None:
            return None
        samples = self._ask(state, step)
        if len(samples) > len(self.q.networks):
            odds, samples = samples[-1, :, 0] if seat else samples[-1, 0], samples[:-1]
            if not len(theirs := theirs[likely(odds)[theirs]]):
                return None
        rows, columns = (theirs, own) if seat else (own, theirs)
        chances = hedge_one(samples, rows, columns, seat, float(self.hedge), noise_of(len(theirs)))
        return chances if chances[0] >= 0 else None

    def _strategies(self, view: View, steps: Ints) -> Floats:
        slots = self.q.slots.of(view)
        samples = self.q.samples(view, steps, slots)
        if (rules := self._guessed_rules) is not None:
            odds = rules.outputs(observations_of(view, steps, rules.origin))["legal"]
            own, other = slots[self.seat], slots[1 - self.seat]
            other = np.where(np.take_along_axis(likely(odds), other, axis=1), other, PAD)
            slots = (other, own) if self.seat else (own, other)
        games = known_games(view, slots)
        payoffs = samples.mean(axis=0)
        if self.against is not None:
            theirs = self.against.batch(view, steps)
            return games.reply(payoffs, theirs, self.against.seat).strategies[self.seat]
        if not self.hedge:
            return games.equilibrium(payoffs).strategies[self.seat]
        return hedge_padded(payoffs, self.hedge * samples.std(axis=0), masks_of(games), self.seat)

    def to_arrays(self) -> Arrays:
        if self.against is not None:
            return super().to_arrays()
        return self.q.to_arrays() | {"hedge": np.array(self.hedge)}

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, spec: Spec, seat: int, hypotheses: Any = None
    ) -> "NeuralPolicy":
        return cls(
            NeuralQ.from_arrays(arrays, spec, hypotheses), seat, hedge=float(arrays["hedge"])
        )
