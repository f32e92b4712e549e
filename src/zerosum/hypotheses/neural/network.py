"""A network: standardised inputs, a trunk, and one linear head that gives named outputs."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, nest, part
from zerosum.errors import InputError
from zerosum.hypotheses.neural.libraries import jax, jnp
from zerosum.hypotheses.neural.observations import Moments, Observations
from zerosum.hypotheses.neural.trunks import DefaultTrunk, Inputs, Shape, Trunk, dense

_FARTHEST = 1e4  # in deviations; single precision would overflow on wilder inputs
_CLOCK_KNOTS = 16  # more tell more steps apart, and slow the first layer
_CODE_SIZE = (
    4.0  # beside standardised numbers. More learns each value sooner, and generalises less.
)
_NUMBERS_AT_ONCE = 2**21  # of a forward pass's inputs and outputs: fewer calls against more memory


@dataclass(frozen=True)
class Architecture:
    """All that is fixed when a network is compiled."""

    trunk: Trunk
    shapes: tuple[Shape, ...]  # of a state's flat vector, then of its planes and pictures
    steps: int  # how many have values of their own
    coded: tuple[tuple[int, int], ...]  # flat columns that are also given one-hot, and their bins
    outputs: tuple[tuple[str, Shape], ...]
    periods: int = 0  # of the horizon, each with its own correction of the payoffs

    def __call__(
        self, weights: Arrays, scales: Arrays, seen: Observations, features: bool = False
    ) -> dict[str, Any]:
        """With `features`, the trunk's outputs are among them, under that name."""
        last = self.trunk(weights, self._inputs(scales, seen))
        outputs = {
            name: _output(x) for name, x in self.blocks(dense(weights, "head", last)).items()
        }
        if self.periods:
            outputs["payoffs"] += self._correction(weights, last, seen.steps)
        return outputs | {"features": last} if features else outputs

    def _correction(self, weights: Arrays, features: Any, steps: Any) -> Any:
        each = dense(weights, "correction", features).reshape(-1, self.periods, *self.payoffs_shape)
        firsts = -(-np.arange(self.periods) * self.steps // self.periods)
        period = (steps[:, None] >= firsts[1:]).sum(axis=1)
        return (each * jax.nn.one_hot(period, self.periods)[..., None, None]).sum(axis=1)

    @property
    def payoffs_shape(self) -> Shape:
        return dict(self.outputs)["payoffs"]

    def _inputs(self, scales: Arrays, seen: Observations) -> Inputs:
        flat, *shaped = (
            jnp.clip((x - scales[f"centre{i}"]) / scales[f"spread{i}"], -_FARTHEST, _FARTHEST)
            for i, x in enumerate(seen.fields())
        )
        codes = [_CODE_SIZE * (seen.flat[:, i, None] % n == np.arange(n)) for i, n in self.coded]
        return Inputs(
            flat, tuple(shaped), jnp.hstack([flat[:, :0], *codes]), self._clock(seen.steps)
        )

    def _clock(self, steps: Any) -> Any:
        """The share of the horizon that has passed, as a number and as hat functions."""
        if self.steps == 1:
            return jnp.zeros((len(steps), 0))
        passed = jnp.minimum(steps[:, None] / (self.steps - 1), 1)
        gaps = min(self.steps, _CLOCK_KNOTS) - 1
        hats = jax.nn.relu(1 - abs(passed * gaps - jnp.arange(gaps + 1)))
        return jnp.hstack([3 * (passed - 0.5), hats])

    def blocks(self, head: Any) -> dict[str, Any]:
        """The head's last axis, cut into each output's block."""
        blocks, first = {}, 0
        for name, shape in self.outputs:
            shape = _block_shape(shape)
            last = first + math.prod(shape)
            blocks[name], first = head[..., first:last].reshape(*head.shape[:-1], *shape), last
        return blocks

    @property
    def head_size(self) -> int:
        return sum(math.prod(_block_shape(shape)) for _, shape in self.outputs)

    @property
    def state_size(self) -> int:
        return sum(map(math.prod, self.shapes))

    def drawn(self, scales: Arrays, rng: np.random.Generator) -> Arrays:
        """First weights. The head is zero, so every output is."""
        flat, *shaped = (np.zeros((1, *shape), np.float32) for shape in self.shapes)
        seen = Observations(np.zeros(1, np.int32), flat, tuple(shaped))
        example = jax.eval_shape(self._inputs, scales, seen)
        weights = self.trunk.drawn(example, rng)
        features = jax.eval_shape(self.trunk.__call__, weights, example).shape[1]
        weights |= _layer_of("head", np.zeros((features + 1, self.head_size)))
        if self.periods:
            size = self.periods * math.prod(self.payoffs_shape)
            weights |= _layer_of("correction", np.zeros((features + 1, size)))
        return weights

    def with_head_edited(self, weights: Arrays, edit: Callable[[str, Array], Array]) -> Arrays:
        """`edit` gets each output's name and block [features + 1, ...]. The bias is last."""
        head = np.vstack([weights["head/matrix"], weights["head/bias"]])
        blocks = [edit(*named).reshape(len(head), -1) for named in self.blocks(head).items()]
        return weights | _layer_of("head", np.hstack(blocks))

    def widened(self, weights: Arrays, outputs: dict[str, Shape]) -> Arrays:
        """The weights for larger outputs, with zeros for the new actions."""

        def pad(name: str, block: Array) -> Array:
            sizes = zip(_block_shape(outputs[name]), block.shape[1:], strict=True)
            return np.pad(block, [(0, 0), *((0, new - old) for new, old in sizes)])

        return self.with_head_edited(weights, pad)


def _layer_of(name: str, table: Array) -> Arrays:
    """From [features + 1, outputs], whose last row is the bias."""
    table = table.astype(np.float32)
    return {f"{name}/matrix": table[:-1], f"{name}/bias": table[-1]}


def _block_shape(shape: Shape) -> Shape:
    return (shape[0] + 1, shape[1] + 1) if len(shape) == 2 else shape


def _output(block: Any) -> Any:
    """A matrix is a state term, a row term, a column term and an interaction.

    So what is learned of one joint action serves the others, as in a dueling network (Wang et al.).
    """
    if block.ndim < 3:
        return block
    return block[:, :1, :1] + block[:, 1:, :1] + block[:, :1, 1:] + block[:, 1:, 1:]


def scales_of(moments: Sequence[Moments]) -> Arrays:
    scales = {}
    for place, field in enumerate(moments):
        scales[f"centre{place}"] = field.mean.astype(np.float32)
        scales[f"spread{place}"] = field.spread.astype(np.float32)
    return scales


@lru_cache(maxsize=32)  # the runs of one process share their compilations
def _compiled(architecture: Architecture) -> Any:
    return jax.jit(architecture.__call__, static_argnums=3)


@dataclass(frozen=True)
class Network:
    """It never changes. A value is `offset` plus `unit` times an output."""

    architecture: Architecture
    weights: Arrays
    scales: Arrays
    origin: Floats
    offset: float = 0.0
    unit: float = 1.0

    @property
    def most_rows(self) -> int:
        """In one forward pass: a power of two."""
        numbers = self.architecture.state_size + self.architecture.head_size
        return 2 ** int(np.log2(np.clip(_NUMBERS_AT_ONCE / numbers, 16, 2048)))

    def outputs(self, seen: Observations, *, features: bool = False) -> Arrays:
        """Each output [n, ...] in float32. Few batch sizes are used, as each is compiled."""
        count, forward = len(seen.steps), _compiled(self.architecture)
        size = min(16 if count <= 32 else 256 if count <= 768 else 2048, self.most_rows)
        passes = []
        for first in range(0, max(count, 1), size):
            rows = slice(first, first + size)
            some = seen.take(rows if first + size <= count else np.r_[rows] % count)
            passes.append(forward(self.weights, self.scales, some, features))
        outputs = {name: np.concatenate([x[name] for x in passes])[:count] for name in passes[0]}
        if not all(np.isfinite(x).all() for x in outputs.values()):
            raise InputError("the network gave an output that is not a finite number")
        return outputs

    def corrected(self, corrections: Floats) -> "Network":
        """With [features + 1, periods, joint actions] more weights, which add to its payoffs."""
        architecture = replace(self.architecture, periods=corrections.shape[1])
        weights = self.weights | _layer_of("correction", corrections.reshape(len(corrections), -1))
        return replace(self, architecture=architecture, weights=weights).on_device()

    def uncorrected(self) -> "Network":
        weights = {k: x for k, x in self.weights.items() if not k.startswith("correction/")}
        return replace(self, architecture=replace(self.architecture, periods=0), weights=weights)

    def values(self, outputs: Array) -> Floats:
        return self.offset + self.unit * outputs.astype(np.float64)

    def to_arrays(self) -> Arrays:
        architecture, trunk = self.architecture, self.architecture.trunk
        sizes = [trunk.width, trunk.features] if isinstance(trunk, DefaultTrunk) else None
        described = {"trunk": sizes} | {name: getattr(architecture, name) for name in _DESCRIBED}
        return {
            "architecture": np.frombuffer(json.dumps(described).encode(), np.uint8),
            "origin": self.origin,
            "units": np.array([self.offset, self.unit]),
            **nest("weights", jax.device_get(self.weights)),
            **nest("scales", jax.device_get(self.scales)),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, own_trunk: Callable[[], Trunk]) -> "Network":
        """`own_trunk` is called only if the saved trunk is the user's."""
        saved = json.loads(arrays["architecture"].tobytes())
        trunk = DefaultTrunk(*saved["trunk"]) if saved["trunk"] else own_trunk()
        architecture = Architecture(
            trunk, *(_as_tuples(saved[name]) for name in _DESCRIBED if name in saved)
        )
        weights, scales = part("weights", arrays), part("scales", arrays)
        expected = architecture.drawn(scales, np.random.default_rng(0))
        if {k: x.shape for k, x in weights.items()} != {k: x.shape for k, x in expected.items()}:
            raise InputError("the saved weights do not fit this network: give the one that learned")
        if not all(np.isfinite(x).all() for x in weights.values()):
            raise ValueError("its weights are not finite")
        offset, unit = arrays["units"].tolist()
        return cls(architecture, weights, scales, arrays["origin"], offset, unit).on_device()

    def on_device(self) -> "Network":
        weights, scales = jax.device_put((self.weights, self.scales))
        return replace(self, weights=weights, scales=scales)


_DESCRIBED = ("shapes", "steps", "coded", "outputs", "periods")


def _as_tuples(saved: Any) -> Any:
    return tuple(map(_as_tuples, saved)) if isinstance(saved, list) else saved
