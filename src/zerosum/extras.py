"""Imports of optional dependencies."""

from importlib import import_module
from types import ModuleType

from zerosum.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import the module, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed. In a clone of zerosum, run "
            f'`pip install ".[{extra}]"` or `uv sync --extra {extra}`.'
        ) from None
