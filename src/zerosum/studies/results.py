"""A study's results, and the tables made from them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from statistics import geometric_mean
from typing import Any

import numpy as np

from zerosum.arrays import Floats
from zerosum.options import format_options
from zerosum.studies.intervals import exponent, median_interval
from zerosum.studies.study import MEASURES
from zerosum.studies.targets import episodes_to_target
from zerosum.studies.trials import Outcome

Record = dict[str, Any]
NAMES = {
    "episodes_to_target": "episodes to target",
    "episodes": "episodes",
    "nash_conv": "NashConv",
    "regret": "regret",
}


@dataclass(frozen=True)
class Group:
    """One learner and setting on one game, over the seeds."""

    game: str
    learner: str
    axes: Record
    target: float | None
    outcomes: dict[int, Outcome]  # by seed
    all_axes: list[str]  # the study's, so that every row of a table has the same columns

    @property
    def columns(self) -> Record:
        places = {axis: self.axes.get(axis) for axis in self.all_axes}
        return {"game": self.game, "learner": self.learner, **places}

    def name(self, side: str, without: str = "") -> str:
        """The label of the "game" or the "learner", with its place on its axes."""
        own = {
            axis.partition(".")[2]: value
            for axis, value in self.axes.items()
            if axis.startswith(f"{side}.") and axis != without
        }
        return f"{getattr(self, side)} ({format_options(own)})" if own else getattr(self, side)

    @cached_property
    def finished(self) -> dict[int, Outcome]:
        return {seed: run for seed, run in self.outcomes.items() if "history" in run}

    def figures(self, run: Outcome) -> Record:
        """Where the run ended. A target not reached takes infinitely many episodes."""
        figures = dict(run["history"][-1])
        if self.target is not None:
            reached = episodes_to_target(run["history"], self.target, final=run["final"])
            figures["episodes_to_target"] = math.inf if reached is None else reached
        return figures

    def samples(self, measure: str) -> Floats:
        ends = map(self.figures, self.finished.values())
        return np.array([end[measure] for end in ends if measure in end], dtype=float)

    def curves(self, measure: str) -> tuple[Floats, Floats] | None:
        """Episodes, and the measure there for each seed.

        A run that has stopped keeps its policies, and so its NashConv: that curve goes as far as
        half the runs did. Regret is known only as far as all did.
        """
        tracks = [
            np.array([(row["episodes"], row[measure]) for row in run["history"]], dtype=float).T
            for run in self.finished.values()
            if measure in run["history"][-1]
        ]
        if not tracks:
            return None
        by_length = sorted(tracks, key=lambda track: track[0, -1])
        episodes = by_length[len(tracks) // 2 if measure == "nash_conv" else 0][0]
        return episodes, np.array([np.interp(episodes, *track) for track in tracks])

    @cached_property
    def summary(self) -> Record:
        record = {**self.columns, "seeds": len(self.finished)}
        if self.target is not None:
            needed = self.samples("episodes_to_target")
            record |= {"target": self.target, "reached": int(np.isfinite(needed).sum())}
            if len(needed) and np.isfinite(needed).all() and needed.all():
                record["episodes_to_target_geometric_mean"] = geometric_mean(needed)
        for measure in MEASURES:
            if len(samples := self.samples(measure)):
                names = measure, f"{measure}_low", f"{measure}_high"
                record |= dict(zip(names, map(_finite, median_interval(samples)), strict=True))
        if curves := self.curves("regret"):
            last = curves[0] >= curves[0][-1] / 10
            record["regret_exponent"] = exponent(curves[0][last], np.median(curves[1], 0)[last])
        return record

    def shown(self, measure: str) -> str:
        """The median and its interval."""
        if measure not in self.summary:
            return ""
        middle, low, high = (self.summary[measure + end] for end in ("", "_low", "_high"))
        if middle is None:
            return "not reached"
        return _rounded(middle) + ("" if low == high else f" [{_rounded(low)}, {_rounded(high)}]")


@dataclass(frozen=True)
class Results:
    """What `sweep` returns. Each list of dicts is a tidy table, ready for `pandas.DataFrame`."""

    title: str
    plots: list[Record] = field(repr=False)
    groups: list[Group] = field(repr=False)
    unfinished: int

    @property
    def summary(self) -> list[Record]:
        """A row for each game, learner and setting: medians over seeds, with 95% intervals."""
        return [group.summary for group in self.groups]

    @property
    def runs(self) -> list[Record]:
        """A row for each finished run."""
        return [
            {**group.columns, "seed": seed}
            | {name: _finite(figure) for name, figure in group.figures(run).items()}
            | dict(zip(("bound_lower", "bound_upper"), run["bounds"] or (), strict=False))
            | {f"details.{name}": detail for name, detail in run["details"].items()}
            for group in self.groups
            for seed, run in group.finished.items()
        ]

    @property
    def curves(self) -> list[Record]:
        """A row for each row of each run's history."""
        return [
            {**group.columns, "seed": seed, **row}
            for group in self.groups
            for seed, run in group.finished.items()
            for row in run["history"]
        ]

    @property
    def failures(self) -> list[Record]:
        """A row for each failed run."""
        return [
            {**group.columns, "seed": seed, **run}
            for group in self.groups
            for seed, run in group.outcomes.items()
            if "error" in run
        ]

    def failure_lines(self) -> list[str]:
        """One for each error of each group."""
        seeds: dict[tuple[str, str], list[str]] = {}
        for group in self.groups:
            where = f"{group.name('learner')} on {group.name('game')}"
            for seed, run in group.outcomes.items():
                if "error" in run:
                    seeds.setdefault((where, run["error"]), []).append(str(seed))
        return [f"{where}, seed {', '.join(own)}: {error}" for (where, error), own in seeds.items()]

    def tables(self) -> dict[str, list[list[str]]]:
        """The summary as text: for each game, a header and then a row for each learner."""
        games: dict[str, list[Group]] = {}
        for group in self.groups:
            target = "" if group.target is None else f", target {group.target:g}"
            games.setdefault(group.name("game") + target, []).append(group)
        return {game: _table(groups) for game, groups in games.items()}


def _table(groups: list[Group]) -> list[list[str]]:
    columns = {"learner": [group.learner for group in groups]}
    for axis in groups[0].all_axes:
        if (name := axis.removeprefix("learner.")) != axis:
            # The plain name "episodes" or "regret" is taken by a measure.
            heading = axis if name in NAMES else name
            columns[heading] = [str(group.axes.get(axis, "")) for group in groups]
    seeds = [group.summary["seeds"] for group in groups]
    if groups[0].target is None:
        columns["seeds"] = list(map(str, seeds))
        measures = ["episodes", "nash_conv", "regret"]
    else:
        reached = [group.summary["reached"] for group in groups]
        columns["reached"] = [f"{k} of {n}" for k, n in zip(reached, seeds, strict=True)]
        measures = ["episodes_to_target", "nash_conv", "regret"]
    columns |= {NAMES[key]: [group.shown(key) for group in groups] for key in measures}
    filled = [[name, *cells] for name, cells in columns.items() if any(cells)]
    return [list(row) for row in zip(*filled, strict=True)]


def _finite(figure: Any) -> Any:
    figure = figure.item() if isinstance(figure, np.generic) else figure
    return figure if math.isfinite(figure) else None


def _rounded(figure: float | None) -> str:
    if figure is None:
        return "never"
    return f"{figure:,.0f}" if abs(figure) >= 100 else f"{figure:.3g}"
