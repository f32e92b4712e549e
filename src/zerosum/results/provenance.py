"""What a run's episodes came from, so that it is never resumed with something else.

Settings name a user's functions, and a simulator's fingerprint covers only what it declares. So a
manifest also holds digests of the user's code, and of a few seeded episodes. The code shows a
change in a state that those episodes miss; the episodes show one in a file or an installed library.
"""

import sys
from typing import Any

from zerosum.errors import InputError
from zerosum.games import Playable
from zerosum.games.episodes.probing import digest_of_play
from zerosum.storage.user_code import digest_code

SIMULATOR = "simulator"
_PROBE_EPISODES = 8  # more would see more changes, and cost a slow simulator more
_PYTHON = sys.implementation.cache_tag  # bytecode differs between versions


class Provenance:
    """Made before any play. `record` is what the manifest keeps."""

    def __init__(self, game: Playable, parts: dict[str, Any]) -> None:
        self._game = game
        self._parts = {
            name: value
            for name, value in parts.items()
            if not isinstance(value, str | int | float | None)
        }
        if needs_probe(game):
            self._parts[SIMULATOR] = game
        code = {}
        for name, part in self._parts.items():
            functions, whole = digest_code(part)
            code[name] = {"functions": functions, "start": whole, "stateful": whole is None}
        self.record: dict[str, Any] = {"python": _PYTHON, "code": code, "play": None}

    def probe(self) -> None:
        self.record["play"] = repeatable_play(self._game)

    def update(self, *, finished: bool = False) -> bool:
        """Marks the parts whose values have changed during the run. Says if there are new ones."""
        marked = False
        for name, part in self._parts.items():
            entry = self.record["code"][name]
            if finished or not entry["stateful"]:
                entry["end"] = digest_code(part).whole
                marked |= entry["end"] != entry["start"]
                entry["stateful"] |= entry["end"] != entry["start"]
        return marked

    def check_code(self, saved: dict[str, Any], *, finished: bool, failed: bool) -> None:
        """Refuses a part that has changed, except a simulator that was mended after an error."""
        if saved.get("python") != _PYTHON:
            return
        for name, now in self.record["code"].items():
            then = saved["code"].get(name)
            if then is None or (failed and name == SIMULATOR):
                continue
            for function, digest in now["functions"].items():
                if then["functions"].get(function, digest) != digest:
                    raise _changed(name, f"its function {function} has changed")
            # A counter or a cache differs from run to run, so values bind only where they stood
            # still, or where nothing else would show that a finished run is out of date.
            binding = not then["stateful"] or (finished and name != SIMULATOR)
            if binding and now["start"] not in (then["start"], then.get("end", then["start"])):
                raise _changed(name, "its code, or a value that it reads, has changed")
            now["stateful"] |= then["stateful"]

    def check_play(self, saved: str | None) -> None:
        if saved is not None and saved != digest_of_play(self._game, _PROBE_EPISODES, 0):
            raise _changed(SIMULATOR, "this one plays the same seed differently")
        self.record["play"] = saved


def needs_probe(game: Playable) -> bool:
    """Whether the fingerprint leaves open how the game plays."""
    return not (game.known or game.identity)


def repeatable_play(game: Playable) -> str | None:
    """A digest of seeded episodes; None if none is needed, or if a seed does not repeat them."""
    if not needs_probe(game):
        return None
    first, second = (digest_of_play(game, _PROBE_EPISODES, 0) for _ in range(2))
    return first if first == second else None


def _changed(part: str, reason: str) -> InputError:
    what = {"hypotheses": "function class"}.get(part, part)
    return InputError(
        f"the folder is for another {what}: {reason}. Their results must not be mixed, so name a "
        "new folder"
    )
