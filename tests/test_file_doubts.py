"""Files as analysts save them: what is certain is read, and the rest is asked about."""

import ast
import io
import json
import os
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from file_samples import load, matrix_of, moves_of, saved, text_of, written

import zerosum as zs
from zerosum.cli import main

CASES = json.loads((Path(__file__).parent / "cases/files.json").read_text(encoding="utf-8"))
# The cases that are asked about, and which of the options in the message is the answer.
ASKED = {"rating-column": 0, "numbered-rows": 0, "pandas-default-header": 0, "long-list": 1}
GAME = [[3, -1], [-2, 1]]
LABELLED = ",L,R\nU,3,-1\nD,-2,1\n"
CHART = [[5, 4, 7], [6, 5, 4], [3, 6, 5]]
TABLE = "state,a_x,a_y,u_x,to_state\n"


def suggested(load_with):
    """The options that the refusal names, in order."""
    with pytest.raises(zs.InputError, match=r"(row|header)\b") as refusal:
        load_with()
    found = re.findall(r"--[\w-]+ (?:.*? )??\((\w+)=(.+?)\)(?=[;, ]|$)", str(refusal.value))
    return [{name: ast.literal_eval(value)} for name, value in found]


def chart(cell, diagonal=None, separator=","):
    names = ["Ash", "Birch", "Cedar"]
    rows = [
        [name, *(cell(x) if i != j or diagonal is None else diagonal for j, x in enumerate(row))]
        for i, (name, row) in enumerate(zip(names, CHART, strict=True))
    ]
    return text_of([["", *names], *rows], delimiter=separator)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_files_that_were_misread(case, tmp_path):
    """Where a file is refused, an option that the message names must give the right game."""
    if "cells" in case:
        book = openpyxl.Workbook()
        for row in case["cells"]:
            book.active.append(row)
        path = saved(tmp_path, book)
    else:
        path = written(tmp_path, case["text"].encode(case.get("encoding", "utf-8")))
    if case.get("refuse") or case["name"].startswith("formula"):
        with pytest.raises(zs.InputError, match=r"row \d, column [A-E]: .*(both|no saved result)"):
            zs.load(path)
        return
    options = case.get("options", {})
    if case["name"] in ASKED:
        options = suggested(lambda: zs.load(path))[ASKED[case["name"]]]
    solution = zs.solve(zs.load(path, **options))
    assert solution.value == pytest.approx(case.get("value", solution.value), abs=1e-5)
    rows = list(solution.game.spec.actions[0])
    assert rows == case.get("labels", rows)
    if "mix" in case:
        mix = solution.max_policy.probabilities("start")
        assert [mix[row] for row in rows] == pytest.approx(case["mix"])


ORDINARY = {
    "a heading in the corner": ("Strategy,1,2\nU,3,-1\nD,-2,1\n", GAME),
    "double spacing": (",1,2\n\n1,3,-1\n\n2,-2,1\n", GAME),
    "numbered actions under players' names": (",,Thief,\n,,1,2\nGuard,1,3,-1\n,2,-2,1\n", GAME),
    "labels that are not all numbers": (
        "Patrols,N,S\nnone,3,-1\n1,-2,1\nmany,0,0\n",
        [*GAME, [0, 0]],
    ),
    "labels like pairs": ('Blotto,"(1,0)","(0,1)"\n"(2,0)",3,-1\n"(1,1)",-2,1\n', GAME),
    "labels like scores": (",1-0,0-1\n2-0,3,-1\n1-1,-2,1\n", GAME),
    "labels like ranges": ("Age,0-10,11-20\nU,3,-1\nD,-2,1\n", GAME),
    "signs as labels": (",+,-\n+,3,-1\n-,-2,1\n", GAME),
    "prices as labels": ("Ours,$5,$10\n$5,3,-1\n$10,-2,1\n", GAME),
    "discounts as labels": (",Discount 0.1,Horizon 2\nDiscount: 10%,3,-1\nD,-2,1\n", GAME),
    "descriptions": ("Move,Description,L,R\nU,go up,3,-1\nD,go down,-2,1\n", GAME),
    "notes with a number": (",L,R,Notes\nU,3,-1,2024\nD,-2,1,old\n", GAME),
    "a source right below": (LABELLED + "Source: the survey, 2024\n", GAME),
    "a footnote": (LABELLED + "* in millions\n", GAME),
    "details above": ("Author,Ann\nYear,2024\nVersion,2\n\n" + LABELLED, GAME),
    "tabs after commas": (LABELLED.replace(",", ",\t"), GAME),
    "spaces, and a comma in the title": ("Payoffs, 2024\n\n3 -1\n-2 1\n", GAME),
    "row labels alone": ("U,1,3\nD,4,2\n", [[1, 3], [4, 2]]),
    "column labels alone": ("L,R\n1,0\n0,1\n", [[1, 0], [0, 1]]),
    "a square that counts": ("1,2,3\n4,5,6\n7,8,9\n", [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
    "bare rock, paper, scissors": (
        "0,-1,1\n1,0,-1\n-1,1,0\n",
        [[0, -1, 1], [1, 0, -1], [-1, 1, 0]],
    ),
    # Summaries
    "totals both ways": (",L,R,Total\nU,3,-1,2\nD,-2,1,-1\nGrand Total,1,0,1\n", GAME),
    "totals first": (",Total,L,R\nU,2,3,-1\nD,-1,-2,1\n", GAME),
    "a sigma": (LABELLED + "\u03a3,1,0\n", GAME),
    "French means": (";L;R;Moyenne\nU;3;-1;1\nD;-2;1;-0,5\n", GAME),
    "Japanese totals": (LABELLED + "合計,1,0\n", GAME),
    "several summaries": (",L,R,Min,Max,Avg.\nU,3,-1,-1,3,1\nD,-2,1,-2,1,-0.5\n", GAME),
    "security levels": (",L,R,Maximin\nU,3,-1,-1\nD,-2,1,-2\n\nMinimax,3,1,\n", GAME),
    "pandas' sums": ("a,L,R,All\nU,3,-1,2\nD,-2,1,-1\nAll,1,0,1\n", GAME),
    "numbered actions and totals": (",1,2,Total\n1,3,-1,2\n2,-2,1,-1\nTotal,1,0,1\n", GAME),
    # Actions that sound like summaries
    "All in": (LABELLED + "All in,0,0\n", [*GAME, [0, 0]]),
    "Total war": (LABELLED + "Total war,9,-9\n", [*GAME, [9, -9]]),
    "an average year": (",Good,Average,Poor\nU,3,1,-1\nD,-2,0,2\n", [[3, 1, -1], [-2, 0, 2]]),
    "scenarios": (",Best case,Base,Worst case\nU,5,3,-1\nD,2,1,0\n", [[5, 3, -1], [2, 1, 0]]),
    "a source and a sink": (",Source,Sink\nSource,3,-1\nSink,-2,1\n", GAME),
    "both sites": (",N,S\nN,1,0\nS,0,1\nBoth,1,1\n", [[1, 0], [0, 1], [1, 1]]),
    "a column more": (",N,S,Home\nN,3,-1,0\nS,-2,1,0\n", [[3, -1, 0], [-2, 1, 0]]),
    "a compromise": (LABELLED + "Centre,0.5,0\n", [*GAME, [0.5, 0]]),
    # Numbers
    "German thousands": (";L;R\nU;3.000;-1.000\nD;-2.000;1\n", [[3000, -1000], [-2000, 1]]),
    "euros": (";L;R\nU;3.001 €;-1 €\nD;-2 €; -   € \n", [[3001, -1], [-2, 0]]),
    "Swiss francs": (";L;R\nU;CHF 3'000.50;CHF -1\nD;-CHF 2;CHF 1\n", [[3000.5, -1], [-2, 1]]),
    "reais": (";L;R\nU;R$ 3,00;-R$ 1,00\nD;(R$ 2,00);R$ 1,00\n", GAME),
    "lakhs": (',L,R\nU,"₹3,00,000",-₹1\nD,-₹2,₹1\n', [[300000, -1], [-2, 1]]),
    "comma style": (",L,R\nU, -   , 3.00 \nD, 2.00 , -   \n", [[0, 3], [2, 0]]),
    "accounting zeros on the diagonal": (",A,B\nA, $-   , $3 \nB, $7 , $-   \n", [[0, 3], [7, 0]]),
    "brackets and a dash": (",L,R\nU,-,(1)\nD,(2),-\n", [[0, -1], [-2, 0]]),
    "decimal commas in quotes": (
        ',L,R\nU,"0,6","0,95"\nD,"0,9","0,7"\n',
        [[0.6, 0.95], [0.9, 0.7]],
    ),
    "decimal commas in brackets": (";L;R\nU;3,5;(1,5)\nD;(2,5);1,5\n", [[3.5, -1.5], [-2.5, 1.5]]),
    "fractions": (",L,R\nU,1/2,2/8\nD,3/2,3/4\n", [[0.5, 0.25], [1.5, 0.75]]),
    # Both payoffs, and charts
    "square brackets": (',L,R\nU,"[3, -3]","[-1, 1]"\nD,"[-2, 2]","[1, -1]"\n', GAME),
    "slashes and signs": (",L,R\nU,3/-3,-1/1\nD,-2/2,1/-1\n", GAME),
    "bars": (",L,R\nU,3|-3,-1|1\nD,-2|2,1|-1\n", GAME),
    "colons": (chart(lambda x: f"{x}:{10 - x}"), CHART),
    "scores and no diagonal": (chart(lambda x: f"{x}\u2013{10 - x}", "x"), CHART),
    "shares and no diagonal": (chart(lambda x: f"{x}0/{10 - x}0", ""), np.multiply(CHART, 10)),
    "percent shares": (chart(lambda x: f"{x}0% / {10 - x}0%"), np.divide(CHART, 10)),
    "shares after semicolons": (
        chart(lambda x: f"{x}0,{10 - x}0", None, ";"),
        np.multiply(CHART, 10),
    ),
    "percentages": (chart(lambda x: f"{x}0%", "\u2014"), np.divide(CHART, 10)),
    "margins": (chart(lambda x: x - 5, "n/a"), np.subtract(CHART, 5)),
    "pandas' NaN": (chart(lambda x: x / 10, "NaN"), np.divide(CHART, 10)),
    "two fighters": (",A,B\nA,,60\nB,40,\n", [[50, 60], [40, 50]]),
    "rounded rates in another order": (
        ",C,A,B\nA,67,,41\nB,45,60,\nC,,33,55\n",
        [[67, 50, 41], [45, 60, 50], [50, 33, 55]],
    ),
    "a chart with totals": (
        ",A,B,C,Total\nA,,4,7,16\nB,6,,4,15\nC,3,6,,14\n",
        CHART,
    ),
    "a chart with averages of the matches played": (
        ",A,B,C,Average\nA,,4,7,5.5\nB,6,,4,5\nC,3,6,,4.5\n",
        CHART,
    ),
    "other headings over a chart": (",vs A,vs B\nA,,60\nB,40,\n", [[50, 60], [40, 50]]),
    # Lists
    "a list with a total": ("a,b,u\nU,L,3\nU,R,-1\nD,L,-2\nD,R,1\nTotal,,1\n", GAME),
    "a list with the payoff first": ("payoff,a,b\n3,U,L\n-1,U,R\n-2,D,L\n1,D,R\n", GAME),
    "a list": ("Row,Column,Payoff\nU,L,3\nU,R,-1\nD,L,-2\nD,R,1\n", GAME),
    "a list without a header": ("U,L,3\nD,L,-2\nU,R,-1\nD,R,1\n", GAME),
    "pandas' list": (",a,b,u\n0,U,L,3\n1,U,R,-1\n2,D,L,-2\n3,D,R,1\n", GAME),
    "a list of both payoffs": ("a,b,u,v\nU,L,3,-3\nU,R,-1,1\nD,L,-2,2\nD,R,1,-1\n", GAME),
    "a list with numbered columns": ("a,b,u\nU,1,3\nU,2,-1\nD,1,-2\nD,2,1\n", GAME),
    "a list with numbered rows": ("a,b,u\n1,L,3\n1,R,-1\n2,L,-2\n2,R,1\n", GAME),
    "a list with notes": ("a,b,u,Notes\nU,L,3,ok\nU,R,-1,\nD,L,-2,\nD,R,1,\n", GAME),
    "a list without mirror matches": (
        "Deck,Opponent,Wins\nA,B,4\nA,C,7\nB,A,6\nB,C,4\nC,A,3\nC,B,6\n",
        [[4, 7, 5], [5, 4, 6], [6, 5, 3]],
    ),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_matrices_load(name, tmp_path):
    text, payoffs = ORDINARY[name]
    assert np.array(matrix_of(load(tmp_path, text))[0]) == pytest.approx(np.array(payoffs))


DOUBTFUL = {  # the file, and its payoffs under the first and the second option that is named
    "prices above": ("Price,10,20\nU,3,-1\nD,-2,1\n", GAME, [[10, 20], *GAME]),
    "odd prices above": ("Price,$9.99,$14.99\nU,3,-1\nD,-2,1\n", GAME),
    "both players before a slash": ("Row/Col,7,2\nU,3,-1\nD,-2,1\n", GAME),
    "a mix by another name": (",L,R,How often\nU,3,-1,0.43\nD,-2,1,0.57\n", GAME),
    "counts under rates": (",L,R\nU,0.6,0.4\nD,0.3,0.7\nKicks,90,75\n", [[0.6, 0.4], [0.3, 0.7]]),
    "a figure beside two players": (",A,B,Power\nA,5,4,1\nB,6,5,2\n", [[5, 4], [6, 5]]),
    "decimals and a slash": (
        ",L,R\nU,1.5/0.5,1/1\nD,0/2,1/1\n",
        [[3, 1], [0, 1]],
        [[1.5, 1], [0, 1]],
    ),
    "German thousands after tabs": ("1.500\t-200\n-3.000\t40\n", [[1500, -200], [-3000, 40]]),
    "routes above": ("Route,66,12\nU,3,-1\nD,-2,1\n", GAME),
    "sites beside": ("Site,L,R\n7,0.5,9\n3,-2,1.5\n", [[0.5, 9], [-2, 1.5]]),
    "years above": ("Plan,2023,2024\nU,3,-1\nD,-2,1\n", GAME),
    "doses above": ("Dose,0.5,1,2\nU,3,-1,0\nD,-2,1,0\n", [[3, -1, 0], [-2, 1, 0]]),
    "bids beside": ("Bid,L,R\n5,3,-1\n10,-2,1\n", GAME, [[5, 3, -1], [10, -2, 1]]),
    "falling numbers beside": ("Guards,L,R\n2,3,-1\n1,-2,1\n0,0,0\n", [*GAME, [0, 0]]),
    "pandas' index alone": ("0,3,-1\n1,-2,1\n", GAME),
    "a counting header": ("1,2\n3,-1\n-2,1\n", GAME),
    "a zero in the corner": ("0,5,20\n5,3,-1\n20,-2,1\n", GAME),
    "a rating": (",L,R,Elo rating\nU,3,-1,1500\nD,-2,1,1400\n", GAME),
    "a mix": (LABELLED + "Probability,0.29,0.71\n", GAME),
    "a stale total": (LABELLED + "Total,5,0\n", GAME),
    "a weighted average": (",L,R,Average\nU,3,-1,0.2\nD,-2,1,0.1\n", GAME),
    "a total in another language": (",L,R\nU,3,1\nD,1,3\nYhteensä,4,4\n", [[3, 1], [1, 3]]),
    "a worst case by another name": (",L,R,Floor\nU,3,-1,-1\nD,-2,1,-2\n", GAME),
    "a figure beside a chart": (",A,B,C,Pick\nA,5,4,7,9\nB,6,5,4,2\nC,3,6,5,1\n", CHART),
    "a figure under a chart": (",A,B,C\nA,5,4,7\nB,6,5,4\nC,3,6,5\nSeen,9,2,1\n", CHART),
    "a row that is commented out": (LABELLED + "# old,9,9\n", GAME),
    "sums to the right": (",L,R,,x\nU,3,-1,,0.43\nD,-2,1,,0.57\n", GAME),
    "sums below": (LABELLED + "\ny,0.29,0.71\n", GAME),
    "two bare matrices": ("3,-1\n-2,1\n\n5,6\n8,7\n", GAME),
    "a decimal comma or a pair": (
        ',L,R\nU,"6,4","2,8"\nD,"3,7","5,5"\n',
        [[6.4, 2.8], [3.7, 5.5]],
        [[6, 2], [3, 5]],
    ),
    "a fraction or a pair": (
        ",L,R\nU,6/4,2/8\nD,8/2,5/5\n",
        [[1.5, 0.25], [4, 1]],
        [[6, 2], [8, 5]],
    ),
    "shares with a plain diagonal": (",A,B\nA,50,60/40\nB,20/80,50\n", [[50, 1.5], [0.25, 50]]),
    "thousands or decimals": ("1.234;2\n3;4\n", [[1234, 2], [3, 4]]),
    "a numbered list": (
        "a,b,u\n1,1,3\n1,2,-1\n2,1,-2\n2,2,1\n",
        [[1, 1, 3], [1, 2, -1], [2, 1, -2], [2, 2, 1]],
        GAME,
    ),
    "pandas' numbered list": (",a,b,u\n0,1,1,3\n1,1,2,-1\n2,2,1,-2\n3,2,2,1\n", None, GAME),
    "a bare numbered list": ("1,1,3\n1,2,-1\n2,1,-2\n2,2,1\n", None, GAME),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubt_names_the_options_that_settle_it(name, tmp_path):
    text, *readings = DOUBTFUL[name]
    options = suggested(lambda: load(tmp_path, text))
    for own, payoffs in zip(options[: len(readings)], readings, strict=True):
        assert payoffs is None or matrix_of(load(tmp_path, text, **own))[0] == payoffs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",L,R,M\nU,3,-1,n/a\nD,-2,1,n/a\n", "row 2, column D: 'n/a' is not a number"),
        (",L,R,M\nU,3,-1,win\nD,-2,1,lose\n", "row 2, column D: 'win' is not a number"),
        (",-1,2\n-2,1,0.25\n0,4,-12\n", "row 1, column A: the cell is empty"),
        (",L,R\nU,60%,40\nD,30%,75%\n", "row 2, column C: this is no percentage"),
        (",M,L,R\nU,,3,-1\nD,,-2,1\n", "row 2, column B: the cell is empty"),
        ("3,-1,#REF!\n-2,1,#REF!\n", "row 1, column C: '#REF!' is not a number"),
        (",L,R\nM,?,#N/A\nU,3,-1\nD,-2,1\n", "row 2, column B: '?' is not a number"),
        (",L,R\nM,,\nU,3,-1\nD,-2,1\n", "row 2, column B: the cell is empty"),
        (LABELLED + "\nM,n/a,n/a\n", "row 5, column B: 'n/a' is not a number"),
        (LABELLED + "\n" + LABELLED, "row 5, column B: 'L' is not a number"),
        (LABELLED.replace("3", "-"), "'-' is not a number: if it stands for 0, write that"),
        (",L,R\nU,$3,-€1\nD,-$2,$1\n", "row 2, column C: '-€1' is not in $"),
        (",A,B,C\nA,,1,7\nB,6,,4\nC,3,2,\n", "row 2, column B: the cell is empty"),
        (",A,B,C\nA,,4,7\nB,,,4\nC,,,\n", "the cell is empty"),
        (',C,D\nC,"3,3","0,5"\nD,"5,0","1,1"\n', "could be one number or both players'"),
        (";C;D\nC;(3,3);(0,5)\nD;(5,0);(1,1)\n", "could be one number or both players'"),
        (",A,B\nA,12/8,3/9\nB,9/3,1/2\n", "could be one number or both players'"),
        (",A,B\nA,12-8,3-9\nB,9-3,1-2\n", "not constant-sum"),
        ("a,b,u\nU,L,3\nU,R,-1\nD,L,-2\n", "missing a row for 'D' against 'R'"),
        ("a,b,u\nU,L,3\nU,R,-1\nD,L,-2\nD,R,1\nU,L,2\n", "'U' against 'L' is repeated in row 6"),
        ("a,b,u,n\nU,L,3,9\nU,R,-1,8\nD,L,-2,9\nD,R,1,7\n", "--payoffs C2:C5"),
        ("Discount,0.9\n\n" + LABELLED, "give --discount 0.9"),
        (LABELLED + "\nRepeated with a horizon of 10\n", "give --horizon 10"),
        ("# gamma = 95%\n" + LABELLED, "give --discount 0.95"),
    ],
)
def test_faulty_matrices(text, message, tmp_path):
    with pytest.raises(zs.InputError, match=re.escape(message)):
        load(tmp_path, text)


def test_random_matrices_load_with_their_labels_and_summaries(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(100):
        payoffs = rng.normal(size=rng.integers(2, 6, 2)).round(2) * 10.0 ** rng.integers(3)
        frame = pd.DataFrame(payoffs).add_prefix("c").rename(index="r{}".format)
        for axis in (0, 1):
            if name := rng.choice(["", "sum", "mean", "min", "max"]):
                frame = (
                    frame.T.assign(**{name: frame.agg(name)}).T
                    if axis
                    else frame.assign(**{name: frame.agg(name, axis=1)})
                )
        separator, decimal = [",.", ";,", "\t."][rng.integers(3)]
        text = frame.round(4).to_csv(sep=separator, decimal=decimal)
        for game in load(tmp_path, text), zs.load(frame):
            assert np.array(matrix_of(game)[0]) == pytest.approx(payoffs)


def test_a_jumble_of_cells_is_a_game_or_an_input_error(tmp_path):
    cells = [
        "",
        "",
        "0",
        "1",
        "2",
        "-3",
        "0.5",
        "6,4",
        "60/40",
        "-",
        "A",
        "B",
        "Total",
        "All",
        "5%",
    ]
    options = [{}, {}, {}, {"layout": "list"}, {"payoffs": "B2:C3"}, {"pairs": True}]
    rng, loaded = np.random.default_rng(0), 0
    for _ in range(int(os.environ.get("ZEROSUM_EXAMPLES", 500))):
        grid = rng.integers(-1, 4, rng.integers(1, 6, 2)).astype(object)
        odd = rng.random(grid.shape) < rng.random() ** 2
        grid[odd] = rng.choice(cells, odd.sum())
        if rng.random() < 0.5:
            grid[0] = rng.choice(cells[-6:], grid.shape[1])
            grid[:, 0] = rng.choice(cells[-6:], len(grid))
        with suppress(zs.InputError):
            game = load(tmp_path, text_of(grid.tolist()), **rng.choice(options))
            assert np.isfinite(game.table.rewards).all()
            loaded += 1
    assert loaded > 50


def test_dataframes():
    plays = pd.DataFrame({"a": [*"UUDDD"], "b": [*"LRLRR"], "u": [3, -1, -2, 0, 2]})
    means = plays.groupby(["a", "b"], sort=False).mean()
    pivot = plays.pivot_table("u", "a", "b", margins=True, sort=False)
    for frame in means, means.reset_index(), pivot:
        assert matrix_of(zs.load(frame)) == (GAME, ["U", "D"], ["L", "R"])
    patrols = pd.read_csv(io.StringIO("Patrols,North,South\n0,3,-1\n1,-2,1\n"))
    assert matrix_of(zs.load(patrols, **suggested(lambda: zs.load(patrols))[0]))[0] == GAME


@pytest.mark.parametrize(
    ("text", "discount", "horizon", "start"),
    [
        (TABLE + "delta,x,x,0.9,\n", 0.9, None, "A"),
        (TABLE + "Gamma,,,0.9,\n", 0.9, None, "A"),
        (TABLE + "discount factor,90%\nhorizon,3\nstart,B\n", 0.9, 3, "B"),
        (TABLE + "delta,,,,0.9\nHorizon,,,3,\nStart,,,,B\n", 0.9, 3, "B"),
        (TABLE.replace("\n", ",Discount,Initial state\n") + "delta,,,,,0.9,B\n", 0.9, None, "B"),
        ("Discount: 0.9\n\n" + TABLE + "delta,,,0.9,\n", 0.9, None, "A"),
    ],
)
def test_typed_settings_are_used(text, discount, horizon, start, tmp_path):
    game = load(tmp_path, text + "A,a,b,1,B\nB,a,b,2,A\n")
    assert (game.discount, game.horizon, game.start) == (discount, horizon, {start: 1})
    assert list(game.spec.states) == ["A", "B"]


def test_states_may_be_called_like_settings(tmp_path):
    text = TABLE + 'start,,,0,"discount: 0.5, horizon: 0.5"\ndiscount,,,0.5,\nhorizon,,,3,\n'
    assert zs.solve(load(tmp_path, text)).value == pytest.approx(1.75)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Horizon,10\n\n" + TABLE + "A,a,b,1,A: 0.5\n", "row 1: 'Horizon: 10' is outside"),
        (TABLE + "A,a,b,1,A: 0.5\n\nThe discount factor is 0.9\n", "give --discount 0.9"),
        (TABLE + "A,a,b,1,A: 0.5\n\nRounds,10\n", "give --horizon 10"),
        (TABLE[:-1] + ",Notes\nA,a,b,1,A: 0.5,beta = 0.9\n", "give --discount 0.9"),
        ("# start: B\n" + TABLE + "A,a,b,1,B\nB,a,b,1,\n", "give --start B"),
        (TABLE + "A,a,b,1,A: 0.5\ndetla,,,0.9,\n", "'detla' has no actions, and no way in or out"),
        (TABLE[:-1] + ",horizon\nA,a,b,1,B,3\nB,a,b,1,A,4\n", "row 3, column horizon: the hor"),
        (TABLE[:-1] + ",gamma\nA,a,b,1,B,0.9\nB,a,b,1,A,0.8\n", "0.9 and 0.8 are unequal"),
        (TABLE[:-1] + ",prob\nA,a,b,1,B,0.5\nB,a,b,1,,1\n", "give --ignore prob"),
        (TABLE[:-1] + ",first\nA,a,b,1,B,B\nB,a,b,1,,\n", "give --ignore first"),
    ],
)
def test_typed_settings_are_never_dropped(text, message, tmp_path):
    with pytest.raises(zs.InputError, match=re.escape(message)):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("chances", "total"),
    [
        ("0.33 0.33 0.33", 1),
        ("33% 33% 33%", 1),
        ("33.3% 33.3% 33.3%", 1),
        ("0.13 0.88", 1),
        ("0.5 0.167 0.167 0.167", 1),
        ("0.14 " * 7, 1),
        ("1/3 0.333 0.333", 1),
        ("0.99", 0.99),
        ("0.3 0.3 0.3", 0.9),
        ("0.5 0.49", 0.99),
        ("0.330 0.330 0.330", 0.99),
        ("0.33 0.33 0.32", 0.98),
        ("33/100 33/100 33/100", 0.99),
    ],
)
def test_only_rounding_is_taken_for_rounding(chances, total, tmp_path):
    cell = ", ".join(f"s{at}: {chance}" for at, chance in enumerate(chances.split()))
    text = TABLE + f'A,a,b,0,"{cell}"\n' + "".join(f"s{at},a,b,1,\n" for at in range(7))
    assert zs.solve(load(tmp_path, text)).value == pytest.approx(total)
    if total == 1:
        assert zs.solve(load(tmp_path, text, start=cell)).value == pytest.approx(1)


def test_rounded_policies_pass_and_exported_chances_stay_exact(tmp_path):
    outcomes = [(0.33, 0, 1), (0.33, 1, 1), (0.33, 2, 1), (0.01, None, 1)]
    game = zs.Game.from_rules(0, lambda _: ("abc", "x"), lambda *_: outcomes, discount=0.9)
    zs.export(game, tmp_path / "game.csv")
    assert moves_of(zs.load(tmp_path / "game.csv"))["0", "a", "x"][1] == dict.fromkeys("012", 0.33)
    thirds = "player,action,probability\n" + "".join(f"max,{a},0.33\n" for a in "abc")
    policy = zs.load_policies(written(tmp_path, thirds, "policy.csv"), game)[0]
    assert policy.probabilities(0)["a"] == pytest.approx(1 / 3)


def test_the_command_takes_every_option(tmp_path, capsys):
    text = ";Л;П;Балл\nВерх;6,4;2,8;9\nНиз;3,7;5,5;9\n"  # noqa: RUF001
    path = written(tmp_path, text.encode("cp1251"))
    options = "--encoding=cp1251 --ignore=Балл --pairs --layout=matrix --json"
    main(["solve", str(path), *options.split()])
    assert json.loads(capsys.readouterr().out)["value"] == pytest.approx(4)
    policy = written(tmp_path, "player,action,probability\nmax,Низ,1\n".encode("cp1251"), "p.csv")
    main(["evaluate", str(path), str(policy), *options.split()])
    assert json.loads(capsys.readouterr().out)["lower"] == pytest.approx(3)
    main(["solve", str(path), "--payoffs=B2:B3", "--no-pairs", "--decimal=,", "--json"])
    assert json.loads(capsys.readouterr().out)["value"] == pytest.approx(6.4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "klingon"}, "unknown encoding 'klingon'"),
        ({"encoding": "hex"}, "unknown encoding 'hex'"),
        ({"encoding": "ascii"}, "it is not text in ascii"),
        ({"payoffs": "B2"}, "cells such as B2:D4"),
        ({"payoffs": "B2:Z9"}, "not within the filled cells"),
        ({"payoffs": "A1:C3"}, "row 1, column A: the cell is empty"),
        ({"ignore": "Q"}, "unknown label to ignore: 'Q'"),
        ({"ignore": ["L", "R"]}, "all of a player's actions are ignored"),
        ({"layout": "long"}, "unknown layout"),
        ({"decimal": ";"}, "unknown decimal mark"),
        ({"pairs": True}, "row 2, column B: '3' is not two payoffs"),
    ],
)
def test_faulty_options(options, message, tmp_path):
    with pytest.raises(zs.InputError, match=message):
        load(tmp_path, LABELLED.replace("U", "Ü"), **options)


def test_thousands_with_one_sum_may_be_pairs(tmp_path):
    path = tmp_path / "shares.csv"
    path.write_text(',L,R\nU,"600,400","300,700"\nD,"200,800","550,450"\n')
    with pytest.raises(zs.InputError, match="both players' payoffs"):
        zs.load(path)
    assert zs.solve(zs.load(path, pairs=True)).value == pytest.approx(270_000 / 650)
    path.write_text(',L,R\nU,"1,400","3,700"\nD,"1,200","5,450"\n')
    assert zs.solve(path).value == pytest.approx(1400)
