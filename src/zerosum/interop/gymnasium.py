"""A Gymnasium environment as a game: max is its agent, and min disturbs it.

This is the game of robust adversarial reinforcement learning (Pinto et al. 2017).

min_actions: how many actions min has, or their space. Without it there is no adversary.
disturb: `disturb(env, action, b)`, or "my_file.py:name" for it, runs before each step, may change
    `env`, and returns the action to apply. It should draw chance from `env.np_random`, and set
    values outright, as only the environment's `reset` undoes a change.

Both seats see the observation. The horizon is the time limit, unless a horizon or a discount is
given. Under a time limit `clocked` defaults to False, unless most random episodes terminate at one
last step, and learners bootstrap from a truncation. Pass `clocked=True` if `disturb` counts steps.
"""

import copy
import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.games import SEAT_NAMES
from zerosum.games.simulators.base import MAX_ACTIONS
from zerosum.games.spec import check_clock, check_count
from zerosum.interop.environments.actions import BINS, actions_of
from zerosum.interop.environments.libraries import spaces
from zerosum.interop.environments.observations import without_mask
from zerosum.interop.environments.seats import Seats
from zerosum.interop.environments.simulator import OPTIONS, EnvironmentSimulator, Probe
from zerosum.options import check_names, merged_options
from zerosum.scripts import read_script, split_script

gymnasium = require("gymnasium", "pettingzoo")

Disturb = Callable[[Any, Any, Any], Any]

_OPTIONS = (*OPTIONS, "min_actions", "disturb", "bins")
# Steps in which to compare a copy. More would notice a later difference, and cost more.
_SHORT = 100


def from_gymnasium(source: Any, **options: Any) -> "GymnasiumSimulator":
    """`source` is an environment, or its ID with options: `Pendulum-v1:g=9.8,bins=3`."""
    if not isinstance(source, str):
        check_names("option for a Gymnasium environment", options, _OPTIONS)
        return GymnasiumSimulator(_spared(source, options), **options)
    name, *rest = re.split(r":(?=\s*[\w-]+\s*=)", source, maxsplit=1)  # an ID may name a module
    options = merged_options("".join(rest), options)
    own = {key: options.pop(key) for key in _OPTIONS if key in options}
    horizon, _ = check_clock(own.get("horizon"), None)
    make = partial(gymnasium.make, name.strip(), **options)
    try:
        env = make()
        if horizon is not None and (_time_limit(env) or horizon) < horizon:
            make = partial(make, max_episode_steps=horizon)
            env = make()
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, AssertionError) as error:
        raise InputError(f"Gymnasium cannot make {name!r}: {error}") from None
    simulator = GymnasiumSimulator(env, **own)
    simulator.name = f"gymnasium:{source}"
    simulator.remake = partial(_remade, make, simulator.env.disturb)
    return simulator


def _spared(env: Any, options: Mapping[str, Any]) -> Any:
    """`disturb` may change an environment for good, so it gets a copy, if one plays alike."""
    if options.get("disturb") is None:
        return env
    calm = {key: x for key, x in options.items() if key not in ("disturb", "min_actions")}
    calm |= {"horizon": calm.get("horizon") or _time_limit(env) or _SHORT, "copies": 2}
    if GymnasiumSimulator(env, **calm).spec.at_once == 1:
        return env
    twin = copy.deepcopy(env)
    twin.unwrapped.spec = env.unwrapped.spec  # a copy that is rebuilt from its arguments lacks it
    return twin


def _remade(make: Callable[..., Any], disturb: Disturb, **options: Any) -> "Disturbed":
    return Disturbed(make(**options), disturb)


class GymnasiumSimulator(EnvironmentSimulator):
    """Both seats see the observation. By default the horizon is the environment's time limit.

    min_actions: how many actions min has, or their space.
    disturb: `disturb(env, action, b)` returns the action to apply, or "my_file.py:name" for it.
    """

    def __init__(
        self,
        env: Any,
        min_actions: Any = None,
        disturb: Any = None,
        bins: int = BINS,
        **options: Any,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"expected one gymnasium.Env, not {env!r}")
        if (min_actions is None) != (disturb is None):
            raise InputError("an adversary needs both min_actions and disturb(env, action, b)")
        if options.get("horizon") is None and options.get("discount") in (None, 1):
            options["horizon"] = _time_limit(env)
        declared = {"max": env.action_space, "min": _min_space(min_actions)}
        observed = [without_mask(env.observation_space)] * 2
        seats = Seats(SEAT_NAMES, actions_of(declared, bins), observed, masked=(True, False))
        super().__init__(Disturbed(env, _function(disturb)), seats, **options)
        made = env.unwrapped.spec
        self.name = f"gymnasium:{made.id if made else type(env.unwrapped).__name__}"
        settings = {k: x for k, x in (made.kwargs if made else {}).items() if k != "render_mode"}
        written = json.dumps(settings, sort_keys=True, skipkeys=True, default=_type_name)
        self._declared = f"{self.name} {written}: {self.declared}"

    @property
    def fingerprint(self) -> str:
        """Functions cannot be compared, so a saved policy may meet another `disturb`."""
        return self._declared

    @property
    def interrupts(self) -> bool:
        return not self.spec.clocked

    def _may_hold_a_clock(self, probes: Sequence[Probe]) -> bool:
        """Gymnasium's own time limit lies outside the dynamics, but they may count steps too."""
        last = max(len(probe.record) for probe in probes)
        timed = [x for _, x in probes if len(x.steps) == last and not (x.live or x.truncated)]
        return _time_limit(self.env.env) is None or 2 * len(timed) > len(probes)


class Disturbed:
    """The environment and its adversary, with the interface of a PettingZoo Parallel one."""

    agents = SEAT_NAMES

    def __init__(self, env: Any, disturb: Disturb) -> None:
        self.env, self.disturb = env, disturb
        self.metadata, self.render_mode = env.metadata, env.render_mode

    def reset(self, seed: int) -> tuple[Any, Any]:
        result = self.env.reset(seed=seed)
        if not isinstance(result, tuple) or len(result) != 2:
            raise InputError("the environment's reset must return (observation, info)")
        return _for_both(result[0]), _for_both(result[1])

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        action = self.disturb(self.env, actions["max"], actions["min"])
        if action is None:
            raise InputError("disturb(env, action, b) must return the action to apply, not None")
        result = self.env.step(action)
        if not isinstance(result, tuple) or len(result) != 5:
            raise InputError(
                "the environment's step must return (observation, reward, terminated, truncated, "
                "info)"
            )
        observation, reward, *rest = result
        try:
            paid = {"max": (reward := float(np.asarray(reward).item())), "min": -reward}
        except (TypeError, ValueError):
            raise InputError(f"the reward must be a number, not {reward!r}") from None
        return _for_both(observation), paid, *map(_for_both, rest)

    def render(self) -> Any:
        return self.env.render()


def _for_both(value: Any) -> dict[str, Any]:
    return {"max": value, "min": value}


def _time_limit(env: Any) -> int | None:
    """A wrapper's `spec` shows it only if `gymnasium.make` made the environment."""
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return min(limits, default=None)


def _min_space(given: Any) -> Any:
    if isinstance(given, spaces.Space):
        return given
    count = 1 if given is None else check_count("min_actions", given, most=MAX_ACTIONS)
    return spaces.Discrete(count)


def _function(disturb: Any) -> Disturb:
    if disturb is None:
        return _undisturbed
    if isinstance(disturb, str) and (script := split_script(disturb, "disturb")):
        disturb = read_script(*script)
    try:
        inspect.signature(disturb).bind("env", "action", "b")
    except TypeError:
        raise InputError(
            "disturb must be a function of (env, action, b), or my_file.py:name for one, not "
            f"{disturb!r}"
        ) from None
    return disturb


def _undisturbed(env: Any, action: Any, b: Any) -> Any:
    return action


def _type_name(value: Any) -> str:
    return type(value).__name__
