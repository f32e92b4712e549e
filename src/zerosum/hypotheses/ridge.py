"""Ridge regression, from the sums of its normal equations."""

from functools import cached_property

import numpy as np

from zerosum.arrays import Floats


class Ridge:
    """The weights w that minimise |X w - y|^2 + w' diag(penalty) w, for any targets y.

    `gram` is X'X, as [..., d, d]: leading axes hold separate regressions. Lambda is X'X plus the
    penalty. Its inverse, and a root of that, are each computed on first use.
    """

    def __init__(self, gram: Floats, penalty: Floats | float) -> None:
        self.matrix = gram + penalty * np.eye(gram.shape[-1])  # Lambda

    @cached_property
    def inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.matrix), dtype=np.float64)

    @cached_property
    def root(self) -> Floats:
        """R with R R' = 1 / Lambda, so that |x R| is x's norm in the confidence ellipsoid."""
        return np.linalg.inv(np.linalg.cholesky(self.matrix)).mT

    def solve(self, products: Floats) -> Floats:
        """The weights, from X'y: [d] for one regression, or [..., d, K] for K targets of each."""
        if products.ndim == 1:  # such callers need the root too, so spare them the inverse
            return self.root @ (products @ self.root)
        return self.inverse @ products

    def log_determinant(self) -> float:
        """Of Lambda, for one regression."""
        return float(-2 * np.log(np.diag(self.root)).sum())
