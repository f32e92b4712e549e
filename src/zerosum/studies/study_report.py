"""The files made from a study's runs: tidy tables, plots, and a page that shows them.

- `summary.csv`: for each game, learner and setting, medians over seeds with their intervals, and
  how many seeds reached the target.
- `runs.csv`: where each run ended, its episodes to the target, and its bounds.
- `curves.csv`: each row of each run's history.
- `failures.csv`: each failed run with its traceback; absent if none failed.
- `nash_conv`, `regret` and each of `plots`, as .png and .pdf; and `report.html`.
- `manifest.json` and `runs/`: the saved runs, as versioned JSON.

An interval holds the true median with 95% probability, whatever the distribution. With fewer than
six seeds it is their range. A run that misses the target counts as the slowest. A run that has
stopped keeps its last NashConv, and a curve ends once half its runs have stopped. A slope is the
power of x fitted to the medians; for regret against episodes, over the last decade.
"""

import base64
import io
import os
from pathlib import Path

from zerosum.display.pages import render
from zerosum.storage.text import records_text
from zerosum.studies.results import Results
from zerosum.studies.study_folder import StudyFolder

PAGE = "report.html"
_TEMPLATE = """{% extends "page.html" %}
{% block title %}{{ results.title }}{% endblock %}
{% block body %}
<h1>{{ results.title }}</h1>
{% if results.unfinished %}<p>Unfinished runs: {{ results.unfinished }}.</p>{% endif %}
{% for line in results.failure_lines() %}<p><b>Failed:</b> {{ line }}</p>{% endfor %}
<p class="note">Medians over seeds, with 95% intervals (the range, for fewer than six seeds).
A target is reached once NashConv has stayed below it for half as many episodes again; an
open triangle marks a median that never did. A slope is a power fitted to the medians: for regret
against episodes, over the last decade.</p>
{% for name, data in pictures.items() %}
<div><img alt="{{ name }}" src="data:image/png;base64,{{ data }}"></div>
{% endfor %}
{% for game, table in results.tables().items() %}
<h2>{{ game }}</h2>
<table>
{% for row in table %}{% set tag = "th" if loop.first else "td" %}
<tr>{% for cell in row %}<{{ tag }}>{{ cell }}</{{ tag }}>{% endfor %}</tr>
{% endfor %}
</table>
{% endfor %}
{% endblock %}
"""


def write_study_report(folder: str | os.PathLike[str]) -> Path:
    """Write the tables and plots again from the runs finished so far. Returns the page."""
    opened = StudyFolder(folder)
    write_results(opened.read(), opened)
    return opened.path / PAGE


def write_results(results: Results, folder: StudyFolder) -> None:
    from matplotlib import rc_context

    from zerosum.studies.figures import STYLE, figures

    for name in ("summary", "runs", "curves", "failures"):
        if records := getattr(results, name):
            folder.write_text(f"{name}.csv", records_text(records))
        else:
            folder.remove(f"{name}.csv")
    pictures = {}
    with rc_context(STYLE):
        for name, figure in figures(results):
            figure.savefig(png := io.BytesIO(), format="png")
            pictures[name] = base64.b64encode(png.getvalue()).decode()
            with folder.writing(f"{name}.png") as file:
                file.write(png.getvalue())
            figure.set_layout_engine("none")  # laying out is most of the cost, and is done
            with folder.writing(f"{name}.pdf") as file:
                figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    folder.write_text(PAGE, render(_TEMPLATE, results=results, pictures=pictures))
