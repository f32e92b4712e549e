"""The confidence set of a finite class: line 11 of Algorithms 1 and 3."""

import warnings
from weakref import WeakKeyDictionary

import numpy as np

from zerosum.arrays import Arrays, nest, part
from zerosum.games import SEATS, SIGNS, Policy, Spec, Transitions
from zerosum.games.ragged import Ragged, offsets_of
from zerosum.hypotheses.finite.family import Family, Path, Search, Threshold
from zerosum.hypotheses.finite.tally import Tally
from zerosum.hypotheses.protocol import ConfidenceSet, Member
from zerosum.planning.q_table import QRecorder, QTable

_SEAT_SHARE = 0.45  # of the failure probability; a tenth more of each goes to an unknown start
_BEST_FIT = 1e-9  # a multiple of beta that lets only ties through


class FiniteSet(ConfidenceSet):
    """`sound` says that the class holds every policy's true values, and that beta keeps them."""

    def __init__(self, family: Family, spec: Spec, threshold: Threshold, sound: bool) -> None:
        self.family, self.index, self.spec, self.sound = family, family.index, spec, sound
        self.threshold = threshold
        self.seat_threshold = Threshold(_SEAT_SHARE * threshold.failure_probability, threshold.beta)
        self.tally = Tally(self.index)
        self.emptied = False
        self.incumbents: dict[int, tuple[float, Path]] = {}  # by seat: its own largest L_k so far
        self._paths: WeakKeyDictionary[Policy, Path] = WeakKeyDictionary()

    def observe(self, transitions: Transitions) -> None:
        self.tally.add(self.index.locate(transitions))

    def optimistic_search(self, seat: int) -> Search:
        threshold = self.seat_threshold if self.family.paired else self.threshold
        return self.family.optimistic_search(seat, self.tally, threshold)

    def optimistic(self, seat: int) -> Member:
        search = self._noting_emptiness(self.optimistic_search(seat))
        root = search.best(seat)
        return Member(self._policy(seat, search.trace(root)), float(search.values[root]))

    def pessimistic(self, policy: Policy) -> Member:
        seat, family, path = policy.seat, self.family, self._paths.get(policy)
        fixed = self.index.strategies(policy) if path is None else family.strategies(seat, path)
        search = self._noting_emptiness(
            family.pessimistic_search(seat, fixed, self.tally, self.seat_threshold)
        )
        if path is not None and self.sound:
            contender = search.floor(seat), path
            self.incumbents[seat] = max(self.incumbents.get(seat, contender), contender)
        root = search.best(1 - seat)
        answers = family.answers(seat, fixed, search.trace(root))
        return Member(self.index.policy(self.spec, 1 - seat, answers), float(search.values[root]))

    def recommend(self, seat: int) -> Policy:
        """The policy with the largest floor; without floors, that of the member that fits best."""
        search = self.optimistic_search(seat)
        paths = [search.trace(search.best(seat, _BEST_FIT))]
        if self.sound and not self.emptied:
            paths.append(search.trace(search.best(seat)))
            paths += [self.incumbents[seat][1]] if seat in self.incumbents else []
            paths = [max(dict.fromkeys(paths), key=lambda path: self._floor(seat, path)[0])]
        return self._policy(seat, paths[0])

    def q_function(self) -> QTable:
        recorder, fitted = QRecorder(), self.family.best_fit(self.tally, self.threshold)
        for step, (stage, payoffs) in enumerate(zip(self.index.stages, fitted, strict=True)):
            first, second = (
                Ragged(offsets_of(mask.sum(axis=1)), legal[mask])
                for legal, mask in zip(stage.legal, stage.masks, strict=True)
            )
            values = stage.solve(payoffs).value
            recorder.add(step, stage.codes, (first, second), payoffs[stage.playable], values)
        return recorder.finish(self.spec, self.index.spec.states, stationary=False)

    def bound(self, policy: Policy) -> float | None:
        path = self._paths.get(policy)  # beta covers the class's own policies alone
        if path is None or not self.sound or not self.family.complete:
            return None
        floor, search = self._floor(policy.seat, path)
        self._noting_emptiness(search)
        return None if self.emptied else SIGNS[policy.seat] * floor

    def _floor(self, seat: int, path: Path) -> tuple[float, Search]:
        """In the seat's own rewards. An earlier floor holds as surely as the present one."""
        fixed = self.family.strategies(seat, path)
        search = self.family.pessimistic_search(seat, fixed, self.tally, self.seat_threshold)
        earlier, incumbent = self.incumbents.get(seat, (-np.inf, path))
        return max(search.floor(seat), earlier if incumbent == path else -np.inf), search

    def _policy(self, seat: int, path: Path) -> Policy:
        policy = self.index.policy(self.spec, seat, self.family.strategies(seat, path))
        self._paths[policy] = path
        return policy

    def _noting_emptiness(self, search: Search) -> Search:
        if search.empty and not self.emptied:
            self.emptied = True
            warnings.warn(self.details()["warning"], stacklevel=1)
        return search

    def details(self) -> dict[str, str]:
        warning = (
            "no member of the class fits the episodes, so it is probably wrong: "
            "play went on with its nearest members, and there are no bounds"
        )
        if self.emptied:
            return {"warning": warning}
        return {"bounds_assume": "that the class holds the truth"} if self.sound else {}

    def to_arrays(self) -> Arrays:
        incumbents = {
            str(s): np.array([floor, *path]) for s, (floor, path) in self.incumbents.items()
        }
        tally = nest("tally", self.tally.to_arrays())
        # "champion" is the stored name of the incumbents.
        return {"emptied": np.array(self.emptied), **tally, **nest("champion", incumbents)}

    def restore(self, arrays: Arrays) -> None:
        self.emptied = bool(arrays["emptied"])
        self.tally.restore(part("tally", arrays))
        for seat in SEATS:
            if (saved := arrays.get(f"champion/{seat}")) is not None:
                self.incumbents[seat] = float(saved[0]), tuple(map(int, saved[1:]))
