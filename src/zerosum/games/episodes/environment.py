"""The one batched interface through which every learner plays every kind of game."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.errors import InputError
from zerosum.games.labels import Labels
from zerosum.games.ragged import PAD
from zerosum.games.spec import MIN, Spec


class RuleError(InputError):
    """A simulator broke one of our assumptions. `topic` names it as `check` does."""

    def __init__(self, message: str, topic: str = "play") -> None:
        super().__init__(message)
        self.topic = topic


@dataclass(frozen=True)
class View:
    """A batch of n positions.

    `legal[seat]` lists action codes of `spec.actions[seat]`, with PAD in unused columns. Listing
    them keeps a batch narrow when every state has actions of its own. Policies answer, and
    environments are stepped, in those columns. At the horizon a row may be all PAD.
    """

    spec: Spec
    states: Array  # [n] codes of spec.states, or [n, spec.vector_size] floats
    legal: tuple[Ints, Ints]  # [n, width] int32
    min_states: Array | None = None  # what min observes, where that differs

    def __len__(self) -> int:
        return len(self.states)

    def take(self, rows: Ints | Bools | slice) -> "View":
        hidden = None if self.min_states is None else self.min_states[rows]
        return View(
            self.spec, self.states[rows], (self.legal[0][rows], self.legal[1][rows]), hidden
        )

    def seen_by(self, seat: int) -> "View":
        """The view with that seat's observations as its states."""
        if self.min_states is None:
            return self
        return View(self.spec, self.min_states if seat == MIN else self.states, self.legal)

    def mask(self, seat: int, actions: int | None = None) -> Bools:
        """[n, actions]: which of the seat's action codes are legal."""
        count = len(self.spec.actions[seat]) if actions is None else actions
        mask = np.zeros((len(self), count + 1), dtype=bool)
        np.put_along_axis(mask, self.legal[seat], True, axis=1)
        return mask[:, :count]

    def items(self) -> Sequence[Any] | Array:
        """The states as the user knows them."""
        if self.states.ndim == 2:
            return self.states
        return [self.spec.states[code] for code in self.states.tolist()]

    def codes_in(self, labels: Labels) -> Ints:
        """The states' codes in `labels`, which know a vector as a tuple."""
        if self.states.ndim == 1:
            return labels.translate(self.states, self.spec.states)
        return np.array([labels.find_key(tuple(row)) for row in self.states.tolist()], np.int64)

    @staticmethod
    def join(views: Sequence["View"]) -> "View":
        hidden = [view.min_states for view in views if view.min_states is not None]
        return View(
            views[0].spec,
            np.concatenate([view.states for view in views]),
            (_stack([v.legal[0] for v in views]), _stack([v.legal[1] for v in views])),
            np.concatenate(hidden) if hidden else None,
        )


def legal_from_mask(mask: Bools) -> Ints:
    """The listing of a [n, actions] mask in which each action's column is its code."""
    return np.where(mask, np.arange(mask.shape[1], dtype=np.int32), np.int32(PAD)).copy(order="C")


def all_legal(spec: Spec, count: int) -> tuple[Ints, Ints]:
    """The listings of `count` positions in which every action is legal."""
    first, second = (
        np.arange(len(labels), dtype=np.int32)[None].repeat(count, 0) for labels in spec.actions
    )
    return first, second


def _stack(parts: Sequence[Ints]) -> Ints:
    stacked = np.full((sum(map(len, parts)), max(p.shape[1] for p in parts)), PAD, dtype=np.int32)
    row = 0
    for part in parts:
        stacked[row : row + len(part), : part.shape[1]] = part
        row += len(part)
    return stacked


class Step(NamedTuple):
    """What came of one joint move in each of the m episodes that were still running."""

    rewards: Floats  # [m], max's
    terminated: Bools  # [m]: the game is over
    view: View  # the episodes that did not terminate, in order
    truncated: Bools | None = None  # [len(view)]: stopped from outside, so not stepped again


class Environment(Protocol):
    """Many episodes in lockstep. The caller stops them after `spec.cutoff` steps."""

    @property
    def spec(self) -> Spec: ...

    def reset(self, count: int, rng: np.random.Generator) -> View:
        """Start `count` episodes, and draw all of their chance from `rng`."""

    def step(self, a: Ints, b: Ints) -> Step:
        """Play, in each running episode, the actions in columns a and b of the last view."""


class Playable(Protocol):
    """A game or a simulator."""

    @property
    def name(self) -> str: ...

    @property
    def spec(self) -> Spec: ...

    @property
    def fingerprint(self) -> str:
        """Tells a saved policy whether this is its game."""

    def environment(self) -> Environment: ...
