"""PettingZoo Parallel environments as simulators."""

import copy
import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.games import SEATS, Environment, Labels, Playable, Spec
from zerosum.games.episodes.environment import RuleError
from zerosum.games.labels import action_labels
from zerosum.games.spec import Range, check_clock, check_count, check_flag, check_range
from zerosum.games.states.structure import objects
from zerosum.interop.pettingzoo_copies import Copies, Slot
from zerosum.interop.pettingzoo_seats import Episode, Seats, mask_table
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
    try:
        entry = _registered(name.strip())
        env = entry.make(**{key: x for key, x in options.items() if key not in own})
    except InputError:
        raise
    except (ImportError, TypeError, ValueError, AssertionError) as error:
        raise InputError(f"PettingZoo cannot make {name!r}: {error}") from None
    simulator = PettingZooSimulator(env, **{key: x for key, x in options.items() if key in own})
    simulator.name, simulator.namespace = f"pettingzoo:{source}", entry.namespace
    return simulator


def _registered(name: str) -> Any:
    """The registry's entry for `duel_v0`, `red/duel-v0` or `package.duel_v0`."""
    registry = require("pettingzoo", "pettingzoo").parallel_registry
    *packages, short = re.split(r"[./]", name.removesuffix(".parallel_env"))
    if packages and packages[0] not in {spec.namespace for spec in registry.values()}:
        import_module(packages[0])  # which registers its environments
    by_name: dict[str, list[Any]] = {}
    for spec in registry.values():
        by_name.setdefault(f"{spec.name}_v{spec.version}", []).append(spec)
    found = choose("PettingZoo environment", short.replace("-v", "_v"), by_name)
    # A package may register under a namespace that is not its name, but not under another's.
    namespaces = {spec.namespace for spec in registry.values()}
    if named := namespaces.intersection(packages):
        meant = [spec for spec in found if spec.namespace in named]
    else:
        meant = [spec for spec in found if spec.namespace is None] or found
    if len(meant) != 1:
        ids = ", ".join(sorted(spec.id for spec in found))
        raise InputError(f"{name!r} must name one PettingZoo environment, of: {ids}")
    return meant[0]


class _Probe(NamedTuple):
    """An episode of random play."""

    record: list[Any]  # for each step, both states and max's reward
    episode: Episode  # as it ended


class PettingZooSimulator(Playable):
    """A few episodes of random play show the horizon, the kind of state and the rewards' sum.

    convert: how to make one reward of two that are not constant-sum: "max", "min", "difference"
        or a function of both.
    observe: "own" for each agent's observation, "both" for the pair, "state" for `env.state()`.
    clocked: False says that the dynamics ignore the step, so that experience may be pooled.
    copies: how many copies of the environment play side by side.
    """

    restartable = False
    namespace: str | None = None  # of the registered name that it was loaded by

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
        self.original = Slot(env)
        label = getattr(env, "metadata", {}).get("name", type(env).__name__)
        self.name = f"pettingzoo:{label}"
        clocked = check_flag("clocked", clocked)
        horizon, discount = check_clock(horizon, discount)
        self.spec = Spec(
            horizon=horizon,
            discount=discount,
            states=Labels(),
            actions=(action_labels(self.seats.actions[0]), action_labels(self.seats.actions[1])),
            reader=self.seats,
            encoding=self.seats.encoding,
            unencodable="a network cannot take text, or discrete spaces that differ by agent",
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
            continuous=self.seats.size is not None and not _tabular(self.seats.size, pairs),
            at_once=copies if copies > 1 and self._copies_agree(probes[:8]) else 1,
        )
        self._cutoff = self.spec.cutoff  # asked at every step
        whole = [x.episode for x in probes if self.is_whole(x.episode)]
        self._reference = min(whole, key=lambda episode: abs(episode.total), default=None)
        for episode in whole:
            self.check_sum(episode)
        reading = f"observe {observe}, convert {getattr(convert, '__name__', convert)}"
        self._declared = (
            f"pettingzoo {label}: horizon {horizon}, discount {discount}, actions "
            f"{self.seats.actions}, vector size {self.seats.size}, {reading}"
        )

    @property
    def fingerprint(self) -> str:
        return (
            self._declared if self.namespace is None else f"{self._declared}, in {self.namespace}"
        )

    @property
    def first_fingerprint(self) -> str:
        return self._declared

    def matches(self, saved: str) -> bool:
        """An environment that is given as an object has no namespace to compare."""
        unplaced = self.namespace is None and saved.startswith(f"{self._declared}, in ")
        return unplaced or super().matches(saved)

    def environment(self) -> Environment:
        return Copies(self.with_spec(replace(self.spec, states=Labels())), self)

    def is_whole(self, episode: Episode) -> bool:
        return not episode.live or len(episode.steps) == self._cutoff

    def check_sum(self, episode: Episode) -> None:
        """It is whole episodes that must add up alike: a constant for each step is not enough."""
        self._reference = usual = self._reference or copy.copy(episode)
        slack = _SUM_TOLERANCE * max(episode.scale, usual.scale)
        if self.seats.converted or abs(episode.total - usual.total) <= slack:
            return
        where = f"over {len(episode.steps)} steps, but to {usual.total:g} over {len(usual.steps)}"
        found = episode.total
        for step, (odd, other) in enumerate(zip(episode.steps, usual.steps, strict=False)):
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
            steps += len(episode.steps)
        return probes

    def _random_play(self, episode: Episode, seed: int) -> Iterator[Any]:
        rng = np.random.default_rng([seed, 1])  # a stream apart from the environment's
        episode.start(seed)
        while episode.live and len(episode.steps) < self._probed_steps:
            states, masks = episode.position()
            a, b = (
                rng.choice(np.flatnonzero(mask_table([masks[s]], len(self.seats.actions[s]))))
                for s in SEATS
            )
            yield list(map(self._comparable, states)), episode.advance(a, b)

    def _comparable(self, state: Any) -> Any:
        if self.seats.size is None or self.seats.encoding is None:
            return state
        if self.seats.size <= _LARGEST_TABULAR_VECTOR:
            return self.seats.encoding.vectors(objects([state]))[0].tolist()
        return hashlib.sha256(self.seats.encoding.stacked([state]).tobytes()).digest()

    def _copies_agree(self, probes: Sequence[_Probe]) -> bool:
        """A copy may lose changes made after construction, or share state with its original."""
        try:
            copies = [Episode(copy.deepcopy(self.env), self.seats, self.discount) for _ in probes]
            turns = list(zip_longest(*map(self._random_play, copies, range(len(probes)))))
        except Exception:  # whatever stops a copy, the original has just played without it
            return False
        return turns == list(zip_longest(*(probe.record for probe in probes)))

    def _horizon(self, episodes: Sequence[Episode]) -> int:
        lengths = {len(episode.steps) for episode in episodes}
        cut = {len(episode.steps) for episode in episodes if episode.truncated}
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


def _tabular(size: int, pairs: list[list[Any]]) -> bool:
    return size <= _LARGEST_TABULAR_VECTOR and bool((np.array(pairs) % 1 == 0).all())
