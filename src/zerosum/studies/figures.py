"""A study's plots: a panel for each game, a line for each learner, medians with their intervals."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from zerosum.studies.intervals import exponent, median_interval
from zerosum.studies.results import NAMES, Group, Results

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.25,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.dpi": 150,
}
# Okabe and Ito's colours stay apart for colour-blind readers, and the dashes do in print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_PANELS_PER_FIGURE = 12
_DECADES = 3  # of episodes shown: the first few of a long run say nothing

Lines = dict[str, list[Group]]  # by learner
Styles = dict[str, dict[str, Any]]
Draw = Callable[[Axes, Lines, Styles], None]


def figures(results: Results) -> Iterator[tuple[str, Figure]]:
    """Each figure, under the stem of its file's name."""
    for measure in ("nash_conv", "regret"):
        groups = [group for group in results.groups if len(group.samples(measure))]
        yield from _pages(measure, groups, "", partial(_draw_curves, measure))
    for plot in results.plots:
        x, y = plot["x"], plot["y"]
        groups = [group for group in results.groups if x in group.axes and len(group.samples(y))]
        stem = "".join(c if c.isalnum() else "_" for c in f"{y}_by_{x.partition('.')[2]}")
        yield from _pages(stem, groups, x, partial(_draw_trend, x, y, plot["x_scale"]))


def _pages(stem: str, groups: list[Group], x: str, draw: Draw) -> Iterator[tuple[str, Figure]]:
    panels: dict[str, Lines] = {}
    for group in groups:
        lines = panels.setdefault(group.name("game", without=x), {})
        lines.setdefault(group.name("learner", without=x), []).append(group)
    learners = dict.fromkeys(name for lines in panels.values() for name in lines)
    styles = {
        name: {"color": _COLOURS[k % len(_COLOURS)], "linestyle": _DASHES[k % len(_DASHES)]}
        for k, name in enumerate(learners)
    }
    listed = list(panels.items())
    for page, first in enumerate(range(0, len(listed), _PANELS_PER_FIGURE), 1):
        figure = _page(dict(listed[first : first + _PANELS_PER_FIGURE]), styles, draw)
        yield stem if page == 1 else f"{stem}_{page}", figure


def _page(panels: dict[str, Lines], styles: Styles, draw: Draw) -> Figure:
    rows = math.ceil(len(panels) / 4)
    columns = math.ceil(len(panels) / rows)
    width = max(min(3.2 * columns, 10.8), 4.8)
    room = int(width / (0.7 + 0.075 * max(map(len, styles))))
    across = min(max(room, 1), len(styles))
    height = (2.4 if columns > 1 else 3.2) * rows + 0.2 * math.ceil(len(styles) / across) + 0.2
    figure = Figure((width, height), layout="constrained")
    for place, (title, lines) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        draw(axes, lines, styles)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize=8, labelcolor="linecolor", handlelength=0, markerscale=0)
        axes.set_title(_literal(title))
        if place % columns:
            axes.set_ylabel("")
        if place + columns < len(panels):
            axes.set_xlabel("")
    handles = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(handles, map(_literal, styles), loc="outside lower center", ncols=across)
    return figure


def _draw_curves(measure: str, axes: Axes, lines: Lines, styles: Styles) -> None:
    curves = {name: found for name, (own,) in lines.items() if (found := own.curves(measure))}
    first = max(min(episodes[-1] for episodes, _ in curves.values()) / 10**_DECADES, 1)
    medians = []
    for name, (episodes, samples) in curves.items():
        slope = _slope(lines[name][0].summary.get(f"{measure}_exponent"))
        shown = episodes >= first
        middle, low, high = median_interval(samples[:, shown])
        marker = "o" if len(middle) == 1 else ""
        axes.plot(episodes[shown], middle, marker=marker, label=slope, **styles[name])
        axes.fill_between(episodes[shown], low, high, color=styles[name]["color"], alpha=0.18, lw=0)
        medians += list(middle)
    target = next(iter(lines.values()))[0].target
    if measure == "nash_conv" and target:
        axes.axhline(target, color="grey", linewidth=0.8, zorder=1)
    axes.set(xscale="log", xlabel="episodes", ylabel=NAMES[measure])
    axes.xaxis.set_minor_locator(NullLocator())
    _scale(axes, medians)


def _draw_trend(x: str, y: str, scale: str, axes: Axes, lines: Lines, styles: Styles) -> None:
    """A median that never reached its target is an open triangle, at the episodes played."""
    medians, ticks = [], set()
    for name, groups in lines.items():
        groups, colour = sorted(groups, key=lambda group: group.axes[x]), styles[name]["color"]
        places = np.array([group.axes[x] for group in groups])
        middle, low, high = np.array([median_interval(group.samples(y)) for group in groups]).T
        played = np.array([group.samples("episodes").max() for group in groups])
        known = np.isfinite(middle)
        slope = _slope(exponent(places[known], middle[known]) if scale == "log" else None)
        axes.plot(places[known], middle[known], marker="o", ms=4, label=slope, **styles[name])
        high = np.where(np.isfinite(high), high, played)
        axes.vlines(places[known], low[known], high[known], colour, linewidth=1)
        axes.plot(places[~known], played[~known], "^", color=colour, markerfacecolor="none")
        medians += list(np.where(known, middle, played))
        ticks |= set(places.tolist())
    axes.set(xscale=scale, xlabel=_literal(x.partition(".")[2]), ylabel=NAMES[y])
    if len(ticks) <= 8:
        axes.set_xticks(sorted(ticks), [f"{tick:,g}" for tick in sorted(ticks)])
        axes.xaxis.set_minor_locator(NullLocator())
    _scale(axes, medians)


def _slope(power: float | None) -> str:
    """An entry for a panel's own legend."""
    return "" if power is None else f"slope {power:.2f}"


def _scale(axes: Axes, medians: list[float]) -> None:
    """Logarithmic, unless a median is negative or as good as zero."""
    if medians and min(medians) > 1e-9 * max(medians) > 0:
        axes.set_yscale("log")
        axes.set_ylim(bottom=max(axes.get_ylim()[0], min(medians) / 4))
        low, high = axes.get_ylim()
        steps = (1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else range(1, 10)
        axes.yaxis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:,.10g}")
        axes.yaxis.set_minor_locator(NullLocator())


def _literal(text: str) -> str:
    """Users' labels are never read as formulas."""
    return text.replace("$", r"\$")
