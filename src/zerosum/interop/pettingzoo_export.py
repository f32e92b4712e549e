"""Our games and simulators as PettingZoo Parallel environments."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from zerosum.arrays import Array
from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.games import PAD, SEAT_NAMES, SEATS, SIGNS, Playable, View
from zerosum.games.labels import action_labels
from zerosum.games.states.positions import as_floats
from zerosum.games.states.reader import check_action_lists
from zerosum.interop.environments.libraries import spaces
from zerosum.interop.environments.observations import MASK
from zerosum.options import check_names

ParallelEnv: Any = require("pettingzoo", "pettingzoo").ParallelEnv


def to_pettingzoo(
    game: Playable,
    *,
    encode: Callable[[Any], Any] | None = None,
    actions: tuple[Sequence[Any], Sequence[Any]] | None = None,
    illegal: str = "random",
) -> "GameEnv":
    """Turn a game into a PettingZoo Parallel environment with the agents "max" and "min".

    An observation holds `observation`, `action_mask` and, under a horizon, `step`.
    `infos[agent]["state"]` is the state that our policies take. Reaching the horizon is a
    termination, as the step is observed; a discounted game is truncated.

    Args:
        game: A game or simulator, as `load` gives it.
        encode: `encode(state)` gives the vector to observe. Without it, a known game shows its
            state's number, and a simulator the numbers in its state.
        actions: All of each seat's actions, for a simulator that names them state by state.
        illegal: "random" warns and plays a legal action instead, as PettingZoo's seed test ignores
            masks; "raise" refuses.

    Returns:
        The environment. Action i of an agent is `env.actions[agent][i]`.

    Example:
        >>> env = zs.to_pettingzoo(zs.load("big-match"))
        >>> observations, infos = env.reset(seed=0)
        >>> infos["max"], env.actions["max"]
        ({'state': 'playing'}, ['heads', 'tails', None])
    """
    if not isinstance(game, Playable):
        raise InputError(f"expected a Game or a Simulator, such as zerosum.load gives: {game!r}")
    check_names("way to treat illegal actions", [illegal], ["random", "raise"])
    return GameEnv(game, encode, actions, illegal)


class GameEnv(ParallelEnv):
    """Action i of an agent is `actions[agent][i]`, and `infos[agent]["state"]` is our state."""

    def __init__(self, game: Playable, encode: Any, actions: Any, illegal: str) -> None:
        self.game, self._encode, self._illegal = game, encode, illegal
        self._environment = game.environment()
        self._numbered = game.known and encode is None
        if game.known and not len(game.spec.states):
            game.schedule()  # numbers the states and actions of a game tabulated on demand
        listed = (
            game.spec.actions if actions is None else check_action_lists("every state", actions)
        )
        self._labels = [action_labels(own) for own in listed]
        if not all(map(len, self._labels)):
            raise InputError("this simulator names its actions state by state: give actions=")
        self.metadata = {"name": game.name, "render_modes": []}
        self.render_mode, self.max_cycles = None, game.spec.cutoff
        self.possible_agents = list(SEAT_NAMES)
        self.agents: list[str] = []
        self.actions = dict(zip(SEAT_NAMES, map(list, self._labels), strict=True))
        self.action_spaces = {x: spaces.Discrete(len(self.actions[x])) for x in SEAT_NAMES}
        self._rng = np.random.default_rng()
        sample = self._observed(self._environment.reset(1, np.random.default_rng(0)))
        self._shape = np.shape(sample)
        self.observation_spaces = {agent: self._space(agent) for agent in SEAT_NAMES}

    def _space(self, agent: str) -> Any:
        spec = self.game.spec
        parts = {
            "observation": spaces.Discrete(len(spec.states))
            if self._numbered
            else spaces.Box(-np.inf, np.inf, self._shape, np.float64),
            MASK: spaces.Box(0, 1, (len(self.actions[agent]),), np.int8),
        }
        return spaces.Dict(
            parts | ({"step": spaces.Discrete(spec.horizon + 1)} if spec.horizon else {})
        )

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.agents, self._steps = list(SEAT_NAMES), 0
        self._view = self._environment.reset(1, self._rng)
        return self._report()

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        if not self.agents:
            raise InputError("no episode is in play: call reset")
        a, b = (np.array([self._column(actions, seat)]) for seat in SEATS)
        rewards, over, view, cut = self._environment.step(a, b)
        self._steps += 1
        spec = self.game.spec
        # The step is observed, so a horizon is a true end, from which nothing is bootstrapped.
        terminated = bool(over[0]) or self._steps == spec.steps
        truncated = not terminated and (self._steps == spec.cutoff or bool(cut is not None and cut))
        if not terminated:  # an ended game has no next state, so its last one is shown again
            self._view = view
        if terminated or truncated:
            self.agents = []
        observations, infos = self._report()
        paid = {SEAT_NAMES[seat]: SIGNS[seat] * float(rewards[0]) + 0.0 for seat in SEATS}
        ends = (dict.fromkeys(SEAT_NAMES, flag) for flag in (terminated, truncated))
        return observations, paid, next(ends), next(ends), infos

    def render(self) -> None:
        """There is nothing to draw."""

    def _numbers(self, seat: int) -> Array:
        """The action number of each column of the view, or PAD."""
        legal, labels = self._view.legal[seat][0], self._view.spec.actions[seat]
        numbers = self._labels[seat].translate(legal, labels)
        if len(unlisted := legal[(numbers == PAD) & (legal != PAD)]):
            raise InputError(f"actions= lacks {SEAT_NAMES[seat]}'s {labels[unlisted[0]]!r}")
        return numbers

    def _column(self, actions: dict[str, Any], seat: int) -> int:
        agent, numbers = SEAT_NAMES[seat], self._numbers(seat)
        action = actions.get(agent)
        if action is None or not self.action_spaces[agent].contains(action):
            raise InputError(
                f"{agent}'s action must lie in {self.action_spaces[agent]}: {action!r}"
            )
        if action in numbers:
            return int((numbers == action).argmax())
        if self._illegal == "raise":
            raise InputError(f"{agent}'s action {action} is not legal here: see its action_mask")
        # PettingZoo's own seed test ignores masks, so refusing cannot be the default.
        warnings.warn("an action outside the action_mask was replaced at random", stacklevel=4)
        return int(self._rng.choice(np.flatnonzero(numbers != PAD)))

    def _observed(self, view: View) -> Any:
        if self._numbered:
            return view.codes_in(self.game.spec.states)[0]
        (state,) = view.user_states()
        if self._encode is not None:
            vector = as_floats(self._encode(state)).flatten()
        elif view.spec.encoding is not None:
            vector = view.spec.encoding.vectors(view.encodable())[0]
        else:
            vector = as_floats(state).flatten()
        if not np.isfinite(vector).all() or vector.shape != getattr(self, "_shape", vector.shape):
            raise InputError(
                f"cannot observe the state {state!r}: give an encode= function that turns every "
                "state into a vector of one length"
            )
        return vector

    def _report(self) -> tuple[Any, Any]:
        observations, infos = {}, {}
        for seat, agent in enumerate(SEAT_NAMES):
            view, mask = self._view.seen_by(seat), np.zeros(len(self._labels[seat]) + 1, np.int8)
            mask[self._numbers(seat)] = 1
            observations[agent] = {"observation": self._observed(view), MASK: mask[:-1]}
            if self.game.spec.horizon:
                observations[agent]["step"] = np.int64(self._steps)
            infos[agent] = {"state": (view.items() if self.game.known else view.user_states())[0]}
        return observations, infos
