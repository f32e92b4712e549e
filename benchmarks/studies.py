"""The shipped studies: episodes against tuned baselines, and the paper's rates.

Runs or resumes each study of studies/ in a folder of its own, on seeds 0 to 9. It prints the
study's table, and the path of the plot that answers its question.

The ratios compare, on each game of the tabular study, the default learner's median episodes to the
target with the least median among the baselines, over seeds 0 to 9.
"""

import tomllib
from pathlib import Path

import cyclopts
import numpy as np
from timing import report

import zerosum as zs

ROOT = Path(__file__).parent.parent
# The figure that answers each study's question, and the measure in its table.
STUDIES = {
    "tabular": ("nash_conv", "episodes_to_target"),
    "unseen": ("nash_conv", "episodes_to_target"),
    "regret": ("regret", None),
    "dimension": ("regret_by_dimension", None),
    "aoe_epsilon": ("episodes_by_epsilon", None),
    "aoe_rank": ("episodes_by_rank", None),
    "states": ("nash_conv_by_states", "nash_conv"),
    "depth": ("episodes_to_target_by_horizon", "episodes_to_target"),
}


def main(
    *names: str,
    out: Path = ROOT / "runs",
    rerun: tuple[str, ...] = (),
    workers: int | None = None,
):
    """Run the shipped studies.

    Parameters
    ----------
    names
        The studies; by default all.
    out
        Holds a folder for each study.
    rerun
        The label of a learner to run afresh, in the studies that have it.
    """
    for name in names or STUDIES:
        (figure, measure), study = STUDIES[name], ROOT / "studies" / f"{name}.toml"
        labels = {entry["label"] for entry in tomllib.loads(study.read_text())["learners"]}
        results = zs.sweep(study, out / name, workers=workers, rerun=list(labels & {*rerun}))
        if results.failures:
            raise SystemExit("\n".join(results.failure_lines()))
        print(f"{results.title}\n{out / name / figure}.png\n")
        if measure:
            rows = table(results.groups, measure)
            text = (
                compared(results.groups, rows) if name in ("tabular", "unseen") else markdown(rows)
            )
            print(text, end="\n\n")


def table(groups, measure):
    """A row for each game, and a column for each learner."""
    rows = {}
    for group in groups:
        options = [f"{axis.partition('.')[2]} {value:,}" for axis, value in group.axes.items()]
        row = rows.setdefault(group.name("game"), {"game": ", ".join(options) or group.game})
        row[group.learner] = group.shown(measure)
    return list(rows.values())


def compared(groups, rows):
    """The table with each game's target and ratio, and the two figures that sum it up."""
    rng, ratios = np.random.default_rng(0), []
    for row in rows:
        own = [group for group in groups if group.game == row["game"]]
        needed = {group.learner: medians(group.samples("episodes_to_target"), rng) for group in own}
        ratios.append(needed.pop("default") / np.min([*needed.values()], axis=0))
        row |= {"game": f"{row['game']}, {own[0].target:g}", "ratio": f"{ratios[-1][0]:.2f}"}
    with np.errstate(divide="ignore", invalid="ignore"):
        (mean, *resampled), worst = np.exp(np.log(ratios).mean(axis=0)), np.max(ratios, axis=0)[0]
    interval = "no interval, as some runs never reach their target"
    if np.isfinite(resampled).all():
        interval = "a 95% interval of {:.2f} to {:.2f}".format(
            *np.quantile(resampled, [0.025, 0.975])
        )
    report("episodes over the best baseline's, geometric mean", mean, "x", most=0.5)
    report("episodes over the best baseline's, worst game", worst, "x", most=1.1)
    return (
        f"{markdown(rows)}\n\nThe geometric mean of the ratios is **{mean:.3f}**, "
        f"and the worst ratio is **{worst:.2f}**.\nResampling the seeds gives the mean {interval}."
    )


def medians(samples, rng):
    """Of the samples themselves, and then of 2,000 resamplings."""
    return np.median([samples, *rng.choice(samples, (2000, len(samples)))], axis=1)


def markdown(rows):
    header = list(rows[0])
    cells = [header, ["---"] * len(header), *([row.get(key, "") for key in header] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    cyclopts.run(main)
