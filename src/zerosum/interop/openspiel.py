"""OpenSpiel games as ours, and our policies as OpenSpiel's. States are `pyspiel.State`.

Any two-player zero-sum or constant-sum game loads, by name or as a `pyspiel.Game`, unless it hides
information or does not give the probabilities of its chance events. Max is player 0. In a game of
turns each turn is a step, and the waiting player's one action is None. A network is given player
0's observation tensor, and which players are to move.

discount: applied at each step. A horizon is one of the game's own parameters.
max_states: the most states to tabulate; 500,000 by default. A larger game still learns, without
    exact figures, but `solve` refuses it, and `evaluate` needs `episodes` for an estimate.

`evaluate` and `best_response` take OpenSpiel's own policies. As those may go by the history, they
are scored on the whole tree if it has at most `max_states` states. Otherwise they are asked about
one history of each merged state, as a policy function always is. OpenSpiel's `nash_conv` cannot
score soccer or laser tag, which lack information-state strings; `evaluate` can.

Some games differ from the catalogue's:

- `markov_soccer(horizon=22)` is `soccer:horizon=20`, as placing the ball takes a tick and a goal on
  the last move pays nothing.
- `goofspiel` pays at the end, for a win or with `returns_type=point_difference` half the
  difference. Its cards count from 0, and the last plays itself.
- `oshi_zumo` has `min_bid=0` and `horizon=1000` by default, which is past the limit on states.
- `pig` pays 1 or -1, and ends at its `horizon`. The default is past the limits on states and on
  stage games; `winscore=20` is within them.
- `laser_tag` needs `zero_sum=true`.
"""

import contextlib
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from zerosum.arrays import Array, Arrays, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.extras import require
from zerosum.games import SEATS, Environment, Game, Playable, Policy, Spec, Table, View, as_policy
from zerosum.games.dynamics import Outcome
from zerosum.games.episodes.probing import digest_of_play
from zerosum.games.known import fingerprints
from zerosum.games.known.expansion import Expansion
from zerosum.games.known.from_rules import MAX_STATES, Walk
from zerosum.games.labels import action_labels
from zerosum.games.ragged import offsets_of
from zerosum.games.simulators.action_lists import ActionLister
from zerosum.games.spec import check_clock, check_count
from zerosum.games.states.structure import objects
from zerosum.games.states.view import Legal
from zerosum.interop import openspiel_moves as moves
from zerosum.interop.openspiel_drawings import drawing_of
from zerosum.interop.openspiel_keys import history_key, horizon_of, state_key, steps_played
from zerosum.interop.openspiel_states import KeyOfState, StateLabels, StateReader, replayed

_FROM_DATA = "filename|efg_game|nfg_game|repeated_game"
_BY_HISTORY = (
    ". This game's states are told apart by their whole history, so each way to a position counts. "
    "Written as rules with states of your own, it may be small enough"
)
_PIG = ". The catalogue's `pig` is this dice game without its horizon, and is solved in seconds"
_SAMPLED_EPISODES = 64  # that tell apart games which are too large to tabulate


class OpenSpielGame(Game):
    """Tabulated only when it is solved or scored, so that games of any size can be learned.

    The states that `step` passes are `pyspiel.State` objects, and it changes none of them.
    Rewards are differences of player 0's returns. A player without a move plays None.
    """

    def __init__(
        self,
        game: Any,
        discount: float | None = None,
        max_states: int = MAX_STATES,
        *,
        merged: bool = True,
    ) -> None:
        self.openspiel = game = _load(game) if isinstance(game, str) else game
        _check_kind(game)
        self.max_states = check_count("max_states", max_states)
        self._refusal: str | None = None
        self._listed: ActionLister | None = None
        self.name = f"openspiel:{game}"
        self.drawing = drawing_of(game)
        horizon = horizon_of(game) if merged else None
        if horizon is not None and horizon < 1:
            raise InputError(f"{game} is over before a move can score: raise its horizon")
        horizon, discount = check_clock(horizon, discount)
        self._named = f"{game.get_type().short_name} {_settings(game)} discount {discount}"
        self._key, longest = state_key(game) if merged else history_key, moves.longest(game)
        low, high = game.min_utility(), game.max_utility()
        paid_at_end = game.get_type().reward_model.name == "TERMINAL"
        widened = min(low, 0.0), max(high, 0.0)
        reader = StateReader(game)
        super().__init__(
            Spec(
                horizon=horizon,
                discount=discount,
                states=StateLabels(game, self._key),
                actions=(action_labels(), action_labels()),
                reader=reader,
                encoding=reader.encoding(),
                unencodable=f"OpenSpiel's {game} has no observation tensor for a network",
                longest=longest,
                # Elsewhere OpenSpiel limits only the total, so a Game tells what its tables show.
                reward_range=widened if paid_at_end else None,
                return_range=(low, high) if discount == 1 else widened if paid_at_end else None,
            )
        )

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        """With a digest of the rules, where they come from a matrix or a file."""
        if _settled_by_name(self.openspiel):
            return self._named
        try:
            rules = fingerprints.digest(self.spec, self._essence())
        except TooLargeError:
            rules = digest_of_play(self, _SAMPLED_EPISODES, 0)
        return f"{self._named} rules {rules}"

    @property
    def first_fingerprint(self) -> str:
        return self._named

    @cached_property
    def table(self) -> Table:
        if self._refusal is None:
            try:
                return self._tabulate()
            except TooLargeError as error:
                self._refusal = str(error)  # finding out may take seconds, so it is done once
                if self._key is history_key:
                    self._refusal += _BY_HISTORY
                elif self.openspiel.get_type().short_name == "pig":
                    self._refusal += _PIG
        raise TooLargeError(self._refusal)

    def _tabulate(self) -> Table:
        game = self.openspiel
        if moves.outgrows(game, self.max_states, self._key):
            raise TooLargeError(
                f"the game outgrows the limit of {self.max_states:,} states: raise max_states, "
                "make the game smaller, or learn it from episodes"
            )
        walk, starts = self._walk(), moves.after_chance(game.new_initial_state(), 1.0)
        table = walk.table([(moves.checked_start(x), p) for x, p in starts], self.horizon)
        reader, longest = StateReader(game, walk.states), self.spec.longest
        if longest is not None and not table.cyclic:
            longest = max(longest, int(table.heights[table.start].max()))
        self.spec = replace(
            self.spec, states=walk.states, actions=walk.actions, reader=reader, longest=longest
        )
        return table

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        roots = (self.openspiel.new_initial_state() for _ in range(count))
        return objects(moves.checked_start(moves.sample(root, rng)) for root in roots)

    def legal(self, states: Array) -> Legal:
        return self._lister.legal(states.tolist(), hashable=False)

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        first, second = self._lister.actions(states, 0, a), self._lister.actions(states, 1, b)
        successors, rewards = moves.step(states.tolist(), first, second, rng)
        return objects(successors), np.array(rewards), np.array([x is None for x in successors])

    def expand(self, states: Array) -> Expansion:
        walk = self._walk()
        walk.actions = self.spec.actions
        return walk.expand(states)

    def _walk(self) -> Walk:
        states = StateLabels(self.openspiel, self._key)
        return Walk(moves.legal_actions, moves.outcomes, states, self.max_states)

    def view(self, states: Array, legal: Legal) -> View:
        return View(self.spec, None, legal, observed=states, raw=states)

    def states_to_arrays(self, states: Array) -> Arrays:
        histories = [state.history() for state in states]
        lengths = np.array(list(map(len, histories)), dtype=np.int64)
        return {"offsets": offsets_of(lengths), "actions": np.fromiter(chain(*histories), np.int64)}

    def states_from_arrays(self, arrays: Arrays) -> Array:
        actions, ends = arrays["actions"].tolist(), pairwise(arrays["offsets"].tolist())
        return objects(replayed(self.openspiel, actions[first:stop]) for first, stop in ends)

    @property
    def _lister(self) -> ActionLister:
        if self._listed is None or self._listed.labels is not self.spec.actions:
            self._listed = ActionLister(moves.legal_actions, self.spec.actions)
        return self._listed

    def for_policies(self, given: Sequence[Any]) -> tuple[Playable, Sequence[Any]]:
        """OpenSpiel's policies may tell apart histories that we merge, so they get the tree.

        One that holds a table has had to list that tree. So where it is too large, a policy is
        taken to go by the state, as ours do.
        """
        if self._key is history_key or not any(map(_goes_by_history, given)):
            return self, given
        tree = OpenSpielGame(self.openspiel, self.discount, self.max_states, merged=False)
        try:
            tree.schedule()
        except TooLargeError:
            return self, given
        self.schedule()  # numbers the states, by which arrays go
        policies = [
            x
            if x is None or hasattr(x, "action_probabilities")
            else _Converted(as_policy(x, self.spec, seat))
            for seat, x in enumerate(given)
        ]
        return tree, policies

    def environment(self) -> Environment:
        reward_range = self.spec.reward_range
        if reward_range is None:
            with contextlib.suppress(TooLargeError):
                reward_range = self.table.reward_range()
        states, actions = StateLabels(self.openspiel, self._key), (action_labels(), action_labels())
        spec = replace(self.spec, states=states, actions=actions, reward_range=reward_range)
        return Environment(self.with_spec(spec))


def _goes_by_history(policy: Any) -> bool:
    """One of OpenSpiel's may, and so does our best response to one."""
    key = policy.spec.states.key if isinstance(policy, Policy) else None
    ours = isinstance(key, KeyOfState) and key.key is history_key
    return ours or hasattr(policy, "action_probabilities")


class _Converted:
    """One of our policies, asked as OpenSpiel asks."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def action_probabilities(self, state: Any, player_id: int) -> dict[int, float]:
        # OpenSpiel's soccer has one more step than ours, on which nothing can be won.
        step = min(steps_played(state), self.policy.spec.cutoff - 1)
        chances = self.policy.probabilities(state, step)
        return {action or 0: chance for action, chance in chances.items()}


def to_openspiel_policy(game: Any, max_policy: Any = "uniform", min_policy: Any = "uniform") -> Any:
    """Turn both seats' policies into one of OpenSpiel's.

    Args:
        game: An OpenSpiel game: as `load` gave it, as a `pyspiel.Game`, or by OpenSpiel's name.
        max_policy: Player 0's, in any form that `evaluate` takes.
        min_policy: Player 1's.

    Returns:
        An `open_spiel.python.policy.Policy`.

    Example:
        >>> game = zs.load("openspiel:nim(pile_sizes=3;0)")
        >>> policy = zs.to_openspiel_policy(game, zs.solve(game).max_policy)
        >>> policy.action_probabilities(game.openspiel.new_initial_state())
        {0: 0.0, 2: 1.0, 4: 0.0}
    """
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
            return _Converted(policies[player]).action_probabilities(state, player)

    return Converted(game.openspiel, list(SEATS))


def _load(name: str) -> Any:
    pyspiel = require("pyspiel", "openspiel")
    if "python_" in name:
        require("open_spiel.python.games", "openspiel")  # which registers them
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


def _settled_by_name(game: Any) -> bool:
    """Otherwise the rules come from a file or from data, which the game's name leaves out."""
    if game.get_type().information.name == "ONE_SHOT" or re.search(
        _FROM_DATA, _settings(game) + str(game)
    ):
        return False
    try:
        _load(str(game))
    except InputError:
        return False
    return True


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
