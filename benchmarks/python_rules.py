"""What `Game.from_rules` adds to the time of the user's own functions, and its peak memory.

Each game is built in a process of its own, after a small one has loaded the kernels. Then the
user's functions are called once more for each state and joint action, with nothing kept. Our share
is the first CPU time less the second, over the second.
"""

import json
import resource
import sys
import time
from dataclasses import dataclass

from timing import report, run_python

import zerosum as zs


def pig(goal=100):
    """A state is (seat to move, its score, the other's score, the turn's total)."""

    def actions(state):
        mover, _, _, turn = state
        moves = ["roll", "hold"] if turn else ["roll"]
        return (moves, []) if mover == 0 else ([], moves)

    def outcomes(state, a, b):
        mover, mine, theirs, turn = state
        if "hold" in (a, b):
            return [(1, (1 - mover, theirs, mine + turn, 0), 0)]
        rolls = [(1 / 6, (1 - mover, theirs, mine, 0), 0)]
        for die in range(2, 7):
            if mine + turn + die >= goal:
                rolls.append((1 / 6, None, 1 - mover))
            else:
                rolls.append((1 / 6, (mover, mine, theirs, turn + die), 0))
        return rolls

    return (0, 0, 0, 0), actions, outcomes


@dataclass(frozen=True)
class Siege:
    wall: int
    soldiers: int
    food: int
    weather: str


def siege(size=40):
    """Both sides give orders at once, and the weather changes by chance."""

    def actions(state):
        attacks = ["storm", "bombard", "starve"] if state.soldiers > 1 else ["bombard", "starve"]
        return attacks, ["repair", "sally", "ration"]

    def outcomes(state, attack, defence):
        wall, soldiers, food = state.wall, state.soldiers, state.food - (defence != "ration")
        if attack == "storm":
            soldiers -= 1
            wall -= 3 if defence == "sally" else 1
        elif attack == "bombard" and state.weather == "dry":
            wall -= 2
        elif attack == "starve":
            food -= 1
            soldiers -= defence == "sally"
        if defence == "repair":
            wall = min(wall + 1, size)
        if wall <= 0 or food <= 0:
            return [(1.0, None, soldiers / size)]
        if soldiers <= 0:
            return [(1.0, None, -1.0)]
        rain = 0.6 if state.weather == "wet" else 0.2
        return [
            (rain, Siege(wall, soldiers, food, "wet"), -0.01),
            (1 - rain, Siege(wall, soldiers, food, "dry"), -0.005),
        ]

    return Siege(size, size, 2 * size, "dry"), actions, outcomes


def bare_search(start, actions, outcomes):
    """The least that any walk must do, in plain Python: tell new states from those met."""
    met, waiting = {None, start}, [start]
    for state in waiting:
        first, second = actions(state)
        for a in first or [None]:
            for b in second or [None]:
                for _, following, _ in outcomes(state, a, b):
                    if following not in met:
                        met.add(following)
                        waiting.append(following)


GAMES = {"pig": pig, "siege": siege}


def measure(name):
    zs.Game.from_rules(*pig(5), discount=0.99)
    start, actions, outcomes = GAMES[name]()
    began = time.process_time()
    game = zs.Game.from_rules(start, actions, outcomes, discount=0.99, max_states=2_000_000)
    built = time.process_time()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    states = list(game.spec.states)
    listed = time.process_time()
    for state in states:
        first, second = actions(state)
        for a in first or [None]:
            for b in second or [None]:
                outcomes(state, a, b)
    own = time.process_time() - listed
    count = len(states)
    del game, states
    searched = time.process_time()
    bare_search(start, actions, outcomes)
    return count, built - began, own, time.process_time() - searched, memory


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    for name in [] if sys.argv[1:] else GAMES:
        states, whole, own, bare, memory = json.loads(run_python(__file__, name).out)
        print(f"{name}: {states:,} states in {whole:.1f} s, of which the rules take {own:.1f} s")
        print(f"  a bare search, which keeps and checks nothing, takes {bare:.1f} s")
        report("  our time over the rules'", whole / own - 1, "x", most=1)
        report("  peak memory", memory, "GB", most=0.6)
