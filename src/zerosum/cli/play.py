"""play."""

from typing import TYPE_CHECKING, Literal

from zerosum.cli.arguments import NO_OPTIONS, GameName, GameOptions, LearnedWith, Lookahead
from zerosum.cli.output import progress_bar, working

if TYPE_CHECKING:
    from zerosum.cli.duel import Duel

_QUIT = ("q", "quit")


def play(
    game: GameName,
    policy: str | None = None,
    /,
    *,
    seat: Literal["max", "min"] = "max",
    seed: int | None = None,
    lookahead: Lookahead = None,
    learned_with: LearnedWith = None,
    options: GameOptions = NO_OPTIONS,
) -> None:
    """Play one game against a solved or learned policy.

    Parameters
    ----------
    policy
        A folder written with --out, a policy's .csv file, or "uniform"; by default an equilibrium.
    seat
        Your side.
    seed
        The same seed and actions repeat a game.
    """
    from zerosum.cli.duel import Duel
    from zerosum.results.opening import own_code

    with working(), progress_bar("preparing"):
        own = own_code(learned_with)
        duel = Duel(options.load(game), policy, seat, seed, lookahead, options.encoding, **own)
    print(duel.introduction())
    while not duel.over:
        print(f"\n{duel.position()}")
        if (action := _ask(duel)) is None:
            break
        print(duel.play(action))
    print(f"\n{duel.result()}")


def _ask(duel: "Duel") -> str | None:
    """One of the legal actions, or None to stop."""
    if duel.actions() == ["pass"]:
        return "pass"
    while True:
        try:
            typed = input(f"Your move ({', '.join(duel.actions())}; q quits): ").strip()
        except EOFError:
            return None
        if (action := duel.understand(typed)) is not None or typed.lower() in _QUIT:
            return action
        print("Type one of the moves, or enough of its first letters.")
