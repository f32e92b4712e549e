"""The stage games of some states, as plain arrays."""

from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.games.ragged import PAD
from zerosum.games.states.view import Legal


class Expansion(NamedTuple):
    """The E outcomes of every legal joint action in n states. A joint action's lie together."""

    row: Ints  # [E]: which of the states is played from
    a: Ints  # [E] action codes
    b: Ints
    probabilities: Floats  # [E], given the state and both actions
    rewards: Floats  # [E], max's
    successors: Array  # [E] states, which mean nothing where `over`
    over: Bools  # [E]


def joint_actions(legal: Legal) -> tuple[Ints, Ints, Ints]:
    """The row and both action codes of each legal pair: state after state, each row-major."""
    first, second = legal
    rows, i, j = np.nonzero((first != PAD)[:, :, None] & (second != PAD)[:, None])
    return rows, first[rows, i].astype(np.int64), second[rows, j].astype(np.int64)
