"""Which folders a new result may take. None that holds someone's work is ever overwritten."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from zerosum.errors import InputError
from zerosum.storage.folder import MANIFEST, PARTIAL, Folder

CHECKPOINT = "checkpoint.npz"
_FAILED = "failed-"
_OURS = (
    "max_policy.npz",
    "min_policy.npz",
    "m??_policy_table.npz",
    "q_function.npz",
    "game.npz",
    CHECKPOINT,
    MANIFEST,
)
_COPIES = ("policy.csv", "values.csv", "history.csv", "nash_conv.png", "bounds.png")


@contextmanager
def new_folder(path: str | os.PathLike[str]) -> Iterator[Folder]:
    """The folder, locked, and known to be free and writable."""
    folder = Folder(path)
    with folder.locked():
        make_room(folder)
        yield folder


def never_saved(folder: Folder) -> bool:
    """Whether the folder is that of a run which ended with neither results nor a checkpoint."""
    return _unfinished_manifest(folder) is not None and not folder.has(CHECKPOINT)


def make_room(folder: Folder) -> None:
    """Clears away what a failed run left in a locked folder, and refuses any other contents.

    A run that failed after a checkpoint moves into `failed-1`, where it can still be resumed.
    """
    manifest = _unfinished_manifest(folder)
    if manifest is None:
        folder.check_free()
        return
    if folder.has(CHECKPOINT) and "failed" not in manifest:
        raise InputError(
            f"{folder.path} is in use by an unfinished run, and is never overwritten: go on with "
            "it by --resume, or name a new folder"
        )
    with folder.explaining_write_errors():
        if folder.has(CHECKPOINT):
            places = (folder.path / f"{_FAILED}{number}" for number in count(1))
            place = next(place for place in places if not place.exists())
            place.mkdir()
            shutil.copy(folder.path / MANIFEST, place)
            (folder.path / CHECKPOINT).rename(place / CHECKPOINT)
        for path in _remains(folder.path):
            path.unlink()


def _remains(home: Path) -> list[Path]:
    """What an unfinished run may have written, but for the manifest, which is replaced."""
    patterns = [name + ending for name in (*_OURS, *_COPIES) for ending in ("", PARTIAL)]
    return [path for pattern in patterns for path in home.glob(pattern) if path.name != MANIFEST]


def _unfinished_manifest(folder: Folder) -> dict[str, object] | None:
    try:
        manifest = folder.read_manifest()
    except InputError:
        return None
    unfinished = manifest.get("kind") == "run" and "results" not in manifest
    return manifest if unfinished else None
