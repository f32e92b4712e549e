"""Which exploiters are trained against a policy, and on what share of the budget."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import InputError
from zerosum.evaluation.attacks.learned import Learned
from zerosum.evaluation.attacks.neighbours import Neighbours
from zerosum.evaluation.attacks.problem import Problem, Trainer
from zerosum.evaluation.attacks.sampled_model import SampledModel
from zerosum.evaluation.measuring import Meter, OverBudget
from zerosum.games import Environment, Policy, UniformPolicy
from zerosum.hypotheses.automatic import has_neural_extra
from zerosum.hypotheses.neural.options import MOST_JOINT_ACTIONS
from zerosum.learners.budget import Budget
from zerosum.learners.private_views import Facing
from zerosum.learners.protocol import Pair
from zerosum.learners.registry import function_class

if TYPE_CHECKING:
    from zerosum.evaluation.attacks.network import FittedNetwork

# Of a state. With more than the first, or under chance, a network is worth trying beside the
# nearest points; with more than the second, those tell little.
_FEWEST_NUMBERS, _FEW_NUMBERS = 3, 6
_MODEL_SHARE = 0.75  # of the steps. More serves large discrete games, at the network's cost.
_TRIAL_SHARE = 0.05  # of the steps, to show that they will give the model too few samples
# The steps of a network that is the model's prior: the share where chance is sampled, and where it
# is listed; and the least and most. More serve a larger game, and leave the model fewer.
_PRIOR_SHARE, _LEAST_PRIOR, _MOST_PRIOR = (0.4, 0.25), 200_000, 3_000_000
_STEPS_FOR_A_PROBE = 50_000  # for each position that shows whether chance can be listed
_ROOM = 3  # times its size, to which a model may yet grow
# A network takes seconds to start, which is not worth it for fewer steps if another attack serves.
_STEPS_FOR_A_NETWORK = 40_000
# Under chance an attack that searches takes so many steps to be tested, which a budget must afford.
_STEPS_FOR_SEARCH = 500_000


class Attack(NamedTuple):
    """An attacker and the policy that it meets, with the environment in which they play."""

    name: str
    environment: Environment
    pair: Pair
    halfway: Pair | None = None  # the same, after half of the attacker's training


class Trained(NamedTuple):
    attacks: list[Attack]  # with the likely strongest first
    hypotheses: str  # of the last that was trained
    episodes: int
    covers: bool = False  # whether a table holds nearly all the positions of play


def facing(policy: Policy, attacker: Policy) -> Pair:
    return (attacker, policy) if policy.seat else (policy, attacker)


def train_on_episodes(
    meter: Meter, policy: Policy, hypotheses: Any, budget: Budget, rng: np.random.Generator
) -> Trained:
    environment: Environment = meter
    if not meter.spec.shared_view:  # the exploiter may use its own observation only
        environment = Facing(meter, policy)
        policy = UniformPolicy(environment.spec, policy.seat)
    hypotheses = function_class(hypotheses, environment.spec, budget)
    learned = Learned(environment, policy, hypotheses, budget, rng)
    *earlier, pair = (facing(policy, exploiter) for exploiter in learned.halves())
    attack = Attack("learner", environment, pair, earlier[0] if earlier else None)
    kind = learned.hypotheses
    return Trained([attack], kind, learned.training.played, kind == SampledModel.hypotheses)


def train_by_planning(problem: Problem, steps: int, *, sparing: bool) -> Trained:
    """Gives no attack if the states seldom repeat, and nothing here can generalise between them.

    If `sparing`, a small budget starts no network even then.
    """
    meter, model = problem.meter, SampledModel(problem, steps)
    began, last = meter.steps, meter.steps + steps

    def short_of_samples() -> bool:
        tried = meter.steps - began >= _TRIAL_SHARE * steps and model.visited >= model.trial
        large = problem.has_chance and model.ample_steps > steps
        return tried and large and not (model.finished or model.rows.full)

    share = steps if problem.spec.encoding is None else int(steps * _MODEL_SHARE)
    attacks = _rounds(model, share, short_of_samples)
    if short_of_samples():
        return _refined(model, attacks, steps, last)
    if not model.repeats:
        problem.policy.expect_no_repeats()
        problem.guide.expect_no_repeats()
    if (model.repeats and model.covers) or (vectors := _vectors(problem)) is None:
        return Trained(attacks, model.hypotheses, problem.episodes, model.covers)
    size, continuous = vectors.shape[1], not model.repeats or (vectors % 1).any()
    trainers: list[Trainer] = []
    if continuous and size <= _FEW_NUMBERS and problem.sees_all:
        trainers.append(Neighbours(problem))
    alone = not (trainers or model.repeats or sparing)
    helps = steps >= _STEPS_FOR_A_NETWORK and (
        problem.has_chance or not trainers or size > _FEWEST_NUMBERS
    )
    if has_neural_extra() and (alone or helps):
        trainers.append(_network(problem))
    share = max(last - meter.steps, steps // 8, 2) // max(len(trainers), 1)
    most = 1 if problem.has_chance and (sparing or steps < _STEPS_FOR_SEARCH) else None
    fitted = [attack for trainer in trainers for attack in _rounds(trainer, share)[:most]]
    if attacks and fitted:  # the first of them plays where the model ends
        (exploiter,) = model.exploiters(fitted[0].pair[problem.seat]).values()
        attacks = [attacks[0]._replace(pair=facing(problem.policy.in_tests, exploiter))]
    kind = trainers[-1].hypotheses if fitted else model.hypotheses
    return Trained(attacks + fitted if model.repeats else fitted, kind, problem.episodes)


def _refined(model: SampledModel, attacks: list[Attack], steps: int, last: int) -> Trained:
    """Where samples are too few, chance is listed if it can be, and a network gives a prior."""
    problem, meter, prior, fitted = model.problem, model.problem.meter, None, []
    cost = problem.listing_cost(steps // _STEPS_FOR_A_PROBE + 2)
    lists_all = _ROOM * cost * model.rows.cells <= last - meter.steps
    helps = steps >= _STEPS_FOR_A_NETWORK and not (lists_all and model.covers)
    if helps and has_neural_extra() and _vectors(problem) is not None:
        network = _network(problem)
        share = _PRIOR_SHARE[cost < math.inf] * steps
        fitted = _rounds(network, int(min(max(share, _LEAST_PRIOR), _MOST_PRIOR, 0.8 * steps)))[:1]
        prior = network.prior() if fitted else None
    model.refine(prior, lists=lists_all or (prior is not None and cost < math.inf))
    attacks = _rounds(model, last - meter.steps) or attacks
    return Trained(attacks + fitted, model.hypotheses, problem.episodes, model.covers)


def _network(problem: Problem) -> "FittedNetwork":
    from zerosum.evaluation.attacks.network import FittedNetwork  # JAX loads slowly

    return FittedNetwork(problem)


def _vectors(problem: Problem) -> Floats | None:
    """Of some states met, or None if nothing can generalise between them."""
    spec = problem.spec
    if spec.encoding is None or len(spec.actions[0]) * len(spec.actions[1]) > MOST_JOINT_ACTIONS:
        return None
    with suppress(InputError):
        return spec.encoding.vectors(problem.sample.encodable())
    return None


def _rounds(trainer: Trainer, steps: int, until: Callable[[], bool] = bool) -> list[Attack]:
    problem, meter = trainer.problem, trainer.problem.meter
    began, history = meter.steps, list[tuple[int, dict[str, Policy]]]()
    with suppress(OverBudget):  # the last whole round stands
        for _ in trainer.rounds(steps):
            history.append((meter.steps - began, trainer.exploiters()))
            while len(history) > 1 and history[1][0] <= history[-1][0] / 2:
                del history[0]
            if until():
                break
    if not history:
        return []
    halfway = {name: facing(problem.policy.in_tests, x) for name, x in history[0][1].items()}
    return [
        Attack(name, meter, facing(problem.policy.in_tests, exploiter), halfway[name])
        for name, exploiter in history[-1][1].items()
    ]
