"""Values that are smooth in a vector state."""

from zerosum.hypotheses.kernel.confidence import Kernel
from zerosum.hypotheses.kernel.policy import KernelPolicy

__all__ = ["Kernel", "KernelPolicy"]
