"""Values that are linear in known features."""

from zerosum.hypotheses.linear.confidence import Linear
from zerosum.hypotheses.linear.policy import LinearPolicy

__all__ = ["Linear", "LinearPolicy"]
