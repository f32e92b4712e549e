"""Batches of positions, and how states become numbers."""
