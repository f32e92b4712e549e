"""match."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import zerosum as zs
from zerosum.cli.arguments import (
    NO_OPTIONS,
    Average,
    GameName,
    GameOptions,
    Json,
    LearnedWith,
    Lookahead,
)
from zerosum.cli.output import print_figures, print_json, print_table, progress_bar, working

if TYPE_CHECKING:
    from zerosum.evaluation.matches import Episode

_MOST_MOVES, _WIDEST_STATE = 30, 100  # that are printed; --json has them all


def match(
    game: GameName,
    max_policy: str,
    min_policy: str | None = None,
    /,
    *,
    episodes: int | None = None,
    seed: int = 0,
    average: Average = False,
    render: Path | None = None,
    lookahead: Lookahead = None,
    learned_with: LearnedWith = None,
    json: Json = False,
    options: GameOptions = NO_OPTIONS,
) -> None:
    """Play two policies against each other, and show an episode.

    With --json it prints mean, low, high, exact, played and three episodes.

    Parameters
    ----------
    max_policy
        A folder written with --out, a policy's .csv file, "uniform", or my_policy.py:name.
    min_policy
        The same for min; by default from the same source as max's.
    episodes
        Sample so many, even where the return could be exact.
    seed
        The same seed repeats the episodes.
    render
        A new .gif file for the episode.
    """
    from zerosum.api.matching import policy_of
    from zerosum.api.searching import saved_lookahead
    from zerosum.results.opening import own_code

    sources = max_policy, min_policy or max_policy
    with working(), progress_bar("playing"):
        loaded, reading = options.load(game), own_code(learned_with)
        pair = [
            policy_of(source, loaded, seat, encoding=options.encoding, **reading)
            for seat, source in enumerate(sources)
        ]
        if lookahead is not None:
            for source in {x for x in sources if Path(x).is_dir()} or sources:
                both = saved_lookahead(source, loaded, lookahead, **reading)
                pair = [both[seat] if x == source else pair[seat] for seat, x in enumerate(sources)]
        result = zs.match(
            loaded, *pair, episodes=episodes, seed=seed, average=average, render=render
        )
    if json:
        shown = [_as_json(episode) for episode in result.episodes]
        written = {} if render is None else {"file": str(render)}
        print_json({**vars(result), "episodes": shown, **written}, loaded)
        return
    figures: dict[str, Any] = {"average" if average else "exact_return": result.mean}
    if not result.exact:
        interval = result.low, result.high
        figures = {"mean_return": result.mean, "interval": interval, "episodes": result.played}
    print_figures(f"{sources[0]} against {sources[1]} on {loaded.name}", figures, loaded)
    if not result.exact and result.low == result.high:
        print("Every episode returned the same, so the interval says nothing of rarer ones.")
    _print_episode(result.episodes[0], loaded.drawing)
    if render is not None:
        print(f"\nWrote {render}")


def _print_episode(episode: "Episode", drawing: Any) -> None:
    from zerosum.display.terminal import action_text, state_in_words

    rows: list[tuple[Any, ...]] = []
    for step, state, a, b, reward in episode:
        text = "; ".join(state_in_words(drawing, state).splitlines())
        text = text if len(text) <= _WIDEST_STATE else f"{text[:_WIDEST_STATE]}..."
        rows.append((step, text, action_text(drawing, 0, a), action_text(drawing, 1, b), reward))
    if len(rows) > _MOST_MOVES:
        rows[_MOST_MOVES // 2 : -_MOST_MOVES // 2] = [("...",)]
    print()
    title = f"An episode, in which max's return was {episode.total:.6g}"
    print_table(rows, ("step", "state", "max", "min", "reward"), title)


def _as_json(episode: "Episode") -> dict[str, Any]:
    moves = [{name: _plain(x) for name, x in move._asdict().items()} for move in episode]
    return {"moves": moves, "total": episode.total, "last_state": _plain(episode.last_state)}


def _plain(value: Any) -> Any:
    """Numbers, text, lists and dictionaries. Anything else is given as it prints."""
    from zerosum.games.states.structure import parts_of

    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if (parts := parts_of(value)) is not None:
        return {str(name): _plain(part) for name, part in parts.items()}
    return value if value is None or isinstance(value, int | float | str) else str(value)
