"""Games, simulators, policies, the batched environment and rollouts."""

from zerosum.games.episodes.environment import Environment, Playable, Step, View
from zerosum.games.episodes.loop import Transitions, play
from zerosum.games.known.game import Game
from zerosum.games.known.rules import Rules
from zerosum.games.known.table import END, Table
from zerosum.games.labels import UNKNOWN, Labels
from zerosum.games.policies.policy import Policy, UniformPolicy, as_policy
from zerosum.games.policies.table import TablePolicy
from zerosum.games.ragged import PAD
from zerosum.games.simulators.simulator import Simulator
from zerosum.games.spec import MAX, MIN, SEAT_NAMES, SEATS, SIGNS, Spec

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
