"""Rich observations over a known game: no two are alike, yet the truth can still be computed.

Both players see the state's one-hot vector, padded with zeros to `inputs` numbers, plus Gaussian
noise. `distractors` more numbers are pure noise of deviation 1. One fixed rotation mixes them all.

A policy is scored by backward induction in the hidden game, averaged over up to 512 fixed
observations of each state and step. The best response sees the same observation as the policy.
`RichGame(game)` puts such observations over any known game.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.catalog.lock import lock
from zerosum.catalog.random_games import random_game
from zerosum.games import PAD, Game, Labels, Playable, Spec, View
from zerosum.games.dynamics import Outcome
from zerosum.games.known.induction import settle
from zerosum.games.known.schedule import Block
from zerosum.games.ragged import Index
from zerosum.games.spec import check_count, check_number
from zerosum.games.states.reader import ActionLists, Reader
from zerosum.games.states.view import Legal
from zerosum.learners.scoring import Payoffs, PointEvaluator, Stage
from zerosum.planning import game_value
from zerosum.planning.scales import reward_scale
from zerosum.planning.solving import TOLERANCE, check_known

USUAL_INPUTS = 32
MAX_INPUTS = 4096
MAX_NOISE = 0.15  # states then lie 4.7 deviations from a boundary, so observations reveal them
# Observations of one state, and of all, at each step of scoring. More are more exact, and slower.
_MOST_SAMPLES, _SAMPLES_PER_STEP = 512, 2**14


def rich_lock(
    horizon: int = 8,
    actions: int = 5,
    inputs: int = USUAL_INPUTS,
    distractors: int = 0,
    noise: float = 0.1,
    seed: int = 0,
) -> "RichGame":
    """The lock, seen through noisy rotated observations."""
    return RichGame(lock(horizon, actions, seed), inputs, distractors, noise, seed)


def rich_random(
    states: int = 6,
    actions: int = 6,
    horizon: int | None = 6,
    discount: float | None = None,
    inputs: int = USUAL_INPUTS,
    distractors: int = 0,
    noise: float = 0.1,
    seed: int = 0,
) -> "RichGame":
    """A random game, seen through noisy rotated observations."""
    hidden = random_game(states, actions, horizon=horizon, discount=discount, seed=seed)
    return RichGame(hidden, inputs, distractors, noise, seed)


class RichGame(Playable):
    """A simulator whose states are observations of `game`. By default, 32 or one per state.

    The states that `step` passes are rows of an observation and then the hidden node.
    """

    def __init__(
        self,
        game: Game,
        inputs: int | None = None,
        distractors: int = 0,
        noise: float = 0.1,
        seed: int = 0,
    ) -> None:
        table, spec = check_known(game).table, game.spec
        self.name, self._source = f"rich {game.name}", game
        self.hidden = Game.from_table(table, spec.states, spec.actions, spec.horizon, spec.discount)
        self._places = Index(np.unique(table.codes))
        states = len(self._places.codes)
        inputs = max(USUAL_INPUTS, states) if inputs is None else inputs
        inputs = check_count("inputs (one for each state, or more)", inputs, states, MAX_INPUTS)
        distractors = check_count("distractors", distractors, 0, MAX_INPUTS)
        noise, seed = check_number("noise", noise, 0, MAX_NOISE), check_count("seed", seed, 0)
        self._options, size = (inputs, distractors, noise, seed), inputs + distractors
        # A stream apart from the one that drew the hidden game from the same seed.
        basis, triangle = np.linalg.qr(np.random.default_rng([seed, 1]).normal(size=(size, size)))
        rotation = basis * np.sign(np.diag(triangle))
        self._centres = rotation[:states]
        self._mixing = np.repeat([noise, 1.0], [inputs, distractors])[:, None] * rotation
        self._decoder = _Decoder(self.hidden.spec, self._centres, self._places.codes)
        self.spec = replace(
            self.hidden.environment().spec,
            states=Labels(),
            reader=self._decoder,
            encoding=None,
            vector_size=size,
            continuous=True,
            features=None,
        )

    def __repr__(self) -> str:
        return f"<RichGame {self.name}: {self.spec.vector_size} inputs>"

    @property
    def fingerprint(self) -> str:
        return self.identity or f"{self._source.fingerprint} observed by {self._options}"

    @property
    def first_fingerprint(self) -> str:
        return self.identity or f"{self._source.first_fingerprint} observed by {self._options}"

    @cached_property
    def evaluator(self) -> "_SamplingEvaluator":
        return _SamplingEvaluator(self)

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        return self._observed(self.hidden.reset(count, rng), np.zeros(count, dtype=bool), rng)

    def legal(self, states: Array) -> Legal:
        return self.hidden.legal(states[:, -1].astype(np.int64))

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        nodes, rewards, over = self.hidden.step(states[:, -1].astype(np.int64), a, b, rng)
        return self._observed(nodes, over, rng), rewards, over

    def view(self, states: Array, legal: Legal) -> View:
        return View(self.spec, states[:, :-1].copy(), legal, raw=states)

    def _observed(self, nodes: Ints, over: Bools, rng: np.random.Generator) -> Array:
        states = np.zeros((len(nodes), len(self._mixing) + 1))
        going = ~over if over.any() else slice(None)  # a slice spares NumPy a copy of each row
        states[:, -1] = nodes
        states[going, :-1] = self.observe(self.hidden.codes_of(nodes[going]), rng)
        return states

    def observe(self, codes: Ints, rng: np.random.Generator) -> Floats:
        """One observation of each hidden state."""
        noise = rng.standard_normal((len(codes), len(self._mixing)))
        observations = noise @ self._mixing
        observations += self._centres[self._places.find(codes)]
        return observations

    def decode(self, observations: Floats) -> Ints:
        """The codes of the hidden states. For scoring, never for learners."""
        return self._decoder.decode(observations)


@dataclass(frozen=True)
class _Decoder(Reader):
    """Finds the legal actions of an observation in the hidden state that it reveals."""

    hidden: Spec
    centres: Floats
    codes: Ints  # of each centre's state

    all_legal, by_row = False, True

    def decode(self, observations: Floats) -> Ints:
        return self.codes[(observations @ self.centres.T).argmax(axis=1)]

    def legal_actions(self, state: Floats, step: int) -> ActionLists:
        code = self.decode(np.reshape(state, (1, -1)))[0]
        return self.hidden.legal_actions(self.hidden.states[int(code)], step)


class _SamplingEvaluator(PointEvaluator):
    """Exact but for the average over observations, of which it always draws the same ones."""

    def __init__(self, game: RichGame) -> None:
        self.game = game
        self.samples = min(max(_SAMPLES_PER_STEP // len(game._centres), 8), _MOST_SAMPLES)
        self.basis = f"{self.samples} sampled observations of each state and step"

    def value(self) -> float:
        return game_value(self.game.hidden)

    def induct(self, stage: Stage, *, stationary: bool) -> tuple[float, Payoffs]:
        game, hidden, samples = self.game, self.game.hidden, self.samples
        schedule, rng = hidden.schedule(stepwise=not stationary), np.random.default_rng(0)
        widths = [int(legal.lengths.max()) for legal in hidden.table.legal]
        shape = (len(game._centres), *widths)
        tables: dict[int, Floats] = {}  # by step: each state's stage game
        repeated: list[Callable[[Floats], Floats]] = []  # a cycle's sweeps ask the policies once

        def backup(step: int, block: Block, following: Floats) -> Floats:
            rows = np.arange(len(block.nodes))
            first, second = (legal.padded(rows) for legal in block.legal)
            payoffs = np.zeros((len(rows), first.shape[1], second.shape[1]))
            playable = (first != PAD)[:, :, None] & (second != PAD)[:, None]
            payoffs[playable] = block.payoffs(following)[0]
            table = tables.setdefault(step, np.zeros(shape))
            table[game._places.find(block.codes), : first.shape[1], : second.shape[1]] = payoffs
            rows = rows.repeat(samples)
            if not (schedule.cyclic and repeated):
                seen = game.observe(block.codes[rows], rng)
                repeated[:] = [stage(View(game.spec, seen, (first[rows], second[rows])), step)]
            return repeated[0](payoffs[rows]).reshape(-1, samples).mean(axis=1)

        def payoffs_at(view: View, step: int) -> Floats:
            table = tables[0 if schedule.steps is None else step]
            places = game._places.find(game.decode(view.states))
            return table[places, : view.legal[0].shape[1], : view.legal[1].shape[1]]

        tolerance = TOLERANCE * reward_scale(hidden)
        values = settle(
            schedule, backup, schedule.initial_values(1), tolerance, 4 * hidden.spec.cutoff
        )
        return float(schedule.at_start(values[0])), payoffs_at
