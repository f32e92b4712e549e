"""How a PettingZoo environment's agents, spaces and rewards read as our seats."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from zerosum.arrays import Array, Bools
from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.games import SEATS
from zerosum.games.episodes.environment import RuleError
from zerosum.games.simulators.base import MAX_ACTIONS
from zerosum.games.spec import check_count
from zerosum.games.states.encoding import Encoding, Field, Path, array_field
from zerosum.games.states.reader import Reader
from zerosum.options import check_names, choose

spaces = require("gymnasium.spaces", "pettingzoo")

MASK = "action_mask"
_MOST_CATEGORIES = 256  # a network takes a larger discrete space as one number, not one-hot
# The weights of the first agent's reward and of the second's.
CONVERSIONS = {"max": (1.0, 0.0), "min": (0.0, -1.0), "difference": (0.5, -0.5)}


class Seats(Reader):
    """Max is the first of `possible_agents`. `observe` is "own", "both" or "state"."""

    by_row = transforms = True

    def __init__(self, env: Any, observe: str, convert: Any) -> None:
        if hasattr(env, "agent_iter"):
            raise InputError(
                "this is a turn-based (AEC) environment: pass its parallel_env(), or convert it "
                "with pettingzoo.utils.aec_to_parallel"
            )
        self.agents = list(env.possible_agents)
        if len(self.agents) != 2:
            raise InputError(f"the environment must have two agents, not {self.agents}")
        check_names("observe", [observe], ["own", "both", "state"])
        self.observe, self.converted = observe, convert is not None
        self.reward = (
            convert
            if callable(convert)
            else partial(
                _weighted, choose("convert", "max" if convert is None else convert, CONVERSIONS)
            )
        )
        self.actions = [_actions(agent, env.action_space(agent)) for agent in self.agents]
        self.spaces = [_without_mask(env.observation_space(agent)) for agent in self.agents]
        if observe == "state":
            if not hasattr(env, "state_space"):
                raise InputError("observe='state' needs an environment with a state_space")
            self.spaces = [env.state_space] * 2
        seen = [spaces.Tuple(self.spaces)] * 2 if observe == "both" else self.spaces
        self.size = None if all(map(_countable, seen)) else max(map(_size, seen))
        self._seen, self.alike = seen, seen[0] == seen[1]
        first, second = (
            ([_leaf_field((n,), x) for n, x in enumerate(_leaves(own))] for own in seen)
            if self.size
            else ([], [])
        )
        self._shaped = first == second and any(field.dtype for field in first)
        self.encoding: Encoding | None = None
        if self._shaped:
            self.encoding = Encoding(
                tuple(first) if len(first) > 1 else (replace(first[0], path=()),)
            )
        elif self.size is not None:
            self.encoding = Encoding((Field(shape=(self.size,)),))
        elif self.alike and not any(isinstance(x, spaces.Text) for x in _leaves(seen[0])):
            self.encoding = Encoding(tuple(_key_fields(seen[0], ())))

    def state(self, observation: Any, seat: int) -> Any:
        """Numbers and tuples if the spaces are discrete; else a vector, padded to one length.

        A picture keeps its shape and type. With other parts, the state is a tuple of arrays.
        """
        try:
            if self.observe == "both":
                if isinstance(observation, Mapping):
                    observation = [observation[agent] for agent in self.agents]
                observation = tuple(map(_bare, observation, self.spaces))
            else:
                observation = _bare(observation, self.spaces[seat])
            if self.size is None:
                return _key(self._seen[seat], observation)
            if self._shaped:
                arrays = tuple(_arrays(self._seen[seat], observation))
                return arrays if len(arrays) > 1 else arrays[0]
            vector, flat = np.zeros(self.size), spaces.flatten(self._seen[seat], observation)
            if len(flat) != _size(self._seen[seat]):
                raise ValueError
        except (TypeError, ValueError, LookupError):
            raise InputError(
                f"the observation {observation!r} does not fit the space {self._seen[seat]}"
            ) from None
        vector[: len(flat)] = flat
        return vector

    def mask(self, observation: Any, info: Any, seat: int) -> Bools | None:
        """The observation's mask, else the info's, else None."""
        for holder in (observation, info):
            if isinstance(holder, Mapping) and holder.get(MASK) is not None:
                mask, count = np.asarray(holder[MASK]) != 0, len(self.actions[seat])
                if mask.shape != (count,):
                    raise RuleError(
                        f"{self.agents[seat]}'s action_mask has shape {mask.shape}: give it one "
                        f"entry for each of the {count} actions",
                        "masks",
                    )
                return mask
        return None

    def unpacked(self, records: Any) -> Any:
        return tuple(records[name] for name in records.dtype.names)

    def read(self, observation: Any, seat: int) -> tuple[Any, list[int] | None]:
        """What a policy needs of an observation that the user hands it."""
        own = observation
        if self.observe == "both" and isinstance(observation, Mapping):
            own = observation.get(self.agents[seat])
        mask, actions = self.mask(own, None, seat), self.actions[seat]
        legal = None if mask is None else [actions[i] for i in np.flatnonzero(mask)] or [actions[0]]
        return self.state(observation, seat), legal


class Episode:
    """One environment in play. A seat whose agent has left sees what the other sees."""

    def __init__(self, env: Any, seats: Seats, discount: float) -> None:
        self.env, self.seats, self.discount = env, seats, discount

    def start(self, seed: int) -> None:
        result = self.env.reset(seed=seed)
        if not isinstance(result, tuple) or len(result) != 2:
            raise InputError("the environment's reset must return (observations, infos)")
        self._observations, self._infos = dict(result[0]), result[1]
        self._known = self._observations
        self.live = [agent for agent in self.seats.agents if agent in self.env.agents]
        self.truncated = False
        self.total = self.scale = 0.0  # of both agents' rewards, discounted
        self.steps: list[tuple[float, dict[Any, int]]] = []  # the rewards' sum, and the actions
        if not self.live:
            raise InputError("the environment has no agent in play after reset")

    def advance(self, a: int, b: int) -> float:
        """Play the a-th and the b-th action. Returns max's reward."""
        seats, before = self.seats, self.live
        chosen = zip(seats.agents, (seats.actions[0][a], seats.actions[1][b]), strict=True)
        actions = {agent: action for agent, action in chosen if agent in before}
        result = self.env.step(dict(actions))
        if not isinstance(result, tuple) or len(result) != 5:
            raise InputError(
                "the environment's step must return (observations, rewards, terminations, "
                "truncations, infos)"
            )
        self._observations, rewards, ended, cut, self._infos = result
        self._known = self._known | dict(self._observations)
        self.live = [x for x in seats.agents if x in self.env.agents]
        self.live = [x for x in self.live if not (ended.get(x) or cut.get(x))]
        self.truncated = not self.live and any(cut.get(x) and not ended.get(x) for x in before)
        try:
            first, second = (float(rewards.get(agent, 0)) for agent in seats.agents)
        except (TypeError, ValueError):
            first = second = math.nan
        if not math.isfinite(first + second):
            raise InputError(f"the rewards must be finite numbers, not {dict(rewards)}")
        weight = self.discount ** len(self.steps)
        self.total += weight * (first + second)
        self.scale += weight * (abs(first) + abs(second))
        self.steps.append((first + second, actions))
        reward = seats.reward(first, second)
        if not isinstance(reward, int | float | np.number) or not math.isfinite(reward):
            raise InputError(f"convert({first}, {second}) must be a finite number, not {reward!r}")
        return float(reward)

    def position(self) -> tuple[list[Any], list[Bools | None]]:
        """Each seat's state and mask."""
        seats, observations = self.seats, self._observations
        present = [x in observations and (x in self.live or not self.live) for x in seats.agents]
        if not any(present):
            raise InputError(f"the environment gave no observation at step {len(self.steps)}")
        if seats.observe == "own":
            sources = [seat if present[seat] else 1 - seat for seat in SEATS]
            first, second = (observations[seats.agents[s]] for s in sources)
            states = [seats.state(first, sources[0])] * 2
            if second is not first or not seats.alike:
                states[1] = seats.state(second, sources[1])
        else:
            whole = self.env.state() if seats.observe == "state" else self._known
            states = [seats.state(whole, 0)] * 2
        masks = [
            seats.mask(observations[agent], self._infos.get(agent), seat) if present[seat] else None
            for seat, agent in enumerate(seats.agents)
        ]
        return states, masks


def mask_table(masks: Sequence[Any], actions: int) -> Bools:
    """An agent in play must send an action, so one with none allowed sends its first."""
    table = np.ones((len(masks), actions), dtype=bool)
    for row, mask in enumerate(masks):
        if mask is not None:
            table[row] = mask
    table[:, 0] |= ~table.any(axis=1)
    return table


def _weighted(weights: tuple[float, float], first: float, second: float) -> float:
    return weights[0] * first + weights[1] * second


def _actions(agent: Any, space: Any) -> range:
    if not isinstance(space, spaces.Discrete):
        raise InputError(f"{agent}'s actions must be a Discrete space, not {space}")
    count = check_count(f"the count of {agent}'s actions", space.n, most=MAX_ACTIONS)
    return range(int(space.start), int(space.start) + count)


def _without_mask(space: Any) -> Any:
    if not isinstance(space, spaces.Dict):
        return space
    parts = {name: part for name, part in space.items() if name != MASK}
    return parts["observation"] if list(parts) == ["observation"] else spaces.Dict(parts)


def _bare(observation: Any, space: Any) -> Any:
    """What `_without_mask` describes."""
    if not isinstance(observation, Mapping):
        return observation
    nested = not isinstance(space, spaces.Dict) or not space.keys() <= observation.keys()
    return observation["observation"] if nested else observation


def _subspaces(space: Any) -> dict[Any, Any] | None:
    if isinstance(space, spaces.Dict):
        return dict(space.items())
    return dict(enumerate(space)) if isinstance(space, spaces.Tuple) else None


def _leaves(space: Any) -> list[Any]:
    parts = _subspaces(space)
    return [space] if parts is None else [x for part in parts.values() for x in _leaves(part)]


def _countable(space: Any) -> bool:
    kinds = spaces.Discrete | spaces.MultiDiscrete | spaces.Text
    return all(isinstance(leaf, kinds) for leaf in _leaves(space))


def _leaf_field(path: Path, space: Any) -> Field:
    if isinstance(space, spaces.Box | spaces.MultiBinary) and len(space.shape) > 1:
        return array_field(path, space.shape, space.dtype)
    return Field(path, (_size(space),))


def _arrays(space: Any, observation: Any) -> Iterator[Array]:
    """A new array for each leaf of the space."""
    if (parts := _subspaces(space)) is None:
        yield np.array(spaces.flatten(space, observation)).reshape(_leaf_field((), space).shape)
        return
    for name, part in parts.items():
        yield from _arrays(part, observation[name])


def _key_fields(space: Any, path: Path) -> Iterator[Field]:
    """Of what `_key` gives."""
    if isinstance(space, spaces.Discrete):
        values = range(int(space.start), int(space.start + space.n))
        yield Field(path, categories=tuple(values) if len(values) <= _MOST_CATEGORIES else ())
        return
    if isinstance(space, spaces.MultiDiscrete):
        pairs = zip(space.nvec.flat, space.start.flat, strict=True)
        space = spaces.Tuple([spaces.Discrete(n, start=start) for n, start in pairs])
    for place, part in enumerate((_subspaces(space) or {}).values()):
        yield from _key_fields(part, (*path, place))


def _key(space: Any, observation: Any) -> Any:
    if isinstance(space, spaces.Discrete):
        return int(np.asarray(observation).item())
    if isinstance(space, spaces.Dict):
        return tuple(_key(part, observation[name]) for name, part in space.items())
    if isinstance(space, spaces.Tuple):
        return tuple(_key(*pair) for pair in zip(space, observation, strict=True))
    if isinstance(space, spaces.Text):
        return str(observation)
    return tuple(np.reshape(observation, space.shape).ravel().tolist())


def _size(space: Any) -> int:
    if isinstance(space, spaces.Box):  # the usual case, and asked at every step
        return math.prod(space.shape)
    try:
        return int(spaces.flatdim(space))
    except (ValueError, NotImplementedError):
        raise InputError(f"observations of the space {space} have no fixed length") from None
