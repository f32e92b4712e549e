"""Value iteration on a sampled model."""

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.compiling import kernel
from zerosum.games import PAD

PLAIN, OPTIMISTIC = 0, 1  # the two kinds of value
# A position. Its replies are the slots from `first`, one for each of its `width` columns. It has a
# link for each action that the policy may play, from `link` on; a leaf has none.
NODE = np.dtype([(name, "i8") for name in ("state", "step", "first", "width", "link", "links")])
# An action's sampled row and its chance; and where its prior payoffs begin, or PAD.
LINK = np.dtype([("row", "i8"), ("chance", "f8"), ("prior", "i8")])


@kernel
def sweep(
    order: Ints,
    nodes: Array,
    links: Array,
    actions: Ints,
    priors: Floats,
    prior_samples: float,
    rows: Array,
    rewards: Floats,
    offsets: Ints,
    targets: Ints,
    weights: Floats,
    states: int,
    discount: float,
    guesses: Floats,
    bonus: float,
    values: Floats,
    gains: Floats,
    surprises: Floats,
    asking: bool,
) -> Ints:
    """One Gauss-Seidel sweep of the nodes, which are in `order` from the last step to the first.

    A prior payoff counts for `prior_samples`. A position that is no node is worth its step's guess;
    if `asking`, those are returned, as step * states + state. A link's surprise is the variance
    over the replies of what its samples say, less the prior.
    """
    timed, missing = len(guesses) > 1, [np.int64(0) for _ in range(0)]
    later, stamps = np.empty((states, 2)), np.full(states, -1)  # values, and of which step
    ready = 0
    for node in order:
        own = nodes[node]
        after = own["step"] + 1 if timed else 0
        while ready < len(order) and nodes[order[ready]]["step"] >= after:
            other = nodes[order[ready]]
            stamps[other["state"]] = other["step"]
            for kind in range(2):
                later[other["state"], kind] = values[order[ready], kind]
            ready += 1
        first, known = own["first"], own["links"] > 0
        for link in range(own["link"], own["link"] + own["links"]):
            known &= links[link]["prior"] != PAD or rows[links[link]["row"]]["samples"] > 0
        if not known:
            continue
        for slot in range(first, first + own["width"]):
            gains[slot, PLAIN] = gains[slot, OPTIMISTIC] = -np.inf if actions[slot] == PAD else 0.0
        for link in range(own["link"], own["link"] + own["links"]):
            row, prior = rows[links[link]["row"]], links[link]["prior"]
            samples, count, total, square = row["samples"], 0, 0.0, 0.0
            for column in range(own["width"]):
                if actions[first + column] == PAD:
                    continue
                cell = row["first"] + column
                plain = optimistic = rewards[cell]
                ends = timed and after == len(guesses) - 1
                for edge in range(offsets[cell], offsets[cell + (not ends)]):
                    target = targets[edge]
                    if stamps[target] != after:
                        stamps[target] = after
                        later[target, PLAIN] = guesses[after, PLAIN]
                        later[target, OPTIMISTIC] = guesses[after, OPTIMISTIC] + bonus
                        if asking:
                            missing.append(after * states + target)
                    plain += discount * weights[edge] * later[target, PLAIN]
                    optimistic += discount * weights[edge] * later[target, OPTIMISTIC]
                share = links[link]["chance"] / (samples + prior_samples * (prior != PAD))
                if prior != PAD:
                    expected = priors[prior + column]
                    surprise = plain / max(samples, 1.0) - expected
                    count, total, square = count + 1, total + surprise, square + surprise**2
                    plain += prior_samples * expected
                    optimistic += prior_samples * (expected + bonus * (samples == 0))
                gains[first + column, PLAIN] += share * plain
                gains[first + column, OPTIMISTIC] += share * optimistic
            if samples > 0 and count > 1:
                surprises[link] = (square - total**2 / count) / (count - 1)
        for kind in range(2):
            best = -np.inf
            for slot in range(first, first + own["width"]):
                best = max(best, gains[slot, kind])
            values[node, kind] = best
            if not timed:
                later[own["state"], kind] = best
    return np.array(missing)
