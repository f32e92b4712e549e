"""How kernels are compiled, and where their machine code is kept between runs.

Each kernel is compiled on first use. Its code goes into the first of these that can be written:
`NUMBA_CACHE_DIR`; the package's `__pycache__` folders; the user's cache folder, such as
`~/.cache/numba`; and `zerosum-UID` in the temporary folder, if that is private to the user. If none
can, or the disk is full, every run compiles.

Kernels release the GIL, and are safe in the user's threads and in forked processes.
"""

import os
import stat
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from numba import config, njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

inner = register_jitable(**_OPTIONS)  # for helpers that only kernels call


def kernel(
    function: Function,
    signature: tuple[Any, ...] | None = None,
    uses: Sequence[str] = (),
    *,
    reorders: bool = False,
) -> Function:
    """Compile on first use, or now and for that signature alone. Kernels release the GIL.

    Numba's cache watches only the kernel's own file. `uses` names, from its folder, the files that
    hold its helpers, whose checksum then joins the name under which it is cached. A kernel that
    `reorders` its arithmetic can sum on vectors, and rounds differently on each kind of processor.
    """
    if uses:
        sources = (Path(function.__code__.co_filename).parent / name for name in uses)
        function.__qualname__ += f"_{crc32(b''.join(map(Path.read_bytes, sources))):x}"
    fastmath = {"reassoc", "contract", "nsz"} if reorders else False
    compiled: Any = njit(nogil=True, fastmath=fastmath, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        _cache_in_temporary_folder(compiled)
    _tolerate_full_disk(compiled)
    if signature is not None:
        compiled.compile(signature)
        compiled.disable_compile()
    return compiled


def _tolerate_full_disk(compiled: Any) -> None:
    """Code that cannot be kept is compiled again in the next run. Numba would raise instead."""
    save = compiled._cache.save_overload

    def save_if_possible(*arguments: Any) -> None:
        with suppress(OSError):
            save(*arguments)

    compiled._cache.save_overload = save_if_possible


def _cache_in_temporary_folder(compiled: Any) -> None:
    """If even that fails, the kernel is compiled in every run."""
    settings: Any = config
    usual = settings.CACHE_DIR
    with suppress(OSError, RuntimeError):
        settings.CACHE_DIR = str(_private_folder())
        compiled.enable_caching()
    settings.CACHE_DIR = usual


def _private_folder() -> Path:
    """The cache holds code, so it must be a folder that no other user could have filled."""
    user = os.getuid() if hasattr(os, "getuid") else None  # Windows has a folder for each user
    folder = Path(tempfile.gettempdir(), f"zerosum-{user}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    private = stat.S_ISDIR(found.st_mode) and found.st_uid == user and not found.st_mode & 0o077
    if user is not None and not private:
        raise PermissionError(folder)
    return folder
