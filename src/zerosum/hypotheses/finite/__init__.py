"""Finite classes of Q functions, with finite classes of policies."""

from zerosum.hypotheses.finite.description import Finite

__all__ = ["Finite"]
