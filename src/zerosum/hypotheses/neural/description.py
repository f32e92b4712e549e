"""The neural class: a network gives each state's whole stage game."""

from dataclasses import dataclass

import numpy as np

from zerosum.games import Spec
from zerosum.games.spec import check_number
from zerosum.hypotheses.neural.options import TrunkOptions
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses


@dataclass(frozen=True)
class Neural(TrunkOptions, Hypotheses):
    """Q functions given by a neural network, for games whose states seldom repeat.

    It is fitted Q-iteration with minimax backups, and needs the `neural` extra. States and rewards
    may have any units. Under AOVE, many episodes restart from states met earlier that are novel or
    where the network was wrong; an environment that keeps its own state is only played from the
    start. The policy solves each stage game, hedged against the disagreement of recent networks.

    Where chance is most of the error, a run that spends its budget ends with least squares on the
    last layer, and hedges against the standard errors instead. If the states do not tell the step,
    each transition of such a game also trains the other steps of the horizon.

    Its limits:

    - The first 512 steps are random, and a shorter run returns uniform play. On noisy states, fewer
      than tens of thousands of steps may be little better: raise `training`, or try `Kernel`.
      Staying alive for hundreds of steps, as in CartPole, takes some 300,000.
    - Under ONEMG the policy guesses the payoffs that its opponent never played, and may be
      exploitable there.
    - It cannot generalise over states that are arbitrary identifiers. Give it their parts.
    - It is slow to learn sharp relations between whole numbers, such as a capture when two pieces
      meet. Add their differences to the state.
    - The replay keeps the latest 4 million positions, or 0.8 GB of them; 2.1 GB with pictures.
    - There may be at most 65,536 joint actions, which is 255 actions a side in a game of turns.
    - It turns off JAX's `jax_cpu_enable_async_dispatch`, under which play would wait for training.
      If your program has used JAX before that, the run is the same but uses one core. JAX uses a
      GPU if it has one.
    - A seed repeats a run on one machine. Another processor, number of cores or version of JAX
      rounds differently.

    Args:
        network: Your own trunk: an Equinox module from one standardised state to a vector of
            features, or a function `(inputs, key)` that builds one. `inputs` is the shape of a
            state that is one plane or picture, and otherwise the length of its vector. One layer of
            `width`, where the step joins, and the head are added. It runs in inference mode, so
            dropout is off.
        width: Units in each of the default trunk's two hidden layers.
        features: The default trunk's number of outputs.
        exploration: Multiplies the bonus for novelty; 0 also stops restarts from novel states.
        training: Multiplies the number of gradient steps. Raise it when steps cost more than time.

    Example:
        >>> zs.Neural(width=256, training=2).features
        128
    """

    exploration: float = 1.0
    training: float = 1.0

    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> ConfidenceSet:
        from zerosum.hypotheses.neural.confidence import NeuralSet  # JAX loads slowly

        exploration = check_number("exploration", self.exploration, 0, 1e6)
        training = check_number("training", self.training, 0, 100)
        return NeuralSet(spec, self.trunk(spec), exploration, training, rng)
