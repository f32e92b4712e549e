"""An attack for states that repeat: value iteration on a model that is sampled where play goes.

It is real-time dynamic programming (Barto, Bradtke and Singh 1995), in rounds. Most episodes
are optimistic about the states not yet expanded, so the model grows until none of those can matter.

In a large game with chance, samples are too few to tell the replies apart. A prior then gives the
values outside the model, and the samples move its payoffs only as far as they are surer.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Floats, Ints, grown
from zerosum.evaluation.attacks.problem import (
    EPISODES_CHECKED,
    ByRow,
    Exploring,
    Prior,
    Problem,
    Trainer,
    runs_of,
)
from zerosum.evaluation.attacks.sampled_rows import SampledRows
from zerosum.evaluation.attacks.sweeps import LINK, NODE, OPTIMISTIC, PLAIN, sweep
from zerosum.games import PAD, UNKNOWN, Policy, Transitions, UniformPolicy, View
from zerosum.games.ragged import offsets_of, sum_by
from zerosum.games.states.numbering import Numbering, combined, hashes_of

_FIRST_ROUND, _GROWTH = 256, 0.2  # steps, and the share that a round adds. Less plans more often.
# Of a round's steps, at most; and where chance is listed. More finds rarer states, and leaves fewer
# for samples.
_PLAY, _LISTING_PLAY = 0.12, 0.25
_DEVIATES = 0.3  # more finds a prize that is larger than any seen, and wastes more episodes
# Under chance, it stops at so many steps for each joint action, and in all. More find a rarer
# prize, and take longer in any small game.
_AMPLE_SAMPLES, _AMPLE_STEPS = 500, 200_000
# More cover a larger game, and take longer.
_MOST_STATES, _MOST_CELLS, _MOST_VISITS = 600_000, 30_000_000, 4_000_000
# The attack gives up if its first visits met this share of new states. Their number, by its steps:
_NEVER_REPEATS, _TRIAL = 0.9, ((16_000, 750_000, 30_000_000), (64, 3000, 15_000))
_COVERED = 0.01  # the share of visits that may be to new states, if no network is to be tried
# A state not yet expanded may be worth more than any seen, or than its prior, by so many times the
# range of values. Small bonuses follow up what is known, and large ones seek a larger prize. Each
# gives way to the next when the share of it that play can still reach is negligible.
_BONUSES, _PRIOR_BONUS, _NEGLIGIBLE = (0.05, 0.3, 2.0, 10.0), 0.01, 0.03
_OPTIMISTS = 3, 1  # episodes in four, without a prior and with one
_SWEEPS = 12  # in a round, where play can return to a state. More plan better, and take longer.
_PRIOR_SAMPLES = 0.01, 30.0, 1000.0  # that a prior payoff counts for: least, at first, and most


class _ReplyPlan(NamedTuple):
    nodes: Array
    actions: Ints  # [slots] codes, or PAD
    gains: Floats  # [slots, 2]; -inf in all of a node's if too little is known of it


class SampledModel(Trainer):
    hypotheses = "Tabular"

    def __init__(self, problem: Problem, steps: int) -> None:
        """`steps` are all that it may be given."""
        super().__init__(problem)
        self.met, self.trial = Numbering(), float(np.interp(steps, *_TRIAL))
        self.trial *= problem.spec.encoding is not None  # else nothing could take over
        self.rows, self.numbers = SampledRows(problem), Numbering()
        self.nodes, self.links = np.zeros(0, NODE), np.zeros(0, LINK)
        self.actions, self.values = np.zeros(0, np.int32), np.zeros((0, 2))
        # What a state that is not expanded is taken to be worth, by step.
        self.guesses = np.zeros((problem.spec.cutoff + 1 if problem.timed else 1, 2))
        self.plan = _ReplyPlan(self.nodes, self.actions, np.zeros((0, 2)))
        self.prior: Prior | None = None
        self.priors, self.prior_samples = np.zeros(0), _PRIOR_SAMPLES[1]
        self.bonuses = list(_BONUSES)  # those still to be tried
        self.bonus = 0.0
        self.visited = self.cells = self.work = 0  # the last counts what pooling spared, too
        self.episodes = 2  # of the next round
        self.repeats = True  # whether states do
        self.covers = False  # whether play stays within the model
        self.finished = False  # whether more steps would not help

    @property
    def ample_steps(self) -> int:
        """To sample the model as far as it now goes."""
        return _AMPLE_SAMPLES * self.rows.cells

    def refine(self, prior: Prior | None, *, lists: bool) -> None:
        """From now on, lean on any prior, and list chance if `lists`."""
        self.rows.lists = lists
        if prior is not None:
            self.prior, self.bonuses = prior, [_PRIOR_BONUS, *_BONUSES]

    def rounds(self, steps: int) -> Iterator[None]:
        problem, meter = self.problem, self.problem.meter
        last, idle = meter.steps + steps, 0
        while (left := last - meter.steps) > 0 and not self.finished:
            size, began = min(max(_GROWTH * self.work, _FIRST_ROUND), left), meter.steps
            outside = self.prior.policy if self.prior else UniformPolicy(problem.spec, problem.seat)
            explorer = Exploring(
                _PlannedReplies(self, outside, problem.rng), _DEVIATES, problem.rng
            )
            played, cells = problem.play(explorer, self.episodes), self.cells
            count = len(played.source)
            starts, new = self._visit(played, size - count, left - count)
            self._replan()
            plain, optimistic = self.values[starts].mean(axis=0)
            if exhausted := optimistic - plain <= _NEGLIGIBLE * self.bonus:
                self.bonuses = self.bonuses[1:]
            self.covers = new <= _COVERED or len(self.bonuses) < len(_BONUSES)
            cost = count + (self.cells - cells) * (self.prior is None)
            self.visited, self.work = (
                self.visited + count,
                self.work + max(meter.steps - began, cost),
            )
            ample = self.work >= max(self.ample_steps, _AMPLE_STEPS)
            exact = self.rows.lists or not problem.has_chance
            certain = exact and problem.episodes >= EPISODES_CHECKED
            idle = idle + 1 if ample or (certain and exhausted and not self.bonuses) else 0
            if self.visited - count < self.trial:
                self.met.add(hashes_of(played.view.take(played.source), problem.spec.states))
                novel = len(self.met) >= _NEVER_REPEATS * self.visited
                self.repeats = self.visited < self.trial or not novel
            self.finished = idle >= 3 or not self.repeats or self._too_large()
            size = min(max(_GROWTH * self.work, _FIRST_ROUND), last - meter.steps)
            cost_each = (
                max(count / (_LISTING_PLAY if self.rows.lists else _PLAY), cost) / self.episodes
            )
            self.episodes = int(np.clip(size / cost_each, 2, 4 * self.episodes))
            yield

    def _too_large(self) -> bool:
        return (
            int(np.count_nonzero(self.nodes["links"])) > _MOST_STATES
            or self.cells > _MOST_CELLS
            or self.visited > _MOST_VISITS
            or (self.prior is not None and self.rows.full)
        )

    def _number(self, states: Ints, steps: Ints) -> Ints:
        nodes = self.numbers.add(combined(states, steps))
        self.nodes = grown(self.nodes, (len(self.numbers),))
        self.values = grown(self.values, (len(self.numbers), 2), np.nan)
        self.nodes["state"][nodes], self.nodes["step"][nodes] = states, steps
        return nodes

    def _visit(self, played: Transitions, size: float, most: int) -> tuple[Ints, float]:
        """Expand the new positions and sample. Returns the starts, and the share of new visits."""
        problem, steps = self.problem, played.steps[played.source]
        view, seat = played.view.take(played.source), problem.seat
        visited = self._number(self.rows.number_states(view, steps), steps * problem.timed)
        self._guess(played, new := self.nodes["links"][visited] == 0)
        nodes, firsts, places = np.unique(visited, return_index=True, return_inverse=True)
        visits = sum_by(places, np.power(problem.discount, steps))
        view, steps, cells = view.take(firsts), steps[firsts], self.rows.cells
        mixes = problem.policy.batch(view, steps)
        (at, theirs), rows = np.nonzero(mixes), np.full(mixes.shape, PAD)
        rows[at, theirs] = self.rows.number(
            self.nodes["state"][nodes[at]], view.legal[1 - seat][at, theirs], view.legal[seat][at]
        )
        if (some := self.nodes["links"][nodes] == 0).any():
            self._expand(nodes[some], view.legal[seat][some], rows[some], mixes[some])
        if self.prior and (some := self.links["prior"][self.nodes["link"][nodes]] == PAD).any():
            self._note(nodes[some], self.prior.payoffs(view.take(some), steps[some]), mixes[some])
        first = 0 if self.prior else min(self.rows.cells - cells, max(most, 1))
        spare = min(max(size - first, size / 3), most - first)
        self.rows.sample(view, steps, rows, visits[:, None] * mixes, first, spare)
        return visited[: played.episodes], float(new.mean())

    def _expand(self, nodes: Ints, legal: Ints, rows: Ints, mixes: Floats) -> None:
        counts = np.count_nonzero(mixes, axis=1)
        self.nodes["first"][nodes] = len(self.actions) + legal.shape[1] * np.arange(len(nodes))
        self.nodes["link"][nodes] = len(self.links) + offsets_of(counts)[:-1]
        self.nodes["width"][nodes], self.nodes["links"][nodes] = legal.shape[1], counts
        links = np.zeros(counts.sum(), LINK)
        links["row"], links["chance"], links["prior"] = rows[mixes > 0], mixes[mixes > 0], PAD
        self.actions, self.links = np.append(self.actions, legal), np.append(self.links, links)
        self.cells += int(counts @ (legal != PAD).sum(axis=1))

    def _note(self, nodes: Ints, payoffs: Floats, mixes: Floats) -> None:
        """The prior's payoffs, for the nodes' links."""
        links = (self.nodes["link"][nodes, None] + (mixes > 0).cumsum(axis=1) - 1)[mixes > 0]
        self.links["prior"][links] = len(self.priors) + payoffs.shape[2] * np.arange(len(links))
        self.priors = np.append(self.priors, payoffs[mixes > 0])

    def _guess(self, played: Transitions, new: Array) -> None:
        """Plainly, what play has earned from new states; optimistically, the most from any."""
        problem, steps = self.problem, played.steps[played.source]
        earned = np.append(problem.sign * played.rewards, 0.0)
        for rows in reversed(runs_of(steps)):
            earned[rows] += problem.discount * earned[played.following[rows]]
        earned, steps, size = earned[:-1], steps * problem.timed, len(self.guesses)
        counts = np.bincount(steps[new], minlength=size)
        totals = sum_by(steps[new], earned[new], size)
        self.guesses[:, PLAIN] = (totals + self.guesses[:, PLAIN]) / (counts + 1)
        np.maximum.at(self.guesses[:, OPTIMISTIC], steps, earned)

    def _replan(self) -> None:
        span = np.ptp(self.guesses) or abs(self.guesses).max() or 1.0
        self.bonus = float(span * (self.bonuses or _BONUSES[-1:])[0])
        if self.prior is not None and not self.rows.full and len(missing := self._sweep(True)[0]):
            steps, states = np.divmod(missing, len(self.rows.states))
            leaves = self._number(states, steps)
            self.values[leaves, PLAIN] = self.prior.values(self.rows.view_of(states), steps)
        for _ in range(1 if self.problem.timed else _SWEEPS):
            surprises = self._sweep(False)[1]
        if (measured := np.isfinite(surprises)).any():
            samples = self.rows.rows["samples"][self.links["row"][measured]]
            self.prior_samples = _prior_samples(surprises[measured], samples, self.prior_samples)
        # A prize that chance has kept from every episode so far still shows in the model.
        nodes = self.plan.nodes
        np.maximum.at(self.guesses[:, OPTIMISTIC], nodes["step"], self.values[: len(nodes), PLAIN])

    def _sweep(self, asking: bool) -> tuple[Ints, Floats]:
        """Returns the positions that lack a value, if `asking`, and the links' surprises."""
        nodes, rows = self.nodes[: len(self.numbers)].copy(), self.rows
        (edges := rows.edges).resize((len(rows.rewards), len(rows.states)))
        values, leaves = self.values[: len(nodes)], nodes["links"] == 0
        values[leaves, OPTIMISTIC] = values[leaves, PLAIN] + self.bonus
        new = np.isnan(values[:, PLAIN])
        values[new] = self.guesses[nodes["step"][new]] + [0, self.bonus]
        gains, surprises = (
            np.full((len(self.actions), 2), -np.inf),
            np.full(len(self.links), np.nan),
        )
        missing = sweep(
            np.argsort(-nodes["step"], kind="stable"), nodes, self.links, self.actions, self.priors,
            self.prior_samples, rows.rows, rows.rewards, edges.indptr.astype(np.int64),
            edges.indices.astype(np.int32, copy=False), edges.data, len(rows.states),
            self.problem.discount, self.guesses, self.bonus, values, gains, surprises, asking,
        )  # fmt: skip
        self.plan = _ReplyPlan(nodes, self.actions, gains)
        return missing, surprises

    def exploiters(self, fallback: Policy | None = None) -> dict[str, Policy]:
        fallback = fallback or (self.prior.policy if self.prior else self.problem.guide)
        return {"sampled model": _PlannedReplies(self, fallback, None)}


def _prior_samples(surprises: Floats, samples: Floats, before: float) -> float:
    """Empirical Bayes: a surprise is the prior's squared error, and a variance over the samples."""
    weights = 1 / (1 / before + 1 / samples)
    terms = np.column_stack([weights, weights / samples])
    error, variance = np.linalg.lstsq(terms, weights * surprises)[0]
    least, _, most = _PRIOR_SAMPLES
    return float(np.clip(variance / error, least, most)) if error > 0 else most


class _PlannedReplies(ByRow):
    """The best replies in the model's present plan, and `fallback` outside it."""

    def __init__(
        self, model: SampledModel, fallback: Policy, rng: np.random.Generator | None
    ) -> None:
        problem = self.problem = model.problem
        super().__init__(problem.spec, problem.seat, stationary=not problem.timed)
        self.rows, self.numbers, self.plan = model.rows, model.numbers, model.plan
        self.fallback, self.rng = fallback, rng
        self.optimists = _OPTIMISTS[model.prior is not None]

    def weights_by_row(self, view: View, steps: Ints) -> Floats:
        legal, plan = view.legal[self.seat], self.plan
        states = self.rows.states.find(self.rows.hashes(view, steps))
        numbers = self.numbers.find(combined(states, steps * self.problem.timed))
        known = np.flatnonzero((numbers != UNKNOWN) & (numbers < len(plan.nodes)))
        known = known[plan.nodes["links"][numbers[known]] > 0]
        weights, nodes = np.zeros(legal.shape), plan.nodes[numbers[known]]
        if len(known):
            columns = np.arange(nodes["width"].max())
            slots = nodes["first"][:, None] + np.minimum(columns, nodes["width"][:, None] - 1)
            planned = plan.gains[slots, PLAIN].max(axis=1) > -np.inf
            known, slots = known[planned], slots[planned]
            plain, optimistic = np.moveaxis(plan.gains[slots], -1, 0)
            rows, best = np.arange(len(slots)), plain.argmax(axis=1)
            if self.rng is not None and view.episodes is not None:
                # An optimist draws among the replies by how far they may beat the best.
                excess = (optimistic - plain[rows, best, None]).clip(0) ** 2
                drawn = (excess / self.rng.exponential(size=excess.shape)).argmax(axis=1)
                hopes = view.episodes[known] % 4 < self.optimists
                best = np.where(hopes & excess.any(axis=1), drawn, best)
            weights[known] = legal[known] == plan.actions[slots[rows, best], None]
        if len(rest := np.flatnonzero(~weights.any(axis=1))):
            weights[rest] = self.fallback.batch(view.take(rest), steps[rest])
        return weights
