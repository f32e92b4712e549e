"""Views of the states that users ask a policy about. Asking adds nothing to the game's labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.errors import InputError
from zerosum.games.episodes.environment import View, all_legal, legal_from_mask
from zerosum.games.labels import Labels, action_labels
from zerosum.games.ragged import PAD
from zerosum.games.spec import Spec


def view_of(
    spec: Spec,
    seat: int,
    states: Sequence[Any],
    step: int,
    legal: Sequence[Iterable[Any]] | None = None,
    known: Iterable[Any] = (),
) -> View:
    """`legal` lists the seat's actions in each state. Its `known` actions are numbered first."""
    offered: Sequence[Any] = [None] * len(states)
    if spec.read is not None:
        states, offered = zip(*(spec.read(state, seat) for state in states), strict=True)
    if legal is not None:
        offered = [list(dict.fromkeys(own)) for own in legal]
        if not all(offered):
            raise InputError("legal= lists no action")
    labels = [action_labels(), action_labels()]
    labels[seat] = action_labels(known)
    spec, observed = _observed(spec, states)
    rows: list[list[list[int]]] = [[], []]
    listed: dict[tuple[int, tuple[Any, ...]], list[int]] = {}
    for state, own in zip(states, offered, strict=True):
        menus: list[Any] = list(spec.actions if spec.menus is None else spec.menus(state, step))
        if own is not None:
            menus[seat] = own
        for side, menu in enumerate(map(tuple, menus)):
            if (side, menu) not in listed:
                listed[side, menu] = list(map(labels[side].add, menu))
            rows[side].append(listed[side, menu])
    spec = replace(spec, actions=(labels[0], labels[1]))
    return View(spec, observed, (padded(rows[0]), padded(rows[1])))


def batch_view_of(spec: Spec, seat: int, states: Any, step: int, mask: Any) -> View:
    """`mask` is [n, the seat's actions], or None."""
    if isinstance(states, str) or not isinstance(states, Sequence | np.ndarray):
        raise InputError(f"states must be a list or an array of states, not {states!r}")
    actions = list(spec.actions[seat])
    if mask is not None:
        mask = check_mask("legal", mask, (len(states), len(actions)))
    elif len(states) and spec.view is not None:
        return spec.view(spec, states.tolist() if isinstance(states, np.ndarray) else states, step)
    if len(states) and (spec.read is not None or (spec.menus and not spec.masks)):
        legal = None if mask is None else [[actions[i] for i in np.flatnonzero(r)] for r in mask]
        return view_of(spec, seat, list(states), step, legal, actions)
    spec, observed = _observed(spec, states)
    listings = list(all_legal(spec, len(states)))
    if spec.masks is not None and len(states):
        listings = list(map(legal_from_mask, spec.masks(states)))
    if mask is not None:
        listings[seat] = legal_from_mask(mask)
    return View(spec, observed, (listings[0], listings[1]))


def _observed(spec: Spec, states: Any) -> tuple[Spec, Array]:
    if spec.vector_size is not None:
        return spec, check_vectors(states, spec.vector_size)
    labels = Labels(key=spec.states.key)
    plain = isinstance(states, np.ndarray) and states.ndim == 1
    codes = list(map(labels.add, states.tolist() if plain else states))
    return replace(spec, states=labels), np.array(codes, dtype=np.int64)


def padded(rows: list[list[int]]) -> Ints:
    """Rows are mostly the same few lists, so each distinct one is converted once."""
    distinct = {id(row): row for row in rows}
    width = max(map(len, distinct.values()), default=1)
    table = np.full((len(distinct), width), PAD, dtype=np.int32)
    for target, row in zip(table, distinct.values(), strict=True):
        target[: len(row)] = row
    places = dict(zip(distinct, range(len(distinct)), strict=True))
    return table[list(map(places.__getitem__, map(id, rows)))]


def as_floats(given: Any) -> Floats:
    """The numbers as an array, which has no axes if they do not make one."""
    try:
        return np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        return np.array(np.nan)


def check_mask(name: str, given: Any, shape: tuple[int, int]) -> Array:
    mask = as_floats(given)
    if mask.shape != shape or not ((mask == 0) | (mask == 1)).all():
        found = f"an array of shape {mask.shape}" if mask.shape != shape else "other numbers"
        raise InputError(f"{name} must be a mask of 0s and 1s of shape {shape}, not {found}")
    if not mask.any(axis=1).all():
        raise InputError(f"{name} allows no action in row {mask.any(axis=1).argmin()}")
    return mask == 1


def check_vectors(states: Any, size: int) -> Floats:
    """A new [n, size] array of the states."""
    try:
        vectors = np.array(states, dtype=np.float64).reshape(len(states), size)
    except (TypeError, ValueError):
        odd = next((state for state in states if np.size(state) != size), states[0])
        raise InputError(f"a state must be a vector of {size} numbers, not {odd!r}") from None
    if not np.isfinite(vectors).all():
        raise InputError(f"the state {vectors[~np.isfinite(vectors).all(1)][0]} is not finite")
    return vectors
