"""The options that say which trunk a network has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from zerosum.errors import InputError, TooLargeError
from zerosum.games import Spec
from zerosum.games.spec import check_count

if TYPE_CHECKING:
    from zerosum.hypotheses.neural.trunks import OwnTrunk, Trunk

MAX_WIDTH = 4096
MOST_JOINT_ACTIONS = 2**16  # each is an output of the network


def check_joint_actions(rows: int, columns: int) -> None:
    if rows * columns > MOST_JOINT_ACTIONS:
        raise TooLargeError(
            f"the players have {rows:,} and {columns:,} actions, past a network's limit of "
            f"{MOST_JOINT_ACTIONS:,} joint actions"
        )


@dataclass(frozen=True)
class TrunkOptions:
    network: Callable[..., Any] | None = None
    width: int = 128
    features: int = 128

    def trunk(self, spec: Spec) -> "Trunk":
        """Raises InputError if the options or the game's states do not suit a network."""
        from zerosum.hypotheses.neural.trunks import DefaultTrunk  # JAX loads slowly

        if spec.encoding is None:
            raise InputError(f"{spec.unencodable}. The tabular class needs none")
        width = check_count("width", self.width, most=MAX_WIDTH)
        if self.network is not None:
            return own_trunk(self, spec)
        return DefaultTrunk(width, check_count("features", self.features, 2, MAX_WIDTH))


def own_trunk(options: Any, spec: Spec, *, flat: bool = False) -> "OwnTrunk":
    """A state that is one plane or picture keeps its shape, and any other is one vector."""
    if not isinstance(options, TrunkOptions) or options.network is None:
        raise InputError(
            "this policy has a network of your own: pass hypotheses=Neural(network) to load_run"
        )
    if not callable(options.network):
        raise InputError(
            "network must be an Equinox module, or a function (inputs, key) that builds one, "
            f"not a {type(options.network).__name__}"
        )
    assert spec.encoding is not None
    fields = spec.encoding.fields
    alone = not flat and len(fields) == 1 and fields[0].dtype is not None
    shape = fields[0].shape if alone else (sum(field.size for field in fields),)
    from zerosum.hypotheses.neural.trunks import OwnTrunk

    trunk = OwnTrunk(options.network, shape, options.width)
    check_count("the network's number of features", trunk.features, most=MAX_WIDTH)
    return trunk
