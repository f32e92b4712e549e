"""The parts that can be named. Each is imported when first used, as some need heavy extras."""

from pkgutil import resolve_name
from typing import Any

from zerosum.options import choose

ALGORITHMS = {
    "aove": "learners.aove:AOVE",
    "onemg": "learners.onemg:ONEMG",
    "aoe": "learners.aoe:AOE",
    "minimax-q": "learners.baselines.minimax_q:MinimaxQ",
    "independent-q": "learners.baselines.independent_q:IndependentQ",
    "greedy-nash-vi": "learners.baselines.greedy_nash_vi:GreedyNashVI",
    "nash-vi": "learners.baselines.nash_vi:NashVI",
    "omni-vi": "learners.baselines.omni_vi:OmniVI",
    "nash-dqn": "learners.baselines.nash_dqn:NashDQN",
    "ppo": "learners.baselines.policy_gradient:PPO",
    "mmd": "learners.baselines.policy_gradient:MMD",
}

HYPOTHESES = {
    "tabular": "hypotheses.tabular:Tabular",
    "linear": "hypotheses.linear:Linear",
    "kernel": "hypotheses.kernel:Kernel",
    "neural": "hypotheses.neural:Neural",
}


def look_up(kind: str, name: Any, parts: dict[str, str]) -> Any:
    return resolve_name(f"zerosum.{choose(kind, name, parts)}")
