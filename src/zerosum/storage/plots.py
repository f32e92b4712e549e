"""The learning curve of a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from zerosum.storage.pages import COLOURS


def learning_curve(history: Sequence[Mapping[str, float]], value: float | None) -> Any:
    """A Matplotlib figure of NashConv, what each policy secures and any regret, by episodes.

    A run that was not scored exactly has its bounds drawn in their place.
    """
    from matplotlib.figure import Figure

    def series(name: str) -> tuple[list[float], list[float]]:
        rows = [row for row in history if name in row]
        return [max(row["episodes"], 1) for row in rows], [row[name] for row in rows]

    panels = 2 + ("regret" in history[-1])
    figure = Figure(figsize=(9.6, 3.2), dpi=130, layout="constrained")
    gap, worth, *regret = figure.subplots(1, panels)
    style = {"marker": "o", "markersize": 3}
    exact = "nash_conv" in history[-1]
    (episodes, lows), (_, highs) = map(
        series, ("lower", "upper") if exact else ("floor", "ceiling")
    )
    gaps = [max(high - low, 0.0) for low, high in zip(lows, highs, strict=True)]
    gap.plot(episodes, gaps, color="#1c2430", **style)
    gap.set_title("NashConv" if exact else "NashConv is at most")
    if 1e-6 * max(gaps) < min(gaps) < 0.1 * max(gaps):
        gap.set_yscale("log")
    else:
        gap.set_ylim(0, 1.05 * max(gaps) or 1)
    worth.plot(episodes, highs, color=COLOURS[1], label="min concedes", **style)
    if value is not None:
        worth.axhline(value, color="#566170", linestyle="--", linewidth=1, label="value")
    worth.plot(episodes, lows, color=COLOURS[0], label="max secures", **style)
    worth.set_title("Against a best response" if exact else "Bounds against a best response")
    worth.legend(edgecolor="none", framealpha=0.9, fontsize="small")
    for axes in regret:
        axes.plot(*series("regret"), color="#1c2430", **style)
        axes.set_title("Total regret")
    for axes in figure.axes:
        axes.set(xscale="log", xlabel="episodes")
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
