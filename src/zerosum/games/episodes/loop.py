"""The one episode loop. Each lane holds one episode at a time, at a step of its own."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints, nest, part
from zerosum.errors import InputError
from zerosum.games.episodes.environment import Environment, RuleError
from zerosum.games.episodes.transitions import Transitions, joined
from zerosum.games.known.expansion import END
from zerosum.games.policies.policy import Policy
from zerosum.games.spec import Range
from zerosum.games.states.view import View

# Larger batches of whole episodes spread the cost of each call, and take more memory.
STEPS_PER_BATCH = 2**18
_LEAST_BATCH = 256  # episodes, unless their states alone would pass the next limit
_NUMBERS_PER_BATCH = 2**28

Pair = tuple[Policy, Policy]
# Given how many lanes are free, at most that many states of earlier views' `raw`, and their steps.
Restarts = Callable[[int], tuple[Array, Ints] | None]

_EPISODE = np.dtype(
    [("lane", "i8"), ("serial", "i8"), ("step", "i8"), ("paid", "f8"), ("from_start", "?")],
    align=True,
)


def play(
    environment: Environment,
    policies: Pair,
    count: int,
    rng: np.random.Generator,
    cutoff: int | None = None,
) -> Iterator[Transitions]:
    """Play `count` whole episodes, in batches of bounded memory. `cutoff` may cut them early."""
    spec = environment.spec
    cutoff = cutoff or spec.cutoff
    numbers = spec.vector_size or (
        sum(x.size for x in spec.encoding.shaped) if spec.encoding else 0
    )
    least = min(_LEAST_BATCH, 1 + _NUMBERS_PER_BATCH // (cutoff * max(numbers, 1)))
    size = max(STEPS_PER_BATCH // cutoff // (1 + (spec.vector_size or 0) // 16), least)
    lanes = Lanes(environment, size, cutoff)
    for done in range(0, count, size):
        batch = min(size, count - done)
        sizes = [min(lanes.count, batch - begun) for begun in range(0, batch, lanes.count)]
        parts = [lanes.play_out(policies, n, rng) for n in sizes]
        yield parts[0] if len(parts) == 1 else joined(parts)


@dataclass
class _Running:
    """The positions that are still to be played from."""

    view: View
    steps: Ints
    names: Ints  # [3, m]: each episode's number in the record, its lane and its serial
    place: Ints  # in the record

    @property
    def episode(self) -> Ints:
        return self.names[0]

    def take(self, rows: Array | slice) -> "_Running":
        return _Running(
            self.view.take(rows), self.steps[rows], self.names[:, rows], self.place[rows]
        )

    def after(self, other: "_Running | None") -> "_Running":
        if other is None or not len(other.view):
            return self
        pairs = (other.steps, self.steps), (other.names, self.names), (other.place, self.place)
        return _Running(
            View.join([other.view, self.view]), *(np.concatenate(x, axis=-1) for x in pairs)
        )


class _Record:
    """Gathers one stretch. First positions go in front, but their number is known only at the end.

    So until then, episode e's first position has the place -2 - e, and the others count from 0.
    """

    def __init__(self) -> None:
        self.episodes: list[Array] = []
        self.entered = 0
        self.firsts: list[View] = []
        self.arrivals: list[tuple[View, Ints]] = []
        self.arrived = 0
        self.played: list[tuple[Array, ...]] = []

    def enter(self, view: View, episodes: Array) -> _Running:
        numbers = self.entered + np.arange(len(view))
        self.entered += len(view)
        self.episodes.append(episodes)
        self.firsts.append(view)
        names = np.array([numbers, episodes["lane"], episodes["serial"]])
        return _Running(view, episodes["step"].copy(), names, -2 - numbers)

    def transitions(self, discount: float, unfinished: Ints) -> Transitions:
        episodes = self.episodes[0] if len(self.episodes) == 1 else np.concatenate(self.episodes)
        count = self.entered
        source, target, a, b, rewards, episode = map(np.concatenate, zip(*self.played, strict=True))
        places = np.arange(count, 2 * count + self.arrived + 1)
        places[self.arrived :] = np.arange(count - 1, END - 1, -1)
        source, target = places[source], places[target]
        view = View.join([*self.firsts, *(view for view, _ in self.arrivals)])
        steps = np.concatenate([episodes["step"], *(steps for _, steps in self.arrivals)])
        paid = rewards if discount == 1 else discount ** steps[source] * rewards
        returns = episodes["paid"] + np.bincount(episode, paid, count)
        finished = np.bincount(unfinished, minlength=count) == 0
        return Transitions(
            count, view, steps, source, target, (a, b), rewards, episode, returns,
            episodes["lane"], episodes["serial"], episodes["from_start"], finished,
        )  # fmt: skip


class Lanes:
    """Episodes side by side, which can pause at any step and go on under other policies."""

    def __init__(self, environment: Environment, count: int, cutoff: int | None = None) -> None:
        environment.spec.check_playable()
        self.environment, self.cutoff = environment, cutoff or environment.spec.cutoff
        self.count = min(count, environment.spec.at_once or count)
        self.begun = 0  # episodes, restarts included
        self._paused: tuple[View, Array] | None = None

    @property
    def running(self) -> int:
        """How many episodes are paused."""
        return 0 if self._paused is None else len(self._paused[0])

    def widen(self, count: int) -> None:
        """Use at least so many lanes, if the game allows it."""
        self.count = max(self.count, min(count, self.environment.spec.at_once or count))

    def play(
        self,
        policies: Pair,
        steps: int,
        rng: np.random.Generator,
        restarts: Restarts | None = None,
        episodes: float = math.inf,
    ) -> Transitions | None:
        """Simulate `steps` transitions, at least one, and pause.

        Free lanes take the positions that `restarts` offers, and new episodes otherwise. Once
        `episodes` have begun they stay free, so play may stop early. None if there was none.
        """
        if restarts is not None and not self.environment.game.restartable:
            raise InputError("this game can only be played from the start")
        record = _Record()
        running, last = self._resumed(record), self.begun + episodes
        while steps > 0:
            running = self._refilled(running, record, rng, restarts, last - self.begun)
            if running is None or not len(running.view):
                break
            if steps >= len(running.view):
                steps -= len(running.view)
                running = self._advance(running, record, policies, rng)
            else:  # the lanes that wait now go first next time
                moved = self._advance(running.take(slice(steps)), record, policies, rng)
                running, steps = moved.after(running.take(slice(steps, None))), 0
        if running is None or not record.played:
            self._paused = None
            return None
        played = self._checked(record, running.episode)
        paused = np.zeros(len(running.view), _EPISODE)
        rows, paused["lane"], paused["serial"] = running.names
        paused["step"], paused["paid"] = running.steps, played.returns[rows]
        paused["from_start"] = played.from_start[rows]
        self._paused = running.view, paused
        return played

    def play_out(self, policies: Pair, count: int, rng: np.random.Generator) -> Transitions:
        """Play `count` new episodes to their ends, in lockstep."""
        record = _Record()
        running = self._begin(self.environment.start(count, rng), np.arange(count), None, record)
        for step in range(self.cutoff):
            running = self._advance(running, record, policies, rng, step)
            if not len(running.steps):
                break
        return self._checked(record, running.episode[:0])

    def to_arrays(self) -> Arrays:
        """Paused episodes are left out where the game cannot save its states."""
        arrays = {"begun": np.array(self.begun), "count": np.array(self.count)}
        if self._paused is None or not len(self._paused[0]):
            return arrays
        view, episodes = self._paused
        assert view.raw is not None
        if (states := self.environment.game.states_to_arrays(view.raw)) is None:
            return arrays
        return {**arrays, "episodes": episodes, **nest("paused", states)}

    def restore(self, arrays: Arrays) -> None:
        self.begun, self._paused = int(arrays["begun"]), None
        self.widen(int(arrays["count"]))
        if "episodes" in arrays:
            states = self.environment.game.states_from_arrays(part("paused", arrays))
            self._paused = self.environment.at(states), arrays["episodes"].astype(_EPISODE)

    def _resumed(self, record: _Record) -> _Running | None:
        if self._paused is None:
            return None
        view, episodes = self._paused
        rows = self.environment.playable(view)
        return record.enter(view.take(rows), episodes[rows])

    def _refilled(
        self,
        running: _Running | None,
        record: _Record,
        rng: np.random.Generator,
        restarts: Restarts | None,
        most: float,
    ) -> _Running | None:
        if not most or (running is not None and len(running.view) == self.count):
            return running
        vacant = np.ones(self.count, dtype=bool)
        if running is not None:
            vacant[running.names[1]] = False
        free = np.flatnonzero(vacant)[: int(min(most, self.count))]
        offered = None if restarts is None else restarts(len(free))
        if offered is not None and (count := len(offered[0])):
            states, steps = offered
            if count > len(free) or not 0 <= min(steps) <= max(steps) < self.cutoff:
                raise InputError("restarts must fit the free lanes, and lie before the last step")
            view = self.environment.at(states)
            running, free = (
                self._begin(view, free[:count], steps, record).after(running),
                free[count:],
            )
        if len(free):
            view = self.environment.start(len(free), rng)
            running = self._begin(view, free, None, record).after(running)
        return running

    def _begin(self, view: View, lanes: Ints, steps: Ints | None, record: _Record) -> _Running:
        episodes = np.zeros(len(lanes), _EPISODE)
        episodes["lane"], episodes["serial"] = lanes, self.begun + np.arange(len(lanes))
        episodes["step"], episodes["from_start"] = 0 if steps is None else steps, steps is None
        self.begun += len(lanes)
        return record.enter(view, episodes)

    def _advance(
        self,
        running: _Running,
        record: _Record,
        policies: Pair,
        rng: np.random.Generator,
        common_step: int | None = None,
    ) -> _Running:
        """One transition in each running episode. Returns those that go on.

        In lockstep, at a `common_step`, the caller keeps to the cutoff.
        """
        view, steps, names = running.view, running.steps, running.names
        view.lanes, view.episodes = names[1], names[2]
        when = steps if common_step is None else common_step
        a, b = policies[0].draw(view, when, rng), policies[1].draw(view, when, rng)
        rewards, over, view, truncated = self.environment.advance(view, steps, a, b, rng)
        target = places = np.arange(record.arrived, record.arrived + len(view))
        if len(places) < len(over):
            going, target = np.flatnonzero(~over), np.full(len(over), END)
            target[going], steps, names = places, steps[going], names.take(going, axis=1)
        record.played.append((running.place, target, a, b, rewards, running.episode))
        record.arrived += len(places)
        running = _Running(view, steps + 1, names, places)
        record.arrivals.append((view, running.steps))
        stopped = truncated
        if common_step is None:
            stopped = running.steps >= self.cutoff
            if truncated is not None:
                stopped |= truncated
        return (
            running.take(~stopped) if stopped is not None and np.count_nonzero(stopped) else running
        )

    def _checked(self, record: _Record, unfinished: Ints) -> Transitions:
        spec = self.environment.spec
        played = record.transitions(spec.discount, unfinished)
        _check_within("reward", played.rewards, spec.reward_range)
        if spec.return_range is None:
            return played
        whole = played.finished
        if spec.horizon is None:  # the return of an episode that was cut off is only a part
            whole = np.bincount(played.episode[played.target == END], minlength=played.episodes) > 0
        _check_within("return", played.returns[whole & played.from_start], spec.return_range)
        return played


def _check_within(name: str, values: Floats, limits: Range | None) -> None:
    """Bounds rest on the declared ranges, so a value outside them must not pass."""
    if limits is None or not len(values):
        return
    slack = 1e-9 * max(abs(limits[0]), abs(limits[1]))
    for value in (values.min(), values.max()):
        if not limits[0] - slack <= value <= limits[1] + slack:
            raise RuleError(
                f"a {name} of {value:g} lies outside {name}_range={limits}: widen the range",
                "ranges",
            )
