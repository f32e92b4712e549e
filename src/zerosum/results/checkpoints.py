"""Training that can be stopped at any moment, and go on to the same result."""

import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from zerosum.errors import InputError
from zerosum.games import Game, Playable
from zerosum.games.episodes.probing import digest_of_play
from zerosum.learners.training import Training
from zerosum.results.folders import PathName, heading, read_run_manifest
from zerosum.storage.folder import Folder
from zerosum.storage.settings import check_same_settings

CHECKPOINT = "checkpoint.npz"
SECONDS_BETWEEN_CHECKPOINTS = 2.0
SAVING_SHARE = 0.05  # of the run's time, at most
_PROBE_EPISODES = 8

Progress = Callable[[int, dict[str, float]], None]


def open_folder(
    out: PathName | None, resume: bool, game: Playable, settings: dict[str, Any]
) -> Folder | None:
    if out is None:
        if resume:
            raise InputError("resume needs out, the folder of the run to go on with")
        return None
    folder = Folder(out)
    if resume and not folder.is_free():
        check_same_settings(read_run_manifest(folder, game).get("settings"), settings, folder.path)
    else:
        folder.create(heading(game, settings))
    return folder


def train(
    training: Training,
    folder: Folder | None,
    game: Playable,
    settings: dict[str, Any],
    progress: Progress | None,
) -> None:
    try:
        origin = {} if folder is None else _begin(training, folder, game, settings)
        due = 0.0  # the first round is saved, so that states which cannot be are refused early
        for _ in training.rounds():
            if folder is not None and (began := time.monotonic()) >= due:
                stamp = np.frombuffer(json.dumps(origin).encode(), dtype=np.uint8)
                folder.write_arrays(CHECKPOINT, {**training.to_arrays(), "origin": stamp})
                cost = time.monotonic() - began
                due = began + max(SECONDS_BETWEEN_CHECKPOINTS, cost / SAVING_SHARE)
            if progress is not None:
                progress(training.played, training.history[-1] if training.history else {})
    except BaseException as error:
        if folder is not None and not isinstance(error, InputError):
            error.add_note(f"The run in {folder.path} can go on by --resume, or resume=True.")
        raise


def _begin(
    training: Training, folder: Folder, game: Playable, settings: dict[str, Any]
) -> dict[str, Any]:
    """Restores any checkpoint. Returns what tells this run's checkpoints from another's."""
    origin = {"game": game.fingerprint, "settings": settings}
    if not folder.has(CHECKPOINT):
        play = _play_of(game)
        return {**origin, "play": play if play == _play_of(game) else None}
    arrays = folder.read_arrays(CHECKPOINT)
    with folder.reading(CHECKPOINT):
        saved = json.loads(arrays["origin"].tobytes())
        if any(saved[name] != origin[name] for name in origin):
            raise InputError(f"{folder.path / CHECKPOINT} belongs to another run")
        play = saved["play"]
        training.restore(arrays)
    if play is not None and play != _play_of(game):
        raise InputError(
            f"{folder.path} is for another simulator: this one plays the same seed differently. "
            "Their episodes must not be mixed, so name a new folder"
        )
    return saved


def _play_of(game: Playable) -> str | None:
    """A simulator's fingerprint covers only what it declares, so it is known by how it plays."""
    if isinstance(game, Game) or getattr(game, "identity", None):
        return None
    return digest_of_play(game, _PROBE_EPISODES, 0)
