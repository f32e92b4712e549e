"""A run's settings as JSON: they say how a folder was made, and guard a resumed run."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from zerosum.errors import InputError

_MOST_LISTED = 20


def describe(value: Any) -> Any:
    """Plain values as they are, arrays by digest, and functions and other objects by name."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [describe(item) for item in value]
        return items if len(items) <= _MOST_LISTED else f"{len(items)} items {_digest(repr(items))}"
    if isinstance(value, np.ndarray):
        return f"array {list(value.shape)} {_digest(np.ascontiguousarray(value).data)}"
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
        return {"class": type(value).__name__, **describe(fields)}
    return getattr(value, "__name__", type(value).__name__)


def check_same_settings(saved: Any, given: dict[str, Any], path: Path) -> None:
    saved = saved if isinstance(saved, dict) else {}
    for name in {**given, **saved}:
        if saved.get(name) != given.get(name):
            raise InputError(
                f"{path} was started with {name}={saved.get(name)!r}, not {given.get(name)!r}: "
                "resume with the same settings, or name a new folder"
            )


def _digest(data: str | memoryview) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:12]
