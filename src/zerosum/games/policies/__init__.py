"""Markov policies: the base class, tables, and the forms in which users give their own."""
