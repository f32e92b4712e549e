"""The policy of one member of the linear class, and its saved form."""

from typing import Any, ClassVar

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.errors import InputError
from zerosum.games import Policy, Spec, View
from zerosum.hypotheses.linear.data import linear_payoffs
from zerosum.hypotheses.linear.features import Features
from zerosum.hypotheses.stages import PayoffPolicy, Stages


class LinearPolicy(PayoffPolicy):
    """thetas is [steps, d + 1], with the intercept last."""

    kind: ClassVar[str] = "linear"

    def __init__(
        self, features: Features, seat: int, thetas: Floats, against: Policy | None = None
    ) -> None:
        super().__init__(features.spec, seat, against)
        self.features, self.thetas = features, thetas

    def payoffs(self, view: View, step: int) -> Floats:
        return linear_payoffs(self.features(view), self.thetas[min(step, len(self.thetas) - 1)])

    def to_arrays(self) -> Arrays:
        if self.against is not None:
            return super().to_arrays()
        features = self.features
        arrays = {"thetas": self.thetas, "by_place": np.array(features.by_place)}
        if features.own:
            return {**arrays, "own_features": np.array(True)}
        return arrays if features.table is None else {**arrays, "features": features.table}

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, spec: Spec, seat: int, hypotheses: Any = None
    ) -> "LinearPolicy":
        given = arrays.get("features")
        if given is None and "own_features" not in arrays:
            given = getattr(hypotheses, "features", None)
            if given is None:
                raise InputError(
                    "this policy's features are a function, which a folder cannot hold: pass "
                    "them again, as load_run(folder, game, Linear(features))"
                )
        features = Features(given, spec, bool(arrays["by_place"]))
        thetas = arrays["thetas"].astype(np.float64)
        if thetas.ndim != 2 or len(thetas) != Stages(spec).steps or not np.isfinite(thetas).all():
            raise ValueError("its weights do not fit the game")
        if features.dimension not in (None, needed := thetas.shape[1] - 1):
            raise InputError(f"the policy needs {needed} features, not {features.dimension}")
        features.dimension = needed
        return cls(features, seat, thetas)
