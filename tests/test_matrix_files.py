"""Payoff matrices in spreadsheets and Gambit files."""

import datetime
import re

import pandas as pd
import pytest
from file_samples import FAULTS, MATRIX, NFG, PAYOFFS, load, matrix_of, rows_of, saved, workbook

import zerosum as zs

ROWS, COLUMNS = ["Audit", "Trust"], ["Low", "High", "Wait"]
TWO, THREE = ["1", "2"], ["1", "2", "3"]
BARE = "-1.5,4000,0.25\n2,-3,1\n"
BIDS = ",10,20,30\n5,-1.5,4000,0.25\n7,2,-3,1\n"

LAYOUTS = {
    "labels": (MATRIX, ROWS, COLUMNS),
    "a corner": ("Inspector" + MATRIX, ROWS, COLUMNS),
    "no corner, as in R": (MATRIX[1:], ROWS, COLUMNS),
    "no labels": (BARE, TWO, THREE),
    "spaces": (BARE.replace(",", "   "), TWO, THREE),
    "a title without labels": ("Payoffs in 2024\n" + BARE, TWO, THREE),
    "row labels": (MATRIX.partition("\n")[2], ROWS, THREE),
    "row labels on the right": (
        "Low,High,Wait,\n-1.5,4000,0.25,Audit\n2,-3,1,Trust\n",
        ROWS,
        COLUMNS,
    ),
    "pandas' row numbers": (
        ",who,Low,High,Wait\n0,Audit,-1.5,4000,0.25\n1,Trust,2,-3,1\n",
        ROWS,
        COLUMNS,
    ),
    "column labels": ("Low,High,Wait\n" + BARE, TWO, COLUMNS),
    "numbers as labels": (BIDS, ["5", "7"], ["10", "20", "30"]),
    "numbers as labels, and a corner": ("bid" + BIDS, ["5", "7"], ["10", "20", "30"]),
    "both players in the corner": (
        MATRIX.replace(",Low,High,Wait", "guard \\ thief,1,2,3"),
        ROWS,
        THREE,
    ),
    "players' names": (
        ",,Firm,,\n,,Low,High,Wait\nInspector,Audit,-1.5,4000,0.25\n,Trust,2,-3,1\n",
        ROWS,
        COLUMNS,
    ),
    "titles and remarks": (f"Audits\nVersion,2\n\n{MATRIX}\nValue,0.33\n", ROWS, COLUMNS),
    "a column of remarks": (MATRIX.replace("0.25", "0.25,costly"), ROWS, COLUMNS),
    "row minima and column maxima": (
        ",Low,High,Wait,Row min\nAudit,-1.5,4000,0.25,-1.5\nTrust,2,-3,1,-3\n"
        "Column max,2,4000,1,\n",
        ROWS,
        COLUMNS,
    ),
    "an action called Max": (MATRIX.replace("Trust", "Max"), ["Audit", "Max"], COLUMNS),
    "thousands": (";Low;High;Wait\nAudit;\u22121,5;4.000;25%\nTrust;2,0;(3);1\n", ROWS, COLUMNS),
    "both payoffs in a cell": (
        '"-1.5, 1.5","(4000,-4000)","1/4; -1/4"\n"2,-2","-3,3","1, -1"\n',
        TWO,
        THREE,
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(name, tmp_path):
    text, rows, columns = LAYOUTS[name]
    assert matrix_of(load(tmp_path, text)) == (PAYOFFS, rows, columns)


@pytest.mark.parametrize(
    ("text", "payoffs"),
    [
        ("5", [[5]]),
        ("1,2\n", [[1, 2]]),
        ("1\n2\n", [[1], [2]]),
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("1,5;2,5\n3,5;4,125\n", [[1.5, 2.5], [3.5, 4.125]]),
        ("A game,with,titles\n\n1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("1,2\n\n3,4\n", [[1, 2], [3, 4]]),
        (",only\na,1\nb,2\n", [[1], [2]]),
        ('"1,234",0.5\n1.234,½\n', [[1234, 0.5], [1.234, 0.5]]),
        ("0,125;1 234\n1,234;1,5e3\n", [[0.125, 1234], [1.234, 1500]]),
    ],
)
def test_small_matrices(text, payoffs, tmp_path):
    assert matrix_of(load(tmp_path, text))[0] == payoffs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRIX.replace("4000", ""), "row 2, column C: the cell is empty"),
        (MATRIX.replace("-1.5", "x"), "row 2, column B: 'x' is not a number"),
        (MATRIX.replace(",1\n", "\n"), "row 3, column D: the cell is empty"),
        (MATRIX.replace("Trust", "Audit"), "row 3, column A: 'Audit' is repeated from row 2"),
        (MATRIX.replace("Trust", ""), "row 3, column A: the action has no label"),
        (MATRIX + "Forgotten,,,\n", "row 4, column B: the cell is empty"),
        (BARE.replace("-1.5", ""), "row 1, column A: the cell is empty"),
        (BARE.replace("-1.5", "#DIV/0!"), "row 1, column A: '#DIV/0!' is not a number"),
        (BARE.replace("0.25", "1/0"), "row 1, column C: '1/0' is not a number"),
        (BARE.replace("4000", "4_000"), "row 1, column B: '4_000' is not a number"),
        ("1.234;2\n3;4\n", "row 1, column A: '1.234' could be 1.234 or 1234"),
        ("a,1,2,3\nb,4,0,6\n", "row 1, column A: the numbers in this row could be labels"),
        ("bid,x,y\n1,5,0\n2,4,1\n3,0,6\n", "the numbers in this column could be labels"),
        ('"1, -1","2, -2"\n"3, -3","4, 0"\n', "row 2, column B: the payoffs 4 and 0 sum to 4"),
    ],
)
def test_slips_and_doubts_are_refused(text, message, tmp_path):
    with pytest.raises(zs.InputError, match=re.escape(message)):
        load(tmp_path, text)


def test_workbooks_and_dataframes(tmp_path):
    book = workbook(About=[["Audits, 2024"]], Game=[[], *(["", *row] for row in rows_of(MATRIX))])
    assert matrix_of(zs.load(saved(tmp_path, book))) == (PAYOFFS, ROWS, COLUMNS)
    book["Game"]["D4"] = datetime.date(2024, 3, 1)
    with pytest.raises(zs.InputError, match="row 4, column D: '2024-03-01' is a date"):
        zs.load(saved(tmp_path, book))
    frame = pd.DataFrame(PAYOFFS, ROWS, COLUMNS)
    assert matrix_of(zs.load(frame)) == (PAYOFFS, ROWS, COLUMNS)
    assert matrix_of(zs.load(frame.reset_index())) == (PAYOFFS, ROWS, COLUMNS)
    assert matrix_of(zs.load(pd.DataFrame(PAYOFFS))) == (PAYOFFS, ["0", "1"], ["0", "1", "2"])
    unsorted = pd.DataFrame(PAYOFFS, [7, 5], [3, 1, 2])
    assert matrix_of(zs.load(unsorted)) == (PAYOFFS, ["7", "5"], ["3", "1", "2"])


def test_a_horizon_or_a_discount_repeats_the_move(tmp_path):
    for options, value in [({}, 0.25), ({"horizon": 3}, 0.75), ({"discount": 0.5}, 0.5)]:
        assert zs.solve(load(tmp_path, "4,-1\n-2,1\n", **options)).value == pytest.approx(value)


def test_reported_spreadsheet(tmp_path):
    case = FAULTS["spreadsheet-matrix"]
    game, expected = load(tmp_path, case["input"]["text"]), case["expected"]
    assert matrix_of(game) == tuple(expected[k] for k in ("payoff", "row_labels", "column_labels"))
    assert zs.solve(game).value == pytest.approx(expected["value"])


def test_reported_gambit_files(tmp_path):
    game, expected = load(tmp_path, NFG, "a.nfg"), FAULTS["nfg-null-outcome"]["expected"]
    assert matrix_of(game) == (expected["payoff"], ["north", "south"], ["north", "south", "home"])
    assert zs.solve(game).value == pytest.approx(expected["value"])
    short = FAULTS["nfg-wrong-count"]
    with pytest.raises(zs.InputError, match=short["expected"]["error"]):
        load(tmp_path, short["input"]["text"], "a.nfg")


def test_reported_constant_sum(tmp_path):
    given, expected = FAULTS["constant-sum"]["input"], FAULTS["constant-sum"]["expected"]
    pairs = [f"{given['payoff'][a][b]} {given['payoff2'][a][b]}" for b in (0, 1) for a in (0, 1)]
    game = load(tmp_path, 'NFG 1 R "" { "" "" } { 2 2 } ' + " ".join(pairs), "a.nfg")
    report = zs.evaluate(game, "uniform", "uniform")
    assert report.value == pytest.approx(expected["value"])
    assert report.nash_conv == pytest.approx(expected["nash_conv_uniform"])
    assert f"sum to {expected['value'] + expected['value2']:g}." in game.notes[0]


def test_gambit_labels_and_numbers(tmp_path):
    text = r"""NFG 1 D "a \"title\" {" { "}" "B" } { { "" "x" } { "y" "y" "say \"{\"" } } "a
    comment" 1/2 -1/2 .25 -.25 1e-2 -1e-2 3,-3 -4 4 5. -5."""
    payoffs, rows, columns = matrix_of(load(tmp_path, text, "a.nfg"))
    assert payoffs == [[0.5, 0.01, -4], [0.25, 3, 5]]
    assert (rows, columns) == (["1", "x"], ["y", "y (2)", 'say "{"'])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("NFG 1", "EFG 2", "line 1: expected NFG"),
        ('"thief" }', '"thief" "judge" }', "3 players, not 2"),
        ("1 0 0", "1 0 3", "line 5: there is no outcome 3"),
        ("1 0 0", "1 0 0 1", "6 outcome numbers needed, 7 found"),
        ("-2, 2", "-2, 3", "row 'south', column 'north': the payoffs -2 and 3 sum to 1"),
        ("-2, 2", "-2", "line 4: expected a second payoff"),
        ("-2, 2", "x, 2", "line 4: 'x' is not a number"),
        ('{ { "north" "south" } { "north" "south" "home" } }', "{ 99999999 99999999 }", "limit"),
    ],
)
def test_faulty_gambit_files(old, new, message, tmp_path):
    with pytest.raises(zs.InputError, match=message):
        load(tmp_path, NFG.replace(old, new), "a.nfg")
