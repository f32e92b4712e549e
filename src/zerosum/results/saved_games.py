"""How a folder gets its game back without running anything that the folder names."""

from dataclasses import replace
from typing import Any, NoReturn

from zerosum import catalog
from zerosum.errors import InputError
from zerosum.games import SEAT_NAMES, Game, Labels, Playable, Spec
from zerosum.games.known.fingerprints import MOST_TABULATED
from zerosum.games.labels import action_labels
from zerosum.games.spec import check_clock
from zerosum.options import parse_named
from zerosum.storage.folder import MANIFEST, Folder
from zerosum.storage.tables import game_from_arrays, game_to_arrays

GAME_FILE = "game.npz"
MOST_STORED_ENTRIES = MOST_TABULATED  # more lets larger games open alone, in larger folders


class AbsentGame(Playable):
    """Stands in for a game that only its author's code can rebuild.

    `described` says whether the spec is the game's whole one, or has only its clock.
    """

    def __init__(self, name: str, fingerprint: str, spec: Spec, *, described: bool) -> None:
        self.name, self._fingerprint, self.spec, self.described = name, fingerprint, spec, described

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    def check_present(self, *_: Any) -> NoReturn:
        raise InputError(
            f"the folder does not hold the game {self.name}, and never runs code: "
            "give the game too, as --game GAME or as the second argument of load_run"
        )

    def reset(self, count: int, rng: Any) -> NoReturn:
        self.check_present()


def describe_game(game: Playable) -> dict[str, Any]:
    """What the manifest says of it."""
    clock = {"horizon": game.spec.horizon, "discount": game.spec.discount}
    about = {"name": game.name, "fingerprint": game.fingerprint, **clock, "notes": list(game.notes)}
    about |= {"players": list(game.players), "ending_as_discount": game.ending_as_discount}
    return about if game.known else {**about, "spec": game.spec.to_json()}


def store_game(game: Playable, folder: Folder) -> None:
    """Keeps the tables of a game that its name does not settle."""
    if isinstance(game, Game) and game.identity is None and game.cells <= MOST_STORED_ENTRIES:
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
        first, second = map(str, about.get("players", SEAT_NAMES))
    if folder.has(GAME_FILE):
        arrays = folder.read_arrays(GAME_FILE)
        with folder.reading(GAME_FILE):
            game = game_from_arrays(arrays, *clock)
            if not game.matches(fingerprint):
                raise ValueError("it is not the game of the manifest")
        game.name, game.notes, game.players = name, notes, (first, second)
        game.ending_as_discount = bool(about.get("ending_as_discount"))
        return game
    for written in (name, fingerprint):  # a script may hand on a catalogue game under its own name
        if written.partition(":")[0] in catalog.GAMES:
            kind, options = parse_named(written)
            return catalog.build(kind, catalog.defaults(kind) | options)
    if name.startswith("openspiel:"):
        from zerosum.interop.openspiel import OpenSpielGame  # an extra

        return OpenSpielGame(name.removeprefix("openspiel:"), discount=clock[1])
    if "spec" in about:
        with folder.reading(MANIFEST):
            return AbsentGame(name, fingerprint, _saved_spec(about["spec"]), described=True)
    actions = action_labels(), action_labels()
    spec = Spec(horizon=clock[0], discount=clock[1], states=Labels(), actions=actions)
    return AbsentGame(name, fingerprint, spec, described=False)


def as_saved(game: Playable, opened: Folder) -> Playable:
    """The form of the game whose states the folder names.

    Version 0.1 knew OpenSpiel's pig by its histories, and then gave it no horizon.
    """
    if not game.name.startswith("openspiel:pig(") or not opened.has(MANIFEST):
        return game
    from zerosum.interop.openspiel import OpenSpielGame  # an extra

    manifest = opened.read_manifest()
    with opened.reading(MANIFEST):
        if manifest["game"]["horizon"] is not None or not isinstance(game, OpenSpielGame):
            return game
    return OpenSpielGame(game.openspiel, game.discount, game.max_states, merged=False)


def _saved_spec(saved: dict[str, Any]) -> Spec:
    """An environment's spaces are data, so its policies read observations without it."""
    spec = Spec.from_json(saved)
    if saved.get("reader") is None:
        return spec
    from zerosum.interop.environments.seats import Seats  # an extra

    seats = Seats.from_json(saved["reader"])
    return replace(spec, reader=seats, states=Labels(), actions=seats.labels())
