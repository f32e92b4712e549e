"""Games, simulators, policies, the batched environment and rollouts."""

from zerosum.games.environment import Environment, Playable, Step, View
from zerosum.games.game import Game
from zerosum.games.labels import UNKNOWN, Labels
from zerosum.games.policy import Policy, UniformPolicy, as_policy
from zerosum.games.ragged import PAD
from zerosum.games.rollout import Transitions, play
from zerosum.games.rules import Rules
from zerosum.games.simulator import Simulator
from zerosum.games.spec import MAX, MIN, SEAT_NAMES, SEATS, SIGNS, Spec
from zerosum.games.table import END, Table
from zerosum.games.table_policy import TablePolicy

__all__ = [
    "END",
    "MAX",
    "MIN",
    "PAD",
    "SEATS",
    "SEAT_NAMES",
    "SIGNS",
    "UNKNOWN",
    "Environment",
    "Game",
    "Labels",
    "Playable",
    "Policy",
    "Rules",
    "Simulator",
    "Spec",
    "Step",
    "Table",
    "TablePolicy",
    "Transitions",
    "UniformPolicy",
    "View",
    "as_policy",
    "play",
]
