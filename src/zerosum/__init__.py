"""Solve and learn two-player zero-sum Markov games."""
