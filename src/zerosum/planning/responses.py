"""What fixed policies are worth in a known game."""

import warnings
from dataclasses import dataclass

from zerosum.arrays import Floats
from zerosum.errors import InputError
from zerosum.games import SIGNS, UNKNOWN, Playable, Policy, Spec, TablePolicy
from zerosum.games.known.induction import induct
from zerosum.games.known.schedule import Block, Schedule
from zerosum.games.policies.table import PolicyRecorder, check_table_size
from zerosum.planning import discounted
from zerosum.planning.planned import PlannedPolicy
from zerosum.planning.replanned import ReplannedPolicy, needs_replanning
from zerosum.planning.scales import check_scale
from zerosum.planning.solving import (
    PATIENT,
    Solved,
    check_average,
    is_undiscounted,
    replies_in,
    response_precision,
    solve,
    solved,
)
from zerosum.planning.stages import best_reply, pair_values, strategies_of
from zerosum.planning.undiscounted.cycles import pair_value

_LOOSE = (
    "play can last too long for floating point to certify a best response: what the policy "
    "secures is no worse than reported, and may be better"
)


@dataclass(frozen=True)
class Report:
    """How exploitable policies are, exactly. `evaluate` returns one for a known game.

    A figure that needs a policy which was not given is None.

    Attributes:
        value: The game's value.
        lower: What max's policy secures against a best response.
        upper: What min's policy concedes to a best response.
        nash_conv: `upper - lower`, which is 0 at an equilibrium.
        max_exploitability: `value - lower`.
        min_exploitability: `upper - value`.

    Example:
        >>> report = zs.evaluate("big-match:horizon=2", "uniform")
        >>> print(round(report.max_exploitability, 6), report.upper)
        0.25 None
    """

    value: float
    lower: float | None
    upper: float | None
    nash_conv: float | None
    max_exploitability: float | None
    min_exploitability: float | None


@dataclass(frozen=True)
class BestResponse:
    value: float  # max's expected return when the two meet
    policy: TablePolicy  # the opponent's


def game_value(game: Playable, *, average: bool = False) -> float:
    """The value, solved once per game."""
    return _solved(game, average).value


def _solved(game: Playable, average: bool) -> Solved:
    if average not in solved.get(game, {}):
        solve(game, average=average)
    return solved[game][average]


def report(
    game: Playable, max_policy: Policy | None, min_policy: Policy | None, *, average: bool = False
) -> Report:
    policies = max_policy, min_policy
    _schedule_for(game, *(p for p in policies if p is not None))  # refuses before any solving
    value, guess = _solved(game, check_average(game, average))
    lower, upper = (None if p is None else _respond(game, p, average, guess) for p in policies)
    return Report(
        value,
        lower,
        upper,
        None if lower is None or upper is None else max(upper - lower, 0.0),
        None if lower is None else max(value - lower, 0.0),
        None if upper is None else max(upper - value, 0.0),
    )


def worst_case(game: Playable, policy: Policy) -> float:
    """Max's expected return when the policy meets its best response."""
    return _respond(game, policy, False)


def best_response(game: Playable, policy: Policy, *, average: bool = False) -> BestResponse:
    """The opponent's best policy against this one."""
    spec, schedule, seat = game.spec, _schedule_for(game, policy), 1 - policy.seat
    if not check_average(game, average) and needs_replanning(spec, schedule):
        values = _values_against(policy, spec, schedule)
        reply = ReplannedPolicy(spec, seat, schedule, values, against=policy)
        return BestResponse(float(schedule.at_start(values[0])) + 0.0, reply)
    value = _respond(game, policy, average, recorder=(recorder := PolicyRecorder(seat)))
    table = recorder.finish(spec, spec.states, stationary=schedule.steps is None)
    return BestResponse(value, PlannedPolicy.of(table))


def tabulate(game: Playable, policy: Policy) -> TablePolicy:
    """The same policy, stored for every state that play can reach."""
    schedule, recorder = _schedule_for(game, policy), PolicyRecorder(policy.seat)
    if schedule.blocks_of is not None:
        check_table_size(len(game.spec.states))
    for step, block in schedule.blocks():
        if not block.chance:
            recorder.add(step, block, strategies_of(policy, game.spec, block, step))
    return recorder.finish(game.spec, game.spec.states, stationary=schedule.steps is None)


def expected_return(
    game: Playable, max_policy: Policy, min_policy: Policy, *, average: bool = False
) -> float:
    """Max's expected return when the two policies meet."""
    schedule, spec = _schedule_for(game, max_policy, min_policy), game.spec

    def both(step: int, block: Block) -> list[Floats]:
        return [strategies_of(policy, spec, block, step) for policy in (max_policy, min_policy)]

    def backup(step: int, block: Block, following: Floats) -> Floats:
        return pair_values(block, block.payoffs(following)[0], *both(step, block))

    if check_average(game, average) or is_undiscounted(schedule):
        first, second = both(0, discounted.only_block(schedule))
        return pair_value(replies_in(game, average), first, second, spec.states)
    if schedule.cyclic:
        first, second = both(0, discounted.only_block(schedule))
        values = discounted.pair_values(schedule, first, second, response_precision(game))
    else:
        values = induct(schedule, backup, schedule.initial_values(1))
    return float(schedule.at_start(values[0]))


def _respond(
    game: Playable,
    policy: Policy,
    average: bool,
    guess: Floats | None = None,
    recorder: PolicyRecorder | None = None,
) -> float:
    schedule, spec = _schedule_for(game, policy), game.spec
    if schedule.cyclic:
        block = discounted.only_block(schedule)
        fixed = strategies_of(policy, spec, block, 0)
        value, replies = _respond_for_ever(game, fixed, policy.seat, average, guess)
        if recorder is not None:
            recorder.add(0, block, replies)
        return value + 0.0
    return float(schedule.at_start(_values_against(policy, spec, schedule, recorder)[0])) + 0.0


def _values_against(
    policy: Policy, spec: Spec, schedule: Schedule, recorder: PolicyRecorder | None = None
) -> Floats:
    def backup(step: int, block: Block, following: Floats) -> Floats:
        if isinstance(policy, ReplannedPolicy) and policy.schedule is schedule:
            fixed = policy.strategies_in(block)  # which spares building the same block again
        else:
            fixed = strategies_of(policy, spec, block, step)
        values, replies = best_reply(block, block.payoffs(following)[0], fixed, policy.seat)
        if recorder is not None:
            recorder.add(step, block, replies)
        return values

    return induct(schedule, backup, schedule.initial_values(1))


def _respond_for_ever(
    game: Playable, fixed: Floats, seat: int, average: bool, guess: Floats | None
) -> tuple[float, Floats]:
    """The value and the opponent's strategies. Each method gives a bound, so the best holds."""
    schedule, sign, found = game.schedule(), SIGNS[seat], []
    if game.discount < 1:
        reply = discounted.response(schedule, fixed, seat, response_precision(game), guess)
        found.append((reply.value, reply.strategies))
    if game.discount >= PATIENT:
        method = replies_in(game, average)
        secured = method.against(fixed, seat, None if guess is None else sign * guess[0, :-1])
        if not (secured.tight or found):
            warnings.warn(_LOOSE, RuntimeWarning, stacklevel=5)
        found.append((method.at_start(sign * secured.values, seat), secured.replies))
    return max(found, key=lambda answer: sign * answer[0])


def _schedule_for(game: Playable, *policies: Policy) -> Schedule:
    schedule = check_scale(game).schedule(stepwise=not all(p.stationary for p in policies))
    for policy in policies:
        _check_belongs(game, schedule, policy)
    return schedule


def _check_belongs(game: Playable, schedule: Schedule, policy: Policy) -> None:
    """A learned policy is uniform where it knows nothing, so another game's would pass as bad."""
    covered, steps = policy.spec.horizon, game.spec.steps
    if not policy.stationary and covered is not None and steps is not None and covered < steps:
        raise InputError(f"the policy covers {covered} steps, but the game lasts {steps}")
    if isinstance(policy, TablePolicy) and len(policy.states):
        starts = policy.states.translate(game.codes_of(schedule.start), game.spec.states)
        if (starts == UNKNOWN).all() and game.spec.states.find_key(policy.states.key_of(0)) < 0:
            raise InputError(
                f"the policy is for another game: its states look like {policy.states[0]!r}, "
                f"and this game's like {game.spec.states[0]!r}"
            )
