"""How long large game tables take to load, and how soon an absurd file is refused.

Each table has 5 x 5 actions in every state, and random payoffs at full precision. `plain` moves
lead to one state. `lists` has a different `A: p, B: q` in every row, which is the slowest layout,
and `semicolons` is the same with decimal commas. Each is loaded once through `zerosum.load`, after
a small table has warmed the library up. Times are CPU times.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from timing import report

import zerosum as zs

ROWS = 1_000_000


def table_text(rows: int, kind: str) -> str:
    rng, states = np.random.default_rng(0), rows // 25
    columns = rng.normal(size=rows), rng.random(rows).round(6), rng.integers(states - 1, size=rows)
    lines = ["state;a_x;a_y;u_x;u_y;to_state", "delta;;;0.9;0.9;"]
    for row, (u, p, to) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
        leads_to = f"s{to}" if kind == "plain" else f'"s{to}: {p}, s{to + 1}: {1 - p:.6f}"'
        lines.append(f"s{row // 25};a{row // 5 % 5};b{row % 5};{u};{-u};{leads_to}")
    text = "\n".join(lines)
    return text.replace(".", ",") if kind == "semicolons" else text.replace(";", ",")


def cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def refusal(path: Path) -> None:
    with suppress(zs.InputError):
        zs.load(path)
        raise AssertionError(f"{path.name} was not refused")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "game.csv")

        def loading(rows: int, kind: str) -> float:
            path.write_text(table_text(rows, kind))
            return cpu_seconds(partial(zs.load, path))

        loading(100, "lists")
        for kind in ("plain", "semicolons", "lists"):
            seconds = loading(ROWS, kind)
            report(f"a million rows, {kind}", seconds, "s", most=10)
        growth = seconds / (4 * loading(ROWS // 4, "lists"))
        report("time per row, a million rows over a quarter", growth, "x", most=1.5)
        absurd = Path(folder, "absurd.nfg")
        absurd.write_text('NFG 1 R "" { "a" "b" } { 1000000000 1000000000 }\n1 -1\n')
        report("refusing 10^18 cells", 1000 * cpu_seconds(partial(refusal, absurd)), "ms", most=100)


if __name__ == "__main__":
    main()
