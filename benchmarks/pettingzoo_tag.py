"""mpe2's simple_tag, one against one: what exploiters gain against our policies and random ones.

The rewards are converted by `difference`, so max (the predator) earns 10 for each step of contact,
and half of the prey's fine for leaving the field. The default learner plays 6,000 episodes.
`evaluate` then trains an exploiter against each of its policies, and against uniform play, with the
same budget and seed, and measures each on fresh episodes. As such exploiters are weak here, two
scripted ones play as well. The gap is what two exploiters gain together, which needs no knowledge
of the game's value. Figures are medians over seeds 0 to 4. It takes about ten minutes.
"""

import time

import numpy as np
from timing import report

import zerosum as zs
from zerosum.games import as_policy, play

GAME = "pettingzoo:mpe2.simple_tag_v4:num_adversaries=1,convert=difference,clocked=false"
EPISODES, TRAINING, TESTS = 6000, 1500, 400
MOVES = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])
VELOCITY, PLACE, OTHER, OTHERS_VELOCITY = slice(0, 2), slice(2, 4), slice(8, 10), slice(10, 12)


@zs.Policy.batched
def chase(seen, step):
    """Towards where the prey will be."""
    aim = seen[:, OTHER] + 0.3 * (seen[:, OTHERS_VELOCITY] - seen[:, VELOCITY])
    return np.eye(len(MOVES))[(aim @ MOVES.T).argmax(axis=1)]


@zs.Policy.batched
def flee(seen, step):
    """Away from a predator that is near, but inside the field."""
    ahead = (seen[:, PLACE] + 0.35 * seen[:, VELOCITY])[:, None] + 0.15 * MOVES
    distance = np.linalg.norm(ahead - (seen[:, PLACE] + seen[:, OTHER])[:, None], axis=2)
    outside = (abs(ahead) - 0.75).clip(0).sum(axis=2)
    return np.eye(len(MOVES))[(distance.clip(max=0.7) - 3 * outside).argmax(axis=1)]


def mean_return(game, pair, seed):
    policies = [as_policy(policy, game.spec, seat) for seat, policy in enumerate(pair)]
    batches = play(game.environment(), policies, TESTS, np.random.default_rng(seed))
    return np.concatenate([batch.returns for batch in batches]).mean()


def exploited(game, predator, prey, seed):
    """[trained or scripted, (what the predator earns, what the prey concedes)]."""
    found = zs.evaluate(game, predator, prey, episodes=TRAINING, test_episodes=TESTS, seed=seed)
    scripted = [mean_return(game, pair, seed) for pair in ((predator, flee), (chase, prey))]
    return [found.max_exploited.mean, found.min_exploited.mean], scripted


def measure(seed):
    game, start = zs.load(GAME), time.process_time()
    run = zs.learn(game, episodes=EPISODES, seed=seed)
    seconds = time.process_time() - start
    pairs = (run.max_policy, run.min_policy), ("uniform", "uniform")
    returns = np.array([exploited(game, *pair, seed) for pair in pairs])
    print(f"seed {seed}: {returns.round(1).tolist()}", flush=True)
    return returns, seconds


if __name__ == "__main__":
    returns, seconds = map(np.array, zip(*map(measure, range(5)), strict=True))
    gaps = returns[..., 1] - returns[..., 0]
    for kind, exploiters in enumerate(("trained", "scripted")):
        for side, policies in enumerate(("ours", "uniform")):
            earns, concedes = np.median(returns[:, side, kind], axis=0)
            print(
                f"{exploiters} against {policies}: predator earns {earns:.1f}, "
                f"prey concedes {concedes:.1f}, gap {np.median(gaps[:, side, kind]):.1f}"
            )
        share = np.median(gaps[:, 0, kind] / gaps[:, 1, kind])
        report(f"our gap over uniform's, {exploiters} exploiters", share, "", most=0.5)
    report("CPU time of learning", np.median(seconds), "s", most=180)
