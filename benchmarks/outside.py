"""The default learner on two games that other people wrote, and on pictures.

It learns by self-play alone, and never meets the opponents that it is then measured against.
SlimeVolley needs the `benchmarks` dependency group. With no command, it runs all three, which
takes over 75 minutes.
"""

import resource
from pathlib import Path

import cyclopts
import numpy as np
from arena import Bench
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv
from timing import report

import zerosum as zs

app = cyclopts.App(help=__doc__)


def learned(game, seconds, seed, hypotheses, out):
    run = zs.learn(game, seconds=seconds, seed=seed, hypotheses=hypotheses, out=out)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{run.title()}: {run.steps:,} steps in {seconds:g} s, {memory:.2f} GB", flush=True)
    return run


@app.command
def connect_four(
    seconds: float = 900,
    *,
    games: int = 100,
    simulations: int = 200,
    seed: int = 0,
    hypotheses: str | None = None,
    out: str | None = None,
):
    """The share of points that the policies, with no search, take from OpenSpiel's MCTS."""
    import pyspiel

    run = learned("openspiel:connect_four", seconds, seed, hypotheses, out)
    game, rng, points = pyspiel.load_game("connect_four"), np.random.default_rng(0), []
    for number in range(games):
        rollouts = pyspiel.RandomRolloutEvaluator(1, number)
        # The bot has an exploration constant of 2 and 100 MB, and backs up proven results.
        bot = pyspiel.MCTSBot(game, rollouts, 2.0, simulations, 100, True, number, False)
        seat, state = number % 2, game.new_initial_state()
        policy = (run.max_policy, run.min_policy)[seat]
        while not state.is_terminal():
            ours = state.current_player() == seat
            state.apply_action(
                policy.act(state, state.move_number(), rng) if ours else bot.step(state)
            )
        points.append((1 + state.returns()[seat]) / 2)
    print(f"{games} games, standard error {np.std(points) / np.sqrt(games):.3f}")
    report(f"points from MCTS with {simulations} simulations", np.mean(points), "", least=0.5)


class Volley(ParallelEnv):
    """One rally of David Ha's SlimeVolley. Both agents see it as the right side does."""

    metadata, possible_agents, render_mode = {"name": "volley"}, ["right", "left"], None
    sight, buttons = Box(-np.inf, np.inf, (12,), np.float64), Discrete(6)
    FRAMES, LONGEST = 3, 400  # for which an action is held; actions in a rally

    def observation_space(self, agent):
        return self.sight

    def action_space(self, agent):
        return self.buttons

    def _each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        from slimevolleygym.slimevolley import Game, SlimeVolleyEnv

        self.game, self.table = Game(np.random.default_rng(seed)), SlimeVolleyEnv.action_table
        self.agents, self.clock = list(self.possible_agents), 0
        return self._each(self.game.agent_right.getObservation()), self._each({})

    def step(self, actions):
        self.game.agent_right.setAction(self.table[actions["right"]])
        self.game.agent_left.setAction(self.table[actions["left"]])
        point = next(filter(None, (self.game.step() for _ in range(self.FRAMES))), 0)
        self.clock += 1
        cut = not point and self.clock == self.LONGEST
        if point or cut:
            self.agents = []
        seen = self._each(self.game.agent_right.getObservation())
        rewards = {"right": point, "left": -point}
        return seen, rewards, self._each(bool(point)), self._each(cut), self._each({})


@app.command
def volley(
    seconds: float = 3600,
    *,
    matches: int = 100,
    seed: int = 0,
    hypotheses: str | None = None,
    out: str | None = None,
):
    """The mean score of a match, from -5 to 5, against SlimeVolley's built-in opponent."""
    from slimevolleygym.slimevolley import SlimeVolleyEnv

    policy = learned(zs.load(Volley(), discount=0.98), seconds, seed, hypotheses, out).max_policy
    courts, rng, scores = {}, np.random.default_rng(0), np.zeros(matches)
    for number in range(matches):
        courts[number] = SlimeVolleyEnv()
        courts[number].seed(number)
    seen = {number: court.reset() for number, court in courts.items()}
    while seen:  # side by side, so that the network answers for all matches at once
        for number, action in zip(
            list(seen), policy.batch_act(list(seen.values()), 0, rng), strict=True
        ):
            for _ in range(Volley.FRAMES):
                seen[number], point, over, _ = courts[number].step(
                    SlimeVolleyEnv.action_table[action]
                )
                scores[number] += point
                if over:
                    del seen[number]
                    break
    print(f"{matches} matches, standard error {scores.std() / np.sqrt(matches):.3f}")
    report("score against the built-in opponent", scores.mean(), "", least=0)


@app.command
def picture(
    rows: int = 5,
    columns: int = 7,
    steps: int = 250_000,
    *,
    seed: int = 0,
    hypotheses: str = "neural",
    log: Path | None = None,
):
    """NashConv on `field` from 84 by 84 pictures, over that from its coordinates.

    Parameters
    ----------
    hypotheses
        For both runs. With none named, a small pitch would get a table, which ignores the pixels.
    """
    bench, runs = Bench(log, warm_up=0), []
    for pictured in (False, True):
        with bench.learning(f"field:{rows=},{columns=},picture={pictured}".lower()) as measure:
            runs.append(measure(hypotheses=hypotheses, seed=seed, steps=steps))
    ratio = runs[1]["nash_conv"] / runs[0]["nash_conv"]
    report("NashConv from pictures over that from coordinates", ratio, "x", most=2)
    report("memory with pictures", runs[1]["memory"], "GB", most=4)


@app.default
def everything():
    picture()
    connect_four()
    volley()


if __name__ == "__main__":
    app()
