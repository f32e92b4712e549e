"""What attacks on a pair of policies found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from zerosum.evaluation.measuring import Measured
from zerosum.games import Policy

_MEASURED = ("max_exploited", "min_exploited", "gap_found")


@dataclass(frozen=True)
class Estimate:
    """What the strongest attacks achieved. Unless it is `exact`, a stronger one may exist.

    The intervals are Student's, widened for a return that was seen elsewhere but may have missed
    every test episode.

    Attributes:
        max_exploited: Max's return when its policy meets the attack: `mean`, `low` and `high`.
            This and the next two are None if a policy that they need was not given.
        min_exploited: Max's return when the attack meets min's policy.
        gap_found: The second less the first. The true NashConv may be higher.
        confidence: Of the intervals, which cover the test episodes' chance alone.
        training_episodes: Played to train the exploiters of each policy.
        test_episodes: Of each strongest attack.
        hypotheses: The kind of function that the last exploiter fitted.
        caveat: What the figures do not show, in a sentence or two.
        exploiters: The strongest attacks' policies, by the seat that they exploit.
        strongest: Their names, likewise.
        improving: Likewise, whether the second half of its training still gained beyond chance.
        exact: Whether the simulator was listed, so that the attacks are best responses.
        conclusive: False if the attack that ends a run was too short for so large a game, and
            found nothing beyond chance. A small `gap_found` then says nothing.

    Example:
        >>> game = zs.Game.from_arrays([[[1, 0], [0, 1]]], np.ones((1, 2, 2, 1)), horizon=1)
        >>> found = zs.evaluate(game, {0: 1}, None, episodes=20)
        >>> found.max_exploited.mean, found.strongest
        (0.0, {'max': 'sampled model'})
    """

    max_exploited: Measured | None
    min_exploited: Measured | None
    gap_found: Measured | None
    confidence: float
    training_episodes: int
    test_episodes: int
    hypotheses: str
    caveat: str
    exploiters: dict[str, Policy] = field(repr=False, compare=False)
    strongest: dict[str, str] = field(default_factory=dict)
    improving: dict[str, bool] = field(default_factory=dict)
    exact: bool = False
    conclusive: bool = True

    @classmethod
    def of_exact(
        cls, lower: float | None, upper: float | None, exploiters: dict[str, Policy]
    ) -> "Estimate":
        gap = None if lower is None or upper is None else max(upper - lower, 0.0)
        first, second, third = (x if x is None else Measured(x, x, x) for x in (lower, upper, gap))
        return cls(
            first, second, third, 1.0, 0, 0, "", "Exact: the simulator's outcomes were listed.",
            exploiters, dict.fromkeys(exploiters, "best response"),
            dict.fromkeys(exploiters, False), exact=True,
        )  # fmt: skip

    def figures(self) -> dict[str, Any]:
        """As JSON values."""
        known = {name: x for name, x in vars(self).items() if name != "exploiters"}
        return {name: x._asdict() if isinstance(x, Measured) else x for name, x in known.items()}

    @classmethod
    def from_figures(cls, figures: Mapping[str, Any]) -> "Estimate":
        """The inverse of `figures`, without the exploiters."""
        means: dict[str, Any] = {
            name: figures[name] and Measured(*(float(figures[name][x]) for x in Measured._fields))
            for name in _MEASURED
        }
        return cls(**{**figures, **means}, exploiters={})

    def findings(self) -> dict[str, Any]:
        """For people to read."""
        means = {name: getattr(self, name) for name in _MEASURED}
        shown = {name: x.mean if self.exact else str(x) for name, x in means.items() if x}
        if not self.conclusive:
            shown["gap_found"] = "unknown: the attack was too short"
        attacks = [
            f"{name} against {seat}{' (still improving)' * self.improving[seat]}"
            for seat, name in self.strongest.items()
        ]
        return shown | {"strongest": "; ".join(attacks)}

    def summary(self) -> dict[str, Any]:
        """The findings and their method, for people to read beside the caveat."""
        method = () if self.exact else ("confidence", "training_episodes", "test_episodes")
        return self.findings() | {name: getattr(self, name) for name in method}
