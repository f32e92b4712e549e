"""Runs, and the folders that keep them: policies, games and checkpoints."""
