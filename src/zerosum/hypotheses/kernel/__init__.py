"""Values that are smooth in a vector state."""

from zerosum.hypotheses.kernel.description import Kernel

__all__ = ["Kernel"]
