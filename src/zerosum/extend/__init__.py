"""What a learner or a function class of your own is made from, and a check that it conforms."""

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
