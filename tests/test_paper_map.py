"""The manual's map of the paper is true, and the learners follow the paper's listings."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from candidate_games import matrix_game
from paper_map import ROWS

import zerosum as zs
from zerosum import extend
from zerosum.games import as_policy

TESTS = Path(__file__).parent
PAYOFFS = np.array([[3.0, -1.0, 2.0], [-2.0, 1.0, 4.0], [-5.0, -6.0, -7.0]])
VALUE = 1 / 7  # that of the first two rows and columns


def test_the_tests_of_each_row_exist_and_run_its_code(tmp_path):
    files = sorted({str(path) for row in ROWS for _, path in row.tests})
    result = tmp_path / "result.json"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "paper_map", "-p", "no:cacheprovider", *files],
        env=os.environ | {"PAPER_MAP_RESULT": str(result)},
        cwd=TESTS,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(result.read_text())
    assert not any(found.values()), json.dumps(found, indent=1)


def test_each_part_of_the_paper_has_a_row_with_code_and_a_test():
    heads = " ".join(row.part for row in ROWS if row.code and row.tests)
    parts = {
        "Algorithm": "1 2 3 4",
        "Eq": "1 2 3 4 5 6 7",
        "Definition": "3.3 3.4 3.5 4.1 4.4 4.8",
        "Assumption": "3.1 3.2 4.2 4.3 4.6 4.7",
    }
    wanted = [f"{kind} {number}" for kind, numbers in parts.items() for number in numbers.split()]
    assert [part for part in wanted if part not in heads] == []


class Scripted(extend.Hypotheses, extend.ConfidenceSet):
    """Its optimistic members play 0, its pessimistic ones 1, and it recommends 2."""

    def start(self, spec, failure_probability, rng):
        self.spec, self.played, self.exploited = spec, [], []
        return self

    def pure(self, seat, action):
        return as_policy({action: 1.0}, self.spec, seat)

    def observe(self, transitions):
        self.played += zip(*(own.tolist() for own in transitions.actions), strict=True)

    def optimistic(self, seat):
        return extend.Member(self.pure(seat, 0), 0.0)

    def pessimistic(self, policy):
        chances = policy.probabilities(0)
        self.exploited.append((policy.seat, max(chances, key=chances.get)))
        return extend.Member(self.pure(1 - policy.seat, 1), 0.0)

    def recommend(self, seat):
        return self.pure(seat, 2)


def scripted(algorithm, **options):
    known, game = Scripted(), matrix_game(PAYOFFS)
    run = zs.learn(game, algorithm, hypotheses=known, episodes=4, replan=0, regret=True, **options)
    return known, run.history[-1]["regret"]


@pytest.mark.parametrize(
    ("seat", "played", "each"), [("max", (0, 2), VALUE - 2), ("min", (2, 0), -5 - VALUE)]
)
def test_onemg_plays_line_5_never_sees_the_opponent_and_sums_eq_3(seat, played, each):
    known, regret = scripted("onemg", seat=seat, opponent={2: 1.0})
    assert known.played == [played] * 4 and known.exploited == []
    assert regret == pytest.approx(4 * each)


def test_aove_alternates_lines_5_and_6_and_sums_the_policy_regret():
    known, regret = scripted("aove")
    assert known.played == [(0, 1), (1, 0)] * 2
    assert known.exploited == [(0, 0), (1, 0)] * 2
    assert regret == pytest.approx(
        2 * (VALUE - PAYOFFS[0].min()) + 2 * (PAYOFFS[:, 0].max() - VALUE)
    )


def test_an_audit_exploits_the_recommended_policy_on_every_other_turn():
    known, _ = scripted("aove", audit=True)
    assert known.played == [(0, 1), (1, 0), (2, 1), (1, 2)]
