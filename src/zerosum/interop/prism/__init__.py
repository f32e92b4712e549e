"""Games from the explicit export of PRISM-games: model.tra, and the files beside it.

Those end in .lab, .sta, .srew and .trew. The model may be turn-based or concurrent. A state is the
tuple of its variables, or without a .sta file its number. `load` takes these options:

reach: a label. Play ends there, and the value is the chance of that.
avoid: a label at which play ends in failure. Alone, the value is the chance of never meeting it.
rewards: a reward structure's name, or its number from 1. The value is its total until play ends, as
    under PRISM's `Fc`.
coalition: the players, from 0, who want the value high; by default player 0. The rest play as one.
minimize: the coalition wants it low, and so plays min. Nothing is negated.
horizon, discount, start: a limit on the steps, a discount, and the first state's number.
"""
