"""`p2b export`: a run's decisions as chat examples for fine-tuning."""

import json
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pitch2board.agents.scaffolds import load_scaffold, stored_scaffold
from pitch2board.game.editions import edition_of
from pitch2board.game.text.replies import with_thinking_opened
from pitch2board.inputs import InputError
from pitch2board.journal.calls import tries_at
from pitch2board.journal.episodes import address_of
from pitch2board.journal.manifest import Manifest, PlannedEpisode
from pitch2board.journal.values import read_values
from pitch2board.runs.review.explanation import explain
from pitch2board.runs.review.stored import StoredRun, replayed
from pitch2board.sim.spec import BENCHMARK_SALT, PRACTICE_SALT
from pitch2board.vocabulary import Outcome


class ScoredWorldsWarning(UserWarning):
    """Warns that training examples come from worlds that are meant for scoring."""


def export(
    run: str | Path,
    agent: str | None = None,
    min_value: float | None = None,
    *,
    salt: str | None = None,
    quiet: bool = False,
) -> Iterator[dict[str, Any]]:
    """Return a chat example for fine-tuning from each legal decision in a run's finished episodes.

    Each has a `value`: the points gained over the default action, by rollouts that are run now if
    need be. Examples below `min_value` are dropped. Without `agent`, every agent is exported except
    the baseline policy, which is exported only if it is alone.
    """
    if min_value is not None and math.isnan(min_value):
        raise InputError("the minimum value must be a number of points")
    stored = StoredRun.open(run, salt)
    stored.refuse_arena("its examples cannot be given values")
    episodes = episodes_to_export(stored.manifest, agent)
    if stored.salt != PRACTICE_SALT:
        whose = "the benchmark's" if stored.salt == BENCHMARK_SALT else "a private salt's"
        warnings.warn(
            f"these are {whose} worlds, and a model that is trained on them cannot be scored on "
            "them; for training data, play with --salt practice",
            ScoredWorldsWarning,
            stacklevel=2,
        )
    priced = explain(run, agent, salt=stored.salt, quiet=quiet, add_prices=False).priced
    return (
        example
        for planned in episodes
        for example in _examples(stored, planned, priced)
        if min_value is None or example["value"] >= min_value
    )


def episodes_to_export(manifest: Manifest, agent: str | None) -> list[PlannedEpisode]:
    others = manifest.agents.keys() - {manifest.reference} or {manifest.reference}
    labels = others if agent is None else {manifest.label_of(agent)}
    return [planned for planned in manifest.episodes if planned.agent in labels]


def _examples(stored: StoredRun, planned: PlannedEpisode, priced: bool) -> Iterator[dict[str, Any]]:
    journal, card = stored.journal(planned), stored.manifest.agents[planned.agent]
    if not (values := read_values(stored.folder.journal_of(planned), journal)):
        return
    values = values if priced else values.unpriced()
    # Use the model's own reply only if its prompt can be rebuilt. Else write the action as JSON.
    own = stored_scaffold(card, edition := edition_of(stored.rules))
    scaffold = own or load_scaffold("stateless", edition)
    conversation = scaffold.conversation(planned.spec, stored.rules, card.form)
    game = stored.game(planned)
    for line in replayed(game, journal):
        if line.outcome in (Outcome.ACTED, Outcome.SKIPPED):
            tries = tries_at(journal.lines, line.step) if own else []
            messages = conversation.opening(game.episode.observe(), game.decisions)
            for unread in tries[:-1]:
                messages += conversation.second_try(unread["reply"], unread["unreadable"])
            answer = with_thinking_opened(tries[-1]["reply"]) if tries else json.dumps(line.action)
            value = values.decisions[line.step]
            yield {
                "messages": [*messages, {"role": "assistant", "content": answer}],
                "value": value.value,
                "value_error": value.error,
                **({"value_unpriced": value.value_unpriced} if priced else {}),
                "deal": value.is_deal,
                "kind": line.kind.value,
                "agent": planned.agent,
                "address": address_of(planned, line.step),
            }
