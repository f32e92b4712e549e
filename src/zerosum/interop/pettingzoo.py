"""PettingZoo's Parallel and turn-based (AEC) environments as simulators.

A package that registers its own environments goes in front of the name, as in `mpe2.simple_tag_v4`,
and so does the namespace of a name that several have, as in `red/duel-v0`. If one agent leaves, the
other plays on.

convert: how to make max's reward of two that have no constant sum. "max" is the first agent's,
    "min" minus the second's, and "difference" half the first's minus the second's. It may also be a
    function of both.
observe: what a seat acts on: its "own" observation, the default; "both" agents', as a dictionary;
    or the environment's "state".

Each turn of an AEC environment is a step, which takes the rewards that it brings to either agent,
and the waiting seat's one action is None. If its metadata say `is_parallelizable`, the agents move
at once. A state is the seat to move, then its observation. Ask a policy on its agent's turn, with
that agent's observation; `run.value_at` takes max's. Hidden information is refused if random play
shows it, unless `observe` is given.

If random episodes in turns differ in length, play may last 4 times the longest, or 100 turns if
that is more. There an episode that repeats a state unpaid is cut off, and any other asks for a
horizon.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.interop.environments.actions import BINS, actions_of
from zerosum.interop.environments.information import check_nothing_is_hidden
from zerosum.interop.environments.observations import without_mask
from zerosum.interop.environments.seats import Seats
from zerosum.interop.environments.simulator import OPTIONS, EnvironmentSimulator, Probe
from zerosum.options import check_names, choose, merged_options

_OPTIONS = (*OPTIONS, "convert", "observe", "bins")


def from_pettingzoo(source: Any, **options: Any) -> "PettingZooSimulator":
    """`source` is an environment, or a registered name with options: `rps_v2:max_cycles=5`."""
    if not isinstance(source, str):
        check_names("option for a PettingZoo environment", options, _OPTIONS)
        return PettingZooSimulator(source, **options)
    name, *rest = re.split(r"[:(]", source.removesuffix(")"), maxsplit=1)
    options = merged_options("".join(rest), options)
    own = {key: options.pop(key) for key in _OPTIONS if key in options}
    try:
        entry = _registered(name.strip())
        env = entry.make(**options)
    except InputError:
        raise
    except (ImportError, TypeError, ValueError, AssertionError) as error:
        raise InputError(f"PettingZoo cannot make {name!r}: {error}") from None
    simulator = PettingZooSimulator(env, **own)
    simulator.name, simulator.namespace = f"pettingzoo:{source}", entry.namespace
    simulator.remake = partial(_remade, partial(entry.make, **options))
    return simulator


def _registered(name: str) -> Any:
    """The registry's entry for `duel_v0`, `red/duel-v0` or `package.duel_v0`."""
    pettingzoo = require("pettingzoo", "pettingzoo")
    *packages, short = re.split(r"[./]", name.removesuffix(".parallel_env"))
    if packages and packages[0] not in {spec.namespace for spec in _entries(pettingzoo)}:
        import_module(packages[0])  # which registers its environments
    by_name: dict[str, list[Any]] = {}
    for spec in _entries(pettingzoo):
        by_name.setdefault(f"{spec.name}_v{spec.version}", []).append(spec)
    found = choose("PettingZoo environment", short.replace("-v", "_v"), by_name)
    # A package may register under a namespace that is not its name, but not under another's.
    namespaces = {spec.namespace for spec in _entries(pettingzoo)}
    if named := namespaces.intersection(packages):
        meant = [spec for spec in found if spec.namespace in named]
    else:
        meant = [spec for spec in found if spec.namespace is None] or found
    if len(meant) != 1:
        ids = ", ".join(sorted(spec.id for spec in found))
        raise InputError(f"{name!r} must name one PettingZoo environment, of: {ids}")
    return meant[0]


def _entries(pettingzoo: Any) -> list[Any]:
    """Of an environment that has both forms, the Parallel one."""
    return list({**pettingzoo.aec_registry, **pettingzoo.parallel_registry}.values())


def _remade(make: Callable[..., Any], **options: Any) -> Any:
    return _as_played(make(**options))


def _as_played(env: Any) -> Any:
    """Agents that only take turns to hand in simultaneous moves are played as Parallel ones."""
    if not hasattr(env, "agent_iter"):
        return env
    utils = require("pettingzoo.utils", "pettingzoo")
    if getattr(env, "metadata", {}).get("is_parallelizable"):
        return utils.aec_to_parallel(env)
    # These guard against illegal calls, which we never make, and slow every step.
    guards = "OrderEnforcingWrapper", "AssertOutOfBoundsWrapper", "TerminateIllegalWrapper"
    while any(type(env) is getattr(utils, name) for name in guards):
        env = env.env
    return env


class PettingZooSimulator(EnvironmentSimulator):
    """Max is the first of `possible_agents`.

    observe: "own" for each agent's observation, "both" for the pair, "state" for `env.state()`.
        None is "own", if turn-based play hides nothing from the agent that is to move.
    """

    namespace: str | None = None  # of the registered name that it was loaded by

    def __init__(
        self,
        env: Any,
        observe: str | None = None,
        convert: Any = None,
        bins: int = BINS,
        **options: Any,
    ) -> None:
        env, self._refuses_hidden = _as_played(env), observe is None
        observe = "own" if observe is None else observe
        seats = _seats(env, observe, bins)
        super().__init__(env, seats, convert=convert, by_state=observe == "state", **options)
        label = getattr(env, "metadata", {}).get("name", type(env).__name__)
        self.name = f"pettingzoo:{label}"
        self.zero_sum_by = (
            "the two rewards are converted into one, which min pays to max"
            if self.converted
            else "both agents' returns had the same sum in every episode"
        )
        reading = f"observe {observe}, convert {getattr(convert, '__name__', convert)}"
        self._declared = f"pettingzoo {label}: {self.declared}, {reading}"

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

    def _review(self, probes: Sequence[Probe]) -> None:
        if self.seats.turns and self._refuses_hidden:
            check_nothing_is_hidden(probes)


def _seats(env: Any, observe: str, bins: int) -> Seats:
    agents = list(env.possible_agents)
    if len(agents) != 2:
        raise InputError(f"the environment must have two agents, not {agents}")
    check_names("observe", [observe], ["own", "both", "state"])
    actions = actions_of({agent: env.action_space(agent) for agent in agents}, bins)
    observed = [without_mask(env.observation_space(agent)) for agent in agents]
    if observe == "state":
        if not hasattr(env, "state_space"):
            raise InputError("observe='state' needs an environment with a state_space")
        observed = [env.state_space] * 2
    turns = hasattr(env, "agent_iter")
    return Seats(agents, actions, observed, pair=observe == "both", turns=turns)
