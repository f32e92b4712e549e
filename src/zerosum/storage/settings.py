"""A run's settings as JSON: they say how a folder was made, and guard a resumed run."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from zerosum.errors import InputError

_MOST_LISTED = 20  # a longer list goes by digest, so that a manifest stays readable

# Version 0.1.0 did not record which of a class's fields had their defaults.
_FIRST_DEFAULTS: dict[str, dict[str, Any]] = {
    "Tabular": {"exploration": 1.0},
    "Linear": {"exploration": 3.5, "ridge": 1.0},
    "Kernel": {"exploration": 1.0, "landmarks": 256},
    "Neural": {"width": 64, "features": 32, "exploration": 1.0, "training": 1.0},
}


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


def fields_at_default(described: Any, hypotheses: Any) -> list[str]:
    """The fields of a function class that its user left alone."""
    defaults = _defaults(hypotheses)
    return [name for name in defaults if described[name] == describe(defaults[name])]


def with_earlier_defaults(hypotheses: Any, manifest: dict[str, Any]) -> Any:
    """The class with the defaults that held when the manifest's run began."""
    saved = manifest["settings"].get("hypotheses")
    if not isinstance(saved, dict) or saved.get("class") != type(hypotheses).__name__:
        return hypotheses
    unchanged = fields_at_default(describe(hypotheses), hypotheses)
    earlier = {name: saved[name] for name in defaulted_in(manifest) if name in unchanged}
    changed = {name: x for name, x in earlier.items() if x != describe(getattr(hypotheses, name))}
    return dataclasses.replace(hypotheses, **changed) if changed else hypotheses


def defaulted_in(manifest: dict[str, Any]) -> list[str]:
    """The fields of its function class that a saved run left at their defaults."""
    saved = manifest["settings"].get("hypotheses")
    if "defaulted" in manifest or not isinstance(saved, dict):
        return list(manifest.get("defaulted", ()))
    defaults = _FIRST_DEFAULTS.get(saved["class"], {})
    return [name for name, default in defaults.items() if saved.get(name) == default]


def check_same_settings(
    saved: dict[str, Any], given: dict[str, Any], defaults: dict[str, Any], path: Path
) -> None:
    """`saved` is described, and `given` is not. A setting or field that is newer than the saved
    run must have its default; a field that its class has since lost is passed over.
    """
    for name in {**given, **saved}:
        then = saved.get(name, describe(defaults.get(name)))
        now = describe(given.get(name, defaults.get(name)))
        if isinstance(then, dict) and isinstance(now, dict) and "class" in now:
            then = describe(_defaults(given[name])) | {k: x for k, x in then.items() if k in now}
        if then != now:
            raise InputError(
                f"{path} was started with {name}={then!r}, not {now!r}: "
                "resume with the same settings, or name a new folder"
            )


def _defaults(value: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return {}
    fields = (field for field in dataclasses.fields(value) if field.repr and field.init)
    return {f.name: f.default for f in fields if f.default is not dataclasses.MISSING}


def _digest(data: str | memoryview) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:12]
