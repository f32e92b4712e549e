"""`check` for games in any form that `load` takes."""

from typing import Any

from zerosum.api.loading import load
from zerosum.evaluation.checking import Checkup, check_game, stopped_by
from zerosum.games.episodes.environment import RuleError
from zerosum.games.spec import check_count


def check(game: Any, *, episodes: int | None = None, seed: int = 0, **options: Any) -> Checkup:
    """Play a game at random, and look for what would mislead a learner.

    Is it zero-sum, does a seed repeat it, are masks honoured, is it Markov, does it end? Random
    play finds faults, but cannot prove that there are none.

    The topics are:

    - `play` fails if `reset` or `step` raises an error or returns the wrong thing.
    - `zero-sum` fails if a PettingZoo environment's returns have no constant sum.
    - `seed` fails if the same seed gives different episodes.
    - `masks` fails if a state's legal actions differ between visits, or a mask has the wrong shape.
    - `markov` fails if `step` remembers something outside the state. It warns if the past helps to
      predict what follows an observation or a key.
    - `ends` fails if an environment needs a horizon or a discount. It warns if every episode
      returns the same, or a time limit cuts a discounted game.
    - `ranges` fails if a reward or a return leaves its declared range.
    - `states` warns if states cannot be saved, or hardly repeat where no network can be used.

    Args:
        game: A game or simulator, in any form that `load` takes.
        episodes: How many to play. By default 1,000, or fewer if they are long.
        seed: The same seed repeats a check.
        **options: For `load`.

    Returns:
        One finding for each topic, and `ok`, which says that none failed.

    Example:
        >>> checkup = zs.check("soccer", episodes=20)
        >>> checkup.ok, checkup["seed"].text
        (True, 'the same seed gave the same episodes')
    """
    seed = check_count("seed", seed, least=0)
    episodes = None if episodes is None else check_count("episodes", episodes)
    try:
        game = load(game, **options)
    except RuleError as error:
        return stopped_by(error)
    return check_game(game, episodes, seed)
