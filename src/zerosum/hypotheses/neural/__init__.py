"""The neural class. JAX is imported only when a run starts or a policy is read."""

from zerosum.hypotheses.neural.description import Neural

__all__ = ["Neural"]
