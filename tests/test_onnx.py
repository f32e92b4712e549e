"""An exported policy, run by onnxruntime alone, and `act` against the policy's own batches."""

import json
import pickle

import numpy as np
import pytest

import zerosum as zs
from zerosum.cli import main
from zerosum.hypotheses.neural import legality
from zerosum.hypotheses.neural.libraries import eqx, jax, jnp
from zerosum.hypotheses.neural.network import Architecture, Network
from zerosum.hypotheses.neural.observations import Observations
from zerosum.hypotheses.neural.options import TrunkOptions
from zerosum.hypotheses.neural.q_function import NeuralPolicy, NeuralQ, Slots
from zerosum.learners.baselines.policy_gradient import LogitPolicy

runtime = pytest.importorskip("onnxruntime")


def legal(states):
    return states["purse"][:, :1] >= np.arange(3), states["purse"][:, 1:] >= np.arange(4)


def reset(n, rng):
    return {"purse": rng.integers(5, size=(n, 2)), "map": rng.random((n, 2, 3, 4), np.float32)}


def step(states, a, b, rng):
    return states, np.zeros(len(a)), True


GAME = zs.Simulator.batched(reset, step, (3, 4), horizon=3, legal=legal)
STATES = reset(60, np.random.default_rng(0))
FLAT = np.hstack([STATES["purse"], STATES["map"].reshape(60, -1)])


def with_pennies(name, block):
    block[-1, 1:, 1:] += 15 * np.eye(*block[-1, 1:, 1:].shape)
    block[-1, 1:, 4:] += 5
    return block


def network(game, outputs, seed, own=None):
    """Random weights, of which each seed changes a little."""
    encoding, rng = game.spec.encoding, np.random.default_rng(0)
    shapes = ((encoding.size,), *(field.shape for field in encoding.shaped))
    trunk, coded = TrunkOptions(own, 8, 8).trunk(game.spec), ((0, 4),) if encoding.size else ()
    architecture = Architecture(trunk, shapes, 3, coded, tuple(outputs.items()))
    scales = {}
    for place, shape in enumerate(shapes):
        scales[f"centre{place}"], scales[f"spread{place}"] = np.full((2, *shape), 0.5, np.float32)
    weights, changes = architecture.drawn(scales, rng), np.random.default_rng(seed)
    shape = weights["head/matrix"].shape
    weights["head/matrix"] = np.float32(rng.normal(size=shape) + changes.normal(0, 0.2, shape))
    if "payoffs" in outputs:  # matching pennies in the bias, so that strategies are mixed
        weights = architecture.with_head_edited(weights, with_pennies)
    return Network(architecture, weights, scales, np.full(encoding.size, 2.0), 1e6 + seed, 3.0)


@pytest.fixture(scope="module")
def q():
    """Its oldest network has met fewer actions, and its newest is corrected for two periods."""
    sizes = (3, 3), (3, 5), (3, 5)
    networks = [network(GAME, {"payoffs": size}, seed) for seed, size in enumerate(sizes)]
    corrections = np.random.default_rng(0).normal(0, 0.5, (9, 2, 15))
    return NeuralQ(Slots(GAME.spec), [*networks[:2], networks[2].corrected(corrections)])


def answers(path, states, step, mask):
    session = runtime.InferenceSession(path)
    given = {"state": np.float32(states), "step": np.full(len(states), step), "legal": mask}
    return session.run(["probabilities"], given)[0]


@pytest.mark.parametrize(("seat", "hedge"), [(0, 0.0), (1, 2.0)])
def test_the_model_solves_and_hedges_as_the_policy_does(q, seat, hedge, tmp_path):
    policy = NeuralPolicy(q, seat, hedge=hedge)
    zs.export(policy, tmp_path / "policy.onnx")
    found = answers(tmp_path / "policy.onnx", FLAT, 1, legal(STATES)[seat])
    whole = legal(STATES)[1 - seat].all(axis=1)  # this Q has no positions to guess rules from
    expected = policy.batch_probabilities(STATES, 1).probabilities[whole]
    assert (expected.max(axis=1) < 0.99).sum() >= 3
    np.testing.assert_allclose(found[whole], expected, atol=1e-3)


def test_act_draws_from_the_policys_probabilities(q):
    for seat, hedge in (1, 2.0), (0, 0.0):
        policy = NeuralPolicy(q, seat, hedge=hedge)
        for row in range(20):
            state = {name: x[row] for name, x in STATES.items()}
            expected = policy.probabilities(state, 2)
            chances = policy.chances_at(state, 2, GAME.spec.legal_actions(state, 2))
            assert chances == pytest.approx(list(expected.values()), abs=1e-3)
            assert expected[policy.act(state, 2, np.random.default_rng(row))] > 0
    assert pickle.loads(pickle.dumps(policy)).hedge == 0
    with pytest.raises(zs.InputError, match="not finite"):
        policy.act(state | {"map": np.full((2, 3, 4), np.nan)}, 0, np.random.default_rng(0))


def test_without_its_rules_a_saved_run_guesses_the_other_seats_actions(q, tmp_path, monkeypatch):
    monkeypatch.setattr(legality, "_STEPS", 300)
    q, seen = NeuralQ(q.slots, q.networks[1:]), reset(2000, np.random.default_rng(1))
    inputs = Observations(np.zeros(2000, "i4"), np.float32(seen["purse"] - 2), (seen["map"],))
    q.positions = legality.LegalSample(inputs, legal(seen))
    policies, mask = [NeuralPolicy(q, seat) for seat in (0, 1)], legal(STATES)[1]
    figures = dict.fromkeys(("bounds", "value", "lower", "upper", "nash_conv"))
    about = {"history": [], "settings": {"algorithm": "aove"}, "details": {}, "game": GAME}
    zs.save(zs.Run(*policies, 1, **figures, **about), tmp_path / "run")
    expected = policies[1].batch_probabilities(STATES).probabilities

    saved = zs.load_policies(tmp_path / "run")[1]
    found = saved.batch_probabilities(STATES, 0, mask).probabilities
    np.testing.assert_allclose(found, expected, atol=1e-3)
    for row in range(10):
        state, own = {name: x[row] for name, x in STATES.items()}, np.flatnonzero(mask[row])
        chances = saved.chances_at(state, 0, (range(3), own))
        assert chances == pytest.approx(expected[row, own], abs=1e-3)

    monkeypatch.setattr(NeuralQ, "rules", lambda _, seat: saved.q._rules[seat])  # fitted already
    main(["export", str(tmp_path / "run"), str(path := tmp_path / "min.onnx"), "--seat", "min"])
    np.testing.assert_allclose(answers(path, FLAT, 0, mask), expected, atol=1e-3)
    about = runtime.InferenceSession(path).get_modelmeta().custom_metadata_map
    assert (about["version"], about["seat"]) == ("1", "min")
    assert json.loads(about["actions"]) == [0, 1, 2, 3]


def test_logits_from_a_trunk_of_ones_own(tmp_path):
    def trunk(shape, key):
        layers = (
            eqx.nn.Conv2d(2, 3, 2, padding=1, key=key),
            eqx.nn.MaxPool2d(2),
            eqx.nn.AvgPool2d(2, 2),
        )
        middle = map(eqx.nn.Lambda, (jnp.ravel, jax.nn.gelu, jax.nn.elu))
        return eqx.nn.Sequential([*layers, *middle, eqx.nn.LayerNorm(6)])

    game = zs.Simulator.batched(lambda n, rng: reset(n, rng)["map"], step, (3, 4), horizon=3)
    policy = LogitPolicy(Slots(game.spec), network(game, {"logits0": (4,)}, 0, trunk), 0)
    zs.export(policy, tmp_path / "policy.onnx")
    maps, mask = STATES["map"], legal(STATES)[0]
    expected = policy.batch_probabilities(maps, 2, mask).probabilities
    np.testing.assert_allclose(
        answers(tmp_path / "policy.onnx", maps, 2, mask), expected, atol=1e-4
    )
    row = mask.all(axis=1).argmax()
    assert policy.chances_at(maps[row], 2, ([0, 1, 2], [])) == pytest.approx(
        expected[row], abs=1e-4
    )

    def odd(shape, key):
        return eqx.nn.Sequential([trunk(shape, key), eqx.nn.Lambda(jnp.sort)])

    policy = LogitPolicy(Slots(game.spec), network(game, {"logits0": (3,)}, 0, odd), 0)
    with pytest.raises(zs.InputError, match="JAX's sort"):
        zs.export(policy, tmp_path / "odd.onnx")


@pytest.mark.parametrize(
    ("source", "name", "options", "message"),
    [
        (lambda: "big-match", "x.onnx", {}, "only a run or a policy"),
        (lambda: zs.solve("big-match"), "x.onnx", {}, "only the policies of a neural run"),
        (lambda: zs.solve("big-match"), "x.onnx", {"seat": "left"}, "seat must be"),
        (lambda: "big-match", "x.csv", {"seat": "min"}, "seat is for .onnx alone"),
    ],
)
def test_refusals(source, name, options, message, tmp_path):
    with pytest.raises(zs.InputError, match=message):
        zs.export(source(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
