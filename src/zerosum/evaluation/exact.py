"""Exact figures for simulators, by way of listing them."""

from collections.abc import Sequence
from typing import Any

from zerosum.errors import InputError, TooLargeError
from zerosum.evaluation.assumptions import check_memory
from zerosum.evaluation.estimate import Estimate
from zerosum.games import SEAT_NAMES, Game, Playable, Policy
from zerosum.games.listing import ListedGame, UnlistableError, list_game
from zerosum.games.listing.limits import MOST_STATES, Allowance
from zerosum.learners.scoring import Evaluator, ExactEvaluator, evaluator_of
from zerosum.planning import best_response, game_value
from zerosum.planning.solving import check_known

# To list a simulator that could be sampled instead. More would be exact on larger games, and keep
# the others waiting for longer.
LISTING_SECONDS = 5.0
# Stage games of a simulator whose runs are scored. Each row of a history asks both policies about
# all of them, so more would slow runs down.
_MOST_SCORED = 50_000
# A script need answer only where its own play leads, but planning asks it everywhere. Sampling then
# takes over, and raises the error again if it is a real one.
UNANSWERED = InputError, LookupError


def known_game(game: Playable) -> Game:
    """The game itself, or its listing however long that takes. Refuses one that has none."""
    if game.known:
        return check_known(game)
    game.check_present()
    check_memory(game)
    return list_game(game)


def quick_listing(game: Playable, states: int = MOST_STATES) -> ListedGame | None:
    """None if the simulator cannot be listed within seconds, or is too large to plan in."""
    try:
        listed = list_game(game, Allowance(LISTING_SECONDS, states))
        listed.schedule()
    except (UnlistableError, TooLargeError):
        return None
    return listed


def exact_estimate(game: Playable, given: Sequence[Any]) -> Estimate | None:
    """Of the user's policies, of which one may be None; if the simulator is quickly listed."""
    if (listed := quick_listing(game)) is None:
        return None
    policies = dict(zip(SEAT_NAMES, listed.for_policies(given)[1], strict=True))
    try:
        replies = {name: best_response(listed, x) for name, x in policies.items() if x is not None}
    except UNANSWERED:
        return None
    lower, upper = (replies[name].value if name in replies else None for name in SEAT_NAMES)
    return Estimate.of_exact(lower, upper, {name: x.policy for name, x in replies.items()})


def evaluator_for_run(game: Playable, hypotheses: object) -> Evaluator | None:
    """The game's own, or else that of its listing."""
    if (evaluator := evaluator_of(game, hypotheses)) is not None or game.known:
        return evaluator
    if (listed := quick_listing(game, _MOST_SCORED)) is None:
        return None
    if sum(len(block.nodes) for _, block in listed.schedule().blocks()) > _MOST_SCORED:
        return None
    try:
        game_value(listed)
    except InputError:  # a game that the solver refuses can still be learned
        return None
    return _ListedEvaluator(listed)


class _ListedEvaluator(ExactEvaluator):
    game: ListedGame

    def worst_case(self, policy: Policy) -> float:
        return super().worst_case(self.game.asking(policy))

    def best_response(self, policy: Policy) -> Policy:
        return super().best_response(self.game.asking(policy))

    def expected_return(self, max_policy: Policy, min_policy: Policy) -> float:
        return super().expected_return(*map(self.game.asking, (max_policy, min_policy)))
