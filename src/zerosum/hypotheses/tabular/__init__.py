"""The class of all functions on the states seen: one interval per cell."""

from zerosum.hypotheses.tabular.confidence import Tabular

__all__ = ["Tabular"]
