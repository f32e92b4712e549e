"""A study as users write it, checked and spread into its runs.

Every name is checked before anything runs. A value that a learner rejects fails that learner's runs
alone. A study holds at most 100,000 runs. Its keys are:

- `games`, `learners`: lists of names, or of tables with the keys below.
- `seeds`: a count from seed 0 up, or a list; 10 by default.
- `target`: a NashConv. A run has reached it once it has stayed below it for half as many episodes
  again, and `stop_at_target` ends the run there.
- `plots`: more plots. `x` is an axis, as `game.OPTION` or `learner.OPTION`; `y` is
  `episodes_to_target`, `episodes`, `nash_conv` or `regret`; `x_scale` is `log` or `linear`.
- `episodes`, `steps`, `seconds`, `hypotheses`, `replan`, `record`, `regret`, `score` and
  `failure_probability`: passed to every `learn`. Here `record` defaults to 0.1.
- `title` heads the report, and `version` is that of this format, 1.

A game has `game`, which names it, with files relative to the study's folder. It may have its own
`label`, `target` and `episodes`. `seed = "run"` draws a game from each run's seed. Any other key,
`steps` included, is an option of the game.

A learner has `algorithm`, and may have a `label`, the labels of the `games` that it plays, and
settings for one game in `per_game.LABEL`. Any other key is an option of the algorithm, or a setting
of `learn` but `warm_start`, `workers` and `scheduler`. The most specific setting wins: `per_game`,
then the learner's, the game's and the study's.

`hypotheses` is a name or "my_file.py:name". If that is a function, it is passed those of the game's
options that it names. A study given as a dict also takes classes and objects themselves.
"""

import inspect
import itertools
import math
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from zerosum.api.learning import learn
from zerosum.errors import InputError
from zerosum.games.spec import check_count, check_number
from zerosum.learners.registry import learner_class, option_names
from zerosum.options import check_names, format_options
from zerosum.storage.settings import describe
from zerosum.studies.trials import GameSource, Trial, from_home

VERSION = 1
MAX_RUNS = 100_000
MEASURES = ("episodes_to_target", "episodes", "nash_conv", "regret")
_STUDY_KEYS = (
    "version",
    "title",
    "seeds",
    "target",
    "stop_at_target",
    "games",
    "learners",
    "plots",
)
_DEFAULTS = {"record": 0.1}  # rows this close say to a tenth when a target was reached
_RUNS_SEED = "run"  # as a game's seed, so that each run draws a game of its own
# Arguments of `learn` that the study itself decides. Its own `target` must be held, not just met.
_OURS = ("game", "algorithm", "seed", "target", "out", "resume", "progress", "options")
_REFUSED = {
    "workers": "give it to the sweep, as --workers or workers=",
    "scheduler": "give it to the sweep, as --scheduler or scheduler=",
    "warm_start": "each of its runs starts afresh, so that they can be compared",
}
_SETTINGS = [x for x in inspect.signature(learn).parameters if x not in (*_OURS, *_REFUSED)]

Entry = dict[str, Any]


@dataclass(frozen=True)
class Study:
    title: str
    trials: list[Trial]
    plots: list[Entry]


class _GameEntry(NamedTuple):
    label: str
    name: str
    target: float | None
    options: Entry
    settings: Entry


class _LearnerEntry(NamedTuple):
    label: str
    settings: dict[str, Entry]  # by the label of each game that it plays


def read_study(source: str | os.PathLike[str] | Mapping[str, Any]) -> Study:
    """From a TOML file, or a dict of the same shape. Every name in it is checked."""
    if isinstance(source, Mapping):
        return _spread(dict(source), Path.cwd(), "Study")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a study is a .toml file or a dict, not {source!r}")
    path = Path(source)
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {error}") from None
    with _at(str(path)):
        return _spread(written, path.resolve().parent, path.stem)


def _spread(written: Entry, home: Path, title: str) -> Study:
    _check_plain(written, "the study")
    if written.get("version", VERSION) != VERSION:
        raise InputError(f"this zerosum reads version {VERSION}, not {written['version']!r}")
    _check_keys("key", written, [*_STUDY_KEYS, *_SETTINGS])
    shared = _DEFAULTS | {key: value for key, value in written.items() if key in _SETTINGS}
    stop = _typed(written.get("stop_at_target", False), bool, "stop_at_target")
    seeds = _seeds(written.get("seeds", 10))
    games = [_game(entry, written.get("target")) for entry in _entries(written, "games", "game")]
    if stop and all(game.target is None for game in games):
        raise InputError("stop_at_target needs a target")
    learners = [
        _learner(entry, games, shared, home) for entry in _entries(written, "learners", "algorithm")
    ]
    _check_size(games, learners, len(seeds))

    trials = []
    for game in games:
        players = [learner for learner in learners if game.label in learner.settings]
        for options, game_axes in _combinations(game.options):
            with _at(f"game {game.label!r}"):
                sources = _sources(game, options, seeds, home)
            for learner in players:
                for settings, learner_axes in _combinations(learner.settings[game.label]):
                    with _at(f"learner {learner.label!r}"):
                        read = sources[0].check_settings(settings, scored=game.target is not None)
                    trials += [
                        Trial(
                            game.label, game_axes, learner.label, learner_axes, seed,
                            game.target, stop, source, settings, read,
                        )
                        for seed, source in zip(seeds, sources, strict=True)
                    ]  # fmt: skip
    _check_distinct(trials)
    plots = [_plot(entry, trials) for entry in _typed(written.get("plots", []), list, "plots")]
    return Study(_typed(written.get("title", title), str, "title"), trials, plots)


def _sources(
    game: _GameEntry, options: Entry, seeds: Sequence[int], home: Path
) -> list[GameSource]:
    """One for each seed."""
    check = partial(GameSource.check, game.name, home=home, scored=game.target is not None)
    if options.get("seed") == _RUNS_SEED:
        return [check(options | {"seed": seed}) for seed in seeds]
    return [check(options)] * len(seeds)


def _entries(written: Entry, key: str, name: str) -> list[Entry]:
    """Each is a table, or only the name."""
    listed = written.get(key)
    if not isinstance(listed, list) or not listed:
        raise InputError(f"{key} must be a list of at least one name or table")
    entries = [dict(entry) if isinstance(entry, dict) else {name: entry} for entry in listed]
    for entry in entries:
        if name not in entry:
            raise InputError(f"each of {key} needs the key {name!r}; one has {', '.join(entry)}")
        named = describe(entry[name]) if name == "algorithm" else entry[name]
        _typed(entry.setdefault("label", _typed(named, str, name)), str, "label")
    return entries


def _game(entry: Entry, target: Any) -> _GameEntry:
    label, name, target = entry.pop("label"), entry.pop("game"), entry.pop("target", target)
    if target is not None:
        with _at(f"game {label!r}"):
            target = check_number("target", target)
    settings = {"episodes": entry.pop("episodes")} if "episodes" in entry else {}
    return _GameEntry(label, name, target, entry, settings)


def _learner(entry: Entry, games: list[_GameEntry], shared: Entry, home: Path) -> _LearnerEntry:
    label, labels = entry.pop("label"), [game.label for game in games]
    with _at(f"learner {label!r}"):
        played = _typed(entry.pop("games", labels), list, "games")
        per_game = _typed(entry.pop("per_game", {}), dict, "per_game")
        check_names("game", played, labels)
        check_names("game in per_game", per_game, played)
        if not played:
            raise InputError("games is empty")
        kind = learner_class(from_home(entry["algorithm"], "algorithm", home))[1]
        known = [*option_names(kind, entry), *_SETTINGS]
        _check_keys("key", entry, ["algorithm", "label", "games", "per_game", *known])
        for game, own in per_game.items():
            _check_keys(f"key for {game}", _typed(own, dict, f"per_game.{game}"), known)
    if not kind.takes_hypotheses:
        shared = {key: value for key, value in shared.items() if key != "hypotheses"}
    settings = {
        game.label: shared | game.settings | entry | per_game.get(game.label, {})
        for game in games
        if game.label in played
    }
    return _LearnerEntry(label, settings)


def _check_keys(what: str, table: Entry, known: list[str]) -> None:
    for key in table:
        if key in _REFUSED:
            raise InputError(f"a study takes no {key}: {_REFUSED[key]}")
    check_names(what, table, known)


def _seeds(seeds: Any) -> Sequence[int]:
    if not isinstance(seeds, list):
        return range(check_count("seeds", seeds, most=MAX_RUNS))
    listed = [check_count("a seed", seed, least=0) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise InputError("seeds must be a count, or a list of different seeds")
    return listed


def _plot(entry: Any, trials: list[Trial]) -> Entry:
    with _at("plots"):
        check_names("key", _typed(entry, dict, "each plot"), ["x", "y", "x_scale"])
        plot = {"x": None, "y": None, "x_scale": "log", **entry}
        axes = [trial.axes() for trial in trials]
        check_names("axis for x", [plot["x"]], sorted({name for own in axes for name in own}))
        check_names("measure for y", [plot["y"]], MEASURES)
        check_names("x_scale", [plot["x_scale"]], ["log", "linear"])
        if plot["y"] == "episodes_to_target" and all(trial.target is None for trial in trials):
            raise InputError("episodes_to_target needs a target")
        for value in (own[plot["x"]] for own in axes if plot["x"] in own):
            if check_number(plot["x"], value, -math.inf) <= 0 and plot["x_scale"] == "log":
                raise InputError(f'{plot["x"]} is {value}: set x_scale = "linear"')
    return plot


def _combinations(table: Entry) -> Iterator[tuple[Entry, Entry]]:
    """Each list is an axis. Every choice on the axes, as the whole table and on its own."""
    axes = {key: values for key, values in table.items() if isinstance(values, list)}
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        yield table | chosen, chosen


def _check_size(games: list[_GameEntry], learners: list[_LearnerEntry], seeds: int) -> None:
    def size(table: Entry) -> int:
        if empty := [key for key, values in table.items() if values == []]:
            raise InputError(f"{empty[0]} is an empty list")
        return math.prod(len(values) for values in table.values() if isinstance(values, list))

    runs = 0
    for game in games:
        played = [own.settings[game.label] for own in learners if game.label in own.settings]
        if not played:
            raise InputError(f"no learner plays the game {game.label!r}")
        runs += seeds * size(game.options) * sum(map(size, played))
    if runs > MAX_RUNS:
        raise InputError(f"{runs:,} runs pass the limit of {MAX_RUNS:,}: split the study")


def _check_distinct(trials: list[Trial]) -> None:
    seen = set()
    for trial in trials:
        row = trial.game, trial.learner, format_options(trial.axes()), trial.seed
        if row in seen:
            raise InputError(
                f"{trial.learner!r} on {trial.game!r} is listed twice: remove one, or give each "
                "a label"
            )
        seen.add(row)


def _check_plain(value: Any, name: str) -> None:
    """Plain values name a run for good, so that a study can be resumed.

    A learner or a function class may also be an object, which goes by a digest of its code.
    """
    if name in ("algorithm", "hypotheses") and not isinstance(value, list | dict):
        return
    if isinstance(value, dict):
        for key, item in value.items():
            _check_plain(item, _typed(key, str, "a key"))
    elif isinstance(value, list):
        for item in value:
            learner = name == "learners" and isinstance(item, type)
            _check_plain(item, "algorithm" if learner else f"a list of {name}")
    elif not isinstance(value, str | int | float | None):
        raise InputError(
            f"{name} holds a {type(value).__name__}, but a study takes only numbers, text, lists "
            "and tables. Name a game or class of your own as my_file.py:name"
        )


def _typed(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        wanted = {bool: "true or false", str: "text", list: "a list", dict: "a table"}[kind]
        raise InputError(f"{name} must be {wanted}, not {value!r}")
    return value


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
