"""All that touches JAX: the network from a state to its features, and gradient descent on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints, nest, part
from zerosum.errors import InputError
from zerosum.extras import require

jax, eqx, optax = (require(name, "neural") for name in ("jax", "equinox", "optax"))

Builder = Callable[[int, Any], Any]  # (number of inputs, JAX key) -> an Equinox module

BATCH = 256  # moves in a gradient step
STRIDE = 25  # gradient steps in a call of the compiled loop
_FEW, _MANY = 128, 1024  # states in a forward pass; each number is one compilation
_FARTHEST = 1e4  # in deviations; single precision would overflow on wilder inputs
_ADAM = optax.scale_by_adam()


@dataclass(frozen=True)
class Perceptron:
    """Builds the default network. Its softmax shares each state out among the features."""

    width: int
    features: int

    def __call__(self, inputs: int, key: Any) -> Any:
        layers = eqx.nn.MLP(inputs, self.features, self.width, depth=2, key=key)
        return eqx.nn.Sequential([eqx.nn.Lambda(layers), eqx.nn.Lambda(jax.nn.softmax)])


def is_module(thing: Any) -> bool:
    return isinstance(thing, eqx.Module)


class Examples(NamedTuple):
    """A multiple of STRIDE * BATCH moves to fit."""

    inputs: Array  # standardised
    cells: Ints
    targets: Floats  # [n, k]


class Design:
    """A network's shape, with its compiled functions. Its weights are a list of arrays."""

    def __init__(self, build: Builder, inputs: int) -> None:
        self.build, self.inputs = build, inputs
        try:
            module = build(inputs, jax.random.key(0))
        except TypeError as error:
            raise InputError(f"network(inputs, key) failed: {error}") from error
        weights, self._fixed = eqx.partition(module, eqx.is_inexact_array)
        leaves, self._tree = jax.tree.flatten(weights)
        self.shapes = [leaf.shape for leaf in leaves]
        if not (leaves and callable(module)):
            raise InputError(f"network must return an Equinox module with weights, not {module!r}")
        try:
            output = jax.eval_shape(self._apply, leaves, np.zeros((1, inputs), np.float32))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"the network fails on a state of {inputs} numbers: {error}"
            ) from error
        if len(getattr(output, "shape", ())) != 2:
            raise InputError("the network must turn one state into one vector of features")
        self.size: int = output.shape[1]
        self.forward, self._stride = jax.jit(self._apply), jax.jit(self._steps)

    def _apply(self, weights: list[Array], inputs: Array) -> Any:
        return jax.vmap(eqx.combine(self._tree.unflatten(weights), self._fixed))(inputs)

    def descend(self, descent: "Descent", examples: Examples, rates: Floats) -> "Descent":
        """AdamW on the squared error of features @ heads[cell].

        rates [steps, 3]: the weights' step size, the heads', and the weights' decay.
        """
        inputs, cells, targets = (x.reshape(-1, BATCH, *x.shape[1:]) for x in examples)
        batches = rates.astype("f4"), inputs, cells.astype("i4"), targets.astype("f4")
        for first in range(0, len(rates), STRIDE):
            descent = self._stride(descent, [x[first : first + STRIDE] for x in batches])
        return jax.tree.map(np.asarray, descent)

    def _steps(self, descent: "Descent", batches: Any) -> Any:
        def loss(trained: Any, inputs: Array, cells: Array, targets: Array) -> Any:
            weights, heads = trained
            predicted = (self._apply(weights, inputs)[:, :, None] * heads[cells]).sum(axis=1)
            return ((predicted - targets) ** 2).mean()

        def step(now: Descent, batch: Any) -> Any:
            rates, *examples = batch
            slopes = jax.grad(loss)((now.weights, now.heads), *examples)
            (moves, head_moves), momenta = _ADAM.update(slopes, now.momenta)
            weights = [
                x - rates[0] * (move + rates[2] * x)
                for x, move in zip(now.weights, moves, strict=True)
            ]
            return Descent(weights, now.heads - rates[1] * head_moves, momenta), None

        return jax.lax.scan(step, descent, batches)[0]


design_of = lru_cache(maxsize=16)(Design)  # the runs of one process share their compilations


class Descent(NamedTuple):
    """Where gradient descent stands."""

    weights: list[Array]
    heads: Array  # [cells, d, k]
    momenta: Any

    @staticmethod
    def at_rest(weights: list[Array], heads: Array) -> "Descent":
        heads = heads.astype(np.float32)
        zeros = jax.tree.map(np.zeros_like, (weights, heads))  # Optax's own would compile each
        return Descent(weights, heads, optax.ScaleByAdamState(np.int32(0), zeros, zeros))

    def to_arrays(self) -> Arrays:
        return {str(number): np.asarray(x) for number, x in enumerate(jax.tree.leaves(self))}

    def restored(self, arrays: Arrays) -> "Descent":
        tree = jax.tree.structure(self)
        return tree.unflatten([arrays[str(number)] for number in range(tree.num_leaves)])


@dataclass(frozen=True)
class Network:
    """Standardises states, and gives their features. It never changes."""

    design: Design
    weights: list[Array]
    centre: Floats
    spread: Floats
    shifts: Array | None = None  # [A, B, inputs]: what each joint action adds to the inputs

    @staticmethod
    def drawn(design: Design, rng: np.random.Generator) -> "Network":
        module = design.build(design.inputs, jax.random.key(rng.integers(2**31)))
        weights = [np.asarray(x) for x in jax.tree.leaves(eqx.filter(module, eqx.is_inexact_array))]
        return Network(design, weights, np.zeros(design.inputs), np.ones(design.inputs))

    def standardised(self, states: Array, origin: Floats | None = None) -> Array:
        """The network's inputs. With an origin, the states are single-precision offsets from it."""
        centre = self.centre if origin is None else (self.centre - origin).astype(np.float32)
        scaled = states - centre
        scaled /= self.spread.astype(scaled.dtype)
        return scaled.clip(-_FARTHEST, _FARTHEST, out=scaled).astype(np.float32, copy=False)

    def features(self, inputs: Array) -> Array:
        """[n, d] float32, of standardised states."""
        features, first = np.empty((len(inputs), self.design.size), np.float32), 0
        while first < len(inputs):
            rows = _MANY if len(inputs) - first > _MANY // 2 else _FEW
            block = inputs[first : first + rows]
            if (count := len(block)) < rows:
                block = np.concatenate([block, block[:1].repeat(rows - count, axis=0)])
            found = np.asarray(self.design.forward(self._on_device, block))
            features[first : first + rows] = found[:count]
            first += rows
        if not np.isfinite(features).all():
            raise InputError("the network gave a feature that is not a finite number")
        return features

    def move_features(self, states: Array) -> Array:
        """[A * B, n, d], or [1, n, d] if all joint actions share the state's features."""
        inputs = self.standardised(states)[None]
        if self.shifts is not None:
            inputs = inputs + self.shifts.reshape(-1, 1, self.design.inputs)
        features = self.features(inputs.reshape(-1, self.design.inputs))
        return features.reshape(*inputs.shape[:2], -1)

    @cached_property
    def _on_device(self) -> Any:
        return jax.device_put(self.weights)

    def to_arrays(self) -> Arrays:
        numbered = {str(number): x for number, x in enumerate(self.weights)}
        shifts = {} if self.shifts is None else {"shifts": self.shifts}
        return {"centre": self.centre, "spread": self.spread, **shifts, **nest("weights", numbered)}

    @staticmethod
    def from_arrays(arrays: Arrays, design: Design) -> "Network":
        centre, spread = arrays["centre"], arrays["spread"]
        numbered = part("weights", arrays)
        weights = [numbered[str(number)] for number in range(len(numbered))]
        if [x.shape for x in weights] != design.shapes:
            raise InputError("the saved weights do not fit this network: give the one that learned")
        if not centre.shape == spread.shape == (design.inputs,):
            raise ValueError("its scales do not fit the states")
        return Network(design, weights, centre, spread, arrays.get("shifts"))
