"""The files that hold a run's policies and its Q function.

The manifest names each file's kind. That is one of ours, from the tables below, or "own:Name" for a
class of the user's. Such a class is looked for only among those that the caller hands in.
"""

from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, NamedTuple

from zerosum.arrays import Arrays, Floats
from zerosum.errors import InputError, TooLargeError
from zerosum.games import SEAT_NAMES, SEATS, Playable, Policy, Spec, TablePolicy, View
from zerosum.options import check_names
from zerosum.planning.q_functions import GreedyPolicy, QFunction
from zerosum.planning.responses import tabulate
from zerosum.results.run import Run
from zerosum.results.saved_games import AbsentGame
from zerosum.storage.folder import Folder

# Each is called with (arrays, spec, seat, hypotheses).
POLICY_KINDS = {
    "uniform": "games.policies.policy:UniformPolicy.from_arrays",
    "table": "games.policies.table:TablePolicy.from_arrays",
    "neural": "hypotheses.neural.released:ReleasedPolicy",
    "network": "hypotheses.neural.q_function:NeuralPolicy.from_arrays",
    "network-logits": "learners.baselines.policy_gradient:LogitPolicy.from_arrays",
}
# Each is called with (arrays, spec, hypotheses). A GreedyPolicy is saved as its Q function.
Q_KINDS = {
    "network-q": "hypotheses.neural.q_function:NeuralQ.from_arrays",
    "q-table": "planning.q_table:QTable.from_arrays",
    "linear": "hypotheses.linear.description:read_q_function",
    "kernel": "hypotheses.kernel.q_function:KernelQ.from_arrays",
}
Q_FILE, EXPERIENCE = "q_function.npz", "experience.npz"
_OWN = "own:"


class Supplied(NamedTuple):
    """The code that the caller hands in, as a folder holds none."""

    hypotheses: Any = None
    types: tuple[Any, ...] = ()  # subclasses of Policy and QFunction


class AbsentPolicy(Policy):
    """Stands in for a policy that cannot be rebuilt from what was given."""

    def __init__(self, spec: Spec, seat: int, reason: InputError) -> None:
        super().__init__(spec, seat, stationary=True)
        self.reason = reason

    def weights(self, view: View, step: int) -> Floats:
        raise self.reason

    def to_arrays(self) -> Arrays:
        raise self.reason


class AbsentQ(QFunction):
    """Stands in for a Q function that cannot be rebuilt from what was given."""

    def __init__(self, spec: Spec, reason: InputError) -> None:
        super().__init__(spec)
        self.reason = reason

    def payoffs(self, view: View, step: int) -> Floats:
        raise self.reason


def pack_policies(run: Run) -> tuple[dict[str, Arrays], dict[str, Any]]:
    """The arrays of each file by its name, and the kinds for the manifest."""
    files: dict[str, Arrays] = {}
    policies = run.max_policy, run.min_policy
    kinds: dict[str, Any] = {"policies": [_pack(policy, run.game, files) for policy in policies]}
    if run.q_function is not None and run.q_function is not _saved_part(run.max_policy):
        with suppress(InputError):  # the policies matter more; `value_at` says what is missing
            files[Q_FILE] = run.q_function.to_arrays()
            kinds["q_function"] = _kind(run.q_function)
    if run.experience is not None:
        with suppress(InputError):  # a state that cannot be saved, which the policies lack
            files[EXPERIENCE] = run.experience.to_arrays()
    return files, kinds


def _saved_part(policy: Policy) -> Policy | QFunction:
    return policy.q if type(policy) is GreedyPolicy else policy


def _kind(part: Policy | QFunction) -> str:
    ours = type(part).__module__.startswith("zerosum.")
    return part.kind if ours else _OWN + type(part).__name__


def built_in_kind(policy: Policy) -> str | None:
    """None unless `read_built_in` can read it back from its arrays."""
    kind = _kind(part) if hasattr(part := _saved_part(policy), "kind") else None
    return kind if kind in POLICY_KINDS or kind in Q_KINDS else None


def read_built_in(kind: str, arrays: Arrays, spec: Spec, seat: int, hypotheses: Any) -> Policy:
    if kind in Q_KINDS:
        return GreedyPolicy(
            resolve_name(f"zerosum.{Q_KINDS[kind]}")(arrays, spec, hypotheses), seat
        )
    return resolve_name(f"zerosum.{POLICY_KINDS[kind]}")(arrays, spec, seat, hypotheses)


def _pack(policy: Policy, game: Playable, files: dict[str, Arrays]) -> str:
    """On a known game, a user's own policy is also saved as a table, which opens without code."""
    name = f"{SEAT_NAMES[policy.seat]}_policy"
    try:
        files[f"{name}.npz"] = policy.to_arrays()
    except TooLargeError:
        raise
    except InputError as error:
        if (table := _as_table(policy, game)) is None:
            raise InputError(
                f"{error}, and this game cannot be tabulated: use a Policy or a QFunction that has "
                "to_arrays and from_arrays"
            ) from None
        files[f"{name}.npz"] = table
        return TablePolicy.kind
    kind = _kind(_saved_part(policy))
    if kind.startswith(_OWN) and (table := _as_table(policy, game)) is not None:
        files[f"{name}_table.npz"] = table
    return kind


def _as_table(policy: Policy, game: Playable) -> Arrays | None:
    with suppress(TooLargeError):
        return tabulate(game, policy).to_arrays() if game.known else None
    return None


def read_policies(
    folder: Folder, kinds: dict[str, Any], game: Playable, supplied: Supplied, spec: Spec
) -> tuple[Policy, Policy, QFunction | None]:
    """The inverse of `pack_policies`, with stand-ins for what the caller would have to supply."""
    reader = _PolicyReader(folder, game, supplied, spec)
    first, second = (reader.policy(kinds["policies"][seat], seat) for seat in SEATS)
    if "q_function" in kinds:
        return first, second, reader.q_function(kinds["q_function"])
    return first, second, first.q if isinstance(first, GreedyPolicy) else None


class _PolicyReader:
    def __init__(self, folder: Folder, game: Playable, supplied: Supplied, spec: Spec) -> None:
        self.folder, self.game, self.spec = folder, game, spec
        self.hypotheses = supplied.hypotheses
        self.own = {_OWN + kind.__name__: kind for kind in supplied.types}

    def policy(self, kind: str, seat: int) -> Policy:
        name = f"{SEAT_NAMES[seat]}_policy"
        if self._lacks(kind) and self.folder.has(f"{name}_table.npz"):
            name, kind = f"{name}_table", TablePolicy.kind
        greedy = kind in Q_KINDS or issubclass(self.own.get(kind, Policy), QFunction)
        read = self._function(kind, Q_KINDS if greedy else POLICY_KINDS, "kind of policy")
        arrays = self.folder.read_arrays(f"{name}.npz")
        with self.folder.reading(f"{name}.npz"):
            try:
                if greedy:
                    return GreedyPolicy(read(arrays, self.spec, self.hypotheses), seat)
                return read(arrays, self.spec, seat, self.hypotheses)
            except InputError as reason:
                return AbsentPolicy(self.spec, seat, reason)

    def q_function(self, kind: str) -> QFunction:
        read = self._function(kind, Q_KINDS, "kind of Q function")
        arrays = self.folder.read_arrays(Q_FILE)
        with self.folder.reading(Q_FILE):
            try:
                return read(arrays, self.spec, self.hypotheses)
            except InputError as reason:
                return AbsentQ(self.spec, reason)

    def _lacks(self, kind: str) -> bool:
        return str(kind).startswith(_OWN) and kind not in self.own

    def _function(self, kind: str, ours: dict[str, str], what: str) -> Callable[..., Any]:
        """What reads that kind; or what raises InputError to say what the caller must give."""

        def ask_for_class(*_: Any) -> None:
            raise InputError(
                f"the folder holds a {kind.removeprefix(_OWN)} of your own, and never runs code: "
                "list that class in the saved_types of your learner or function class, and give "
                "that to load_run as algorithm= or hypotheses=, or as --learned-with file.py:name"
            )

        if self._lacks(kind):
            return ask_for_class
        check_names(what, [kind], [*ours, *self.own])
        if (
            isinstance(self.game, AbsentGame)
            and not self.game.described
            and kind != TablePolicy.kind
        ):
            return self.game.check_present
        if kind in self.own:
            return self.own[kind].from_arrays
        return resolve_name(f"zerosum.{ours[kind]}")
