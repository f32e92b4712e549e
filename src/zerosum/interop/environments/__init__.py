"""What PettingZoo's and Gymnasium's stateful environments share, as simulators.

`load` takes these options, and passes any other of a name to the environment:

horizon, discount: by default a few random episodes show the horizon.
bins: how many evenly spaced values each dimension of a bounded `Box` of actions takes; 5 by
    default.
clocked: False says that the dynamics ignore the step, so that experience may be pooled.
copies: how many play side by side; 64 by default. If a copy does not play as the original does, the
    original plays alone.
reward_range, return_range: as for `Simulator`.

An action of a `Discrete` space is its own number, and one of a `MultiDiscrete`, `MultiBinary` or
`Box` is a tuple; `act` answers with a member of the space. The limit is 65,536 joint actions, or
100,000 actions an agent if both spaces are `Discrete`. The mask is the observation's `action_mask`,
or else the info's. It has one entry for each action, with the last dimension varying fastest, or
the form that the space's `sample` takes.

For a network, discrete parts of an observation are one-hot, and pictures keep their shape and type
if both agents' spaces agree. Every episode is reset with a seed drawn from the run's. A truncation
is the end under a horizon; under a discount alone, learners bootstrap from it.
"""
