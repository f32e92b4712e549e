"""A folder of JSON, text and NumPy arrays. Reading one never imports or runs anything it names."""

import contextlib
import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from zerosum.arrays import Array, Arrays
from zerosum.errors import InputError

FORMAT = "zerosum"
VERSION = 1
MANIFEST = "manifest.json"
PARTIAL = ".partial"
LOCK = ".lock"
_ENTRIES_PER_WRITE = 2**21


class Folder:
    """Each file appears whole or not at all. The manifest says what the folder holds."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder if need be, and keep every other run out of it meanwhile.

        The operating system holds the lock, so a process that is killed leaves none behind.
        """
        from filelock import FileLock, Timeout  # slow to import, and most commands save nothing

        if not self.path.is_dir():
            self.check_free()
        lock = FileLock(self.path / LOCK, timeout=0)
        with self.explaining_write_errors():
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise InputError(
                    f"{self.path} is in use by a run that is still going: wait for it to end, or "
                    "name a new folder"
                ) from None
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows deletes the file as it is released
                self.remove(LOCK)
            lock.release()

    def create(self, manifest: dict[str, Any]) -> None:
        """Claim a new or empty folder. Earlier results are never overwritten."""
        self.check_free()
        with self.explaining_write_errors():
            self.path.mkdir(parents=True, exist_ok=True)
        self.write_manifest(manifest)

    def check_free(self) -> None:
        if not self.is_free():
            raise InputError(f"{self.path} is in use, and is never overwritten: name a new folder")

    def is_free(self) -> bool:
        if not self.path.is_dir():
            return not self.path.exists()
        return all(entry.name in (MANIFEST + PARTIAL, LOCK) for entry in self.path.iterdir())

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        partial = self.path / (name + PARTIAL)
        with self.explaining_write_errors():
            try:
                with partial.open("wb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self.path / name)
            finally:
                partial.unlink(missing_ok=True)

    def write_text(self, name: str, text: str) -> None:
        with self.writing(name) as file:
            file.write(text.encode())

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        stamped = {"format": FORMAT, "version": VERSION, **manifest}
        self.write_text(MANIFEST, json.dumps(stamped, indent=2) + "\n")

    def write_arrays(self, name: str, arrays: Arrays) -> None:
        with self.writing(name) as file:
            np.savez(file, allow_pickle=False, **arrays)

    def write_array(self, name: str, array: Array) -> None:
        """As `np.save`, but in parts, so that Ctrl-C is heard and a full disk is named."""
        flat = array.reshape(-1)
        with self.writing(name) as file:
            npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
            for done in range(0, len(flat), _ENTRIES_PER_WRITE):
                file.write(flat[done : done + _ENTRIES_PER_WRITE].data)

    def map_array(self, name: str) -> Array:
        """Only the parts that are used are read."""
        with self.reading(name):
            return np.asarray(npy.open_memmap(self.path / name, "r"))

    def read_manifest(self) -> dict[str, Any]:
        if not self.has(MANIFEST):
            raise InputError(f"{self.path} is not a folder that zerosum wrote: no {MANIFEST}")
        with self.reading(MANIFEST):
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                raise InputError(f"{self.path} is not a folder that zerosum wrote")
            if manifest["version"] != VERSION:
                raise InputError(
                    f"{self.path} has format version {manifest['version']}, but this zerosum "
                    f"reads version {VERSION}: upgrade zerosum"
                )
        return manifest

    def checksum(self, name: str) -> str:
        with self.reading(name), (self.path / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    def read_arrays(self, name: str, prefix: str = "") -> Arrays:
        """Those whose names begin with the prefix."""
        with self.reading(name), (self.path / name).open("rb") as file:
            arrays = np.load(file, allow_pickle=False)
            return {key: arrays[key] for key in arrays if key.startswith(prefix)}

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Turns whatever a damaged file causes into one clear error."""
        try:
            yield
        except InputError:
            raise
        except (
            OSError,
            EOFError,
            ValueError,
            LookupError,
            TypeError,
            RecursionError,
            NotImplementedError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{self.path / name} is damaged: {reason}") from None

    @contextlib.contextmanager
    def explaining_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
