"""OpenSpiel games as ours, and our policies as OpenSpiel's. States are `pyspiel.State`."""

import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from zerosum.errors import InputError, TooLargeError
from zerosum.extras import require
from zerosum.games import SEATS, Environment, Game, Policy, Spec, Table, as_policy
from zerosum.games.known.from_rules import MAX_STATES, Walk
from zerosum.games.labels import KeysOnly, action_labels
from zerosum.games.simulators.simulator import FunctionEnvironment
from zerosum.games.spec import Menus, check_clock, check_count
from zerosum.interop import openspiel_moves as moves
from zerosum.interop.openspiel_drawings import drawing_of
from zerosum.interop.openspiel_keys import horizon_of, state_key, steps_played


class OpenSpielGame(Game):
    """Tabulated only when it is solved or scored, so that games of any size can be learned.

    Rewards are differences of player 0's returns. A player without a move plays None.
    """

    def __init__(
        self, game: Any, discount: float | None = None, max_states: int = MAX_STATES
    ) -> None:
        self.openspiel = game = _load(game) if isinstance(game, str) else game
        _check_kind(game)
        self.max_states = check_count("max_states", max_states)
        self._refusal: str | None = None
        self.name = f"openspiel:{game}"
        self.drawing = drawing_of(game)
        horizon = horizon_of(game)
        if horizon is not None and horizon < 1:
            raise InputError(f"{game} is over before a move can score: raise its horizon")
        horizon, discount = check_clock(horizon, discount)
        self.identity = f"{game.get_type().short_name} {_settings(game)} discount {discount}"
        low, high = game.min_utility(), game.max_utility()
        paid_at_end = game.get_type().reward_model.name == "TERMINAL"
        widened = min(low, 0.0), max(high, 0.0)
        super().__init__(
            Spec(
                horizon=horizon,
                discount=discount,
                menus=self._menus_of,
                longest=game.max_game_length(),
                # Elsewhere OpenSpiel limits only the total, so a Game tells what its tables show.
                reward_range=widened if paid_at_end else None,
                return_range=(low, high) if discount == 1 else widened if paid_at_end else None,
                **self._new_labels(),
            )
        )

    def _new_labels(self) -> dict[str, Any]:
        key, state_type = state_key(self.openspiel), require("pyspiel", "openspiel").State
        return {
            "states": KeysOnly(key=lambda s: key(s) if isinstance(s, state_type) else s),
            "actions": (action_labels(), action_labels()),
        }

    @cached_property
    def table(self) -> Table:
        if self._refusal is None:
            try:
                return self._tabulate()
            except TooLargeError as error:
                self._refusal = str(error)  # finding out may take seconds, so it is done once
        raise TooLargeError(self._refusal)

    def _tabulate(self) -> Table:
        if moves.outgrows(self.openspiel, self.max_states):
            raise TooLargeError(
                f"the game outgrows the limit of {self.max_states:,} states: raise max_states, "
                "make the game smaller, or learn it from episodes"
            )
        walk = Walk(moves.menus, moves.outcomes, self.spec.states.key, self.max_states, kept=False)
        start = [(state, p) for p, state, _ in moves.resolve(self._root(), 1.0, 0.0)]
        table = walk.table(start, self.horizon)
        self.spec = replace(self.spec, states=walk.states, actions=walk.actions)
        return table

    def _menus_of(self, state: Any, step: int) -> Menus:
        """A state of a tabulated game may also go by its key."""
        if hasattr(state, "legal_actions") or (node := self.spec.states.find(state)) < 0:
            return moves.menus(state)
        first, second = (
            [self.spec.actions[seat][code] for code in self.table.menus[seat].row(node)]
            for seat in SEATS
        )
        return first, second

    def _root(self) -> Any:
        return self.openspiel.new_initial_state()

    def environment(self) -> Environment:
        spec = replace(self.spec, **self._new_labels())
        if spec.reward_range is None:
            with contextlib.suppress(TooLargeError):
                spec = replace(spec, reward_range=self.table.reward_range())
        return FunctionEnvironment(spec, lambda rng: moves.sample(self._root(), rng), moves.step)


def to_openspiel_policy(game: Any, max_policy: Any = "uniform", min_policy: Any = "uniform") -> Any:
    """Both seats' policies as one `open_spiel.python.policy.Policy`."""
    game = game if isinstance(game, OpenSpielGame) else OpenSpielGame(game)
    policies = [as_policy(p, game.spec, seat) for seat, p in enumerate((max_policy, min_policy))]
    base: Any = require("open_spiel.python.policy", "openspiel").Policy

    class Converted(base):
        def action_probabilities(
            self, state: Any, player_id: int | None = None
        ) -> dict[int, float]:
            player = state.current_player() if player_id is None else player_id
            if player not in SEATS:
                raise InputError("give player_id where both players move at once")
            return _probabilities(policies[player], state)

    return Converted(game.openspiel, list(SEATS))


def _probabilities(policy: Policy, state: Any) -> dict[int, float]:
    # OpenSpiel's soccer has one more move than ours, on which nothing can be won.
    step = min(steps_played(state), policy.spec.cutoff - 1)
    chances = policy.probabilities(state, step)
    return {action or 0: chance for action, chance in chances.items()}


def _load(name: str) -> Any:
    pyspiel = require("pyspiel", "openspiel")
    try:
        with _silence():
            return pyspiel.load_game(name)
    except (pyspiel.SpielError, IndexError, ValueError) as error:
        reason = str(error).strip().splitlines()[0].removesuffix(" Available games are:")
        raise InputError(f"OpenSpiel cannot load {name!r}: {reason}") from None


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """OpenSpiel prints each error from C++ before it raises it."""
    sys.stderr.flush()
    saved, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(null)


def _settings(game: Any) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(game.get_parameters().items()))


def _check_kind(game: Any) -> None:
    kind = game.get_type()
    for refused, reason in [
        (game.num_players() != 2, f"it has {game.num_players()} players, not 2"),
        (
            kind.utility.name not in ("ZERO_SUM", "CONSTANT_SUM"),
            "it is neither zero-sum nor constant-sum",
        ),
        (
            kind.information.name == "IMPERFECT_INFORMATION"
            or game.get_parameters().get("fully_obs") is False,
            "it has hidden information, under which Markov policies are unsound",
        ),
        (
            kind.chance_mode.name == "SAMPLED_STOCHASTIC",
            "it does not give the probabilities of its chance events",
        ),
    ]:
        if refused:
            raise InputError(f"cannot use OpenSpiel's {game}: {reason}")
