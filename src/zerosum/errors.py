"""The errors that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message names the state, cell or argument at fault."""


class TooLargeError(InputError):
    """A game outgrew a stated limit. It may still be learned from episodes."""
