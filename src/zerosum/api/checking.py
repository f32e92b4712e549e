"""`check`: plays a game at random, and looks for what would mislead a learner."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from zerosum.api.checking_markov import Moves, memory_in
from zerosum.api.classes import default_class, sparse_states
from zerosum.api.loading import load
from zerosum.errors import InputError
from zerosum.games import END, PAD, SEAT_NAMES, SEATS, Game, Playable, Simulator, Transitions
from zerosum.games.episodes.environment import RuleError
from zerosum.games.episodes.probing import digest_of_play, random_play
from zerosum.games.episodes.transitions import joined
from zerosum.games.spec import check_count

TOPICS = ("play", "zero-sum", "seed", "masks", "markov", "ends", "ranges", "states")
OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"
_EPISODES, _STEPS = 1000, 200_000  # the usual effort: whichever is less
_REPEATED_SHARE = 0.05  # of the episodes, played again to compare

Verdict = tuple[str, str]


@dataclass(frozen=True)
class Finding:
    """`status` is "ok", "warning", "failed" or "skipped". The text says what to do."""

    topic: str
    status: str
    text: str


@dataclass(frozen=True)
class Checkup:
    """One finding for each topic. `checkup["seed"]` picks one."""

    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        return all(finding.status != FAILED for finding in self.findings)

    def __getitem__(self, topic: str) -> Finding:
        return {finding.topic: finding for finding in self.findings}[topic]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __str__(self) -> str:
        return "\n".join(f"{x.topic:<10}{x.status:<9}{x.text}" for x in self.findings)


def check(game: Any, *, episodes: int | None = None, seed: int = 0, **options: Any) -> Checkup:
    """Is it zero-sum, does a seed repeat it, are masks honoured, is it Markov, does it end?

    Random play finds faults, but cannot prove that there are none. `options` go to `load`.
    """
    seed = check_count("seed", seed, least=0)
    episodes = None if episodes is None else check_count("episodes", episodes)
    try:
        game = load(game, **options)
    except RuleError as error:
        return _stopped_by(error)
    try:
        episodes = episodes or min(max(_STEPS // game.spec.cutoff, 10), _EPISODES)
        played = joined(list(random_play(game, episodes, seed)))
        repeated = max(round(_REPEATED_SHARE * episodes), 4)
        repeats = digest_of_play(game, repeated, seed) == digest_of_play(game, repeated, seed)
        leaks = repeats and isinstance(game, Simulator) and _leaks(game, repeated, seed)
    except Exception as error:  # the simulator's own faults are what is being looked for
        return _stopped_by(error)
    moves = [Moves(played, seat) for seat in (SEATS if not game.spec.shared_view else SEATS[:1])]
    verdicts = (
        (OK, f"{episodes:,} random episodes, {len(played.rewards):,} steps, raised no error"),
        _zero_sum(game),
        _seed(repeats),
        _masks(played, moves),
        _markov(game, moves, repeats, leaks),
        _ends(game, played),
        _ranges(played),
        _states(game, played, moves[0]),
    )
    return Checkup(tuple(Finding(t, *verdict) for t, verdict in zip(TOPICS, verdicts, strict=True)))


def _stopped_by(error: Exception) -> Checkup:
    text = str(error)
    if not isinstance(error, InputError):
        where = "".join(f", {note}" for note in getattr(error, "__notes__", []))
        text = f"{error!r}{where}. Mend the simulator, or mask the action if it is not legal there"
    topic = error.topic if isinstance(error, RuleError) else "play"
    skipped = SKIPPED, "mend the failure, and check again"
    return Checkup(tuple(Finding(x, *((FAILED, text) if x == topic else skipped)) for x in TOPICS))


def _zero_sum(game: Playable) -> Verdict:
    seats = getattr(game, "seats", None)  # only a PettingZoo environment pays each agent apart
    if seats is None:
        return OK, "there is one reward, which min pays to max"
    if seats.converted:
        return OK, "the two rewards are converted into one, which min pays to max"
    return OK, "both agents' returns had the same sum in every episode"


def _seed(repeats: bool) -> Verdict:
    if repeats:
        return OK, "the same seed gave the same episodes"
    return FAILED, (
        "the same seed gave different episodes, so runs will not repeat. Draw all chance from the "
        "rng, or the seed, that reset and step are given, and carry nothing between episodes"
    )


def _masks(played: Transitions, seats: list[Moves]) -> Verdict:
    for moves in seats:
        if moves.codes is None:
            continue
        _, firsts, places = np.unique(moves.positions, return_index=True, return_inverse=True)
        for seat in SEATS:
            legal = np.sort(played.view.legal[seat][played.source], axis=1)
            for odd in np.flatnonzero((legal != legal[firsts][places]).any(axis=1))[:1]:
                return FAILED, (
                    f"{SEAT_NAMES[seat]}'s legal actions differ between visits to the state "
                    f"{moves.state(odd)!r}. Put whatever decides them into the state"
                    + (", or load the game with observe='both'" if len(seats) > 1 else "")
                )
    counts = [(legal[played.source] != PAD).sum(axis=1) for legal in played.view.legal]
    sizes = " and ".join(f"{n.min()}" + f" to {n.max()}" * bool(np.ptp(n)) for n in counts)
    return OK, f"the seats had {sizes} actions, alike at each visit, and none was refused"


def _leaks(game: Playable, episodes: int, seed: int) -> bool:
    """Whether an episode goes otherwise when another is stepped between its steps."""

    def episode(number: int) -> Iterator[Any]:
        environment, rng = game.environment(), np.random.default_rng([seed, number])
        view = environment.reset(1, rng)
        yield view.states.tolist()
        for _ in range(game.spec.cutoff):
            a, b = (rng.choice(np.flatnonzero(legal[0] != PAD), 1) for legal in view.legal)
            rewards, _, view, _ = environment.step(a, b)
            keys = [view.spec.states.key_of(c) for c in view.states] if view.states.ndim < 2 else []
            yield rewards.tolist(), view.states.tolist(), keys
            if not len(view):
                return

    return any(
        list(zip_longest(episode(n), episode(n + 1)))
        != list(zip_longest(list(episode(n)), list(episode(n + 1))))
        for n in range(0, episodes, 2)
    )


def _markov(game: Playable, seats: list[Moves], repeats: bool, leaks: bool) -> Verdict:
    if isinstance(game, Game):
        return OK, "a known game's rules depend on the state alone"
    if leaks:
        return FAILED, (
            "step remembers something outside the state, and episodes are played side by side. "
            "Put it into the state, and let reset return a new object each time"
        )
    if isinstance(game, Simulator) and game.key is None and repeats:
        return OK, "step depended on its arguments alone"
    for moves in seats:
        if memory := memory_in(moves):
            whose = f"{SEAT_NAMES[moves.seat]}'s observation" if len(seats) > 1 else "the state"
            return WARNING, (
                f"what follows depends on {memory}, which {whose} omits. Bounds would be void, and "
                "an opponent that remembers may gain more than evaluate finds. Add it to the state"
                + (", or load the game with observe='both'" if len(seats) > 1 else "")
            )
    return OK, "the past said nothing of what follows, given the state"


def _ends(game: Playable, played: Transitions) -> Verdict:
    spec, lengths = game.spec, np.bincount(played.episode)
    ended = np.bincount(played.episode, played.target == END, played.episodes) > 0
    early = lengths < spec.cutoff
    if (early & ~ended).any():
        return WARNING, (
            f"the environment cuts episodes at step {lengths[early & ~ended].max()}, which a "
            "discounted game takes for an interruption. If that is the end, give a horizon"
        )
    limit = "the horizon" if spec.steps else "where the discount has made the rest negligible"
    text = f"{early.mean():.0%} of episodes ended before step {spec.cutoff:,}, {limit}"
    if not np.ptp(played.returns):
        return WARNING, (
            f"{text}, and all returned {played.returns[0]:g}. See that play can reach a reward in "
            "time; if rewards are just rare, expect to need many episodes"
        )
    return OK, text


def _ranges(played: Transitions) -> Verdict:
    spec, rewards = played.view.spec, played.rewards
    seen = f"rewards ran from {rewards.min():g} to {rewards.max():g}"
    if spec.reward_range is None and spec.return_range is None:
        return OK, f"{seen}. Declare a reward_range if you want runs to give bounds"
    return OK, f"{seen}, within the declared ranges"


def _states(game: Playable, played: Transitions, moves: Moves) -> Verdict:
    choice = "learn will use {}, as {}".format(*default_class(game.spec))
    if moves.codes is None:
        return OK, choice
    distinct = len(np.unique(moves.codes))
    if not isinstance(game, Game) and (advice := sparse_states(distinct, len(moves.codes))):
        return WARNING, advice
    try:
        if not isinstance(game, Game) and played.view.states.ndim == 1:
            played.view.spec.states.to_array()
    except InputError as error:
        return WARNING, str(error)
    return OK, f"{distinct:,} were met; {choice}"
