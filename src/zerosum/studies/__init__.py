"""Sweeps and reports."""
