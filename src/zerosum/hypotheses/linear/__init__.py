"""Values that are linear in known features."""

from zerosum.hypotheses.linear.description import Linear

__all__ = ["Linear"]
