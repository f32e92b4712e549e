"""Batches of one-shot zero-sum games."""

from zerosum.matrix import threads
from zerosum.matrix.solve import MatrixSolution, solve_matrix, solve_ragged

__all__ = ["MatrixSolution", "solve_matrix", "solve_ragged", "threads"]
