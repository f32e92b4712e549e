"""Reads an earlier run in the terms of the present game.

- A table takes the counts of a table or a log, for its answer; the horizon may differ. A cell drops
  those that new data refute, and all weigh less if many cells differ a little.
- A network takes that of the same algorithm, to train on.
- Any other learner takes only the policies. Those without values serve only in the same known game.

Unless counts or a network of PPO or MMD were taken, the earlier policies stay the answer, without
bounds, until the new run predicts fresh transitions better or has simulated more steps.
`run.details["warm_start"]` says which it was. After a log, the simulator's states must have the
log's labels, or its numbers in the same order.
"""

import os
from copy import deepcopy
from dataclasses import replace
from typing import Any

from zerosum.errors import InputError
from zerosum.games import SEAT_NAMES, Encoding, Playable, Spec
from zerosum.hypotheses.experience import Earlier
from zerosum.results.bundles import Bundle
from zerosum.results.claiming import VALUES
from zerosum.results.folders import bundle_of, read_bundle, read_run, run_in
from zerosum.results.log_run import ALGORITHM
from zerosum.results.opening import present_policies
from zerosum.results.provenance import needs_probe
from zerosum.results.run import Run
from zerosum.results.saved_policies import AbsentQ, Supplied
from zerosum.storage.folder import MANIFEST, Folder


def bundle_from(source: Any) -> Bundle:
    if isinstance(source, Run):
        return bundle_of(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"warm_start must be a run or its folder, not {source!r}")
    folder = Folder(source)
    if folder.has(VALUES):  # its strategies may first have to be worked out
        return bundle_of(read_run(source, None, Supplied()))
    return read_bundle(folder)


def earlier_run(bundle: Bundle, game: Playable, spec: Spec, supplied: Supplied) -> Earlier:
    """`spec` is the new run's. If its actions come to light in play, it gets the earlier ones."""
    manifest, own = bundle.read_manifest(), replace(spec, actions=deepcopy(spec.actions))
    with bundle.reading(MANIFEST):
        about, same = manifest["game"], manifest.get("same_game", False)
        same |= game.matches(about["fingerprint"]) and not needs_probe(game)
        encoding = about.get("spec", {}).get("encoding")
        horizon = about["horizon"]
    if encoding and spec.encoding:
        earlier = Encoding.from_json(encoding)
        # A log's columns are a state's numbers in order, whatever structure holds them.
        as_logged = about["fingerprint"] == ALGORITHM and not spec.encoding.shaped
        if earlier.size != spec.encoding.size if as_logged else earlier != spec.encoding:
            raise InputError("warm_start is from a game whose states have another form")
    run = run_in(bundle, manifest, game, supplied, own)
    experience = run.experience
    if horizon != spec.horizon and (experience is None or spec.clocked):
        raise InputError(f"warm_start is from a game of horizon {horizon}, not {spec.horizon}")
    for seat, (labels, ours) in enumerate(zip(own.actions, spec.actions, strict=True)):
        if experience is not None:
            theirs = experience.actions[seat]
            labels.add_keys(map(theirs.key_of, range(len(theirs))))
        new = list(map(labels.key_of, range(len(ours), len(labels))))
        if new and (spec.reader.all_legal or ours is game.spec.actions[seat]):  # a fixed list
            raise InputError(
                f"warm_start is from a game with other actions: {SEAT_NAMES[seat]} has no "
                f"{new[0]!r} here"
            )
        ours.add_keys(new)
    q_function = None if isinstance(run.q_function, AbsentQ) else run.q_function
    if horizon != spec.horizon:  # only the counts hold for another
        q_function = None
    return Earlier(present_policies(run), q_function, experience, run.steps, same)
