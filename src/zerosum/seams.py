"""Lets an object that has a seam's methods, but not its base class, stand in for a subclass."""

from typing import Any

from zerosum.errors import InputError


def lacking(given: Any, base: Any) -> list[str]:
    """The methods that the seam requires and `given` does not have."""
    return sorted(base.__abstractmethods__.difference(dir(given)))


def adopt(given: Any, base: Any, what: str, advice: str = "") -> Any:
    """`given` as an instance of `base`: its own methods, and the base's defaults for the rest.

    This is done once, where a user's object comes in, so that no other code asks what it has.
    """
    if isinstance(given, base):
        return given
    if isinstance(given, type):
        raise InputError(f"{what} must be an instance, {given.__name__}(), not the class")
    name = type(given).__name__
    if missing := lacking(given, base):
        raise InputError(
            f"this needs {what}, and {name} is not one: it lacks {', '.join(missing)}{advice}"
        )
    methods = [method for method in dir(given) if method[0] != "_" and method in vars(base)]
    own = {method: getattr(given, method) for method in methods if callable(vars(base)[method])}
    return type(name, (base,), {method: staticmethod(bound) for method, bound in own.items()})()
