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
LEARNER = "learner.npz"  # a finished run's last checkpoint, from which it can go further
WARM_START = "warm_start.npz"
RESULT_FILES = (
    *(f"{seat}_policy{form}.npz" for form in ("", "_table") for seat in ("max", "min")),
    "q_function.npz",
    "experience.npz",
    "log.npz",
)
VALUES = "values.npy"
_GAME = "game.npz"
_OURS = (*RESULT_FILES, VALUES, _GAME, CHECKPOINT, LEARNER, WARM_START, MANIFEST)
_COPIES = (
    "policy.csv",
    "values.csv",
    "habits.csv",
    "history.csv",
    "nash_conv.png",
    "bounds.png",
    "returns.png",
)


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
            place = _copy_aside(folder, "failed", (_GAME, WARM_START))
            (folder.path / CHECKPOINT).rename(place / CHECKPOINT)
        for path in _remains(folder.path):
            path.unlink()


def keep_result(folder: Folder) -> None:
    """Copies a finished run's result into `finished-1`, before the run goes further."""
    with folder.explaining_write_errors():
        _copy_aside(folder, "finished", (*RESULT_FILES, _GAME, *_COPIES))


def drop_result(folder: Folder) -> None:
    for name in (*RESULT_FILES, *_COPIES, LEARNER):
        folder.remove(name)


def _copy_aside(folder: Folder, stem: str, names: tuple[str, ...]) -> Path:
    places = (folder.path / f"{stem}-{number}" for number in count(1))
    place = next(place for place in places if not place.exists())
    place.mkdir()
    for name in filter(folder.has, (*names, MANIFEST)):
        with Folder(place).writing(name) as copy, (folder.path / name).open("rb") as original:
            shutil.copyfileobj(original, copy)
    return place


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
