"""Compares what an example prints with what the manual or a docstring says that it prints.

Spacing is ignored, and `...` skips anything. A number must be right to the decimals shown, a whole
number exactly. `0.02±0.01` gives a learned figure its tolerance.
"""

import re
from decimal import Decimal

NUMBER = r"-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(?!\.)\d*)?(?:e[-+]?\d+)?"
TOKEN = re.compile(rf"{NUMBER}(?:±{NUMBER})?|\.\.\.|\w+|\S")
SOLVER_NOISE = Decimal("1e-6")


def says(expected, printed):
    tokens = TOKEN.findall(printed)
    ends = {0}  # how many printed tokens the expected ones so far may stand for
    for wanted in TOKEN.findall(expected):
        if wanted == "..." and ends:
            ends = set(range(min(ends), len(tokens) + 1))
        else:
            ends = {at + 1 for at in ends if at < len(tokens) and same(wanted, tokens[at])}
    return len(tokens) in ends


def same(wanted, token):
    figure, _, margin = wanted.partition("±")
    if not (re.fullmatch(NUMBER, figure) and re.fullmatch(NUMBER, token)):
        return wanted == token
    shown, actual = number(figure), number(token)
    decimals = -shown.as_tuple().exponent
    rounding = Decimal("0.5").scaleb(-decimals) if decimals else SOLVER_NOISE
    return abs(actual - shown) <= (number(margin) if margin else rounding)


def number(text):
    return Decimal(text.replace(",", ""))
