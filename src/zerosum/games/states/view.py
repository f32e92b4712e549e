"""A batch of positions, as policies and learners see it."""

from collections.abc import Hashable, Sequence
from copy import copy
from hashlib import blake2b
from typing import Any

import numpy as np

from zerosum.arrays import Array, Bools, Ints
from zerosum.errors import InputError
from zerosum.games.labels import Labels
from zerosum.games.ragged import PAD
from zerosum.games.spec import MIN, Spec
from zerosum.games.states.encoding import Encoded
from zerosum.games.states.structure import objects

Legal = tuple[Ints, Ints]

_WIDE = 256  # longer vectors, such as pictures, are widened to float64 one at a time


class View:
    """n positions, with both seats' legal actions.

    `legal[seat]` lists action codes of `spec.actions[seat]`, with PAD in unused columns. Listing
    them keeps a batch narrow when every state has actions of its own. Policies answer in those
    columns. At the horizon a row may be all PAD.

    A table reads `states`, and a network `inputs()`. Where the view was made of `observed` states,
    each is worked out only when asked for, so a network's run numbers no states.
    """

    lanes: Ints | None = None  # [n], while a policy is asked by the episode loop
    episodes: Ints | None = None  # [n], likewise: a number that no other episode of the loop has

    def __init__(
        self,
        spec: Spec,
        states: Array | None,
        legal: Legal,
        *,
        observed: Array | None = None,
        raw: Array | None = None,
        for_min: "View | None" = None,
    ) -> None:
        self.spec, self._states = spec, states
        self.legal = legal  # [n, width] int32
        self.observed = observed  # a batch of the user's own states, if `states` is None
        self.raw = raw  # the batch that the game's `step` takes, in a view that came from play
        self.for_min = for_min  # what min observes, where that differs

    def __len__(self) -> int:
        return len(self.legal[0])

    @property
    def states(self) -> Array:
        """[n] codes of `spec.states`, or [n, spec.vector_size] float64."""
        if self._states is None:
            assert self.observed is not None
            self._states = self._identified(self.observed)
        return self._states

    def _identified(self, observed: Array) -> Array:
        spec = self.spec
        if spec.vector_size is not None:
            assert spec.encoding is not None
            return spec.encoding.vectors(observed)
        if observed.dtype == object:
            return np.array(list(map(spec.states.add, observed.tolist())), dtype=np.int64)
        distinct, places = np.unique(observed, return_inverse=True)
        return np.array(list(map(spec.states.add, distinct.tolist())), dtype=np.int64)[places]

    def inputs(self) -> Encoded:
        """The states for a network, as `spec.encoding` describes them."""
        if self.spec.encoding is None:
            raise InputError(self.spec.unencodable or "these states have no encoding for a network")
        return self.spec.encoding.inputs(self.encodable())

    def encodable(self) -> Array:
        """The batch that `spec.encoding` reads."""
        return self.spec.reader.encodable(self.batch())

    def batch(self) -> Array:
        """`observed`, which is rebuilt if the view was made of codes or vectors."""
        spec = self.spec
        if self.observed is not None:
            return self.observed
        if spec.vector_size is None or spec.encoding is None:
            return objects(map(spec.states.original, self.states.tolist()))
        # A table of vector states makes views of its own codes, whose labels are tuples.
        return spec.encoding.from_vectors(np.reshape(self.items(), (len(self), spec.vector_size)))

    def keys(self) -> list[Hashable]:
        """Equal for equal states. Unlike `states`, they are not remembered."""
        if self.spec.vector_size is not None:
            rows = (self.take(slice(row, row + 1)).states for row in range(len(self)))
            vectors = self.states if self.spec.vector_size <= _WIDE else rows
            return [blake2b((row + 0.0).data, digest_size=16).digest() for row in vectors]
        if self.observed is None:
            return self.states.tolist()
        return list(map(self.spec.states.key_for, self.observed.tolist()))

    def items(self) -> Sequence[Any] | Array:
        """The states' labels, or their vectors."""
        if self.states.ndim == 2:
            return self.states
        return [self.spec.states[code] for code in self.states.tolist()]

    def user_states(self) -> Sequence[Any] | Array:
        """The states as the user's own functions take them."""
        batch = self.batch()
        if batch.dtype.names:
            return [self.spec.reader.unpacked(record) for record in batch]
        if batch.ndim == 1:
            return batch.tolist()
        return batch.astype(np.float64) if batch.ndim == 2 else batch.copy()

    def codes_in(self, labels: Labels) -> Ints:
        """The states' codes in `labels`, which know a vector as a tuple."""
        if self.states.ndim == 1:
            return labels.translate(self.states, self.spec.states)
        return np.fromiter(map(labels.find_key, map(tuple, self.states.tolist())), np.int64)

    def mask(self, seat: int, actions: int | None = None) -> Bools:
        """[n, actions]: which of the seat's action codes are legal."""
        count = len(self.spec.actions[seat]) if actions is None else actions
        mask = np.zeros((len(self), count + 1), dtype=bool)
        np.put_along_axis(mask, self.legal[seat], True, axis=1)
        return mask[:, :count]

    def seen_by(self, seat: int) -> "View":
        """The view with that seat's observations as its states."""
        if self.for_min is None:
            return self
        own = self.for_min if seat == MIN else self
        view = copy(self)
        view._states, view.observed, view.for_min = own._states, own.observed, None
        return view

    def with_actions(self, spec: Spec, legal: Legal) -> "View":
        """The same positions, with other actions or another numbering of them."""
        view = copy(self)
        view.spec, view.legal = spec, legal
        return view

    def take(self, rows: Ints | Bools | slice) -> "View":
        states, observed, raw = self._states, self.observed, self.raw
        view = View(
            self.spec,
            None if states is None else states[rows],
            (self.legal[0][rows], self.legal[1][rows]),
            observed=None if observed is None else observed[rows],
            for_min=None if self.for_min is None else self.for_min.take(rows),
        )
        if raw is not None:
            view.raw = view.observed if raw is observed else raw[rows]
        if self.lanes is not None and self.episodes is not None:
            view.lanes, view.episodes = self.lanes[rows], self.episodes[rows]
        return view

    @staticmethod
    def join(views: Sequence["View"]) -> "View":
        """One after another. Whole numbers become floats where some of the views have floats."""
        first, observed = views[0], _joined([view.observed for view in views])
        # Codes take a look-up for each state, so those already found are kept.
        coded = first.spec.vector_size is None and any(x._states is not None for x in views)
        private = [view.for_min for view in views if view.for_min is not None]
        return View(
            first.spec,
            _joined([view.states for view in views]) if coded or observed is None else None,
            (_stack([x.legal[0] for x in views]), _stack([x.legal[1] for x in views])),
            observed=observed,
            raw=observed if first.raw is first.observed else _joined([x.raw for x in views]),
            for_min=View.join(private) if private else None,
        )


def legal_from_mask(mask: Bools) -> Ints:
    """The listing of a [n, actions] mask in which each action's column is its code."""
    return np.where(mask, np.arange(mask.shape[1], dtype=np.int32), np.int32(PAD)).copy(order="C")


def all_legal(spec: Spec, count: int) -> Legal:
    """The listings of `count` positions in which every action is legal."""
    first, second = (
        np.arange(len(labels), dtype=np.int32)[None].repeat(count, 0) for labels in spec.actions
    )
    return first, second


def no_actions(count: int) -> Legal:
    """For positions that are to be looked at, and not played from."""
    return (none := np.full((count, 1), PAD, np.int32)), none


def padded(rows: list[list[int]]) -> Ints:
    """Rows are mostly the same few lists, so each distinct one is converted once."""
    distinct = {id(row): row for row in rows}
    width = max(map(len, distinct.values()), default=1)
    table = np.full((len(distinct), width), PAD, dtype=np.int32)
    for target, row in zip(table, distinct.values(), strict=True):
        target[: len(row)] = row
    places = dict(zip(distinct, range(len(distinct)), strict=True))
    return table[list(map(places.__getitem__, map(id, rows)))]


def _joined(parts: Sequence[Array | None]) -> Array | None:
    given = [part for part in parts if part is not None]
    if len(given) < len(parts):
        return None
    return np.concatenate([part for part in given if len(part)] or given[:1])


def _stack(parts: Sequence[Ints]) -> Ints:
    if len({part.shape[1] for part in parts}) == 1:
        return np.concatenate(parts, dtype=np.int32)
    stacked = np.full((sum(map(len, parts)), max(p.shape[1] for p in parts)), PAD, dtype=np.int32)
    row = 0
    for part in parts:
        stacked[row : row + len(part), : part.shape[1]] = part
        row += len(part)
    return stacked
