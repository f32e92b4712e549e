"""check."""

import sys
from dataclasses import asdict

import zerosum as zs
from zerosum.cli.arguments import NO_OPTIONS, GameName, GameOptions, Json
from zerosum.cli.output import print_json, print_table, progress_bar, working


def check(
    game: GameName,
    /,
    *,
    episodes: int | None = None,
    seed: int = 0,
    json: Json = False,
    options: GameOptions = NO_OPTIONS,
) -> None:
    """Look for what would mislead a learner.

    It plays the game at random, and exits 1 on a failure.

    With --json it prints ok and findings.

    Parameters
    ----------
    episodes
        How many to play; by default 1,000, or fewer if they are long. More find rarer faults.
    seed
        The same seed repeats the check.
    """
    with working(), progress_bar("checking"):
        checkup = zs.check(game, episodes=episodes, seed=seed, **options.given())
    if json:
        print_json({"ok": checkup.ok, "findings": list(map(asdict, checkup.findings))})
    else:
        print_table([(x.topic, x.status, x.text) for x in checkup.findings], title=game)
    if not checkup.ok:
        sys.exit(1)
