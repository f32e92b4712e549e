"""The linear class, against plain regressions, brute force and games whose Q* is known."""

import itertools
import json

import numpy as np
import pytest

import zerosum as zs
from zerosum.cli import main
from zerosum.errors import TooLargeError
from zerosum.games import END, SIGNS, UniformPolicy, play
from zerosum.hypotheses.fitted import ValueIteration
from zerosum.hypotheses.linear import data
from zerosum.hypotheses.linear.program import Program
from zerosum.learners.baselines.omni_vi import OmniVI
from zerosum.learners.protocol import Setting

SMALL = "linear:states=12,dimension=4,actions=3"


def explored(game, hypotheses, episodes, seed=0, batches=1):
    """A set that has seen uniform play, and that play."""
    environment, rng = game.environment(), np.random.default_rng(seed)
    known = hypotheses.start(environment.spec, 0.05, rng)
    uniform = UniformPolicy(environment.spec, 0), UniformPolicy(environment.spec, 1)
    played = [t for _ in range(batches) for t in play(environment, uniform, episodes, rng)]
    for transitions in played:
        known.observe(transitions)
    return known, played


def samples(game, played):
    """For each step: features with a 1 appended, rewards, and next states."""
    for step in range(len(game.rewards)):
        rows = []
        for t in played:
            for move in np.flatnonzero(t.steps[t.source] == step):
                state, a, b = t.view.states[t.source[move]], t.actions[0][move], t.actions[1][move]
                following = 0 if t.target[move] == END else t.view.states[t.target[move]]
                rows.append([*game.features[state, a, b], 1, t.rewards[move], following])
        rows = np.array(rows)
        yield rows[:, :-2], rows[:, -2], rows[:, -1].astype(int)


def values_of(game, thetas):
    """[..., S], from weights [..., d + 1]."""
    payoffs = np.einsum("sabd,...d->...sab", game.features, thetas[..., :-1])
    return zs.solve_matrix(payoffs).value + thetas[..., -1:]


def one_hot(states, rows, columns):
    return np.eye(states * rows * columns).reshape(states, rows, columns, -1)


def test_the_linear_game_is_the_game_of_its_tables():
    game = zs.load("linear:states=5,dimension=3,actions=2,seed=3")
    rewards = np.einsum("sabd,hd->hsab", game.features, game.rewards)
    transitions = np.einsum("sabd,hdt->hsabt", game.features, game.laws)
    plain = zs.Game.from_arrays(rewards, transitions)
    assert zs.solve(game).value == pytest.approx(zs.solve(plain).value, abs=1e-9)
    _, (played,) = explored(game, zs.Linear(), 20_000)
    mean, law = 0.0, np.eye(5)[0]
    for step in range(3):
        mean += law @ rewards[step].mean(axis=(1, 2))
        law = law @ transitions[step].mean(axis=(1, 2))
    assert played.returns.mean() == pytest.approx(mean, abs=0.03)


def test_the_estimate_is_least_squares_value_iteration():
    game = zs.load(SMALL)
    known, played = explored(game, zs.Linear(norm=10), 40, batches=3)
    thetas, values = known.recommend(0).q.thetas, np.zeros(12)
    for step, (x, rewards, following) in reversed(list(enumerate(samples(game, played)))):
        theta = np.linalg.solve(x.T @ x + np.eye(5), x.T @ (rewards + values[following]))
        assert thetas[step] == pytest.approx(theta, abs=1e-9)
        values = values_of(game, theta).clip(*game.spec.value_range(step))


def sphere(count):
    """Evenly spread directions in three dimensions, on a Fibonacci spiral."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    angles, rings = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - heights**2)
    return np.column_stack([rings * np.cos(angles), rings * np.sin(angles), heights])


@pytest.mark.parametrize("seat", [0, 1])
def test_the_program_agrees_with_brute_force_at_two_features(seat):
    shares, sign = [], SIGNS[seat]
    for seed in range(8):
        game = zs.load(f"linear:states=4,dimension=2,actions=2,horizon=2,seed={seed}")
        known, played = explored(game, zs.Linear(exploration=2), 30, seed)
        radii = [abs(w.bonus) for w in ValueIteration(known.features).with_bonus(sign).weights]
        (x0, r0, following), (x1, r1, _) = samples(game, played)
        penalty = np.diag([*np.ptp(known.features.sums.extremes, axis=0) ** 2, 0])
        grams = [x.T @ x + penalty for x in (x0, x1)]
        shifts = [
            radius * np.vstack([np.zeros(3), sphere(200)]) @ np.linalg.inv(np.linalg.cholesky(gram))
            for radius, gram in zip(radii, grams, strict=True)
        ]

        def first_weights(second, data=(game, grams[0], x0, r0, following)):
            game, gram, x, rewards, following = data
            values = values_of(game, second).clip(*game.spec.value_range(1))
            return np.linalg.solve(gram, x.T @ (rewards + values[..., following]).T).T

        centre = np.linalg.solve(grams[1], x1.T @ r1)
        roots = values_of(game, first_weights(centre + shifts[1])[:, None] + shifts[0])[..., 0]
        member = known.optimistic(seat)
        first, second = member.policy.q.thetas
        for step, shift in enumerate([first - first_weights(second), second - centre]):
            assert shift @ grams[step] @ shift <= radii[step] ** 2 * (1 + 1e-9)
        assert member.value == pytest.approx(values_of(game, first)[0])
        gain = (sign * (roots - roots[0, 0])).max()
        shares.append(sign * (member.value - roots[0, 0]) / gain)
    assert np.median(shares) > 0.99
    assert 0.9 < min(shares) <= max(shares) < 1.05  # the grid is only so fine


@pytest.mark.parametrize("discounted", [False, True])
def test_gradients_agree_with_differences(discounted):
    game = zs.load("random:states=3,actions=2," + ("discount=0.6" if discounted else "horizon=3"))
    features = np.random.default_rng(0).normal(size=(3, 2, 2, 3))
    known, _ = explored(game, zs.Linear(features), 100)
    program = Program(known.features, ValueIteration(known.features))
    zero = np.zeros(program.shape)
    gradients = program.gradients(program.evaluate(zero))
    direction = np.random.default_rng(1).normal(size=program.shape)
    high, low = (program.evaluate(side * 0.003 * direction).value for side in (1, -1))
    assert (high - low) / 0.006 == pytest.approx((gradients * direction).sum(), rel=0.03)


def test_with_a_norm_the_set_holds_the_truth_and_narrows():
    game = zs.load(SMALL)
    value, widths = zs.solve(game).value, []
    for episodes in (100, 10_000):
        known, played = explored(game, zs.Linear(norm=6), episodes)
        values = np.zeros(12)
        for step, (x, rewards, following) in reversed(list(enumerate(samples(game, played)))):
            truth = np.append(game.rewards[step] + game.laws[step] @ values, 0)
            gram = x.T @ x + np.eye(5)
            miss = truth - np.linalg.solve(gram, x.T @ (rewards + values[following]))
            low, high = game.spec.value_range(step + 1)
            noise = (np.ptp(game.rewards) + high - low) / 2
            radius = noise * np.sqrt(np.linalg.slogdet(gram)[1] + 2 * np.log(3 / 0.05)) + 6
            own, fit = known.features, known.features.regressions[step]
            assert own.radius(own.stages, step, fit, values) == pytest.approx(radius)
            assert miss @ gram @ miss <= radius**2
            values = values_of(game, truth)
        high, low = known.optimistic(0).value, known.optimistic(1).value
        assert low <= value <= high
        widths.append(high - low)
    assert widths[1] < widths[0] / 3


@pytest.mark.parametrize("seat", [0, 1])
def test_the_pessimistic_member_is_below_the_policys_worth(seat):
    game = zs.load(SMALL)
    known, _ = explored(game, zs.Linear(), 20_000)
    policy = UniformPolicy(game.spec, seat)
    worth = zs.best_response(game, policy).value
    assert 0 < SIGNS[seat] * (worth - known.pessimistic(policy).value) < 0.15


def test_omni_vi_plays_the_estimate_plus_its_bonus():
    game = zs.load(SMALL)
    _, played = explored(game, zs.Linear(), 60)
    setting = Setting(game.spec, zs.Linear(norm=1), 0.05, 100, np.random.default_rng(0))
    learner = OmniVI(setting, opponent="uniform", bonus=0.3)
    learner.observe(played[0])
    policy, values = learner.propose(1).policies[0], np.zeros(12)
    cells = np.concatenate([game.features, np.ones((12, 3, 3, 1))], axis=3)
    for step, (x, rewards, following) in reversed(list(enumerate(samples(game, played)))):
        inverse = np.linalg.inv(x.T @ x + np.eye(5))
        bonus = 0.3 * np.ptp(game.rewards) * np.sqrt(((cells @ inverse) * cells).sum(axis=3))
        stage = zs.solve_matrix(cells @ inverse @ x.T @ (rewards + values[following]) + bonus)
        chances = policy.batch_probabilities(range(12), step).probabilities
        assert chances == pytest.approx(stage.max_strategy, abs=1e-6)
        values = stage.value.clip(*game.spec.value_range(step))


def test_aove_learns_and_its_policy_regret_slows():
    run = zs.learn(SMALL, hypotheses="linear", episodes=20_000, regret=True, replan=0.1)
    assert run.nash_conv < 0.05 and run.bounds is None
    played, regret = ([row[name] for row in run.history] for name in ("episodes", "regret"))
    assert min(np.diff(regret)) >= 0
    assert regret[-1] < 5 * np.interp(2_000, played, regret)


def test_states_never_visited_cost_nothing():
    game, asked = zs.load("linear:states=20000,dimension=2,actions=2"), []

    def features(states):
        asked.extend(states.tolist())
        return game.features[states]

    zs.learn(game, hypotheses=zs.Linear(features), episodes=50, score=False, replan=0.5)
    assert len(set(asked)) <= 1 + 2 * 50


def test_units_of_features_and_rewards_do_not_matter():
    game = zs.load("linear:states=6,dimension=3,actions=2,seed=1")
    options = {"episodes": 300, "replan": 0.5}
    plain = zs.learn(game, hypotheses=zs.Linear(), **options).nash_conv
    stretched = zs.Linear(game.features * [1e-4, 1, 1e4] + [0, 50, 0])
    assert zs.learn(game, hypotheses=stretched, **options).nash_conv == pytest.approx(plain, 1e-4)
    richer = type(game)(game.features, 1000 * game.rewards, game.laws)
    scaled = zs.learn(richer, hypotheses=zs.Linear(), **options).nash_conv
    assert scaled == pytest.approx(1000 * plain, 1e-4)


@pytest.mark.parametrize(
    "clock", [{"horizon": 3}, {"discount": 0.7}, {"horizon": 3, "discount": 0.5}]
)
def test_illegal_actions_early_ends_and_random_starts(clock):
    rng = np.random.default_rng(0)
    legal = (
        np.array([[1, 0, 1], [0, 1, 1], [1, 1, 1]], bool),
        np.array([[1, 1], [0, 1], [1, 1]], bool),
    )
    rewards = rng.uniform(-1, 1, (3, 3, 2))
    rewards[0, 1] = rewards[1, 0] = 9  # tempting, but illegal
    transitions = rng.dirichlet(np.ones(3), (3, 3, 2))
    game = zs.Game.from_arrays(
        rewards, transitions, start=[0.5, 0.2, 0.3], legal=legal, ends=0.2, **clock
    )
    run = zs.learn(game, hypotheses=zs.Linear(one_hot(3, 3, 2)), episodes=4_000, replan=0.2)
    assert run.nash_conv < 0.05 < 0.3 < zs.evaluate(game, "uniform", "uniform").nash_conv
    assert set(run.max_policy.probabilities(0, 1)) == {0, 2}
    assert run.max_policy.stationary == ("horizon" not in clock)


def bidding():
    """Named actions, whose number depends on the state. Max should bid most, and min least."""

    def actions(purse):
        return [f"bid {n}" for n in range(purse, -1, -1)], ["low", "high"]

    def step(purse, a, b, rng):
        return int(rng.integers(1, 4)), int(a[-1]) + (b == "high") + rng.normal(0, 0.1)

    def features(purses):
        table = np.zeros((len(purses), 4, 2, 2))
        table[..., 0] = (purses[:, None] - np.arange(4))[..., None]
        table[:, :, 1, 1] = 1
        return table

    return zs.Simulator(lambda rng: 1, step, actions, 2), features


def test_features_follow_a_simulators_own_lists_of_actions(tmp_path):
    simulator, features = bidding()
    options = {"episodes": 100, "replan": 0.5, "out": tmp_path / "run"}
    run = zs.learn(simulator, hypotheses=zs.Linear(features), **options)
    with pytest.raises(zs.InputError, match="pass them again"):
        zs.load_run(tmp_path / "run", bidding()[0])
    loaded = zs.load_run(tmp_path / "run", bidding()[0], zs.Linear(features))
    for result, purse in itertools.product((run, loaded), (1, 2, 3)):
        assert result.max_policy.probabilities(purse, 1)[f"bid {purse}"] == 1
        assert result.min_policy.probabilities(purse, 1)["low"] == 1


def test_vector_states_with_a_function_of_them():
    def step(state, a, b, rng):
        return rng.uniform(-1, 1, 1), float(state[0] if a == b else 0) + 0.5 * (a == b == 0)

    def features(states):
        return np.concatenate(
            [np.eye(4) * np.ones((len(states), 1, 1)), states[:, None] * np.eye(4)], 2
        ).reshape(-1, 2, 2, 8)

    simulator = zs.Simulator(lambda rng: rng.uniform(-1, 1, 1), step, (2, 2), 2)
    run = zs.learn(simulator, hypotheses=zs.Linear(features), episodes=1_500, replan=0.3)
    # Payoffs [[1.2, 0], [0, 0.7]] at 0.7.
    assert run.max_policy.probabilities(np.array([0.7]), 1)[0] == pytest.approx(0.7 / 1.9, abs=0.03)


@pytest.mark.parametrize("own", [True, False])
def test_a_saved_run_loads_with_its_features(tmp_path, own):
    game = zs.load(SMALL)
    hypotheses = zs.Linear(None if own else game.features[..., :3])
    run = zs.learn(game, hypotheses=hypotheses, episodes=200, replan=0.5, out=tmp_path / "run")
    loaded = zs.load_run(tmp_path / "run")
    assert zs.evaluate(game, loaded.max_policy, loaded.min_policy).nash_conv == run.nash_conv


@pytest.mark.parametrize("algorithm", ["aove", "onemg", "omni-vi"])
def test_the_command_learns_and_evaluates(algorithm, tmp_path, capsys):
    folder = str(tmp_path / "run")
    flags = ["--algorithm", algorithm, "--hypotheses", "linear:exploration=2", "--episodes", "300"]
    main(["learn", SMALL, *flags, "--set", "replan=0.3", "--out", folder, "--json"])
    learned = json.loads(capsys.readouterr().out)
    main(["evaluate", SMALL, folder, "--json"])
    assert json.loads(capsys.readouterr().out)["nash_conv"] == pytest.approx(learned["nash_conv"])
    assert learned["settings"]["hypotheses"]["exploration"] == 2


def spoiled(value):
    features = np.ones((12, 3, 3, 2))
    features[7, 1, 2, 1] = value
    return features


@pytest.mark.parametrize(
    ("hypotheses", "message"),
    [
        (zs.Linear(np.ones((12, 3, 3))), r"\[S, A, B, d\].*not of shape \[12, 3, 3\]"),
        (zs.Linear(np.ones((12, 3, 3, 0))), r"not of shape \[12, 3, 3, 0\]"),
        (zs.Linear(np.ones((11, 3, 3, 2))), "11 states, but the game 12"),
        (zs.Linear(np.ones((13, 3, 3, 2))), "13 states, but the game 12"),
        (zs.Linear(np.ones((12, 3, 2, 2))), "3 x 2 actions, but the game 3 x 3"),
        (zs.Linear(spoiled(np.nan)), r"feature 1 of state 7, actions \(1, 2\) is nan"),
        (zs.Linear(spoiled(-np.inf)), "is -inf"),
        (zs.Linear("features.npy"), "must be an array"),
        (zs.Linear(lambda states: np.ones((3, 3, 2))), r"must return \[N, A, B, d\]"),
        (zs.Linear(lambda states: np.ones((5, 3, 3, 2))), "for N = 1 states"),
        (zs.Linear(lambda states: np.full((len(states), 3, 3, 2), np.nan)), "state 0.* is nan"),
        (zs.Linear(np.ones((12, 3, 3, 4097))), "limit of 4,096"),
        (zs.Linear(exploration=-1), "exploration"),
        (zs.Linear(ridge=0), "ridge"),
        (zs.Linear(norm="large"), "norm"),
    ],
)
@pytest.mark.parametrize("algorithm", ["aove", "onemg"])
def test_faulty_classes_are_refused_before_any_move(hypotheses, message, algorithm, monkeypatch):
    game = zs.load(SMALL)
    monkeypatch.setattr(type(game.environment()), "step", lambda *_: pytest.fail("it played"))
    with pytest.raises(zs.InputError, match=message):
        zs.learn(game, algorithm, hypotheses=hypotheses, episodes=10)


def test_what_the_class_needs_of_the_game_is_named():
    simulator, features = bidding()
    with pytest.raises(zs.InputError, match="no features of its own"):
        zs.learn("lock", hypotheses="linear")
    with pytest.raises(zs.InputError, match="reward_range"):
        zs.learn(simulator, hypotheses=zs.Linear(features, norm=1))
    with pytest.raises(zs.InputError, match="room for 2 of max's actions"):
        zs.learn(simulator, hypotheses=zs.Linear(lambda states: features(states)[:, :2]))
    with pytest.raises(zs.InputError, match="must be a function"):
        zs.learn("rich-lock", hypotheses=zs.Linear(np.ones((3, 5, 5, 2))))
    with pytest.raises(zs.InputError, match="omni-vi needs features"):
        zs.learn(SMALL, "omni-vi", hypotheses="tabular")


def test_the_limit_on_memory(monkeypatch):
    monkeypatch.setattr(data, "MAX_NUMBERS", 400)
    with pytest.raises(TooLargeError, match="fewer episodes or features"):
        zs.learn(SMALL, hypotheses="linear", episodes=100)
