"""The paper's two measures of a class, and its assumptions, worked out on a known game."""

from zerosum.complexity.assumptions import ClassReport, check_class
from zerosum.complexity.eluder import Dimension, eluder_dimension
from zerosum.complexity.minimax_eluder import minimax_eluder_dimension
from zerosum.complexity.witness import WitnessRank, witness_rank

__all__ = [
    "ClassReport",
    "Dimension",
    "WitnessRank",
    "check_class",
    "eluder_dimension",
    "minimax_eluder_dimension",
    "witness_rank",
]
