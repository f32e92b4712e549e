"""What the neural class's network is fitted to: multi-step returns of rewards and of bonuses."""

from typing import Any

import numpy as np

from zerosum.arrays import Array, Arrays, Bools, Floats
from zerosum.games import SEATS
from zerosum.games.spec import Range
from zerosum.hypotheses.neural.network import Network
from zerosum.hypotheses.neural.replay import Rows
from zerosum.hypotheses.neural.trunks import Shape
from zerosum.matrix import solve_matrix
from zerosum.planning.padded import against_each_action, best_reply

RUN = 16  # neighbouring rows that are sampled together. More lengthen returns, and are more alike.
# λ. More carries values back faster. Off-policy traces weigh λ / (1 - λ) in all, and past 1 they
# can feed on their own errors and diverge.
TRACE = 0.45
# Through actions that lose next to nothing, play is on-policy, and a longer trace is safe. It sums
# more of the game's noise, so it shortens as the unexplained share of variance nears _TOO_NOISY.
ON_POLICY_TRACE, _TOO_NOISY = 0.9, 0.15
_SMALL_LOSS = 0.3  # of the mean loss. More counts more actions as on-policy, and is less stable.
BONUS_DISCOUNT = 0.9  # more foresees novelty from further away, and less sharply
FAMILIAR = 0.1  # novelty below this earns no bonus. Less goes on exploring for longer.


def outputs(rows: int, columns: int) -> dict[str, Shape]:
    """A joint action's bonus is a state term plus a term for each seat's action."""
    return {"payoffs": (rows, columns), "bonus": (), "bonus0": (rows,), "bonus1": (columns,)}


def loss(predicted: dict[str, Any], targets: Arrays) -> Any:
    payoffs, bonuses = _of_played(predicted, targets["actions"])
    bonus_errors = targets["bonus_weight"] * (bonuses - targets["bonus"]) ** 2
    return ((payoffs - targets["payoffs"]) ** 2 + bonus_errors).mean()


def _of_played(predicted: dict[str, Any], actions: Array) -> tuple[Any, Any]:
    rows, (a, b) = np.arange(len(actions)), actions.T
    bonuses = predicted["bonus"] + predicted["bonus0"][rows, a] + predicted["bonus1"][rows, b]
    return predicted["payoffs"][rows, a, b], bonuses


def targets_of(
    rows: Rows,
    network: Network,
    novelty: Floats,
    discount: float,
    limits: Range,
    against: int | None,
    unexplained: float,
) -> tuple[Arrays, Floats, Floats]:
    """For runs of RUN rows: the targets, the values, and the estimates of the actions played.

    `against` is the seat whose stored strategies are to be exploited, if any.
    """
    predicted, masks = network.outputs(rows.seen), rows.masks
    stage, losses = _stage_play(predicted["payoffs"], rows, against)
    values = network.values(stage).clip(*limits)
    payoffs, bonuses = _of_played(predicted, rows.actions)

    best = predicted["bonus"].astype(np.float64)
    for seat in SEATS:
        terms = predicted[f"bonus{seat}"][:, : masks[seat].shape[1]]
        best += np.where(masks[seat], terms, -np.inf).max(axis=1)
    arrival = (novelty / max(novelty.mean(), FAMILIAR) - 1).clip(0)
    paid = (1 - BONUS_DISCOUNT) * np.roll(arrival, -1) * rows.goes_on
    estimates = network.values(payoffs)
    foreseen = returns(rows, paid, best.clip(0, 1 / FAMILIAR), bonuses, BONUS_DISCOUNT, TRACE)
    traces = traces_of(losses, unexplained)
    targets = {
        "actions": rows.actions,
        "payoffs": returns(rows, rows.rewards, values, estimates, discount, traces),
        "bonus": foreseen.astype(np.float32),
    }
    return targets, values, estimates


def surprises(rows: Rows, network: Network, discount: float, against: int | None) -> Floats:
    """The size of each row's temporal-difference error, in the network's units."""
    predicted = network.outputs(rows.seen)
    values = network.values(_stage_play(predicted["payoffs"], rows, against)[0])
    found = rows.rewards + discount * rows.goes_on * np.roll(values, -1)
    return abs(found - network.values(_of_played(predicted, rows.actions)[0])) / network.unit


def one_step(
    discount: float, limits: Range, against: int | None, rows: Rows, after: Rows, network: Network
) -> Floats:
    """Each row's reward, plus the value of the position that followed."""
    stage = _stage_play(network.outputs(after.seen)["payoffs"], after, against)[0]
    return rows.rewards + discount * rows.goes_on * network.values(stage).clip(*limits)


def _stage_play(payoffs: Array, rows: Rows, against: int | None) -> tuple[Floats, Floats]:
    """Each row's value, and how much the actions played there lose against the equilibrium.

    With `against`, that seat plays its stored strategies, and the other a best reply.
    """
    masks, payoffs, each = rows.masks, rows.fitted(payoffs), np.arange(len(payoffs))
    if against is not None:
        values = best_reply(payoffs, rows.opposed, against, masks[1 - against])[0]
        replies = against_each_action(payoffs, rows.opposed, against)
        return values, abs(replies[each, rows.actions[:, 1 - against]] - values) * rows.played
    solved = solve_matrix(payoffs, *(() if all(x.all() for x in masks) else masks))
    a, b = rows.actions.T
    conceded = np.einsum("na,na->n", payoffs[each, :, b], solved.max_strategy)
    earned = np.einsum("nb,nb->n", payoffs[each, a], solved.min_strategy)
    return solved.value, (conceded - earned).clip(0) * rows.played


def traces_of(losses: Floats, unexplained: float) -> Floats:
    """Each row's λ: as in Watkins's Q(λ), exploring actions cut the trace, but only in part."""
    on_policy = np.exp(-losses / (_SMALL_LOSS * losses.mean() + 1e-12))
    calm = max(1 - unexplained / _TOO_NOISY, 0)
    return TRACE + (ON_POLICY_TRACE - TRACE) * calm * on_policy


def returns(
    rows: Rows,
    paid: Floats,
    values: Floats,
    estimates: Array,
    discount: float,
    traces: Floats | float,
) -> Floats:
    """Harutyunyan et al.'s Q*(λ): G = r + discount (V' + λ (G' - Q')).

    Each later action enters less its own estimate Q', so exploring actions bias the return little.
    """
    columns: list[Array] = [paid, values, estimates, rows.goes_on, has_target(rows)]
    paid, values, estimates, goes_on, usable = (x.reshape(-1, RUN).T for x in columns)
    traces = np.broadcast_to(traces, len(rows.rewards)).reshape(-1, RUN).T
    found, surprise = paid.copy(), np.zeros(paid.shape[1])
    for row in reversed(range(RUN)):
        if row + 1 < RUN:
            following = values[row + 1] + traces[row + 1] * surprise
            found[row] += discount * goes_on[row] * following
        surprise = (found[row] - estimates[row]) * usable[row]
    return found.T.ravel()


def has_target(rows: Rows) -> Bools:
    """The last row of a run lacks the position that follows it."""
    last = np.arange(len(rows.rewards)) % RUN == RUN - 1
    return rows.played & ~(last & rows.goes_on)
