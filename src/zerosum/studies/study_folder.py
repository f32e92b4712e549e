"""The folder that holds a study's runs."""

import json

from zerosum.errors import InputError
from zerosum.storage.folder import MANIFEST, VERSION, Folder
from zerosum.studies.results import Group, Record, Results
from zerosum.studies.study import Study
from zerosum.studies.trials import Outcome, Trial


class StudyFolder(Folder):
    """The manifest lists the runs, and each finished run has a file named by its key."""

    def begin(self, study: Study, rerun: list[str]) -> list[Trial]:
        """Claim the folder, or take up the study in it. Returns the trials still to run."""
        trials = {trial.key: trial for trial in study.trials}
        manifest: Record = {"kind": "study", "title": study.title, "plots": study.plots}
        manifest["runs"] = [trial.to_json() for trial in study.trials]
        if self.has(MANIFEST):
            self._check_related(trials)
            self.write_manifest(manifest)
        else:
            self.create(manifest)
        with self.explaining_write_errors():
            (self.path / "runs").mkdir(exist_ok=True)
        # All at once, so that a sweep that is stopped leaves no mix of old runs and new.
        for trial in study.trials:
            self._match_inputs(trial)
            if trial.learner in rerun:
                self.remove(_file(trial.key))
        return [trial for key, trial in trials.items() if not self._succeeded(key)]

    def _match_inputs(self, trial: Trial) -> None:
        """Sets aside a run whose game or imports have changed, in case they are changed back."""
        own = self.path / _file(trial.key)
        saved = self._outcome(trial.key) if self._succeeded(trial.key) else None
        if saved is not None and "inputs" not in saved:  # version 0.1.0 did not record them
            self.save(trial.key, saved | {"inputs": trial.inputs})
        with self.explaining_write_errors():
            if saved is not None and (inputs := saved.get("inputs", trial.inputs)) != trial.inputs:
                own.replace(own.with_suffix(f".{_digits(inputs)}"))
            if (earlier := own.with_suffix(f".{trial.inputs}")).is_file():
                earlier.replace(own)

    def _check_related(self, trials: dict[str, Trial]) -> None:
        earlier = self._manifest()
        with self.reading(MANIFEST):
            keys = [run["key"] for run in earlier["runs"]]
            if trials.keys().isdisjoint(keys) and any(map(self._succeeded, keys)):
                raise InputError(
                    f"{self.path} holds {earlier['title']!r}, which shares no run with this "
                    "study: name a new folder"
                )

    def save(self, key: str, outcome: Outcome) -> None:
        self.write_text(_file(key), json.dumps({"version": VERSION, "outcome": outcome}))

    def read(self) -> Results:
        manifest, unfinished = self._manifest(), 0
        groups: dict[str, Group] = {}
        with self.reading(MANIFEST):
            axes = sorted({axis for run in manifest["runs"] for axis in run["axes"]})
            for run in manifest["runs"]:
                place = run["game"], run["learner"], run["axes"], run["target"]
                group = groups.setdefault(repr(place), Group(*place, {}, axes))
                if outcome := self._outcome(run["key"]):
                    group.outcomes[run["seed"]] = outcome
                else:
                    unfinished += 1
            return Results(manifest["title"], manifest["plots"], list(groups.values()), unfinished)

    def _manifest(self) -> Record:
        manifest = self.read_manifest()
        if manifest.get("kind") != "study":
            raise InputError(f"{self.path} holds a {manifest.get('kind')}, not a study")
        return manifest

    def _succeeded(self, key: str) -> bool:
        try:
            return "history" in self._outcome(key)
        except InputError:  # a damaged run is simply run again
            return False

    def _outcome(self, key: str) -> Outcome:
        """Empty if the run has not finished."""
        if not self.has(name := _file(key)):
            return {}
        with self.reading(name):
            outcome = json.loads((self.path / name).read_bytes())["outcome"]
            needed = ("error",) if "error" in outcome else ("history", "final", "bounds", "details")
            return {**{part: outcome[part] for part in needed}, **outcome}


def _digits(text: object) -> str:
    """What a file says goes into a file's name only as letters and digits."""
    return "".join(filter(str.isalnum, str(text)))[:40] or "unknown"


def _file(key: str) -> str:
    return f"runs/{key}.json"
