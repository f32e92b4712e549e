"""Gambit's strategic-form files, in the payoff form and the outcome form.

There must be two players, whose payoffs have a constant sum, and the first is max. A label that is
empty or repeated gets its position, counted from 1.
"""

import re
from itertools import islice

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import InputError
from zerosum.games import Game
from zerosum.interop.files.building import (
    check_constant_sum,
    distinct_labels,
    matrix_game,
    with_players,
)
from zerosum.interop.files.names import quoted, text_of, unquoted
from zerosum.interop.files.numbers import read_numbers
from zerosum.interop.files.options import Options
from zerosum.interop.files.sheets import check_cells

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}"]|[^\s{}",]+', re.DOTALL)


class _Tokens:
    def __init__(self, text: str) -> None:
        self.text, self.items, self.at = text, _TOKEN.findall(text), 0

    def peek(self) -> str:
        return self.items[self.at] if self.at < len(self.items) else ""

    def where(self, at: int) -> str:
        token = next(islice(_TOKEN.finditer(self.text), at, None), None)
        before = self.text[: token.start()] if token else self.text.rstrip()
        return f"line {len((before + '.').splitlines())}"

    def take(self, pattern: str, expected: str) -> str:
        token = self.peek()
        if not re.fullmatch(pattern, token, re.IGNORECASE | re.DOTALL):
            found = repr(token[:40]) if token else "the end of the file"
            raise InputError(f"{self.where(self.at)}: expected {expected}, not {found}")
        self.at += 1
        return token

    def skip(self, token: str) -> bool:
        found = self.peek() == token
        self.at += found
        return found

    def label(self) -> str:
        return text_of(unquoted(self.take('".*"', "a label in quotes")))

    def labels(self) -> list[str]:
        self.take("{", "{")
        labels = []
        while not self.skip("}"):
            labels.append(self.label())
        return labels

    def numbers(self, places: list[int] | range) -> Floats:
        cells = np.array([self.items[at] for at in places], dtype=object)
        return read_numbers(cells, lambda at: self.where(places[at]))

    def rest(self, needed: int, what: str) -> range:
        places = range(self.at, len(self.items))
        if len(places) != needed:
            raise InputError(f"{needed:,} {what} needed, {len(places):,} found")
        return places


def read_nfg(text: str, options: Options) -> Game:
    tokens = _Tokens(text)
    tokens.take("NFG", "NFG, the start of a Gambit file")
    tokens.take("1", "the version 1")
    tokens.take("[RD]", "R or D")
    tokens.label()
    players = tokens.labels()
    if len(players) != 2:
        raise InputError(f"the game has {len(players)} players, not 2")
    labels, (rows, columns) = _strategies(tokens)
    if tokens.peek().startswith('"'):
        tokens.label()
    if tokens.skip("{"):
        pairs = _outcome_form(tokens, rows * columns)
    else:
        pairs = tokens.numbers(tokens.rest(2 * rows * columns, "payoffs")).reshape(-1, 2)
    first, second = map(distinct_labels, labels or ([""] * rows, [""] * columns))

    def where(at: int) -> str:  # the first player's strategy varies fastest
        return f"row {first[at % rows]!r}, column {second[at // rows]!r}"

    notes = [f"Max is {players[0]!r} and min is {players[1]!r}."] if all(players) else []
    check_constant_sum(pairs[:, 0], pairs[:, 1], where, notes)
    game = matrix_game(pairs[:, 0].reshape(columns, rows).T, (first, second), options, notes)
    return with_players(game, players)


def _strategies(tokens: _Tokens) -> tuple[list[list[str]], list[int]]:
    """Both players' labels, if the file gives any, and their counts."""
    tokens.take("{", "{ and the strategies")
    labels = [tokens.labels(), tokens.labels()] if tokens.peek() == "{" else []
    counts = list(map(len, labels)) or [
        int(tokens.take("[0-9]{1,30}", "a count of strategies")) for _ in range(2)
    ]
    tokens.take("}", "} after two players' strategies")
    if not all(counts):
        raise InputError("each player needs at least one strategy")
    check_cells(counts[0] * counts[1])
    return labels, counts


def _outcome_form(tokens: _Tokens, cells: int) -> Floats:
    places = []
    while tokens.skip("{"):
        tokens.label()
        places += [tokens.at, tokens.at + 1]
        tokens.take("[^{}]+", "a payoff")
        tokens.take("[^{}]+", "a second payoff")
        tokens.take("}", "} after an outcome's two payoffs")
    tokens.take("}", "} after the outcomes")
    outcomes = np.concatenate([[0.0, 0.0], tokens.numbers(places)]).reshape(-1, 2)  # 0 pays nothing
    rest = tokens.rest(cells, "outcome numbers")
    chosen = tokens.numbers(rest)
    if (bad := (chosen % 1 != 0) | (chosen < 0) | (chosen >= len(outcomes))).any():
        at = rest[int(bad.argmax())]
        raise InputError(
            f"{tokens.where(at)}: there is no outcome {tokens.items[at]}, "
            f"as the file lists {len(outcomes) - 1}"
        )
    return outcomes[chosen.astype(np.int64)]


def nfg_text(title: str, labels: list[list[str]], payoffs: Floats) -> str:
    """The payoff form of a zero-sum matrix."""
    strategies = " ".join("{ " + " ".join(map(quoted, own)) + " }" for own in labels)
    numbers = "\n".join(
        " ".join(f"{_plain(x)} {_plain(0.0 - x)}" for x in column) for column in payoffs.T.tolist()
    )
    return f'NFG 1 R {quoted(title)} {{ "max" "min" }}\n{{ {strategies} }}\n""\n\n{numbers}\n'


def _plain(number: float) -> str:
    return repr(number).removesuffix(".0").replace("e+", "e")
