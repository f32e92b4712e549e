"""How a folder gets its game back without running anything that the folder names."""

from typing import Any, NoReturn

from zerosum import catalog
from zerosum.errors import InputError
from zerosum.games import Game, Labels, Playable, Spec
from zerosum.games.labels import action_labels
from zerosum.games.spec import check_clock
from zerosum.options import parse_named
from zerosum.storage.folder import MANIFEST, Folder
from zerosum.storage.tables import game_from_arrays, game_to_arrays

GAME_FILE = "game.npz"
MOST_STORED_ENTRIES = 5_000_000


class AbsentGame:
    """Stands in for a game that only its author's code can rebuild."""

    def __init__(self, name: str, fingerprint: str, horizon: int | None, discount: float) -> None:
        self.name, self.fingerprint = name, fingerprint
        actions = action_labels(), action_labels()
        self.spec = Spec(horizon=horizon, discount=discount, states=Labels(), actions=actions)

    def refuse(self, *_: Any) -> NoReturn:
        raise InputError(
            f"the folder does not hold the game {self.name}, and never runs code: "
            "give the game too, as --game GAME or as the second argument of load_run"
        )

    reset = step = refuse

    def environment(self) -> "AbsentGame":
        return self


def describe_game(game: Playable) -> dict[str, Any]:
    """What the manifest says of it."""
    clock = {"horizon": game.spec.horizon, "discount": game.spec.discount}
    notes = list(getattr(game, "notes", ()))
    return {"name": game.name, "fingerprint": game.fingerprint, **clock, "notes": notes}


def store_game(game: Playable, folder: Folder) -> None:
    """Keeps the tables of a game that its name does not settle."""
    if isinstance(game, Game) and game.identity is None:
        table = game.table
        if len(table.lottery) + len(table.lotteries.successors) <= MOST_STORED_ENTRIES:
            folder.write_arrays(GAME_FILE, game_to_arrays(game))


def saved_game(folder: Folder, manifest: dict[str, Any]) -> Playable:
    """The stored tables, or a game of the catalogue or OpenSpiel; otherwise an AbsentGame."""
    with folder.reading(MANIFEST):
        about = manifest["game"]
        name, fingerprint = str(about["name"]), str(about["fingerprint"])
        clock = check_clock(about["horizon"], about["discount"])
        notes = list(map(str, about.get("notes", ())))
    if folder.has(GAME_FILE):
        arrays = folder.read_arrays(GAME_FILE)
        with folder.reading(GAME_FILE):
            game = game_from_arrays(arrays, *clock)
            if game.fingerprint != fingerprint:
                raise ValueError("it is not the game of the manifest")
        game.name, game.notes = name, notes
        return game
    for written in (name, fingerprint):  # a script may hand on a catalogue game under its own name
        if written.partition(":")[0] in catalog.GAMES:
            kind, options = parse_named(written)
            return catalog.build(kind, catalog.defaults(kind) | options)
    if name.startswith("openspiel:"):
        from zerosum.interop.openspiel import OpenSpielGame  # an extra

        return OpenSpielGame(name.removeprefix("openspiel:"), discount=clock[1])
    return AbsentGame(name, fingerprint, *clock)
