"""Games, policies and values as rows for a spreadsheet."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from zerosum.errors import InputError, TooLargeError
from zerosum.games import END, SEAT_NAMES, Labels, Playable, Policy, TablePolicy
from zerosum.games.ragged import sum_by
from zerosum.interop.files.gambit import nfg_text
from zerosum.interop.files.layout import VERSION, VERSION_COLUMN
from zerosum.interop.files.lotteries import lottery_text
from zerosum.interop.files.names import DISCOUNT_ROW, names_of
from zerosum.planning import Solution
from zerosum.planning.stages import strategies_of

MAX_ROWS = 1_048_574  # with the header and the discounts, as many as a spreadsheet opens

Row = Sequence[Any]


def game_rows(game: Playable) -> Iterator[Row]:
    """The horizon and the start get columns of their own, which sgamesolver ignores."""
    table = game.table
    check_rows("game", len(table.lottery), MAX_ROWS)
    names, actions = _node_names(game), [_names(own) for own in game.spec.actions]
    playable = np.append(np.diff(table.cell_offsets) > 0, False)

    def listing(nodes: Any, chances: Any) -> str:
        kept = playable[nodes] & (nodes != END)  # the others are met only at the horizon
        merged, places = np.unique(nodes[kept], return_inverse=True)
        chances = sum_by(places, chances[kept]).clip(0, 1)
        return lottery_text(zip([names[n] for n in merged], chances.tolist(), strict=True))

    lotteries, leads_to = table.lotteries, {}
    check_rows("game", int(np.diff(lotteries.offsets)[table.lottery].sum()) // 20, MAX_ROWS)
    for number in np.unique(table.lottery).tolist():
        entries = slice(lotteries.offsets[number], lotteries.offsets[number + 1])
        leads_to[number] = listing(lotteries.successors[entries], lotteries.probabilities[entries])
    yield (
        "state",
        "a_max",
        "a_min",
        "u_max",
        "u_min",
        "to_state",
        "horizon",
        "start",
        VERSION_COLUMN,
    )
    start = listing(table.start, table.start_probabilities)
    yield DISCOUNT_ROW, "", "", game.discount, game.discount, "", game.horizon, start, VERSION
    cells = zip(table.mean_rewards.tolist(), table.lottery.tolist(), strict=True)
    for node, name in enumerate(names):
        columns = [actions[1][code] for code in table.legal[1].row(node).tolist()]
        for code in table.legal[0].row(node).tolist():
            for b, (reward, lottery) in zip(columns, cells, strict=False):
                paid = _short(reward), _short(0.0 - reward)
                yield name, actions[0][code], b, *paid, leads_to[lottery], "", "", ""


def game_nfg(game: Playable) -> str:
    table = game.table
    if game.spec.steps != 1 or len(table.start) != 1:
        raise InputError("a Gambit file holds a game of one move from one state: write a .csv")
    listings = [listing.row(int(table.start[0])).tolist() for listing in table.legal]
    labels = [
        _names(own, listing) for own, listing in zip(game.spec.actions, listings, strict=True)
    ]
    payoffs = table.mean_rewards[table.cells_of(table.start)].reshape(len(listings[0]), -1)
    return nfg_text(game.name, labels, payoffs)


def policy_rows(
    game: Playable | None, policies: Sequence[Policy], most: int = MAX_ROWS
) -> list[Row]:
    """One row for each action that is played."""
    rows: list[Row] = []
    for policy in policies:
        layers = _asked(game, policy, most) if is_known(game) else _stored(policy)
        for step, states, actions, codes, sizes, played, chances in layers:
            check_rows("policy", len(rows) + len(played), most)
            state_names, action_names = _names(states, codes.tolist()), _names(actions)
            owners = np.repeat(np.arange(len(codes)), sizes).tolist()
            rows += [
                (SEAT_NAMES[policy.seat], step, state_names[owner], action_names[action], _short(p))
                for owner, action, p in zip(owners, played.tolist(), chances.tolist(), strict=True)
            ]
    return versioned(("player", "step", "state", "action", "probability"), rows)


def is_known(game: Playable | None) -> bool:
    """Whether all of the game's states can be listed, and that within a minute or so."""
    if game is not None and game.known:
        with suppress(TooLargeError):
            return not game.schedule().vast
    return False


def _asked(game: Any, policy: Policy, most: int) -> Iterator[tuple[Any, ...]]:
    schedule = game.schedule(stepwise=not policy.stationary)
    if schedule.blocks_of is not None:  # even its first block takes a pass over the levels
        check_rows("policy", len(game.spec.states), most)
    blocks, count = [], 0
    for step, block in schedule.blocks():
        if not block.chance:
            blocks.append((step, block))
            check_rows("policy", count := count + len(block.nodes), most)
    spec = game.spec
    for step, block in reversed(blocks):
        listing, chances = block.legal[policy.seat], strategies_of(policy, spec, block, step)
        sizes = np.add.reduceat(chances > 0, listing.offsets[:-1], dtype=np.int64)
        support = listing.values[chances > 0], chances[chances > 0]
        shown = None if schedule.steps in (None, 1) else step
        yield shown, spec.states, spec.actions[policy.seat], block.codes, sizes, *support


def _stored(policy: Policy) -> Iterator[tuple[Any, ...]]:
    if not isinstance(policy, TablePolicy):
        raise InputError(
            f"a {type(policy).__name__} has no table unless the game's states are known"
        )
    for step, layer in sorted(policy.layers.items()):
        labels = policy.states, policy.spec.actions[policy.seat]
        strategies = np.diff(layer.offsets), layer.actions, layer.probabilities
        yield None if policy.stationary else step, *labels, layer.index.codes, *strategies


def value_rows(solution: Solution, most: int = MAX_ROWS) -> list[Row]:
    check_rows("game", sum(len(values) for _, values in solution.values.values()), most)
    timed = not solution.max_policy.stationary and solution.game.horizon != 1
    rows = [
        (step if timed else None, name, _short(value))
        for step, (index, values) in sorted(solution.values.items())
        for name, value in zip(
            _names(solution.max_policy.states, index.codes.tolist()), values.tolist(), strict=True
        )
    ]
    return versioned(("step", "state", "value"), rows)


def versioned(header: Row, rows: Sequence[Row]) -> list[Row]:
    """With the header and the version, and without the steps if there are none."""
    at = header.index("step")
    table = [(*header, VERSION_COLUMN), *((*row, VERSION) for row in rows[:1])]
    table += [(*row, None) for row in rows[1:]]
    if any(row[at] is not None for row in rows):
        return list(table)
    return [(*row[:at], *row[at + 1 :]) for row in table]


def _node_names(game: Playable) -> list[str]:
    table, names = game.table, _names(game.spec.states)
    if table.steps is None:
        return [names[code] for code in table.codes.tolist()]
    pairs = zip(table.codes.tolist(), table.steps.tolist(), strict=True)
    return [f"{names[code]} at step {step}" for code, step in pairs]


def _names(labels: Labels, codes: Sequence[int] | None = None) -> list[str]:
    return names_of(map(labels.key_of, range(len(labels)) if codes is None else codes))


def _short(number: float) -> float | int:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def check_rows(what: str, count: int, most: int) -> None:
    if count > most:
        raise TooLargeError(f"the {what} is too large for a spreadsheet of {most:,} rows")
