"""What a run takes over from its folder before it goes on.

A checkpoint is saved between rounds, at most every 2 seconds, and less often if saving would take
over 5% of the time. A resumed run ends as an unbroken one, unless its budget is in seconds, or a
network was learning from an environment or from objects known by a `key`, whose unfinished episodes
cannot be saved. By what the folder holds, `resume` does this:

- Nothing: it starts the run.
- An unfinished run: it goes on, to the run's own budget if none is named.
- A finished run: it returns that. With a larger budget or another target, it copies the run into
  `finished-1` and goes on. Without `learner.npz`, as from 0.1.0 or `save`, it then plays the whole
  new budget, with the old result as its warm start.
- A run of another game, of other settings, or of a larger budget than is now asked for: it refuses.
  So it does if the simulator, features, opponent or learner has since changed.
- A run that is still going, or damaged or foreign files: it refuses, and leaves them as they are.

Functions are compared by their bytecode and the values that they read, through the user's own
modules. A simulator must also play eight seeded episodes as before. That alone is the test for
installed libraries, files read during play, an object whose state changed during the run, and
another version of Python; and after an exception, so that the simulator can be mended.

A run that ended in an exception does not block its folder. Without `resume` a new run starts there,
and the old checkpoint moves into `failed-1`, which can itself be resumed.
"""

from dataclasses import dataclass
from typing import Any

from zerosum.errors import InputError
from zerosum.games import Playable, Spec
from zerosum.games.spec import check_number
from zerosum.hypotheses.automatic import Automatic
from zerosum.hypotheses.experience import Earlier
from zerosum.hypotheses.kernel import Kernel
from zerosum.hypotheses.neural import Neural
from zerosum.hypotheses.tabular import Tabular
from zerosum.learners.budget import Budget
from zerosum.results.bundles import Bundle
from zerosum.results.claiming import LEARNER, WARM_START, never_saved
from zerosum.results.folders import PathName, read_bundle
from zerosum.results.opening import supplied
from zerosum.results.warm_starts import bundle_from, earlier_run
from zerosum.storage.folder import MANIFEST, Folder
from zerosum.storage.settings import with_earlier_defaults

_BUDGETS = "episodes", "steps", "seconds"
CHANGEABLE = (*_BUDGETS, "target", "warm_start")  # the settings that are checked here
_FIRST_CHOICES = {kind.__name__: kind for kind in (Tabular, Kernel, Neural)}


@dataclass(frozen=True)
class Course:
    """Where a run starts and ends."""

    budget: Budget | None
    target: float | None
    warm_start: Bundle | None
    saved: dict[str, Any] | None = None  # the manifest of the run that it resumes
    further: bool = False  # whether it has other limits than that run

    def settings(self) -> dict[str, Any]:
        given = {"target": self.target, "warm_start": self.warm_start and self.warm_start.digest()}
        return {name: value for name, value in given.items() if value is not None}

    def earlier(
        self, game: Playable, spec: Spec, hypotheses: Any, algorithm: Any
    ) -> Earlier | None:
        """The warm start, read with the new run's class and learner."""
        if self.warm_start is None:
            return None
        return earlier_run(self.warm_start, game, spec, supplied(hypotheses, algorithm))

    def as_started(self, hypotheses: Any) -> Any:
        """The class with the saved run's defaults, not today's."""
        if self.saved is None:
            return hypotheses
        saved = self.saved["settings"]["hypotheses"]
        if isinstance(hypotheses, Automatic) and isinstance(saved, dict):
            kind = _FIRST_CHOICES.get(saved.get("class", ""))  # version 0.1 chose up front
            hypotheses = kind() if kind else hypotheses
        return with_earlier_defaults(hypotheses, self.saved)


def course_of(
    budget: Budget | None, target: Any, warm_start: Any, resumed: PathName | None
) -> Course:
    """A run that is resumed with no limit named keeps its own."""
    target = None if target is None else check_number("target", target, 0, 1e300)
    bundle = None if warm_start is None else bundle_from(warm_start)
    if resumed is None or not (folder := Folder(resumed)).has(MANIFEST) or never_saved(folder):
        return Course(budget, target, bundle)
    if (saved := folder.read_manifest()).get("kind") != "run":
        return Course(budget, target, bundle)
    with folder.reading(MANIFEST):
        settings = {"hypotheses": None} | saved["settings"]
        before = Budget.named(*map(settings.get, _BUDGETS)), settings.get("target")
        if budget is None and target is None:
            budget, target = before
        elif budget is not None:
            _check_not_smaller(budget, saved, folder)
        further, begun_from = (budget, target) != before, settings.get("warm_start")
        if bundle is not None and bundle.digest() != begun_from:
            raise InputError(
                f"{folder.path} was not started from this warm_start: resume without one, as the "
                "folder holds its own, or name a new folder"
            )
        if further and "results" in saved and not folder.has(LEARNER):
            bundle = read_bundle(folder, same_game=True)  # its data are gone, but not its result
        elif begun_from is not None:
            bundle = Bundle(folder.path / WARM_START, folder.read_arrays(WARM_START))
    return Course(budget, target, bundle, saved | {"settings": settings}, further)


def _check_not_smaller(budget: Budget, saved: dict[str, Any], folder: Folder) -> None:
    last = (saved.get("results", {}).get("history") or [{}])[-1]
    for name in _BUDGETS:
        then, now = saved["settings"].get(name), getattr(budget, name)
        if now < (then or last.get(name, 0)):
            begun = f"was started with {name}={then}" if then else f"has {name}={last[name]}"
            raise InputError(
                f"{folder.path} {begun}, not {now}: resume with the same budget or a larger one, "
                "or name a new folder"
            )
