"""Classes of candidate games, aligned by label, and the tests that tell them apart."""

from zerosum.hypotheses.models.description import Models

__all__ = ["Models"]
