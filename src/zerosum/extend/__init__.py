"""What a learner or a function class of your own is made from, and a check that it conforms.

Seats are numbers here: 0 is max and 1 is min. States and actions are integer codes, and
`spec.states[code]` and `spec.actions[seat][code]` are the user's names for them. A simulator's
lists grow as play meets new ones. A `spec` also has `horizon`, `discount`, `cutoff` (the most steps
of an episode), `vector_size`, `reward_range` and `clocked` (whether the dynamics may depend on the
step).

A view is n positions:

- `states`: [n] codes, or [n, vector_size] numbers. `items()` gives them as the user knows them.
- `legal[seat]`: [n, columns] codes of the legal actions, with `PAD` (-1) in unused columns.

`Policy.weights(view, step)` returns a new array shaped like `view.legal[seat]`. Each row is scaled
to sum to 1, or is uniform if it has no weight; NaN is an error. The action codes are the policy's
own, but the state codes may be the asker's: `view.codes_in(self.spec.states)` translates them, with
-1 for a state that the spec lacks.

Transitions are M moves between N positions:

- `view`, `steps`: the positions and their steps. The first `episodes` of them are the starts.
- `source`, `target`: [M] the position left, and the one reached or `END` (-1).
- `actions[seat]`, `rewards`, `episode`: [M] action codes, max's rewards and episodes' numbers.
- `returns`: [episodes] max's discounted returns.
"""

from zerosum.extend.conformance import check_learner
from zerosum.games import END, PAD, Policy
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses, Member, Stream
from zerosum.learners.protocol import Learner, Round, SetLearner, Setting
from zerosum.planning.q_functions import GreedyPolicy, QFunction

__all__ = [
    "END",
    "PAD",
    "ConfidenceSet",
    "GreedyPolicy",
    "Hypotheses",
    "Learner",
    "Member",
    "Policy",
    "QFunction",
    "Round",
    "SetLearner",
    "Setting",
    "Stream",
    "check_learner",
]
