"""What to do in a state, and what the alternatives would cost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zerosum.analysis.naming import spelled, state_code
from zerosum.analysis.optimal_sets import ROUNDING, Side, ranges
from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import MAX, MIN, SEATS
from zerosum.games.known.schedule import Block
from zerosum.games.policies.policy import check_step
from zerosum.games.ragged import offsets_of
from zerosum.planning import Solution
from zerosum.planning.scales import reward_scale
from zerosum.planning.solving import TOLERANCE, is_undiscounted
from zerosum.planning.stages import strategies_of

_ENDLESS = "Play can go on for ever, so a mix that is optimal once may lose if it is kept up."


class Choice(NamedTuple):
    """One action of a stage game."""

    action: Any
    probability: float  # in the solution's mix
    loss: float  # to its player, against the other's mix
    low: float  # its least probability in any optimal mix
    high: float


@dataclass(frozen=True)
class StageGame:
    """A state's choices, where best play follows each of them. `alternatives` returns one.

    Attributes:
        state: The state.
        step: The step, or None where the policies ignore it.
        value: What is still to come, to max.
        payoffs: [max's actions, min's]: max's reward plus the value that follows.
        players: Max's name and min's.
        choices: Max's and min's. Each has an `action`, its `probability`, its `loss` against the
            other's mix, and its least and greatest probability in any optimal mix, `low` and
            `high`.
        caveat: Empty, unless play can go on for ever with no discount.

    Example:
        >>> stage = zs.analysis.alternatives(zs.solve([[1, 1], [0, 3]]))
        >>> print(stage.unique, stage.choices[1][1].high)
        (True, False) 0.333333
    """

    state: Any
    step: int | None
    value: float
    payoffs: Floats
    players: tuple[str, str]
    choices: tuple[list[Choice], list[Choice]]
    caveat: str

    @property
    def unique(self) -> tuple[bool, bool]:
        """Whether each player has only one optimal mix."""
        first, second = (all(x.low == x.high for x in own) for own in self.choices)
        return first, second

    def to_json(self) -> dict[str, Any]:
        shown: dict[str, Any] = {"state": str(self.state), "step": self.step, "value": self.value}
        for name, seat in ("max", MAX), ("min", MIN):
            choices = [
                x._asdict() | {"action": spelled(x.action), "loss": _finite(x.loss)}
                for x in self.choices[seat]
            ]
            own = {"player": self.players[seat], "unique": self.unique[seat], "actions": choices}
            shown[name] = own
        return shown | {
            "payoffs": [list(map(_finite, row)) for row in self.payoffs],
            "caveat": self.caveat,
        }

    def _repr_html_(self) -> str:
        from zerosum.display.pages import fragment  # Jinja2 is slow to load

        return fragment("stage.html", stage=self)


def _finite(number: float) -> float | None:
    """JSON has no infinity."""
    return float(number) if np.isfinite(number) else None


class Stage(NamedTuple):
    """A stage game as the solution has it, before any ranges."""

    code: int
    step: int | None
    actions: tuple[list[Any], list[Any]]
    value: float
    payoffs: Floats
    sides: tuple[Side, Side]


def alternatives(solution: Solution, state: Any = None, step: int = 0) -> StageGame:
    """Find what each action loses in a state, and whether the optimal mixes are unique.

    A loss is what an action costs its player against the other's mix, if best play follows. The
    ranges of probabilities hold one at a time, and for one visit: with no clock, a mix that waits
    may lose if it is kept up.

    Args:
        solution: What `solve` returned.
        state: A state, or text that spells it. By default the likeliest start.
        step: The step, from 0.

    Returns:
        The `StageGame`.

    Example:
        >>> stage = zs.analysis.alternatives(zs.solve([[3, 0], [0, 1], [1, 0]]))
        >>> [(x.probability, x.loss) for x in stage.choices[0]]
        [(0.25, 0.0), (0.75, 0.0), (0.0, 0.5)]
    """
    return with_ranges(solution, [stage_at(solution, state, step)])[0]


def check_solution(solution: Any) -> Solution:
    if not isinstance(solution, Solution):
        raise InputError(f"this needs what solve returned, not {solution!r}")
    if solution.average:
        raise InputError(
            "single steps do not add up to a long-run average reward, so they cannot be priced: "
            "solve the game with a discount near 1"
        )
    return solution


def stage_at(solution: Solution, state: Any = None, step: int = 0) -> Stage:
    game = check_solution(solution).game
    states, step = game.spec.states, check_step(step, game.horizon)
    code = state_code(states, solution.openings(1)[0].state if state is None else state)
    state = states.original(code)
    cells = solution.payoffs_at(state, step)
    mixes = [x.probabilities(state, step) for x in (solution.max_policy, solution.min_policy)]
    payoffs = np.array([[cells[a, b] for b in mixes[MIN]] for a in mixes[MAX]])
    first, second = (np.array(list(mix.values())) for mix in mixes)
    actions = list(mixes[MAX]), list(mixes[MIN])
    return _stage(solution, (code, step), actions, payoffs, (first, second), solver_error(solution))


def all_stages(solution: Solution) -> list[Stage]:
    """Every stage game that was solved and has a finite value, first step first."""
    game = check_solution(solution).game
    schedule, error, found = game.schedule(), solver_error(solution), []
    values = schedule.initial_values(1)
    for step, block in schedule.blocks():
        if block.chance:
            values[:, block.nodes] = block.payoffs(values)
            continue
        solved = values_of(solution, block.codes, step)
        if schedule.cyclic:
            values[0, block.nodes] = solved
        found.append(list(_stages_of(solution, block, step, block.payoffs(values)[0], error)))
        values[0, block.nodes] = solved
    return [stage for own in reversed(found) for stage in own]


def _stages_of(
    solution: Solution, block: Block, step: int, payoffs: Floats, error: float
) -> Iterator[Stage]:
    spec, legal = solution.game.spec, block.legal
    mixes = [
        np.split(strategies_of(policy, spec, block, step), legal[policy.seat].offsets[1:-1])
        for policy in (solution.max_policy, solution.min_policy)
    ]
    games = np.split(payoffs, offsets_of(legal[MAX].lengths * legal[MIN].lengths)[1:-1])
    for row, code in enumerate(block.codes.tolist()):
        first, second = (spec.actions[s].items_of(legal[s].row(row).tolist()) for s in SEATS)
        game, played = games[row].reshape(len(first), -1), (mixes[MAX][row], mixes[MIN][row])
        with suppress(InputError):
            yield _stage(solution, (code, step), (first, second), game, played, error)


def _stage(
    solution: Solution,
    position: tuple[int, int],
    actions: tuple[list[Any], list[Any]],
    payoffs: Floats,
    mixes: tuple[Floats, Floats],
    error: float,
) -> Stage:
    (code, step), (first, second) = position, mixes
    played = np.ix_(first > 0, second > 0)
    if np.isnan(payoffs).any() or not np.isfinite(payoffs[played]).all():
        raise InputError("the total reward from this state has no finite limit")
    bounded = without_infinities(payoffs)
    value, sides = float(first @ bounded @ second), Side.both(bounded, first, second, error)
    timed = not solution.max_policy.stationary and solution.game.horizon != 1
    shown, value = np.where(abs(payoffs) > error, payoffs, 0.0), value * (abs(value) > error) + 0.0
    return Stage(code, step if timed else None, actions, value, shown, sides)


def solver_error(solution: Solution) -> float:
    """How far a payoff may be from the truth."""
    scale = reward_scale(solution.game)
    if solution.game.schedule().cyclic:
        return max(TOLERANCE * scale, solution.nash_conv)
    return ROUNDING * scale


def with_ranges(solution: Solution, stages: Sequence[Stage]) -> list[StageGame]:
    limits = iter(ranges([side for stage in stages for side in stage.sides]))
    game, found = solution.game, []
    caveat = _ENDLESS * is_undiscounted(game.schedule())
    for stage in stages:
        first, second = (_choices(stage, seat, next(limits)) for seat in SEATS)
        state = game.spec.states[stage.code]
        found.append(
            StageGame(
                state,
                stage.step,
                stage.value,
                stage.payoffs,
                game.players,
                (first, second),
                caveat,
            )
        )
    return found


def _choices(stage: Stage, seat: int, limits: Floats) -> list[Choice]:
    side, infinite = stage.sides[seat], np.isinf(stage.payoffs.T if seat else stage.payoffs)
    losses = np.where(infinite @ side.other > 0, np.inf, side.losses)
    return list(map(Choice, stage.actions[seat], *np.vstack([side.own, losses, limits]).tolist()))


def without_infinities(values: Floats) -> Floats:
    """An infinite total is one that an equilibrium avoids, so a huge one will do."""
    if (finite := np.isfinite(values)).all():
        return values
    huge = 1e12 * (abs(values[finite]).max(initial=0.0) or 1.0)
    return np.nan_to_num(values, posinf=huge, neginf=-huge)


def values_of(solution: Solution, codes: Ints, step: int) -> Floats:
    """NaN for states that were not solved at that step, as they cannot be reached there."""
    layer = solution.values.get(0 if solution.max_policy.stationary else step)
    if layer is None:
        return np.full(len(codes), np.nan)
    rows = layer[0].find(codes)
    return np.where(rows < 0, np.nan, layer[1][rows])
