"""One game between a person and a policy."""

from typing import Any

import numpy as np

from zerosum.api.boards import board_of
from zerosum.api.captions import Captions
from zerosum.api.run_folders import load_policies
from zerosum.api.spots import Spot
from zerosum.errors import InputError
from zerosum.games import SEAT_NAMES, SIGNS, Game, Playable, as_policy
from zerosum.games.spec import check_count, check_seat
from zerosum.planning import solve
from zerosum.storage.meanings import printable


class Duel:
    """The policy draws its move without seeing the person's. Scores are the person's own."""

    def __init__(self, game: Playable, source: str | None, seat: str, seed: int | None) -> None:
        self.game, self.seat, self.value = game, check_seat(seat), None
        other = 1 - self.seat
        if source is not None:
            given = load_policies(source, game)[other]
        elif isinstance(game, Game):
            solution = solve(game)
            given, self.value = (solution.max_policy, solution.min_policy)[other], solution.value
        else:
            raise InputError(
                f"{game.name} is a simulator, which cannot be solved: learn it with --out DIR, "
                "and give DIR after the game"
            )
        if given is None:
            raise InputError(f"{source} has no rows for {SEAT_NAMES[other]}: take that --seat")
        self.board = board_of(game)
        self.captions = Captions(game, self.board)
        self.rng = np.random.default_rng(None if seed is None else check_count("seed", seed, 0))
        self.environment = game.environment()
        self.policy = as_policy(given, self.environment.spec, other)
        self.spot = Spot(self.environment.reset(1, self.rng), 0)
        self.score, self.over = 0.0, False

    def introduction(self) -> str:
        lines = [f"{self.game.name}: you are {SEAT_NAMES[self.seat]}, and both move at once."]
        lines += getattr(self.game, "notes", ())
        if self.value is not None:
            best = round(SIGNS[self.seat] * self.value, 9) + 0.0
            lines.append(f"Against this policy, the best that you can expect is {best:.4g}.")
        if (discount := self.environment.spec.discount) < 1:
            lines.append(f"Each step counts {discount:g} times as much as the one before.")
        return "\n".join(map(_printable, lines + ([self.board.legend()] if self.board else [])))

    def position(self) -> str:
        state, horizon = self.spot.state(self.seat), self.environment.spec.horizon
        shown = (self.board and self.board.text(state)) or str(self.captions.state(state)).rstrip()
        left = "" if horizon is None else f" ({horizon - self.spot.step} to go)"
        gap = "\n" if "\n" in shown else " "
        return _printable(f"Step {self.spot.step}{left}:{gap}{shown}")

    def moves(self) -> list[str]:
        return list(self._moves(self.seat).values())

    def understand(self, typed: str) -> str | None:
        """The move with that name, or the only one that ends in that word or begins so."""
        moves, typed_low = self.moves(), typed.casefold()
        for fitting in (
            [move for move in moves if move == typed],
            [move for move in moves if move.casefold() == typed_low],
            [move for move in moves if move.casefold().endswith(f" {typed_low}")],
            [move for move in moves if move.casefold().startswith(typed_low)],
        ):
            if typed and len(fitting) == 1 and (typed_low != "q" or fitting[0].casefold() == "q"):
                return fitting[0]
        return None

    def play(self, move: str) -> str:
        """Make one of `moves()`, and say what came of it."""
        spot, spec = self.spot, self.environment.spec
        chances = self.policy.batch(spot.view, spot.step)[0]
        reply = int(self.rng.choice(len(chances), p=chances))
        own = next(column for column, name in self._moves(self.seat).items() if name == move)
        answered = self._moves(self.policy.seat)[reply]
        a, b = (reply, own) if self.seat else (own, reply)
        step = self.environment.step(np.array([a]), np.array([b]))
        reward = SIGNS[self.seat] * float(step.rewards[0]) + 0.0
        self.score += spec.discount**spot.step * reward
        self.spot = Spot(step.view, spot.step + 1)
        cut = step.truncated is not None and bool(step.truncated.any())
        self.over = bool(step.terminated[0]) or cut or self.spot.step == spec.cutoff
        paid = f" You get {reward:.6g}." * (reward != 0)
        return f"You played {move}; the policy played {answered}.{paid}"

    def result(self) -> str:
        return f"{'The game is over' if self.over else 'You left'}. Your score: {self.score:.6g}."

    def _moves(self, seat: int) -> dict[int, str]:
        """Names by column. On a board, numbered actions go by their direction."""
        actions = self.spot.actions(seat)
        names = {column: self._name(seat, action) for column, action in actions.items()}
        if len(set(names.values())) < len(names):
            return {column: repr(action) for column, action in actions.items()}
        return names

    def _name(self, seat: int, action: Any) -> str:
        if alias := self.captions.alias(seat, action):
            return alias
        return "pass" if action is None else _printable(" ".join(str(action).split()))


def _printable(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
