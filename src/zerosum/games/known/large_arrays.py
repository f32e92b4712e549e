"""Arrays with an entry for each position of a game, which may not fit in memory."""

import errno
import math
import os
import shutil
import tempfile

import numpy as np

from zerosum.arrays import Array
from zerosum.errors import TooLargeError

MOST_BYTES_IN_MEMORY = 1_000_000_000
_ENTRIES_PER_WRITE = 2**21


def filled(shape: tuple[int, ...], number: np.generic) -> Array:
    """As `np.full`, but a large array lies in a temporary file, which the system pages.

    The file has no name, so it goes with the array, however the process ends.
    """
    count = math.prod(shape)
    if (size := count * number.itemsize) <= MOST_BYTES_IN_MEMORY:
        return np.full(shape, number)
    try:
        if shutil.disk_usage(tempfile.gettempdir()).free < size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with tempfile.TemporaryFile() as file:
            # Writing claims the room now. A full disk met through the mapping kills the process.
            part = np.full(min(count, _ENTRIES_PER_WRITE), number)
            for done in range(0, count, len(part)):
                file.write(part[: count - done].data)
            file.flush()
            return np.asarray(np.memmap(file, number.dtype, "r+", shape=shape))
    except OSError as error:
        raise TooLargeError(
            f"the game needs a temporary file of {size / 1e9:.3g} GB, which cannot be written: "
            f"{error.strerror}. Make room, or set TMPDIR to a folder on another disk"
        ) from None
