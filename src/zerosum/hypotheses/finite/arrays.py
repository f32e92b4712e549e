"""The user's arrays of functions and policies, checked and laid out on a state-action index."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import PAD, SEAT_NAMES, SEATS, UNKNOWN, Labels, Spec
from zerosum.games.known.from_rules import start_chances
from zerosum.games.known.table import PROBABILITY_TOLERANCE
from zerosum.games.labels import action_labels
from zerosum.hypotheses.models.index import PaddedStage, StateActionIndex


def by_step(name: str, given: Any, axes: Sequence[str]) -> tuple[Floats, ...]:
    """One array [count, *axes] for each step. The copies keep the class as it was given."""
    wanted = f"{name} must hold one array [count, {', '.join(axes)}] for each step"
    try:
        arrays = tuple(np.array(step, dtype=np.float64) for step in given)
    except (TypeError, ValueError) as error:
        raise InputError(f"{wanted}: {error}") from None
    if not arrays:
        raise InputError(f"{wanted}, but there is none")
    for step, array in enumerate(arrays):
        if array.ndim != 1 + len(axes) or not array.size:
            raise InputError(f"{wanted}, but that of step {step} is {list(array.shape)}")
        if array.shape[1:] != arrays[0].shape[1:]:
            shapes = f"{list(arrays[0].shape)} at step 0, and {list(array.shape)} at step {step}"
            raise InputError(f"{name} must share their states and actions, but are {shapes}")
    return arrays


def index_of(
    spec: Spec, shape: tuple[int, ...], steps: int, states: Any, actions: Any
) -> StateActionIndex:
    """The axes follow the given labels; by default the game's own, or else 0, 1, 2, ..."""
    if steps != spec.steps:
        raise InputError(f"the class has {steps} steps, but the game has {spec.steps}")
    if states is None and spec.vector_size is not None:
        raise InputError("these states are vectors: list them as tuples in Finite's states=")
    if states is not None:
        labels = Labels(_listed("states", states), key=spec.states.key)
    else:
        labels = spec.states if len(spec.states) else Labels(range(shape[0]))
    if actions is not None:
        if len(listings := _listed("actions", actions)) != 2:
            raise InputError(f"actions must be max's list and min's, not {actions!r}")
        first, second = (
            action_labels(_listed("each seat's actions", listing)) for listing in listings
        )
    else:
        first, second = (spec.actions[s] or action_labels(range(shape[1 + s])) for s in SEATS)
    if (expected := (len(labels), len(first), len(second))) != shape:
        whose = "the game has" if states is None and actions is None else "their labels give"
        raise InputError(f"the functions are [S, A, B] = {list(shape)}, but {whose} {[*expected]}")
    own = replace(spec, states=labels, actions=(first, second))
    stages = [_stage(own, spec, step) for step in range(steps if spec.clocked else 1)]
    return StateActionIndex(own, labels, stages * (steps // len(stages)))


def _listed(name: str, items: Any) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list, not {items!r}")
    return list(items)


def _stage(own: Spec, spec: Spec, step: int) -> PaddedStage:
    masks = [np.zeros((len(own.states), len(labels)), dtype=bool) for labels in own.actions]
    for code, state in enumerate(own.states):
        listings = spec.legal_actions(state, step)
        for seat, some in enumerate(listings):
            if UNKNOWN in (codes := [own.actions[seat].find(action) for action in some]):
                raise InputError(
                    f"in state {state!r}, {SEAT_NAMES[seat]} may play "
                    f"{list(some)[codes.index(UNKNOWN)]!r}, which the class lacks: see its actions="
                )
            masks[seat][code, codes] = True
    playable = np.flatnonzero(masks[0].any(axis=1))
    return PaddedStage(playable, (_listing(masks[0][playable]), _listing(masks[1][playable])))


def _listing(mask: Any) -> Ints:
    order = np.argsort(~mask, axis=1, kind="stable")[:, : mask.sum(axis=1).max()]
    return np.where(np.take_along_axis(mask, order, axis=1), order, PAD).astype(np.int32)


def functions_on(index: StateActionIndex, functions: Sequence[Floats]) -> list[Floats]:
    laid_out = []
    for step, (stage, array) in enumerate(zip(index.stages, functions, strict=True)):
        where = stage.codes[:, None, None], stage.legal[0][:, :, None], stage.legal[1][:, None, :]
        payoffs = np.where(stage.playable, array[:, *where], 0.0)
        if len(bad := np.argwhere(~(abs(payoffs) < 1e150).reshape(len(array), -1))):
            number, cell = bad[0]
            value = payoffs[number].flat[cell]
            raise InputError(f"{index.place(step, cell)}: function {number} is {value}")
        laid_out.append(np.ascontiguousarray(payoffs))
    return laid_out


def policies_on(index: StateActionIndex, seat: int, policies: Sequence[Floats]) -> list[Floats]:
    name, laid_out = f"{SEAT_NAMES[seat]}_policies", []
    expected = [len(index.stages), index.end, len(index.spec.actions[seat])]
    if (found := [len(policies), *policies[0].shape[1:]]) != expected:
        raise InputError(f"{name} have [steps, states, actions] = {found}, not {expected}")
    for step, (stage, array) in enumerate(zip(index.stages, policies, strict=True)):
        mixed = np.where(stage.masks[seat], array[:, stage.codes[:, None], stage.legal[seat]], 0.0)
        totals = mixed.sum(axis=2)
        fine = (abs(totals - 1) <= PROBABILITY_TOLERANCE) & (mixed >= 0).all(axis=2)
        if len(bad := np.argwhere(~fine)):
            number, row = bad[0]
            raise InputError(
                f"{name}: policy {number} of step {step} is no distribution over the legal "
                f"actions of state {index.items[int(stage.codes[row])]!r}"
            )
        laid_out.append(mixed / totals[..., None])
    return laid_out


def start_on(index: StateActionIndex, start: Any) -> Floats:
    """[S + 1] from a state or {state: probability}."""
    chances = np.zeros(index.end + 1)
    for state, chance in start_chances(start):
        if (code := index.spec.states.find(state)) == UNKNOWN:
            raise InputError(f"the class lacks its start, the state {state!r}")
        chances[code] += chance if isinstance(chance, int | float | np.number) else np.nan
    if not (chances >= 0).all() or abs(chances.sum() - 1) > PROBABILITY_TOLERANCE:
        raise InputError(f"start must be a state or {{state: probability}}, not {start!r}")
    return chances / chances.sum()
