"""The result of learning."""

from dataclasses import dataclass, field
from typing import Any

from zerosum.errors import InputError
from zerosum.evaluation.estimate import Estimate
from zerosum.games import Playable, Policy
from zerosum.hypotheses.automatic import Automatic, chosen_class
from zerosum.hypotheses.experience import Experience
from zerosum.planning import Solution
from zerosum.planning.q_functions import QFunction

EXACT_FIGURES = ("value", "lower", "upper", "nash_conv")
SAMPLED_FIGURES = ("max_vs_uniform", "min_vs_uniform", "max_vs_earlier", "min_vs_earlier")


@dataclass(frozen=True)
class Run:
    """What `learn` returns. The four exact figures are None unless the game's tables are known.

    `steps` is how many were simulated. A policy answers in states never seen too, and is uniform
    where it knows nothing. `value_at` and `payoffs_at` are best where good play goes; past 25
    million payoffs a table keeps only the values.

    Attributes:
        max_policy: The policy that the learner recommends for max.
        min_policy: The same for min.
        episodes: How many were played.
        bounds: A floor under `lower` and a ceiling over `upper`, if the learner has them.
        value: The game's exact value.
        lower: What `max_policy` secures against a best response, exactly.
        upper: What `min_policy` concedes to a best response, exactly.
        nash_conv: `upper - lower`.
        history: Rows of `episodes` and `steps`, with the exact figures and any `regret`. Without
            exact figures a row has the bounds `floor` and `ceiling`, and max's mean return when
            each seat's policy meets uniform play (`max_vs_uniform`, `min_vs_uniform`) and the other
            seat's policy of the row before (`max_vs_earlier`, `min_vs_earlier`). Those matches and
            `estimate` are left out where a row or a run is too short to pay for them, which depends
            on the clock.
        settings: The arguments of `learn`, as JSON values.
        details: The algorithm's own findings.
        game: The game that was played.
        estimate: What a short attack found, in a run without exact figures.
        experience: A table's counts, for `warm_start`.
        q_function: The estimate behind `value_at` and `payoffs_at`, if the learner has one.

    Example:
        >>> run = zs.learn("lock:horizon=2", episodes=100, replan=1)
        >>> run.bounds[0] <= run.lower <= run.upper <= run.bounds[1], run.steps
        (True, 200)
    """

    max_policy: Policy
    min_policy: Policy
    episodes: int
    bounds: tuple[float, float] | None
    value: float | None
    lower: float | None
    upper: float | None
    nash_conv: float | None
    history: list[dict[str, float]] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    details: dict[str, Any] = field(repr=False)
    game: Playable = field(repr=False)
    q_function: QFunction | None = field(default=None, repr=False, compare=False)
    experience: Experience | None = field(default=None, repr=False, compare=False)
    estimate: Estimate | None = field(default=None, repr=False)

    @property
    def steps(self) -> int:
        """How many steps were simulated."""
        return int(self.history[-1]["steps"]) if self.history else 0

    def value_at(self, state: Any, step: int = 0) -> float:
        """The learner's estimate of the value still to come, discounted from that step.

        Args:
            state: A state of the game. The tabular class knows only those that it met.
            step: The step, from 0.

        Returns:
            The minimax value of `payoffs_at`, in max's rewards.

        Example:
            >>> game = zs.Game.from_arrays([[[3, 0], [0, 1]]], np.ones((1, 2, 2, 1)), horizon=2)
            >>> round(zs.learn(game, episodes=200, replan=1).value_at(0, step=1), 2)
            0.75
        """
        return self.learned_q().value_at(state, step)

    def payoffs_at(self, state: Any, step: int = 0) -> dict[tuple[Any, Any], float]:
        """The learner's estimate of a state's stage game.

        Args:
            state: A state of the game. The tabular class knows only those that it met.
            step: The step, from 0.

        Returns:
            {(max's action, min's action): max's reward plus the discounted value that follows}.

        Example:
            >>> game = zs.Game.from_arrays([[[3, 0], [0, 1]]], np.ones((1, 2, 2, 1)), horizon=2)
            >>> round(zs.learn(game, episodes=200, replan=1).payoffs_at(0, step=0)[0, 0], 2)
            3.75
        """
        return self.learned_q().payoffs_at(state, step)

    def learned_q(self) -> QFunction:
        if self.q_function is None:
            raise InputError(
                f"this run of {self.method()} holds policies but no values: its learner has no "
                "q_function, or its folder does not hold one"
            )
        return self.q_function

    def figures(self) -> dict[str, Any]:
        """What is known of the run, as JSON values."""
        exact = {name: getattr(self, name) for name in EXACT_FIGURES}
        known = {name: figure for name, figure in exact.items() if figure is not None}
        last = self.history[-1] if self.history else {}
        known |= {name: last[name] for name in ("regret", *SAMPLED_FIGURES) if name in last}
        attacked = {"estimate": self.estimate.figures()} if self.estimate else {}
        rest = {"bounds": self.bounds, **attacked, "details": self.details}
        return {"episodes": self.episodes, **known, **rest}

    def summary(self) -> dict[str, Any]:
        """The figures and details, for people to read."""
        shown = {
            name: x for name, x in self.figures().items() if name not in ("estimate", "details")
        }
        shown |= {name: float(f"{shown[name]:.3g}") for name in SAMPLED_FIGURES if name in shown}
        if self.bounds_say_nothing():
            shown["bounds"] = "say nothing yet: they are the whole range of returns"
        if self.estimate is not None:
            shown |= self.estimate.findings() | {"caveat": self.estimate.caveat}
        return shown | self.details

    def bounds_say_nothing(self) -> bool:
        """Whether they are no narrower than what the game declares of any return."""
        if not (self.bounds and self.history):
            return False
        spec = self.game.environment().spec
        if not (ranges := [x for x in (spec.return_range, spec.value_range()) if x]):
            return False
        whole = min(high for _, high in ranges) - max(low for low, _ in ranges)
        return 0 < (1 - 1e-9) * whole <= self.bounds[1] - self.bounds[0]

    def title(self) -> str:
        return f"{self.method()} on {self.game.name}"

    def method(self) -> str:
        """The algorithm and its class."""
        hypotheses = self.settings.get("hypotheses")
        name = hypotheses["class"] if isinstance(hypotheses, dict) else hypotheses
        name = chosen_class(self.details) if name == Automatic.__name__ else name
        return f"{self.settings['algorithm']}{f' with {name}' if name else ''}"

    def _repr_html_(self) -> str:
        from zerosum.display.pages import picture, summary
        from zerosum.display.plots import learning_curve
        from zerosum.display.situations import openings

        chart = picture(learning_curve(self.history, self.value)) if self.has_curve() else ""
        starts = openings(self.game, (self.max_policy, self.min_policy))
        return summary(self.title(), self.summary(), starts, self.game, chart)

    def has_curve(self) -> bool:
        drawn = "nash_conv", "floor", "max_vs_uniform"
        return bool(self.history) and not self.history[-1].keys().isdisjoint(drawn)

    @classmethod
    def of(cls, solution: Solution) -> "Run":
        """A solution, as a run that needed no episodes."""
        return cls(
            solution.max_policy,
            solution.min_policy,
            episodes=0,
            bounds=(solution.lower, solution.upper),
            value=solution.value,
            lower=solution.lower,
            upper=solution.upper,
            nash_conv=solution.nash_conv,
            history=[],
            settings={"algorithm": "solve"} | ({"average": True} if solution.average else {}),
            details={},
            game=solution.game.as_given,
            q_function=solution.q_function,
        )
