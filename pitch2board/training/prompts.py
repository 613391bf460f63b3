"""Makes training prompts from decisions in practice games, whose worlds are never used to score."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pitch2board.agents.classes.policy import Factory, python_entrant
from pitch2board.agents.scaffolds import load_chat_scaffold
from pitch2board.game.editions import edition_of, load_rules
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.referee.referee import Referee
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import Journal
from pitch2board.runs.review.stored import StoredRun, replayed
from pitch2board.runs.tracks import grid_of
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import PRACTICE_SALT, EpisodeSpec, items_of, key_of
from pitch2board.training.rewards import Situation
from pitch2board.vocabulary import DecisionKind, ObservationFormat

USUAL_KINDS = ("matchday", "in_match", "contract")
USUAL_GRID = {"tier": "manager", "seasons": 2, "seeds": "0-3"}  # a contract needs a later season


def practice_decisions(
    policy: str | Factory = "expert",
    *,
    run: str | Path | None = None,
    kinds: str | Sequence[str] = USUAL_KINDS,
    scaffold: str | Path = "stateless",
    observation: str = "text",
    rules: Rules | str | Path | None = None,
    **grid: Any,
) -> Iterator[dict[str, Any]]:
    """Yield a training prompt for each decision of the given `kinds` in some practice games.

    A row has the chat `prompt`, its `kind`, and a `situation` string for the reward function.

    `policy` plays the games. `grid` sets their edition, tier, control, knowledge, seasons, world,
    scenario and seeds. If `run` is given, the decisions come from that stored run instead. It must
    have been played with `--salt practice`, and `policy` then names one of its agents.
    """
    wanted = {DecisionKind.parse(kind) for kind in items_of(kinds)}
    if run is None:
        track = grid_of(USUAL_GRID, grid)
        rules = load_rules(rules, track.edition)
        plays = _played(policy, track.specs(1, edition_of(rules)), rules)
    elif grid or rules:
        raise InputError(f"a run has its own {min(grid, default='rules')}; leave that out")
    else:
        stored = StoredRun.open(run)
        stored.refuse_arena("its decisions cannot be rewarded")
        if stored.salt != PRACTICE_SALT:
            raise InputError(f"{run} is not on practice worlds; play it with --salt practice")
        rules, label = stored.rules, stored.manifest.label_of(str(policy))
        plays = ((e.spec, stored.journal(e)) for e in stored.manifest.episodes if e.agent == label)
    edition, form = edition_of(rules), ObservationFormat.parse(observation)
    chat = load_chat_scaffold(str(scaffold), edition)
    for spec, journal in plays:
        game = LocalGame.of(spec, rules, PRACTICE_SALT)
        game.history_form = form if chat.history else None
        conversation = chat.conversation(spec, rules, form)
        for line in replayed(game, journal):
            beyond_horizon = line.kind is DecisionKind.CONTRACT and line.season == spec.seasons
            if line.kind in wanted and not beyond_horizon:
                situation = Situation(
                    edition=edition.name,
                    spec=spec,
                    memory=chat.memory,
                    actions=[past.action for past in game.decisions],
                    digest=game.episode.digest,
                )
                yield {
                    "prompt": conversation.opening(game.episode.observe(), game.decisions),
                    "kind": line.kind.value,
                    "situation": situation.model_dump_json(),
                }


def _played(
    policy: str | Factory, specs: list[EpisodeSpec], rules: Rules
) -> Iterator[tuple[EpisodeSpec, Journal]]:
    driver = python_entrant(policy).driver
    driver.check()
    for spec in specs:
        referee = Referee(LocalGame.of(spec, rules, PRACTICE_SALT))
        referee.agent_seed = key_of("agent", spec.world_key(PRACTICE_SALT))
        driver.play(referee)
        yield spec, Journal(list(referee.decisions))
