"""Backward induction: the one pass that solving, best responses and learners all use."""

from collections.abc import Callable

from zerosum.arrays import Floats
from zerosum.games.known.schedule import BlockSchedule, SomeBlock

# (step, block, next values [K, nodes + 1]) -> the block's values [K, states]
Backup = Callable[[int, SomeBlock, Floats], Floats]


def induct(schedule: BlockSchedule[SomeBlock], backup: Backup[SomeBlock], values: Floats) -> Floats:
    """Back up every block once, in place, and return `values`. One sweep, if play can cycle."""
    for step, block in schedule.blocks():
        backed_up = block.payoffs(values) if block.chance else backup(step, block, values)
        values[:, block.nodes] = backed_up
    return values


def settle(
    schedule: BlockSchedule[SomeBlock],
    backup: Backup[SomeBlock],
    values: Floats,
    tolerance: float,
    most_sweeps: int,
) -> Floats:
    """As `induct`, but where play can cycle, sweep until values move by at most `tolerance`."""
    for _ in range(most_sweeps - 1 if schedule.cyclic else 0):
        before = values.copy()
        if abs(induct(schedule, backup, values) - before).max() <= tolerance:
            break
    return induct(schedule, backup, values)
