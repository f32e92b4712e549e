"""One seat of a neural run as an ONNX model, from the state to the chance of each action.

It takes a run of the neural class, Nash-DQN, PPO or MMD, but not one of version 0.1.0. A trunk of
the user's own may have dense, convolution, pooling, normalising and attention layers.

- The input `state`, float32 [n, ...], is a number or an array in its own shape; or any other
  state's fields, flattened end to end, with enums one-hot.
- The input `step`, int64 [n], counts from 0.
- The input `legal`, bool [n, A], marks the seat's legal actions.
- The output `probabilities` is float32 [n, A].
- The metadata are `format`, `version` (1) and `seat`; and as JSON, `actions`, which names the
  columns, and `state`, which lists the fields.

A stage game needs the other seat's legal actions too. Where those vary, the model learns to guess
them from positions that the run kept, which takes seconds. So does a policy from `load_policies`
that lacks its simulator, on first use.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from zerosum.errors import InputError
from zerosum.games import SEAT_NAMES, SIGNS, Policy
from zerosum.games.states.encoding import Encoding, name_of
from zerosum.hypotheses.neural.legality import likely
from zerosum.hypotheses.neural.libraries import jax, jnp
from zerosum.hypotheses.neural.observations import Observations
from zerosum.hypotheses.neural.one_position import output_of, stacked
from zerosum.hypotheses.neural.q_function import NeuralPolicy
from zerosum.interop.onnx import stage_games
from zerosum.interop.onnx.graph import BATCH, Graph, declared, onnx
from zerosum.interop.onnx.rules import RULES
from zerosum.learners.baselines.policy_gradient import LogitPolicy

FORMAT_VERSION = 1
_OPSET, _IR_VERSION = 18, 8  # those of onnxruntime 1.14


def model_of(policy: Policy) -> bytes:
    if not isinstance(policy, NeuralPolicy | LogitPolicy) or getattr(policy, "against", None):
        raise InputError(
            "only the policies of a neural run can be written as .onnx, not a "
            f"{type(policy).__name__}: export a table as .csv, or learn with hypotheses='neural'"
        )
    (slots, network), encoding, seat = policy.newest(), policy.spec.encoding, policy.seat
    assert encoding is not None
    actions = [slots.spec.actions[seat].key_of(code) for code in slots.codes[seat]]
    inputs = {
        "state": (np.float32, (BATCH, *_shape_of(encoding))),
        "step": (np.int64, (BATCH,)),
        "legal": (np.bool_, (BATCH, len(actions))),
    }
    graph = Graph(RULES, "state")
    names: list[str] = [*inputs]
    types = [jax.ShapeDtypeStruct(shape, dtype) for dtype, shape in inputs.values()]
    # Networks are traced in single precision, as they learned, and the rest in double.
    outputs, strategies = _halves(policy)
    parts = (
        (_reading(encoding, network.origin), True),
        (_by_row(outputs), False),
        (strategies, True),
    )
    for function, double in parts:
        with jax.enable_x64(double):
            traced = jax.make_jaxpr(function)(*types)
        names = graph.call(traced, names)
        types = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in traced.out_avals]
    result = graph.cast(names[0], np.float32)
    graph.nodes.append(onnx.helper.make_node("Identity", [result], ["probabilities"]))

    model = onnx.helper.make_model(
        onnx.helper.make_graph(
            graph.nodes,
            "policy",
            [declared(name, *kind) for name, kind in inputs.items()],
            [declared("probabilities", np.float32, (BATCH, len(actions)))],
            graph.constants,
        ),
        producer_name="zerosum",
        ir_version=_IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
    )
    fields = [
        {"name": name_of(x.path), "shape": x.shape, "categories": x.categories}
        for x in encoding.fields
    ]
    about = {"format": "zerosum-policy", "version": str(FORMAT_VERSION)}
    about |= {"seat": SEAT_NAMES[seat], "actions": json.dumps(actions), "state": json.dumps(fields)}
    onnx.helper.set_model_props(model, about)
    return bytes(model.SerializeToString())


def _shape_of(encoding: Encoding) -> tuple[int, ...]:
    """One number or array keeps its shape. Any other state is its fields, end to end."""
    first, *others = encoding.fields
    return (sum(x.size for x in encoding.fields),) if others or first.categories else first.shape


def _reading(encoding: Encoding, origin: Any) -> Callable[..., Any]:
    """From the model's inputs to the legal actions and a network's observations."""

    def read(state: Any, step: Any, legal: Any) -> Any:
        sizes = [field.size for field in encoding.fields]
        columns = jnp.split(state.reshape(-1, sum(sizes)), np.cumsum(sizes)[:-1], axis=1)
        pairs = list(zip(encoding.fields, columns, strict=True))
        flat = jnp.hstack([columns[0][:, :0], *(x for field, x in pairs if field.dtype is None)])
        shaped = [x.reshape(-1, *field.shape) for field, x in pairs if field.dtype is not None]
        return legal, step.astype(np.int32), (flat - origin).astype(np.float32), *shaped

    return read


def _by_row(outputs: Callable[[Observations], tuple[Any, ...]]) -> Callable[..., Any]:
    def one(legal: Any, step: Any, flat: Any, *shaped: Any) -> Any:
        return legal, *outputs(Observations(step[None], flat[None], tuple(x[None] for x in shaped)))

    return jax.vmap(one)


def _halves(policy: NeuralPolicy | LogitPolicy) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """What the networks say of one position, and the strategies that follow for a batch."""
    seat = policy.seat
    if isinstance(policy, LogitPolicy):
        return (
            lambda seen: (policy.logits(seen),),
            lambda legal, logits: jax.nn.softmax(jnp.where(legal, logits, -np.inf)),
        )

    def strategies(legal: Any, samples: Any, theirs: Any) -> Any:
        own = SIGNS[seat] * (samples.swapaxes(2, 3) if seat else samples).astype(np.float64)
        if not policy.hedge:
            return stage_games.solve(own.mean(axis=1), legal, theirs)[1]
        return stage_games.hedge(own.mean(axis=1), policy.hedge * own.std(axis=1), legal, theirs)

    q, rules = policy.q, policy.q.rules(1 - seat)
    samples, every = (
        stacked(q.networks, q.output, q.slots.counts),
        np.ones(q.slots.counts[1 - seat], bool),
    )

    def outputs(seen: Observations) -> Any:
        return samples(seen), every if rules is None else likely(output_of(rules, "legal")(seen))

    return outputs, strategies
