"""Reruns the benchmarks, one process at a time: `all.py [speed] [learning]`; by default both."""

import subprocess
import sys
from pathlib import Path

GROUPS = {
    # These need a quiet machine.
    "speed": "matrix discounted no_clock large_games learning time_to_target simulator_overhead "
    "startup python_rules files finite aoe workers costly_simulator acting listing "
    "breadth logs_speed",
    # These count episodes, regret and failures, which the clock does not change.
    "learning": "tabular regret linear omni_vi finite_coverage kernel neural estimates lookahead "
    "arena exported outside pettingzoo_rps pettingzoo_tag pettingzoo_boards pictures "
    "logs exploiting robust_control studies readme_picture",
}

if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        for name in GROUPS[group].split():
            print(f"\n== {name}", flush=True)
            subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
