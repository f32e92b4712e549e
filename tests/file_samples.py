"""Small files for the tests of readers and writers, and a plain description of any game."""

import csv
import io
import json
from pathlib import Path

import openpyxl

import zerosum as zs

FAULTS = {
    case["id"]: case
    for case in json.loads((Path(__file__).parent / "cases/faults.json").read_text())
}

TABLE = """\
state,a_inspector,a_firm,u_inspector,u_firm,to_state
delta,,,0.9,0.9,
trusted,audit,comply,-1.5,1.5,trusted
trusted,audit,cheat,1250.25,-1250.25,watched
trusted,wait,comply,0,0,trusted
trusted,wait,cheat,-3,3,"trusted: 0.75, watched: 0.25"
watched,audit,comply,-0.5,0.5,"trusted: 0.5, watched: 0.5"
watched,audit,cheat,8,-8,watched: 0.4
watched,wait,comply,0,0,trusted
watched,wait,cheat,-2.125,2.125,
"""
MOVES = {
    ("trusted", "audit", "comply"): (-1.5, {"trusted": 1}),
    ("trusted", "audit", "cheat"): (1250.25, {"watched": 1}),
    ("trusted", "wait", "comply"): (0, {"trusted": 1}),
    ("trusted", "wait", "cheat"): (-3, {"trusted": 0.75, "watched": 0.25}),
    ("watched", "audit", "comply"): (-0.5, {"trusted": 0.5, "watched": 0.5}),
    ("watched", "audit", "cheat"): (8, {"watched": 0.4}),
    ("watched", "wait", "comply"): (0, {"trusted": 1}),
    ("watched", "wait", "cheat"): (-2.125, {}),
}
MATRIX = ",Low,High,Wait\nAudit,-1.5,4000,0.25\nTrust,2,-3,1\n"
PAYOFFS = [[-1.5, 4000, 0.25], [2, -3, 1]]
NFG = FAULTS["nfg-null-outcome"]["input"]["text"]


def written(folder, content, name="game.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def text_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    """Cells that are numbers are stored as numbers."""

    def stored(cell):
        try:
            return float(cell)
        except (TypeError, ValueError):
            return cell or None

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([stored(cell) for cell in row])
    return book


def saved(folder, book):
    book.save(folder / "game.xlsx")
    return folder / "game.xlsx"


def moves_of(game):
    """{(state, a, b): (reward, {next state: probability})}, to 12 decimals."""
    table, spec, moves = game.table, game.spec, {}
    lotteries, cells = table.lotteries, iter(range(len(table.lottery)))
    for node, code in enumerate(table.codes):
        for a in table.legal[0].row(node):
            for b in table.legal[1].row(node):
                cell = next(cells)
                entries = range(*lotteries.offsets[table.lottery[cell] :][:2])
                successors = {
                    spec.states[table.codes[to]]: round(float(lotteries.probabilities[at]), 12)
                    for at in entries
                    if (to := lotteries.successors[at]) >= 0
                }
                key = spec.states[code], spec.actions[0][a], spec.actions[1][b]
                moves[key] = round(float(table.mean_rewards[cell]), 12), successors
    return moves


def matrix_of(game):
    """The payoffs and both players' labels."""
    rows, columns = map(list, game.spec.actions)
    return game.table.rewards.reshape(len(rows), -1).tolist(), rows, columns


def load(folder, content, name="game.csv", **options):
    return zs.load(written(folder, content, name), **options)
