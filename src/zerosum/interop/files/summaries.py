"""Tells a matrix's actions from the totals, averages and ratings written beside them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.interop.files.doubts import action_or_figure
from zerosum.interop.files.grids import Grid, MatrixLayout
from zerosum.interop.files.matrix_cells import fair_result
from zerosum.interop.files.words import FIGURE, SUMMARIES, is_total, words_of

_ROUNDING = {"sum": 0.05, "mean": 0.01}  # of the largest number; more would swallow an action

Reader = Callable[[MatrixLayout], Floats]


def without_summaries(
    grid: Grid, layout: MatrixLayout, read: Reader, notes: list[str]
) -> tuple[MatrixLayout, Floats]:
    """Drops a line whose label and numbers both make it a summary, and asks if only one does."""
    labels = grid.labels(layout)
    named = [_named(own) for own in labels]
    inner = [np.delete(layout.lines(axis), list(named[axis])) for axis in (0, 1)]
    kept = [own.tolist() for own in inner]
    payoffs = None
    for axis, at, kind in [(own, *item) for own in (0, 1) for item in named[own].items()]:
        label, line = labels[axis][at], layout.lines(axis)[at : at + 1]
        on_both_sides = label in labels[1 - axis]
        if kind == "figure":
            is_summary = False if on_both_sides else None
        else:
            payoffs = read(_with(layout, *inner)) if payoffs is None else payoffs
            own = read(_with(layout, inner[0], line) if axis else _with(layout, line, inner[1]))
            others = payoffs.T if axis else payoffs
            is_summary = _sums_up(kind, label, own.ravel(), others, on_both_sides)
        if is_summary is None:
            raise action_or_figure(grid, layout, axis, at)
        if is_summary:
            notes.append(f"{label!r} sums up the payoffs, and is not an action.")
        else:
            kept[axis] += line.tolist()
    layout = _with(layout, *map(np.sort, kept))
    if payoffs is None or payoffs.shape != tuple(map(len, kept)):
        payoffs = read(layout)
    return layout, payoffs


def _with(layout: MatrixLayout, rows: Ints, columns: Ints) -> MatrixLayout:
    return replace(layout, rows=rows, columns=columns)


def _named(labels: list[str]) -> dict[int, str]:
    """What the labels at either end, and totals anywhere, say that their lines are."""
    kinds = list(map(_kind, labels))
    plain = [at for at, kind in enumerate(kinds) if not kind]
    return {
        at: kind
        for at, kind in enumerate(kinds if len(plain) > 1 else ())
        if kind and (is_total(labels[at]) or not plain[0] < at < plain[-1])
    }


def _kind(label: str) -> str:
    words = words_of(label) or [""]
    kinds = [kind for kind, pattern in SUMMARIES.items() if any(map(pattern.fullmatch, words))]
    return kinds[0] if kinds else "figure" * bool(FIGURE.fullmatch(words[-1]) or words[0] == "#")


def _sums_up(kind: str, label: str, own: Floats, others: Floats, both: bool) -> bool | None:
    """None if that is in doubt."""
    low, high = others.min(axis=0), others.max(axis=0)
    results = {"sum": [others.sum(axis=0)], "mean": [others.mean(axis=0)], "extreme": [low, high]}
    results["median"] = [np.median(others, axis=0)]
    if len(others) == len(own) and (fair := fair_result(others)) is not None:
        played = others.sum(axis=0) - fair  # a chart's summaries may skip its diagonal
        results["sum"].append(played)
        results["mean"].append(played / (len(own) - 1))
    plainly = len(words_of(label)) == 1  # 'All', but not 'All in'
    for name in results if kind == "any" and plainly else {kind} & results.keys():
        slack = _ROUNDING.get(name if plainly else "", 1e-9) * abs(np.append(own, others)).max()
        if any((abs(result - own) <= slack).all() for result in results[name]):
            return True
    weighted = kind in ("mean", "any") and ((low <= own) & (own <= high)).all()
    if plainly and weighted and both and kind == "any":  # pandas' margins, weighted by counts
        return True
    return None if plainly and (weighted or kind == "sum") else False
