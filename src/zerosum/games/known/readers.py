"""The legal actions of states that a known game lists."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import count
from operator import eq
from typing import Any

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.errors import InputError
from zerosum.games.known import checked_rules
from zerosum.games.known.fingerprints import numbers_in
from zerosum.games.known.rules import Rules
from zerosum.games.known.rules_engine import spread
from zerosum.games.labels import UNKNOWN, CodedLabels, Labels
from zerosum.games.ragged import PAD, Ragged
from zerosum.games.states.reader import ActionLists, Listing, Reader
from zerosum.games.states.view import Legal

_LABELS_PER_PART = 10_000


@dataclass(frozen=True)
class ListedReader(Reader):
    """Refuses a state that the game lacks. By default every action is legal in the others."""

    states: Labels
    actions: tuple[Labels, Labels]

    all_legal = False

    def legal(self, codes: Ints, step: int) -> Legal:
        first, second = (
            np.tile(np.arange(len(own), dtype=np.int32), (len(codes), 1)) for own in self.actions
        )
        return first, second

    def listing(self, states: Any, step: int) -> Listing:
        given = states.tolist() if isinstance(states, np.ndarray) else states
        codes = np.array(list(map(self._code_of, given)), np.int64)
        return Listing(self.legal(codes, step), self.actions, (self.states, codes))

    def legal_actions(self, state: Any, step: int) -> ActionLists:
        listed = zip(self.actions, self.listing([state], step).legal, strict=True)
        first, second = (labels.items_of(codes[codes != PAD].tolist()) for labels, codes in listed)
        return first, second

    def _code_of(self, state: Any) -> int:
        if (code := self.states.find(state)) == UNKNOWN:
            raise InputError(
                f"the game has no state {state!r}; one of its states is {self.states[0]!r}"
            )
        return code


@dataclass(frozen=True)
class TableReader(ListedReader):
    by_node: tuple[Ragged, Ragged]
    clocked: bool  # each step has a node for every state

    def legal(self, codes: Ints, step: int) -> Legal:
        nodes = codes + self.clocked * step * len(self.states)
        return self.by_node[0].padded(nodes), self.by_node[1].padded(nodes)


class RulesLabels(CodedLabels):
    """The same rules, built twice, number their states alike: no label need be worked out."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(int(rules.states), rules.label, rules.code)
        self._rules = rules

    @cached_property
    def numbering(self) -> bytes:
        """A digest of the rules' class and settings, and of a sample of their labels."""
        sample = [self[code] for code in spread(0, len(self))]
        digest = sha256(repr((type(self._rules).__qualname__, len(self), sample)).encode())
        for setting in numbers_in(vars(self._rules)):
            digest.update(setting.tobytes())
        return digest.digest()

    def to_array(self, codes: Iterable[int] | None = None) -> Array:
        wanted = range(len(self)) if codes is None else list(codes)
        everything = len(wanted) == len(self) and all(map(eq, wanted, count()))
        return self._all_keys if everything else super().to_array(wanted)

    @cached_property
    def _all_keys(self) -> Array:
        """Both policies and the fingerprint ask for them. Parts spare a list of every label."""
        codes, parts = range(len(self)), []
        for done in codes[::_LABELS_PER_PART]:
            parts.append(super().to_array(codes[done : done + _LABELS_PER_PART])[1:-1].tobytes())
        return np.frombuffer(b"[" + b", ".join(parts) + b"]", np.uint8)

    def translate(self, codes: Ints, source: Labels) -> Ints:
        if source is self or (
            isinstance(source, RulesLabels) and source.numbering == self.numbering
        ):
            return codes
        return super().translate(codes, source)


@dataclass(frozen=True)
class RulesReader(ListedReader):
    rules: Rules

    def legal(self, codes: Ints, step: int) -> Legal:
        return checked_rules.listings(self.rules, codes)
