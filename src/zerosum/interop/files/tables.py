"""Game tables in sgamesolver's layout: one row for each state and pair of actions.

- Each state has its own actions, and each pair of them appears once. An empty action is a pass.
- One column of payoffs is enough. Two may sum to a constant other than 0, for each move or for the
  whole game; values are then max's. If each move has such a sum and the players decide how long the
  game lasts, it is not constant-sum, and is refused.
- In place of `to_state`, columns `phi_STATE` may give each state's probability; empty is 0.
- Several probabilities, of two decimals or more, are scaled to 1 if rounding their last digit
  explains the miss. So 0.33 three times is thirds, but 0.99 alone, 0.5 with 0.49, or 33/100 three
  times leave a chance of 1% that the game ends.
- The row of the state `delta` gives the discount. So do a column or a row called `discount`, and
  likewise `horizon` and `start`, unless a move leads to a state of that name. A start is a state or
  a list such as `A: 0.4, B: 0.6`; by default it is the first state. With no clock, a chance of
  ending that every move shares counts as a discount.
- The optional column `zerosum_format` holds the format's version, which is 1. Any other column must
  hold notes, or number the rows.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import END, Game, Table
from zerosum.games.known.expansion import Lotteries
from zerosum.games.known.from_arrays import lotteries_with_ends
from zerosum.games.known.table import PROBABILITY_TOLERANCE
from zerosum.games.ragged import Ragged, offsets_of
from zerosum.games.spec import check_clock
from zerosum.interop.files.building import (
    check_constant_sum,
    finish,
    fixed_total,
    read_start,
    with_players,
)
from zerosum.interop.files.layout import A_LOG, layout_of
from zerosum.interop.files.lotteries import (
    Entries,
    checked_totals,
    read_entries,
    unknown_state,
    without_rounding,
)
from zerosum.interop.files.names import (
    DISCOUNT_ROW,
    NOTHING,
    heading_of,
    label_of,
    look_alikes,
    text_of,
)
from zerosum.interop.files.numbers import Where, is_index, is_number, read_numbers
from zerosum.interop.files.options import Options, option
from zerosum.interop.files.settings import Typed, check_remarks, settings_of
from zerosum.interop.files.sheets import Sheet, distinct
from zerosum.interop.files.words import NOTES, is_total

_MOST_TITLE_ROWS = 50  # a longer search for the header would slow down every matrix
_MOST_ENDINGS = 5  # named one by one in the notes; the rest are summed up


def find_header(sheet: Sheet) -> int | None:
    """The row that heads a game table, if one does."""
    for row in sheet.rows[:_MOST_TITLE_ROWS].tolist():
        headings = map(heading_of, sheet.texts(row))
        kinds = {
            found[0]
            for h in headings
            if (found := re.match("state$|to_state$|episode$|[au]_|phi_", h))
        }
        if len(kinds) > 1 and kinds != {"a_", "u_"}:
            return row
    return None


def read_table(sheet: Sheet, header: int, options: Options) -> Game:
    reader = _TableParser(sheet.headed(header), header, options)
    game = reader.game(options)
    check_remarks(sheet, reader.used, reader.layout.others, game, options)
    return game


@dataclass(frozen=True)
class _NextStates:
    """Where each row leads. Rows with the same `to_state` share a lottery."""

    lottery: Ints
    entries: Entries
    where_entry: Where
    where_lottery: Where


class _TableParser:
    def __init__(self, sheet: Sheet, header: int, options: Options) -> None:
        self.sheet, self.layout = sheet, layout_of(sheet, header, options.ignore)
        self.notes = ["Max is {!r} and min is {!r}.".format(*self.layout.players)]
        below = sheet.rows[sheet.rows > header]
        self.settings, rows = settings_of(sheet, self.layout, below)
        self.rows = sheet.without_footer(rows, self.notes)
        self.used = np.setdiff1d(below, rows[len(self.rows) :], assume_unique=True)
        self.layout.check_widths(sheet, self.used)
        if not len(self.rows):
            raise InputError(f"no moves follow the header in {sheet.row_name(header)}")
        self.states, self.state = sheet.labels(self.layout.state, self.rows)
        if "" in self.states:
            at = int((self.state == self.states.index("")).argmax())
            raise sheet.error(self.rows[at], self.layout.state, "the state is missing")
        self.actions, self.action = zip(
            *(sheet.labels(column, self.rows) for column in self.layout.actions), strict=True
        )

    def game(self, options: Options) -> Game:
        successors = self._by_columns() if self.layout.to_state is None else self._by_lists()
        payoffs, chances, discount = self._numbers(successors)
        listings, order = self._cells()
        self._check_other_columns()
        self._check_lone_states(successors, payoffs[:, 0], options)
        rescaled = without_rounding(successors.entries, chances, int(successors.lottery.max()) + 1)
        # We export exact probabilities, so there a sum below 1 is meant.
        chances = np.minimum(chances, rescaled) if self.layout.is_exported else rescaled
        lotteries, ends = _lotteries(successors, chances)
        self._note_endings(ends[successors.lottery])
        table = Table(
            listings,
            payoffs[order, 0],
            successors.lottery[order],
            lotteries,
            *self._start(options),
            codes=np.arange(len(self.states)),
        )
        clock = self._clock(options, discount)
        if stops := bool(clock == (None, 1.0) and ends.min() > 0 and table.cyclic):
            table, clock = self._as_discounted(table, successors, chances, float(ends.min()))
        self._check_sums(payoffs, replace(table, rewards=payoffs.sum(axis=1)[order]), clock)
        actions = [[action or None for action in own] for own in self.actions]
        game = finish(table, self.states, actions, clock, self.notes)
        game.ending_as_discount = stops
        return with_players(game, self.layout.players)

    def _by_lists(self) -> _NextStates:
        sheet, rows, column = self.sheet, self.rows, self.layout.to_state
        assert column is not None
        cells = sheet.column(column, rows)
        for at in np.flatnonzero(sheet.lengths[rows] > len(sheet.headings)).tolist():
            # A list typed without quotes spills over into further cells.
            cells[at] = sheet.separator.join(filter(None, sheet.texts(rows[at])[column:]))
        kinds, lottery = distinct(cells.tolist())

        def where(number: int) -> str:
            return sheet.where(rows[(lottery == number).argmax()], column)

        entries = read_entries(kinds, self.states, where)
        return _NextStates(lottery, entries, lambda at: where(entries.owners[at]), where)

    def _by_columns(self) -> _NextStates:
        sheet, rows, columns = self.sheet, self.rows, list(self.layout.next_states)
        codes = {state: code for code, state in enumerate(self.states)}
        # A header's letter case may have been changed, but not that of the cells.
        loose = {heading_of(state): code for state, code in codes.items()}
        loose = loose if len(loose) == len(codes) else {}
        targets: dict[int, int] = {}
        for column, name in self.layout.next_states.items():
            code = codes.get(name, loose.get(heading_of(name)))
            if code is None:
                raise InputError(f"{sheet.column_name(column)}: {unknown_state(name, self.states)}")
            if code in targets:
                raise InputError(f"two columns give the chance of the state {self.states[code]!r}")
            targets[code] = column
        cells = sheet.block(rows, columns)
        owners, places = np.nonzero((cells != "") & (cells != "0"))
        span = " to ".join(dict.fromkeys(sheet.headings[c] for c in (columns[0], columns[-1])))
        return _NextStates(
            np.arange(len(rows)),
            Entries(owners, np.array(list(targets))[places], cells[owners, places]),
            lambda at: sheet.where(rows[owners[at]], columns[places[at]]),
            lambda at: f"{sheet.row_name(rows[at])}, columns {span}",
        )

    def _numbers(self, successors: _NextStates) -> tuple[Floats, Floats, float | None]:
        """Both players' payoffs [rows, 2], the entries' probabilities, and the file's discount."""
        sheet, rows = self.sheet, self.rows
        paid = [column for column in self.layout.payoffs if column is not None]
        given = self.settings["discount"]
        whole = sheet.block(rows, paid).ravel(), np.array([x.cell for x in given], dtype=object)
        ends = np.cumsum([len(part) for part in whole])

        def where(at: int) -> str:
            if at < ends[0]:
                return sheet.where(rows[at // len(paid)], paid[at % len(paid)])
            if at < ends[1]:
                return given[at - ends[0]].where
            return successors.where_entry(at - ends[1])

        # Lists are text, so a spreadsheet that changes the decimal mark leaves theirs as it was.
        apart, entries = self.layout.to_state is not None, successors.entries.chances
        cells = np.concatenate([*whole, entries[:0] if apart else entries])
        payoffs, discounts, chances = np.split(read_numbers(cells, where, sheet.marks), ends)
        if apart:
            chances = read_numbers(entries, successors.where_entry)
        for at, discount in enumerate(discounts.tolist(), ends[0]):
            if not 0 <= discount <= 1:
                raise InputError(f"{where(at)}: the discount {discount:g} is not from 0 to 1")
            if discount != discounts[0]:
                raise InputError(
                    f"{where(at)}: the discounts {discounts[0]} and {discount} are unequal, "
                    "but a zero-sum game has one"
                )
        if len(paid) == 1:
            signs = [-1.0, 1.0] if self.layout.payoffs[0] is None else [1.0, -1.0]
            payoffs = np.outer(payoffs, signs) + 0.0
        return payoffs.reshape(-1, 2), chances, float(discounts[0]) if given else None

    def _cells(self) -> tuple[tuple[Ragged, Ragged], Ints]:
        """Each state's actions, and the rows in the order of the table's cells."""
        (first, a), (second, b) = (_legal(self.state, action) for action in self.action)
        offsets = offsets_of(first.lengths * second.lengths)
        cells = offsets[self.state] + a * second.lengths[self.state] + b
        order = np.argsort(cells, kind="stable")
        cells = cells[order]
        if len(twice := np.flatnonzero(cells[1:] == cells[:-1])):
            earlier, later = order[twice[0]], order[twice[0] + 1]
            raise InputError(
                f"{self._where_actions(later)}: {self._move(later)} "
                f"is repeated from {self.sheet.row_name(self.rows[earlier])}. {A_LOG}"
            )
        if len(cells) < offsets[-1]:
            gap = int((cells == np.arange(len(cells))).sum())
            state = int(np.searchsorted(offsets, gap, side="right")) - 1
            places = divmod(gap - int(offsets[state]), int(second.lengths[state]))
            named = []
            for seat, own in enumerate((a, b)):
                at = int(((self.state == state) & (own == places[seat])).argmax())
                where = self.sheet.where(self.rows[at], self.layout.actions[seat])
                named.append(f"{self._action(seat, at)} ({where})")
            raise InputError(
                f"the state {self.states[state]!r} is missing a row for {' against '.join(named)}"
                + look_alikes(self.states, *self.actions)
            )
        return (first, second), order

    def _action(self, seat: int, at: int) -> str:
        action = self.actions[seat][self.action[seat][at]]
        return repr(action) if action else "a pass"

    def _move(self, at: int) -> str:
        state = self.states[self.state[at]]
        return f"{self._action(0, at)} against {self._action(1, at)} in {state!r}"

    def _where_actions(self, at: int) -> str:
        return self._where_both(at, *self.layout.actions)

    def _where_both(self, at: int, *columns: int | None) -> str:
        names = " and ".join(self.sheet.headings[c] for c in columns if c is not None)
        return f"{self.sheet.row_name(self.rows[at])}, columns {names}"

    def _note_endings(self, ends: Floats) -> None:
        partial, sure = np.flatnonzero((ends > 0) & (ends < 1)), np.flatnonzero(ends == 1)
        for at in partial[:_MOST_ENDINGS].tolist():
            self.notes.append(
                f"The game ends with probability {ends[at]:.6g} after {self._move(at)} "
                f"({self.sheet.row_name(self.rows[at])})."
            )
        if len(rest := ends[partial[_MOST_ENDINGS:]]):
            span = " to ".join(dict.fromkeys(f"{end:.6g}" for end in (rest.min(), rest.max())))
            self.notes.append(f"It ends with probability {span} in {len(rest):,} more of the rows.")
        if len(sure):
            names = [self.sheet.row_name(row) for row in self.rows[sure[:_MOST_ENDINGS]]]
            more = f" and {len(sure) - len(names):,} more" * (len(sure) > len(names))
            self.notes.append(f"The game ends with probability 1 after {', '.join(names)}{more}.")

    def _check_other_columns(self) -> None:
        """Words are notes, and rising whole numbers are an index. Anything else may matter."""
        sheet, states = self.sheet, {*self.states}
        for column in self.layout.others:
            labels, places = sheet.labels(column, self.used)
            filled = [label for label in labels if label not in NOTHING]
            meant = [label for label in filled if is_number(label) or label in states]
            heading = sheet.headings[column]
            if NOTES.fullmatch(heading) or is_total(heading) or 2 * len(meant) <= len(filled):
                continue
            if len(filled) >= len(self.rows) and is_index(np.array(filled, dtype=object)):
                continue
            remedy = f"give {option('ignore', heading)}" if heading else "head the column notes"
            row = self.used[(places == labels.index(meant[0])).argmax()]
            problem = f"a game table has no such column. To leave {meant[0]!r} out, {remedy}"
            raise sheet.error(row, column, problem)

    def _check_lone_states(
        self, successors: _NextStates, payoffs: Floats, options: Options
    ) -> None:
        """A row with a payoff, but no actions and no way in or out, is a setting or a summary."""
        if self.layout.is_exported or len(self.states) == 1 or options.start is not None:
            return
        lone = (payoffs != 0) & ~np.isin(self.state, successors.entries.states)
        lone &= ~np.isin(successors.lottery, successors.entries.owners)
        for labels, codes in zip(self.actions, self.action, strict=True):
            lone &= np.array([label in NOTHING for label in labels])[codes]
        for at in np.flatnonzero(lone).tolist():
            state, start = self.states[self.state[at]], self._setting("start")
            if start is None or state not in text_of(start.cell):
                raise self.sheet.error(
                    self.rows[at],
                    self.layout.state,
                    f"{state!r} has no actions, and no way in or out. If the row gives the "
                    f"discount, call it {DISCOUNT_ROW}; if it is a state, give --start",
                )

    def _setting(self, name: str) -> Typed | None:
        """The one horizon or start that the table gives."""
        if not self.settings[name]:
            return None
        first, *others = self.settings[name]
        for other in others:
            if label_of(other.cell) != label_of(first.cell):
                raise InputError(f"{other.where}: the {name} differs from the one in {first.where}")
        return first

    def _start(self, options: Options) -> tuple[Ints, Floats]:
        if options.start is None and (typed := self._setting("start")):
            return read_start(text_of(typed.cell), self.states, typed.where)
        return read_start(options.start, self.states, "start")

    def _clock(self, options: Options, discount: float | None) -> tuple[int | None, float]:
        horizon = None
        if typed := self._setting("horizon"):
            text = label_of(typed.cell)
            if not (whole := re.fullmatch(r"([1-9][0-9]{0,17})([.,]0{0,2})?", text)):
                raise InputError(f"{typed.where}: {text!r} is no number of steps")
            horizon = int(whole[1])
        for name, own in (("horizon", horizon), ("discount", discount)):
            if own is not None and (given := getattr(options, name)) not in (None, own):
                self.notes.append(f"The {name} {given:g} replaces the file's {own:g}.")
        discount = discount if options.discount is None else options.discount
        return check_clock(options.horizon or horizon, discount)

    def _as_discounted(
        self, table: Table, successors: _NextStates, chances: Floats, least: float
    ) -> tuple[Table, tuple[None, float]]:
        """Shapley's stopping games: a chance of ending that all moves share acts as a discount."""
        self.notes.append(
            f"Every move ends the game with probability at least {least:.6g}, "
            f"which is counted as a discount of {1 - least:.6g}."
        )
        lotteries = _lotteries(successors, chances / (1 - least))[0]
        return replace(table, lotteries=lotteries), (None, 1 - least)

    def _check_sums(self, payoffs: Floats, sums: Table, clock: tuple[int | None, float]) -> None:
        """Equal sums per move are not enough: both players may gain by making the game last."""
        notes: list[str] = []
        try:
            constant = check_constant_sum(
                payoffs[:, 0],
                payoffs[:, 1],
                lambda at: self._where_both(at, *self.layout.payoffs),
                notes,
            )
            lotteries = sums.lotteries
            ending = lotteries.probabilities * (lotteries.successors == END)
            ends = np.bincount(lotteries.owners, ending)[sums.lottery]
            if constant and clock[0] != 1 and clock[1] and np.ptp(ends) > PROBABILITY_TOLERANCE:
                raise InputError(
                    f"the payoffs of each move sum to {constant:.10g}, but the players decide how "
                    "long the game lasts, so it is not constant-sum: make them sum to 0"
                )
        except InputError:
            if (total := fixed_total(sums, clock)) is None:
                raise
            notes = [f"The payoffs of a whole game sum to {total:.10g}. Values are max's."]
        self.notes += notes


def _legal(state: Ints, action: Ints) -> tuple[Ragged, Ints]:
    """Each state's actions in order of first appearance, and each row's place among its own."""
    pairs = state * (action.max() + 1) + action
    _, firsts, inverse = np.unique(pairs, return_index=True, return_inverse=True)
    order = np.lexsort((firsts, state[firsts]))
    listings = Ragged(offsets_of(np.bincount(state[firsts])), action[firsts[order]])
    return listings, np.argsort(order)[inverse] - listings.offsets[state]


def _lotteries(successors: _NextStates, chances: Floats) -> tuple[Lotteries, Floats]:
    """The lotteries, and the chance that each ends the game."""
    owners, count = successors.entries.owners, int(successors.lottery.max()) + 1
    totals = checked_totals(
        owners, chances, count, successors.where_entry, successors.where_lottery
    )
    whole = totals >= 1 - PROBABILITY_TOLERANCE
    ends = np.where(whole, 0.0, 1 - totals)
    scaled = chances / np.where(whole, totals, 1.0)[owners]
    return lotteries_with_ends(owners, successors.entries.states, scaled, ends), ends
