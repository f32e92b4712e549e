"""The states worth showing: where actions matter most, and where a best response gains."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from zerosum.analysis.stage_games import values_of
from zerosum.arrays import Floats
from zerosum.display.situations import Situation
from zerosum.evaluation.effort import affordable_steps
from zerosum.games import PAD, SIGNS, Playable, Policy, TablePolicy, View, play
from zerosum.games.ragged import sum_by
from zerosum.planning import Solution
from zerosum.planning.stages import pair_values
from zerosum.planning.visits import Visit, visits

MOST_STATES = 6  # two rows of cards; more would bury those that matter
_EPISODES = 1000  # visits to within a few percent, without a wait
_FEWEST_EPISODES = 4  # which also show how long one is
_TOO_MANY_SECONDS, _SECONDS = 10, 3  # more rank a slow simulator's states better, and take longer

Pair = tuple[Policy, Policy]


@dataclass(frozen=True)
class KeyState:
    """A state, at the step where it counts most. The figures are sums over all its steps."""

    situation: Situation
    visits: float | None  # expected in one game, discounted
    score: float | None = None
    value: float | None = None  # at that step, under best play


def most_important(solution: Solution, policies: Pair) -> list[KeyState]:
    """The likeliest start, then states by their visits times the range of their stage game."""

    def ranges(visit: Visit, payoffs: Floats, _: Floats) -> Floats:
        sizes = visit.block.legal[0].lengths * visit.block.legal[1].lengths
        firsts = np.cumsum(sizes) - sizes
        return np.maximum.reduceat(payoffs, firsts) - np.minimum.reduceat(payoffs, firsts)

    totals, schedule = _Totals(solution, policies, ranges), solution.game.schedule()
    likeliest = schedule.start[[schedule.start_probabilities.argmax()]]
    start = int(solution.game.codes_of(likeliest)[0])
    others = [code for code in totals.ranking() if code != start]
    return [totals.key_state(start, 0), *map(totals.at_peak, others[: MOST_STATES - 1])]


def exploited(solution: Solution, policy: Policy, reply: Policy) -> list[KeyState]:
    """Every state in which the reply gains, or gives up something to gain later; largest first.

    By the performance-difference lemma (Kakade and Langford, 2002), the scores add up to the
    policy's exploitability.
    """

    def losses(visit: Visit, payoffs: Floats, values: Floats) -> Floats:
        return SIGNS[policy.seat] * (values - pair_values(visit.block, payoffs, *visit.strategies))

    totals = _Totals(solution, facing(policy, reply), losses)
    return list(map(totals.at_peak, totals.ranking()[:MOST_STATES]))


def facing(policy: Policy, reply: Policy) -> Pair:
    return (reply, policy) if policy.seat else (policy, reply)


class _Totals:
    """Adds up, by state, a measure of each stage game times the chance of playing it."""

    def __init__(
        self, solution: Solution, policies: Pair, measure: Callable[[Visit, Floats, Floats], Floats]
    ) -> None:
        self.solution, game = solution, solution.game
        self.visits, self.scores, peaks = np.zeros((3, len(game.spec.states)))
        self.peak_steps = np.zeros(len(peaks), dtype=np.int32)
        streamed = game.schedule().blocks_of is not None
        by_node = np.arange(len(peaks)) if streamed else game.table.codes

        @lru_cache(1)
        def after(step: int) -> tuple[Floats, Floats]:
            """The values at the next step, and the least and the greatest of them."""
            values = np.append(values_of(solution, by_node, step + 1), 0.0)
            known = values[np.isfinite(values)]
            return _finite(values, limits := np.array([known.min(), known.max()])), limits

        for visit in visits(game, policies):
            codes, step = visit.block.codes, visit.step
            following, limits = after(0 if solution.max_policy.stationary else step)
            payoffs = visit.block.payoffs(following[None])[0]
            if solution.average:  # no one reward changes it
                payoffs -= visit.block.rewards
            values = _finite(values_of(solution, codes, step), limits)
            scores = visit.weights * measure(visit, payoffs, values)
            self.visits[codes] += visit.weights
            self.scores[codes] += scores
            higher = scores > peaks[codes]
            peaks[codes[higher]] = scores[higher]
            self.peak_steps[codes[higher]] = step

    def ranking(self) -> list[int]:
        order = np.argsort(-self.scores, kind="stable")[:MOST_STATES]
        return order[self.scores[order] > 1e-6 * abs(self.scores).max()].tolist()

    def at_peak(self, code: int) -> KeyState:
        return self.key_state(code, int(self.peak_steps[code]))

    def key_state(self, code: int, step: int) -> KeyState:
        game, codes = self.solution.game, np.array([code])
        situation = situation_at(game, int(game.nodes_of(codes, np.array([step]))[0]), step)
        value = float(values_of(self.solution, codes, step)[0])
        return KeyState(situation, float(self.visits[code]), float(self.scores[code]), value)


def _finite(values: Floats, limits: Floats) -> Floats:
    """0 for an unsolved state, and for an infinite total the farthest finite one on its side."""
    return np.nan_to_num(values, neginf=limits[0], posinf=limits[1])


def situation_at(game: Playable, node: int, step: int) -> Situation:
    nodes = np.array([node])
    if game.schedule().blocks_of is None:
        legal = game.table.legal[0].padded(nodes), game.table.legal[1].padded(nodes)
    else:
        legal = game.legal(nodes)
    return Situation(View(game.spec, game.codes_of(nodes), legal), step)


def episodes_to_sample(game: Playable, policies: Pair) -> int:
    """Fewer than usual if the simulator is slow."""
    pilot = play(game.environment(), policies, _FEWEST_EPISODES, np.random.default_rng(0))
    steps = max(sum(len(batch.source) for batch in pilot), 1) * _EPISODES // _FEWEST_EPISODES
    share = affordable_steps(game, steps, _TOO_MANY_SECONDS, _SECONDS) / steps
    return max(int(share * _EPISODES), _FEWEST_EPISODES)


def most_met(game: Playable, policies: Pair, episodes: int) -> list[KeyState]:
    """Without tables: the states with a choice in them that sampled episodes meet most."""
    environment = game.environment()
    batches = list(play(environment, policies, episodes, np.random.default_rng(0)))
    view = View.join([batch.view.take(batch.source) for batch in batches])
    steps = np.concatenate([batch.steps[batch.source] for batch in batches])
    choosing = np.maximum(*((legal != PAD).sum(axis=1) for legal in view.legal)) > 1
    _, firsts, states = np.unique(view.states, axis=0, return_index=True, return_inverse=True)
    met = sum_by(states, choosing * environment.spec.discount**steps) / episodes
    recurring = np.bincount(states) > 1
    ranked = np.lexsort((firsts, -met * recurring))[: min(MOST_STATES, recurring.sum())]
    # Continuous states never recur, so one is taken from each of several steps.
    single = np.flatnonzero(~recurring[states] & choosing)
    by_step = single[np.unique(steps[single], return_index=True)[1]]
    picks = np.linspace(0, len(by_step) - 1, min(len(by_step), MOST_STATES - len(ranked)))
    found = []
    for state in [*ranked.tolist(), *states[by_step[picks.round().astype(int)]].tolist()]:
        rows = np.flatnonzero(states == state)
        step = int(np.bincount(steps[rows]).argmax())
        situation = Situation(view.take(rows[steps[rows] == step][:1]), step)
        if met[state] > 0:
            found.append(KeyState(situation, float(met[state]) if len(rows) > 1 else None))
    return found


def earliest(policies: tuple[TablePolicy, TablePolicy]) -> list[KeyState]:
    """Without the game: the states that max's table lists first, with the actions played there."""
    spec, states, found = policies[0].spec, policies[0].states, []
    everything = tuple(np.arange(len(own), dtype=np.int32)[None] for own in spec.actions)
    for step, layer in sorted(policies[0].layers.items())[:1]:
        for code in np.sort(layer.index.codes)[:MOST_STATES].tolist():
            own = np.array([spec.states.add(states[code])])
            found.append(
                KeyState(Situation(View(spec, own, (everything[0], everything[1])), step), None)
            )
    return found
