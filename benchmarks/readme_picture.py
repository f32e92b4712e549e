"""Draws docs/images/guard.png from the run of the README's first example, which it executes."""

import re
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

import zerosum as zs
from zerosum.display.pages import COLOURS, GREY, INK

ROOT = Path(__file__).parent.parent
PICTURE = ROOT / "docs/images/guard.png"
BLUE, FIRST_EPISODES = COLOURS[0], 10


def example() -> dict:
    readme, names = (ROOT / "README.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"(?ms)^```python\n(.*?)^```$", readme)[1], names)
    return names


def draw_policy(axes, run: zs.Run, loot: list[int]) -> None:
    rooms = range(len(loot))
    chances = np.array([[*run.max_policy.probabilities(room).values()] for room in rooms])
    shades = LinearSegmentedColormap.from_list("", ["#f1f5fb", BLUE])
    axes.pcolormesh(rooms, rooms, chances, cmap=shades, edgecolors="white", linewidth=2)
    for (room, goal), chance in np.ndenumerate(chances):
        if chance >= 0.005:
            colour = "white" if chance > 0.6 * chances.max() else INK
            axes.text(goal, room, f"{chance:.0%}", ha="center", va="center", color=colour)
    axes.invert_yaxis()
    axes.set_xticks(rooms, [f"{room}\nloot {loot[room]}" for room in rooms])
    axes.set_yticks(rooms)
    axes.set_xlabel("the room that it heads for", color=GREY)
    axes.set_ylabel("the room that it is in", color=GREY)


def draw_curve(axes, run: zs.Run) -> None:
    rows = [row for row in run.history if row["episodes"] >= FIRST_EPISODES]
    episodes, gaps = ([row[name] for row in rows] for name in ("episodes", "nash_conv"))
    axes.loglog(episodes, gaps, "o-", color=BLUE, linewidth=2, markersize=4)
    axes.set_ylim(bottom=min(gaps) / 3)
    axes.annotate(
        f"{run.nash_conv:.2f}",
        (episodes[-1], gaps[-1]),
        (0, -16),
        textcoords="offset points",
        ha="center",
        color=BLUE,
        weight="bold",
    )
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_locator(NullLocator())
    axes.set_xlabel("episodes played", color=GREY)
    axes.grid(axis="y", alpha=0.3)


@rc_context({"font.size": 11})
def main() -> None:
    names = example()
    figure = Figure(figsize=(3.9, 6), dpi=160, layout="constrained")
    policy, curve = figure.subplots(2, height_ratios=(3, 2), gridspec_kw={"hspace": 0.06})
    draw_policy(policy, names["run"], names["LOOT"])
    draw_curve(curve, names["run"])
    for axes, title in (policy, "The guard's learned policy"), (curve, "NashConv, exactly"):
        axes.set_title(title, loc="left", weight="bold", color=INK, size=13, pad=8)
        axes.tick_params(length=0, colors=GREY)
        axes.spines[:].set_visible(False)
    figure.savefig(PICTURE)
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
