"""PettingZoo Parallel environments as simulators."""

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.games import PAD, SEATS, Environment, Labels, Spec, Step, View
from zerosum.games.episodes.environment import RuleError, legal_from_mask
from zerosum.games.labels import action_labels
from zerosum.games.spec import Range, check_clock, check_count, check_flag, check_range
from zerosum.games.states.positions import check_vectors
from zerosum.interop.pettingzoo_seats import Episode, Seats
from zerosum.options import check_names, choose, parse_options

_PROBE_EPISODES, _PROBE_STEPS = 200, 600  # a probe stops at whichever comes first
_LONGEST_PROBE = 10_000  # steps of one episode
_LARGEST_TABULAR_VECTOR = 256  # longer ones, such as pictures, are not expected to repeat
_SUM_TOLERANCE = 1e-6  # of the rewards' size, so that single precision passes


def from_pettingzoo(source: Any, **options: Any) -> "PettingZooSimulator":
    """`source` is an environment, or a registered name with options: `rps_v2:max_cycles=5`."""
    own = ["horizon", "discount", "convert", "observe", "clocked", "copies"]
    own += ["reward_range", "return_range"]
    if not isinstance(source, str):
        check_names("option for a PettingZoo environment", options, own)
        return PettingZooSimulator(source, **options)
    name, *rest = re.split(r"[:(]", source.removesuffix(")"), maxsplit=1)
    written = parse_options("".join(rest))
    if twice := written.keys() & options.keys():
        raise InputError(f"the option {min(twice)!r} is given twice")
    options |= written
    env = _make(name.strip(), {key: x for key, x in options.items() if key not in own})
    simulator = PettingZooSimulator(env, **{key: x for key, x in options.items() if key in own})
    simulator.name = f"pettingzoo:{source}"
    return simulator


def _make(name: str, options: dict[str, Any]) -> Any:
    pettingzoo = require("pettingzoo", "pettingzoo")
    *packages, short = re.split(r"[./]", name.removesuffix(".parallel_env"))
    registry = pettingzoo.parallel_registry
    try:
        if packages and packages[0] not in {spec.namespace for spec in registry.values()}:
            import_module(packages[0])  # which registers its environments
        known = {f"{spec.name}_v{spec.version}": spec for spec in registry.values()}
        return choose("PettingZoo environment", short.replace("-v", "_v"), known).make(**options)
    except InputError:
        raise
    except (ImportError, TypeError, ValueError, AssertionError) as error:
        raise InputError(f"PettingZoo cannot make {name!r}: {error}") from None


class _Probe(NamedTuple):
    """An episode of random play."""

    record: list[Any]  # for each step, both states and max's reward
    episode: Episode  # as it ended


class PettingZooSimulator:
    """A few episodes of random play show the horizon, the kind of state and the rewards' sum.

    convert: how to make one reward of two that are not constant-sum: "max", "min", "difference"
        or a function of both.
    observe: "own" for each agent's observation, "both" for the pair, "state" for `env.state()`.
    clocked: False says that the dynamics ignore the step, so that experience may be pooled.
    copies: how many copies of the environment play side by side.
    """

    def __init__(
        self,
        env: Any,
        horizon: int | None = None,
        discount: float | None = None,
        convert: Any = None,
        observe: str = "own",
        clocked: bool = True,
        copies: int = 64,
        reward_range: Range | None = None,
        return_range: Range | None = None,
    ) -> None:
        self.env, self.seats = env, Seats(env, observe, convert)
        label = getattr(env, "metadata", {}).get("name", type(env).__name__)
        self.name = f"pettingzoo:{label}"
        clocked = check_flag("clocked", clocked)
        horizon, discount = check_clock(horizon, discount)
        self.spec = Spec(
            horizon=horizon,
            discount=discount,
            states=Labels(),
            actions=(action_labels(self.seats.actions[0]), action_labels(self.seats.actions[1])),
            read=self.seats.read,
            at_once=check_count("copies", copies),
            vector_size=self.seats.size,
            reward_range=check_range("reward_range", reward_range),
            return_range=check_range("return_range", return_range),
        )
        self.horizon_guessed = horizon is None and discount == 1
        self._probed_steps = min(
            _LONGEST_PROBE, _LONGEST_PROBE if self.horizon_guessed else self.spec.cutoff
        )
        probes = self._probe()
        if self.horizon_guessed:
            horizon = self._horizon([probe.episode for probe in probes])
        pairs = [states for probe in probes for states, _ in probe.record]
        self.spec = replace(
            self.spec,
            horizon=horizon,
            clocked=clocked and horizon is not None,
            shared_view=all(first == second for first, second in pairs),
            continuous=self.seats.size is not None and not _tabular(pairs),
            at_once=copies if copies > 1 and self._copies_agree(probes[:8]) else 1,
        )
        whole = [x.episode for x in probes if self.is_whole(x.episode)]
        self._reference = min(whole, key=lambda episode: abs(episode.total), default=None)
        for episode in whole:
            self.check_sum(episode)
        reading = f"observe {observe}, convert {getattr(convert, '__name__', convert)}"
        self.fingerprint = (
            f"pettingzoo {label}: horizon {horizon}, discount {discount}, actions "
            f"{self.seats.actions}, vector size {self.seats.size}, {reading}"
        )

    def __repr__(self) -> str:
        spec = self.spec
        return f"<Simulator {self.name}: horizon {spec.horizon}, discount {spec.discount:g}>"

    def environment(self) -> Environment:
        return _Copies(self, replace(self.spec, states=Labels()))

    def is_whole(self, episode: Episode) -> bool:
        return not episode.live or len(episode.moves) == self.spec.cutoff

    def check_sum(self, episode: Episode) -> None:
        """It is whole episodes that must add up alike: a constant for each step is not enough."""
        self._reference = usual = self._reference or copy.copy(episode)
        slack = _SUM_TOLERANCE * max(episode.scale, usual.scale)
        if self.seats.converted or abs(episode.total - usual.total) <= slack:
            return
        where = f"over {len(episode.moves)} steps, but to {usual.total:g} over {len(usual.moves)}"
        found = episode.total
        for step, (odd, other) in enumerate(zip(episode.moves, usual.moves, strict=False)):
            if abs(odd[0] - other[0]) > slack:
                found = odd[0]
                where = (
                    f"for the actions {odd[1]} at step {step}, but to {other[0]:g} for {other[1]}"
                )
                break
        first, second = self.seats.agents
        raise RuleError(
            f"the game is not zero-sum or constant-sum: rewards sum to {found:g} {where}. Say how "
            f"to convert them: convert='max' keeps {first}'s reward, 'min' negates {second}'s, "
            "and 'difference' halves their difference",
            "zero-sum",
        )

    def _probe(self) -> list[_Probe]:
        probes: list[_Probe] = []
        steps = 0
        while len(probes) < _PROBE_EPISODES and (steps < _PROBE_STEPS or len(probes) < 2):
            episode = Episode(self.env, self.seats, self.spec.discount)
            probes.append(_Probe(list(self._random_play(episode, len(probes))), episode))
            steps += len(episode.moves)
        return probes

    def _random_play(self, episode: Episode, seed: int) -> Iterator[Any]:
        rng = np.random.default_rng([seed, 1])  # a stream apart from the environment's
        episode.start(seed)
        while episode.live and len(episode.moves) < self._probed_steps:
            states, masks = episode.position()
            a, b = (
                rng.choice(np.flatnonzero(_mask_table([masks[s]], len(self.seats.actions[s]))))
                for s in SEATS
            )
            yield [x.tolist() if self.seats.size else x for x in states], episode.advance(a, b)

    def _copies_agree(self, probes: Sequence[_Probe]) -> bool:
        """A copy may lose changes made after construction, or share state with its original."""
        try:
            copies = [self.new_episode(copied=True) for _ in probes]
            turns = list(zip_longest(*map(self._random_play, copies, range(len(probes)))))
        except Exception:  # whatever stops a copy, the original has just played without it
            return False
        return turns == list(zip_longest(*(probe.record for probe in probes)))

    def new_episode(self, *, copied: bool) -> Episode:
        env = copy.deepcopy(self.env) if copied else self.env
        return Episode(env, self.seats, self.spec.discount)

    def _horizon(self, episodes: Sequence[Episode]) -> int:
        lengths = {len(episode.moves) for episode in episodes}
        cut = {len(episode.moves) for episode in episodes if episode.truncated}
        declared = getattr(getattr(self.env, "unwrapped", self.env), "max_cycles", None)
        if any(episode.live for episode in episodes):
            reason = f"an episode went on for {_LONGEST_PROBE:,} steps"
        elif cut == {max(lengths)}:
            return max(lengths)
        elif type(declared) is int and declared >= max(lengths):
            return check_clock(declared, None)[0] or declared
        elif len(lengths) == 1:
            return max(lengths)
        else:
            reason = f"episodes lasted from {min(lengths)} to {max(lengths)} steps"
        raise RuleError(f"{reason}, so give the game a horizon or a discount", "ends")


def _tabular(pairs: list[list[list[float]]]) -> bool:
    vectors = np.array(pairs)
    return vectors.shape[-1] <= _LARGEST_TABULAR_VECTOR and bool((vectors % 1 == 0).all())


def _mask_table(masks: Sequence[Any], actions: int) -> Array:
    """An agent in play must send an action, so one with none allowed sends its first."""
    table = np.ones((len(masks), actions), dtype=bool)
    for row, mask in enumerate(masks):
        if mask is not None:
            table[row] = mask
    table[:, 0] |= ~table.any(axis=1)
    return table


class _Copies:
    """Steps copies of the environment side by side."""

    def __init__(self, simulator: PettingZooSimulator, spec: Spec) -> None:
        self.simulator, self.spec = simulator, spec
        self._pool: list[Episode] = []

    def reset(self, count: int, rng: np.random.Generator) -> View:
        assert self.spec.at_once is not None and count <= self.spec.at_once
        while len(self._pool) < count:
            self._pool.append(self.simulator.new_episode(copied=self.spec.at_once > 1))
        self._running = self._pool[:count]
        for episode, seed in zip(self._running, rng.integers(2**31, size=count), strict=True):
            episode.start(int(seed))
        return self._view(self._running)

    def step(self, a: Ints, b: Ints) -> Step:
        spec, episodes = self.spec, self._running
        moves = zip(episodes, a.tolist(), b.tolist(), strict=True)
        rewards = np.array([episode.advance(x, y) for episode, x, y in moves])
        for episode in filter(self.simulator.is_whole, episodes):
            if episode.live and self.simulator.horizon_guessed:
                raise RuleError(
                    f"an episode went on past {spec.horizon} steps, the most that the first ones "
                    "took, so give the game a horizon or a discount",
                    "ends",
                )
            self.simulator.check_sum(episode)
        if len(episodes[0].moves) == spec.horizon:  # pooled data must not take this for an end
            going = [not spec.clocked and bool(x.live or x.truncated) for x in episodes]
        else:  # a time limit ends a game with a horizon, but only interrupts a discounted one
            going = [bool(x.live) or (x.truncated and spec.horizon is None) for x in episodes]
        arrived = [episode for episode, goes in zip(episodes, going, strict=True) if goes]
        self._running = [episode for episode in arrived if episode.live]
        truncated = np.array([not episode.live for episode in arrived], dtype=bool)
        return Step(rewards, ~np.array(going), self._view(arrived), truncated)

    def _view(self, episodes: Sequence[Episode]) -> View:
        spec, positions = self.spec, [episode.position() for episode in episodes]
        first, second = (self._observed([states[s] for states, _ in positions]) for s in SEATS)
        rows, columns = (
            legal_from_mask(_mask_table([x[s] for _, x in positions], len(spec.actions[s])))
            for s in SEATS
        )
        for row, (_, masks) in enumerate(positions):
            # Masks blanked at a time limit say nothing of the state, whose own a table may learn.
            if not (
                spec.continuous or episodes[row].live or any(x is None or x.any() for x in masks)
            ):
                rows[row] = columns[row] = PAD
        if spec.shared_view and not np.array_equal(first, second):
            raise InputError(
                "the agents' observations agreed in the first episodes, but now differ: "
                "give observe='both', which shows each seat the pair"
            )
        return View(spec, first, (rows, columns), None if spec.shared_view else second)

    def _observed(self, states: list[Any]) -> Array:
        if self.spec.vector_size is None:
            return np.array(list(map(self.spec.states.add, states)), dtype=np.int64)
        return check_vectors(states, self.spec.vector_size)
