"""What is written is read back, and damage is refused with InputError and nothing else."""

import io
import os
from contextlib import suppress

import numpy as np
import pytest
from file_samples import MATRIX, NFG, TABLE, matrix_of, moves_of, rows_of, workbook, written
from hypothesis import given, settings
from hypothesis import strategies as st

import zerosum as zs
from zerosum.interop.files.names import name_of

SEEDED = settings(
    max_examples=int(os.environ.get("ZEROSUM_EXAMPLES", 100)),
    derandomize=True,
    deadline=None,
    database=None,
)
AWKWARD = [
    "delta",
    "Delta",
    "*",
    "",
    " ",
    "=1+1",
    "'a",
    "1/2",
    "007",
    "1.0",
    "a: 1",
    "{}",
    "# a",
    "NA",
]
LABELS = st.one_of(
    st.sampled_from(AWKWARD),
    st.text("ab1 ,;:'\"\\{}()\n\t#=-.é監", max_size=5),
    st.integers(-2, 9),
    st.tuples(st.integers(0, 2), st.text("a'", max_size=1)),
)
REWARDS = st.floats(-1e9, 1e9) | st.sampled_from([0, 1, 1.234, -1000, 1e-300])
POLICY = (
    "player,step,state,action,probability\nmax,,*,audit,1/4\nmax,,*,wait,75%\nmin,0,*,cheat,1\n"
)


def some(labels, most):
    return st.lists(labels, min_size=1, max_size=most, unique_by=(name_of, lambda label: label))


@st.composite
def games(draw, horizons=(None, 4), most_states=3):
    states = draw(some(LABELS, most_states))
    actions = [draw(some(LABELS | st.none(), 3)) for _ in range(2)]
    listings = {s: [own[draw(st.integers(0, len(own) - 1)) :] for own in actions] for s in states}
    rng = np.random.default_rng(draw(st.integers(0, 99)))

    def outcomes(state, a, b):
        weights = rng.integers(0, 3, len(states) + 1) * rng.integers(0, 2, len(states) + 1)
        weights[rng.integers(len(weights))] += 1
        reward = draw(REWARDS)
        return [
            (w / weights.sum(), to, reward) for w, to in zip(weights, [*states, None], strict=True)
        ]

    start = dict.fromkeys(states, 1 / len(states))
    return zs.Game.from_rules(
        start, listings.get, outcomes, draw(st.sampled_from(horizons)), discount=0.75
    )


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def path(name):
        (folder / name).unlink(missing_ok=True)
        return folder / name

    return path


@SEEDED
@given(games())
def test_a_table_is_read_back(fresh, game):
    zs.export(game, path := fresh("game.csv"))
    again = zs.load(path)
    assert moves_of(again) == {
        (name_of(s), name_of(a) or None, name_of(b) or None): (
            r,
            {name_of(t): p for t, p in to.items()},
        )
        for (s, a, b), (r, to) in moves_of(game).items()
    }
    assert (again.horizon, again.discount) == (game.horizon, game.discount)
    assert again.start == pytest.approx({name_of(s): p for s, p in game.start.items()})


@SEEDED
@given(games())
def test_a_policy_is_read_back(fresh, game):
    solution = zs.solve(game)
    zs.export(solution, path := fresh("policy.csv"))
    for own, again in zip(
        (solution.max_policy, solution.min_policy), zs.load_policies(path, game), strict=True
    ):
        for state in game.start:
            assert again.probabilities(state) == pytest.approx(own.probabilities(state))


@SEEDED
@given(games(horizons=[1], most_states=1))
def test_a_gambit_file_is_read_back(fresh, game):
    zs.export(game, path := fresh("game.nfg"))
    payoffs, *labels = matrix_of(zs.load(path))
    assert payoffs == matrix_of(game)[0]
    for own, again in zip(game.spec.actions, labels, strict=True):
        assert all(name_of(a) == b for a, b in zip(own, again, strict=True) if a is not None)


@st.composite
def damaged(draw, data):
    pieces = st.binary(max_size=3) | st.text(',;:"{}\n\r\t -.019e/%\\#()', max_size=4).map(
        str.encode
    )
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(pieces) + data[at + draw(st.sampled_from([0, 1, 2, 9, 40, 999])) :]
    return data


def workbook_bytes():
    workbook(Game=rows_of(TABLE)).save(stored := io.BytesIO())
    return stored.getvalue()


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("table.csv", TABLE.encode()),
        ("matrix.csv", MATRIX.encode()),
        ("bare.csv", b"1;2,5\n3;4\n"),
        ("gambit.nfg", NFG.encode()),
        ("table.xlsx", workbook_bytes()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@SEEDED
@given(st.data())
def test_a_damaged_game_is_sound_or_refused(fresh, name, sample, data):
    path = fresh(name)
    path.write_bytes(data.draw(damaged(sample)))
    with suppress(zs.InputError):
        table = zs.load(path).table
        assert np.isfinite(table.rewards).all()
        sums = np.add.reduceat(table.lotteries.probabilities, table.lotteries.offsets[:-1])
        assert sums == pytest.approx(1)


@SEEDED
@given(damaged(POLICY.encode()))
def test_a_damaged_policy_is_sound_or_refused(fresh, content):
    folder = fresh("policy.csv").parent
    game = zs.load(written(folder, TABLE), horizon=1)
    with suppress(zs.InputError):
        for policy in filter(None, zs.load_policies(written(folder, content, "policy.csv"), game)):
            assert sum(policy.probabilities("trusted").values()) == pytest.approx(1)
