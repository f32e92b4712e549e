"""How the value moves with each payoff and probability.

Where the equilibrium is unique, a small change is worth what it adds under the same strategies (the
envelope theorem; Mills, 1956): its size times the visits to its cell. Elsewhere the value may have
a kink, as the players switch between equilibria. So there each side's slope is measured by solving
the game again, for the numbers that any of the equilibria weighs most.
"""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zerosum import planning
from zerosum.analysis.optimal_sets import Side, ranges
from zerosum.analysis.parameters import Parameter, as_written, changed, name_of_parameter, size_of
from zerosum.analysis.positions import Positions
from zerosum.analysis.stage_games import check_solution, solver_error, values_of, without_infinities
from zerosum.arrays import Floats
from zerosum.errors import InputError
from zerosum.games import MAX, MIN, SEATS, Playable
from zerosum.games.ragged import sum_by
from zerosum.games.spec import check_count
from zerosum.planning import Solution
from zerosum.planning.scales import scale_of

# Where equilibria are many, so many numbers are measured for each one shown; or in a small game
# that must end, as many as keep to these limits. More miss fewer, and each takes two solves.
_TRIED, _MOST_TRIED, _CELLS_TRIED = 2, 100, 100_000
_STEP = 1e-6  # of the rewards' scale or of a chance; a longer one bends, and a shorter one rounds
_FINE = 1e-12  # the tolerance of those solves
_SAME = 1e-3  # two measured slopes that differ by a smaller share are one
_NOTHING = 1e-7  # of the scale: a smaller slope is 0
_ENDLESS = 1e8  # visits, beyond which play is taken never to end


class Slope(NamedTuple):
    """The value's change for each unit of one number. NaN where it could not be measured."""

    name: str  # as `vary` takes it
    size: float  # as the game has it
    below: float  # as the number falls
    above: float  # as it rises; they differ at a kink

    def in_words(self) -> str:
        below, above = ("unknown" if np.isnan(x) else f"{x:.4g}" for x in (self.below, self.above))
        kink = "kink: " * ("unknown" not in (below, above))
        return above if below == above else f"{kink}{below} below, {above} above"


@dataclass(frozen=True)
class Sensitivities:
    """The numbers that the value depends on most. `sensitivities` returns one.

    Attributes:
        payoffs: Steepest first. Each has the `name` that `vary` takes, its `size`, and the value's
            slope just `below` and just `above` that size. The two differ at a kink, and are NaN
            where the game cannot be solved finely enough to measure them.
        probabilities: The same. The other probabilities of the row keep their proportions.
        smooth: Whether the equilibrium is unique wherever play goes. If not, the slopes are
            measured, for the numbers that seem to matter most, and the ranking may miss one.

    Example:
        >>> found = zs.analysis.sensitivities(zs.solve([[1, 0], [1, 0], [0, 1]]))
        >>> print(found.smooth, *found.payoffs[0])
        False 0/0 1.0 0.0 0.25
    """

    payoffs: list[Slope]
    probabilities: list[Slope]
    smooth: bool

    def to_json(self) -> dict[str, Any]:
        def plain(slope: Slope) -> dict[str, Any]:
            return {name: None if x != x else x for name, x in slope._asdict().items()}

        both = {name: list(map(plain, vars(self)[name])) for name in ("payoffs", "probabilities")}
        return both | {"smooth": self.smooth}


def sensitivities(solution: Solution, most: int = 10) -> Sensitivities:
    """Rank the payoffs and the probabilities by the value's derivatives.

    Probabilities of 0 and 1 are left out. The derivatives are exact where the equilibrium is
    unique; elsewhere they are measured by solving again.

    Args:
        solution: What `solve` returned.
        most: How many of each to give. Those with no effect are left out.

    Returns:
        The `Sensitivities`.

    Example:
        >>> top = zs.analysis.sensitivities(zs.solve([[3, 0], [0, 1]])).payoffs[0]
        >>> print(top.name, top.above)
        1/1 0.5625
    """
    most, game = check_count("most", most), as_written(check_solution(solution).game)
    positions, scale = Positions(game), scale_of(game).width or 1.0
    graph, values = positions.graph, _values(solution, positions)
    played = [positions.strategies(x) for x in (solution.max_policy, solution.min_policy)]
    visits = graph.visits(*played)
    weights = visits[graph.cells[0]] * graph.joint(*played)
    widest = _widest(solution, positions, values, played, visits)
    smooth = widest is None and visits.sum() < _ENDLESS
    affordable = 0 if game.spec.open_ended else min(_CELLS_TRIED // len(weights), _MOST_TRIED)
    found, count = [], max(_TRIED * most, affordable)
    for unit, ranked in (1.0, _payoffs), (scale, _probabilities):
        if smooth:
            slopes = [(x, slope, slope) for x, slope in ranked(positions, values, weights, most)]
        else:
            tried = ranked(positions, values, weights, most)
            tried += ranked(positions, values, weights if widest is None else widest, count)
            slopes = _measured(game, list(dict(tried)), _STEP * scale / unit)
        slopes = [x for x in slopes if not (np.abs(x[1:]) <= _NOTHING * unit).all()]
        slopes.sort(key=lambda x: -round(np.nan_to_num(np.abs(x[1:])).max() / unit, 5))
        found.append(
            [
                Slope(name_of_parameter(game, x), size_of(game.table, x), below, above)
                for x, below, above in slopes[:most]
            ]
        )
    return Sensitivities(found[0], found[1], bool(smooth))


def _values(solution: Solution, positions: Positions) -> Floats:
    """[nodes + 1]."""
    codes = np.split(positions.graph.table.codes, np.flatnonzero(np.diff(positions.steps)) + 1)
    values = np.concatenate([values_of(solution, own, step) for step, own in enumerate(codes)])
    return np.append(without_infinities(values), 0.0)


def _widest(
    solution: Solution, positions: Positions, values: Floats, played: list[Floats], visits: Floats
) -> Floats | None:
    """About the most weight that equilibria give each cell; None if play meets only unique ones."""
    graph, table, error = positions.graph, positions.graph.table, solver_error(solution)
    games = np.split(graph.whole.payoffs(values[None])[0], table.cell_offsets[1:-1])
    mixes = [np.split(played[seat], table.legal[seat].offsets[1:-1]) for seat in SEATS]
    sides = [
        Side.both(game.reshape(len(first), -1), first, second, error)
        for game, first, second in zip(games, *mixes, strict=True)
    ]
    if all(side.surely_unique() for node in np.flatnonzero(visits) for side in sides[node]):
        return None
    highs = [np.concatenate([x[1] for x in ranges([own[seat] for own in sides])]) for seat in SEATS]
    reached = visits[graph.cells[0]] > 0
    if (graph.joint(*highs) == graph.joint(*played))[reached].all():
        return None
    central = [
        high / np.add.reduceat(high, legal.offsets[:-1]).repeat(legal.lengths)
        for high, legal in zip(highs, table.legal, strict=True)
    ]
    visits = np.maximum(visits, graph.visits(central[MAX], central[MIN]))
    return visits[graph.cells[0]] * graph.joint(*highs)


Ranked = list[tuple[Parameter, float]]


def _steepest(slopes: Floats, most: int) -> list[int]:
    order = np.argsort(-abs(slopes), kind="stable")[:most]
    return order[slopes[order] != 0].tolist()


def _payoffs(positions: Positions, _: Floats, weights: Floats, most: int) -> Ranked:
    slopes = sum_by(positions.cells, weights)
    return [(Parameter(cell), float(slopes[cell])) for cell in _steepest(slopes, most)]


def _probabilities(positions: Positions, values: Floats, weights: Floats, most: int) -> Ranked:
    """An outcome's slope is how far its return beats the mean of the row's other outcomes."""
    table, original = positions.graph.table, positions.game.table.lotteries
    cells = np.flatnonzero(weights)
    entries, owners = table.lotteries.entries_of(table.lottery[cells])
    chances, paid = table.lotteries.probabilities[entries], table.lotteries.rewards[entries]
    returns = paid + positions.graph.discount * values[table.lotteries.successors[entries]]
    gains = weights[cells][owners] * (returns - sum_by(owners, chances * returns)[owners])
    # The same outcome recurs at other steps, and may be listed twice.
    keys = [positions.cells[cells][owners], original.successors[positions.entries[entries]], paid]
    outcomes, places = np.unique(np.column_stack(keys), axis=0, return_inverse=True)
    cell, successor = outcomes[:, :2].T.astype(np.int64)
    copies = np.bincount(positions.cells[cells])[cell]
    sizes = sum_by(places, chances) / copies
    slopes = sum_by(places, gains * chances) / (sizes * (1 - sizes)).clip(1e-300)
    count = np.bincount(cell)[cell]
    # Of two outcomes, one says it all.
    slopes[(count == 1) | ((count == 2) & (np.diff(cell, prepend=-1) != 0))] = 0.0
    found = []
    for at in _steepest(slopes, most):
        shared = ((cell == cell[at]) & (successor == successor[at])).sum() > 1
        reward = float(outcomes[at, 2]) if shared else None
        found.append((Parameter(int(cell[at]), int(successor[at]), reward), float(slopes[at])))
    return found


def _measured(
    game: Playable, parameters: list[Parameter], step: float
) -> list[tuple[Parameter, float, float]]:
    found, (centre, centre_error) = [], _solved(game)
    least_rise = _STEP * scale_of(game).width / 10  # an error far below it leaves a slope of 0 sure

    def secant(parameter: Parameter, size: float, length: float) -> float:
        value, error = _solved(changed(game, parameter, size + length))
        rise, error = value - centre, error + centre_error
        if size + length == size or not error <= _SAME * max(abs(rise), least_rise):
            return np.nan
        return float(f"{rise / (size + length - size):.5g}") if abs(rise) > error else 0.0

    def slope(parameter: Parameter, size: float, length: float) -> float:
        """Where play can go on for ever, the value may jump, or move as a square root does."""
        own = secant(parameter, size, length)
        if game.spec.open_ended and not np.isnan(own):
            return own if np.isclose(own, secant(parameter, size, 4 * length), _SAME, 0) else np.nan
        return own

    for parameter in parameters:
        size = size_of(game.table, parameter)
        length = step if parameter.successor is None else min(step, size / 8, (1 - size) / 8)
        below, above = slope(parameter, size, -length), slope(parameter, size, length)
        if np.isclose(below, above, _SAME, 0):
            below = above = float(f"{(below + above) / 2:.5g}")
        found.append((parameter, below, above))
    return found


def _solved(game: Playable) -> tuple[float, float]:
    """The value, and how far it may be off."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a wide gap is reported as NaN
        try:
            solution = planning.solve(game, _FINE)
        except InputError:  # the change makes the total infinite
            return np.nan, np.nan
    return solution.value, solution.nash_conv + 8 * np.spacing(abs(solution.value))
