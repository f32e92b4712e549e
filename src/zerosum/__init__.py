"""Solve and learn two-player zero-sum Markov games, and measure how exploitable the answer is.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that the command
starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
