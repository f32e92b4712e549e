"""The learning curve of a saved run."""

from collections.abc import Mapping, Sequence
from typing import IO


def draw_history(history: Sequence[Mapping[str, float]], title: str, file: IO[bytes]) -> None:
    """NashConv against episodes, as PNG."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.8), dpi=130, layout="constrained")
    axes = figure.subplots()
    gaps = [row["nash_conv"] for row in history]
    axes.plot([max(row["episodes"], 1) for row in history], gaps, marker="o", markersize=3)
    axes.set(xscale="log", xlabel="episodes", ylabel="exact NashConv")
    axes.set_yscale("log" if min(gaps) > 1e-6 * max(gaps) else "linear")
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, format="png")
