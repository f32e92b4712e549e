"""The one episode loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import kernels
from zerosum.games.episodes.environment import Environment, RuleError, View
from zerosum.games.known.table import END
from zerosum.games.policies.policy import Policy
from zerosum.games.spec import Range

STEPS_PER_BATCH = 2**18


@dataclass(frozen=True)
class Transitions:
    """The N positions and M moves of some episodes, step by step. The starts come first."""

    episodes: int
    view: View  # N positions
    steps: Ints  # [N]
    source: Ints  # [M] positions moved from
    target: Ints  # [M] positions moved to, or END. A truncated episode still has its target.
    actions: tuple[Ints, Ints]  # [M] action codes
    rewards: Floats  # [M], max's
    episode: Ints  # [M]
    returns: Floats  # [episodes], discounted


def play(
    environment: Environment, policies: tuple[Policy, Policy], count: int, rng: np.random.Generator
) -> Iterator[Transitions]:
    """Play `count` episodes, in batches of bounded memory."""
    spec = environment.spec
    size = max(STEPS_PER_BATCH // spec.cutoff // (1 + (spec.vector_size or 0) // 16), 256)
    for done in range(0, count, size):
        batch = min(size, count - done)
        width = spec.at_once or batch
        sizes = [min(width, batch - begun) for begun in range(0, batch, width)]
        parts = [_play_batch(environment, policies, n, rng) for n in sizes]
        yield parts[0] if len(parts) == 1 else joined(parts)


def _play_batch(
    environment: Environment, policies: tuple[Policy, Policy], count: int, rng: np.random.Generator
) -> Transitions:
    spec = environment.spec
    view = environment.reset(count, rng)
    views, moves = [view], []
    episode = source = np.arange(count)
    returns = np.zeros(count)
    positions = count
    for step in range(spec.cutoff):
        a, b = (kernels.draw_columns(p.batch(view, step), rng.random(len(view))) for p in policies)
        rows = np.arange(len(view))
        actions = view.legal[0][rows, a], view.legal[1][rows, b]
        rewards, terminated, view, truncated = environment.step(a, b)
        running = ~terminated
        arrived = np.arange(positions, positions + len(view))
        target = np.full(len(rows), END)
        target[running] = arrived
        views.append(view)
        moves.append((source, target, *actions, rewards, episode))
        returns[episode] += spec.discount**step * rewards
        positions += len(view)
        source, episode = arrived, episode[running]
        if truncated is not None and truncated.any():
            view, source, episode = view.take(~truncated), source[~truncated], episode[~truncated]
        if not len(view):
            break
    source, target, a, b, rewards, episode = map(np.concatenate, zip(*moves, strict=True))
    _check_within("reward", rewards, spec.reward_range)
    whole = returns if spec.horizon is not None else returns[episode[target == END]]
    _check_within("return", whole, spec.return_range)
    steps = np.repeat(np.arange(len(views)), [len(view) for view in views])
    return Transitions(
        count, View.join(views), steps, source, target, (a, b), rewards, episode, returns
    )


def joined(parts: Sequence[Transitions]) -> Transitions:
    """The parts as if they had been played side by side, so that learners see few batches."""
    steps = np.concatenate([part.steps for part in parts])
    order = np.argsort(steps, kind="stable")
    places = np.argsort(order)
    moves, positions, episodes = [], 0, 0
    for part in parts:
        source, target = places[positions + part.source], places[positions + part.target]
        target[part.target == END] = END
        moves.append((source, target, *part.actions, part.rewards, episodes + part.episode))
        positions, episodes = positions + len(part.view), episodes + part.episodes
    columns = list(map(np.concatenate, zip(*moves, strict=True)))
    by_source = np.argsort(columns[0])
    source, target, a, b, rewards, episode = (column[by_source] for column in columns)
    view = View.join([part.view for part in parts]).take(order)
    returns = np.concatenate([part.returns for part in parts])
    return Transitions(
        episodes, view, steps[order], source, target, (a, b), rewards, episode, returns
    )


def _check_within(name: str, values: Floats, limits: Range | None) -> None:
    """Bounds rest on the declared ranges, so a value outside them must not pass."""
    if limits is None or not len(values):
        return
    slack = 1e-9 * max(abs(limits[0]), abs(limits[1]))
    for value in (values.min(), values.max()):
        if not limits[0] - slack <= value <= limits[1] + slack:
            raise RuleError(
                f"a {name} of {value:g} lies outside {name}_range={limits}: widen the range",
                "ranges",
            )
