"""One decision of a saved run, with the game replayed up to it, for display or evaluation."""

import copy
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from pitch2board.agents.scaffolds import Scaffold, stored_scaffold
from pitch2board.game.actions import CONTINUE, Action, to_action, to_command
from pitch2board.game.episode import Episode
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.text.prompts import Conversation, render
from pitch2board.inputs import InputError
from pitch2board.journal.calls import calls_at, tries_at
from pitch2board.journal.episodes import address_of, resolved
from pitch2board.journal.lines import Call, Decision, End, Fault
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.journal.memories import changes_between, memory_after, memory_before
from pitch2board.journal.values import Value, read_values
from pitch2board.policies.builtin import script_named
from pitch2board.runs.review.stored import StoredRun, replayed
from pitch2board.runs.review.telling import told, was_spoilt
from pitch2board.vocabulary import FUTURES, REFERENCE_POLICY

_ALTERNATIVES = ("greedy", "expert", "planner")
_NO_VALUE: dict[str, Any] = {"value": None, "value_error": None, "causes": {}}


@dataclass(frozen=True)
class Moment:
    planned: PlannedEpisode
    card: AgentCard
    game: LocalGame
    """The game replayed to just before this decision, with the decisions made so far."""
    decision: Decision
    tries: list[dict[str, Any]]
    calls: list[dict[str, Any]]
    charges: list[Call | Fault]
    valuer: Valuer | None
    """Estimates an action's gain in points, by rollouts. None if agents share the league."""
    stored_value: Value | None

    @property
    def address(self) -> str:
        return address_of(self.planned, self.decision.step)

    @property
    def action(self) -> Action | None:
        return self.game.episode.edition.action.stored(self.decision.action)

    @cached_property
    def _carried_out(self) -> Action | None:
        """The action that took effect: a no-op if another agent completed the transfer first."""
        episode, is_seat = self.game.episode, self.planned.spec.seats
        spoilt = is_seat and was_spoilt(episode, self.action, self.decision.result)
        return CONTINUE if spoilt else self.action

    @cached_property
    def scaffold(self) -> Scaffold | None:
        """The prompting set-up that the model used, or None if its prompts cannot be rebuilt."""
        return stored_scaffold(self.card, self.game.episode.edition)

    @cached_property
    def conversation(self) -> Conversation | None:
        if (scaffold := self.scaffold) is None:
            return None
        return scaffold.conversation(self.planned.spec, self.game.episode.rules, self.card.form)

    @property
    def priced(self) -> bool:
        """Whether the estimate of an action's gain includes money spent or earned, as points."""
        return bool(self.valuer and self.valuer.priced)

    @property
    def futures(self) -> int | None:
        return self.valuer.futures if self.valuer else None

    def value_of(self, action: Action | None) -> Value:
        assert self.valuer, "an arena's decisions have no values"
        return self.valuer.value(self.game.episode.simulation, to_command(action or CONTINUE))

    def own_value(self) -> Value:
        return self.stored_value or self.value_of(self.action)

    def replies(self) -> list[dict[str, Any]]:
        """Return a dict for each reply that the agent gave at this decision, including retries.

        A retry's `messages` are those that were appended to the first prompt, or None if they
        cannot be rebuilt.
        """
        found = [dict(one) for one in self.tries]
        if conversation := self.conversation:
            for first, second in pairwise(found):
                second["messages"] = conversation.second_try(first["reply"], first["unreadable"])
        return found

    def _swaps(self, reference: Action) -> dict[str, list[dict[str, Any]]]:
        """Compare the agent's starting line-up with the one that the baseline's action would field.

        Returns the players that only the agent started under `in`, and those that only the baseline
        would under `out`. Empty if the baseline's action, `reference`, names no line-up.
        """
        episode = self.game.episode
        if not reference.as_dict().get("params", {}).get("player_ids"):
            return {}
        own, theirs = (set(episode.eleven_after(each)) for each in (self._carried_out, reference))
        squad = episode.observe().squad
        fields = {"id", "name", "position", "ovr", "condition"}
        return {
            side: [player.model_dump(include=fields) for player in squad if player.id in ids]
            for side, ids in (("in", own - theirs), ("out", theirs - own))
        }

    def described(self) -> dict[str, Any]:
        """Return the decision as JSON data: prompt, action, points gained, baselines' choices."""
        episode, conversation = self.game.episode, self.conversation
        seen, actions = episode.observe(), dict[str, Action]()
        alternatives: dict[str, dict[str, Any]] = {}
        for name in (name for name in _ALTERNATIVES if name in episode.edition.scripts):
            commands = script_named(name, episode.rules)(episode.simulation)
            action = actions[name] = to_action(commands, episode.edition.action)
            alternatives[name] = {"action": action.as_dict(), "result": None} | _NO_VALUE
            if self.valuer:
                alternatives[name]["result"] = copy.deepcopy(episode).play(action)[0].result
                alternatives[name] |= value_fields(self.value_of(action), self.priced)
        own = value_fields(self.own_value(), self.priced) if self.valuer else _NO_VALUE
        taken = [self._carried_out, *actions.values()]
        stored = {"step", "season", "date", "kind", "action", "outcome", "result", "notebook"}
        return {
            "address": self.address,
            "agent": self.planned.agent,
            **self.planned.spec.model_dump(mode="json"),
            **self.planned.model_dump(include={"repeat", "practice", "practising"}),
            **self.decision.model_dump(mode="json", include=stored),
            "told": told(episode, self._carried_out),
            **own,
            "futures": self.futures,
            **({"priced": self.priced} if self.valuer else {"edge": self.decision.edge}),
            "alternatives": alternatives,
            "elevens": None if seen.live_match else [episode.eleven_after(x) for x in taken],
            "swaps": self._swaps(actions[REFERENCE_POLICY]),
            "messages": conversation and conversation.opening(seen, self.game.decisions),
            "replies": self.replies(),
            "calls": self.calls,
            "observation": render(seen, self.card.form),
        }


def value_fields(value: Value, priced: bool) -> dict[str, Any]:
    causes = {cause.value: points for cause, points in value.causes.items()}
    parts = {"value_unpriced": value.value_unpriced, "price": value.price} if priced else {}
    return {"value": value.value, "value_error": value.error, "causes": causes} | parts


def moments_of(
    stored: StoredRun,
    planned: PlannedEpisode,
    steps: Collection[int],
    family: Family = Family.EXPLAINING,
    futures: int | None = None,
) -> Iterator[Moment]:
    """Replay an episode, and yield a snapshot of the game at each decision in `steps`, in order.

    An action is evaluated by `futures` rollouts, on the random stream `family`. That number, and
    whether money is counted, default to those of the episode's saved estimates.
    """
    journal = stored.journal(planned)
    if journal.damage:
        raise InputError(journal.damage)
    count = len(journal.decisions)
    if max(steps) >= count:
        has = f"its decisions are 0 to {count - 1}" if count else "it has not begun"
        raise InputError(f"episode {planned.id} has no decision {max(steps)}; {has}")
    kept = read_values(stored.folder.journal_of(planned), journal)
    valuer = None
    if futures or not stored.manifest.arena:
        stored.refuse_arena("--futures has no use")
        count = futures or (kept.futures if kept else FUTURES)
        valuer = Valuer(count, family, not kept or kept.priced)
    if family is not Family.EXPLAINING or (kept and futures not in (None, kept.futures)):
        kept = None
    game, card, lines = stored.game(planned), stored.manifest.agents[planned.agent], journal.lines
    for line in replayed(game, journal):
        if valuer:
            valuer.see(game.episode.simulation)
        if line.step in steps:
            paid = [x for x in lines if isinstance(x, Call | Fault) and x.step == line.step]
            tries, calls = tries_at(lines, line.step), calls_at(lines, line.step, card)
            value, then = kept.decisions[line.step] if kept else None, copy.deepcopy(game)
            yield Moment(planned, card, then, line, tries, calls, paid, copy.copy(valuer), value)
        if line.step == max(steps):
            return


def moment_at(stored: StoredRun, address: str, futures: int | None = None) -> Moment:
    planned, step = resolved(stored.manifest, address)
    return next(moments_of(stored, planned, [step], futures=futures))


def ending_of(stored: StoredRun, planned: PlannedEpisode) -> dict[str, Any] | None:
    """Return as JSON data what a practice episode's `end` did: its calls, and the memory's changes.

    Its address is one step past the last decision. Returns None if the episode has no such `end`.
    """
    journal, run = stored.journal(planned), stored.folder.path
    if not (planned.is_learning and journal.finished and isinstance(end := journal.lines[-1], End)):
        return None
    step = len(journal.decisions)
    return {
        "address": address_of(planned, step),
        "agent": planned.agent,
        "number": planned.practice + 1,
        "calls": calls_at(journal.lines, step, stored.manifest.agents[planned.agent]),
        "failure": end.failure,
        "memory": str(after := memory_after(run, planned)),
        "changes": changes_between(memory_before(run, planned), after),
    }


def episode_at(run: str | Path, address: str, salt: str | None = None) -> Episode:
    """Return a playable episode, replayed to just before the decision `address` (`EPISODE:STEP`).

    `salt` is the secret seed of the run's worlds, and is needed only if they are private.
    """
    if (stored := StoredRun.open(run, salt)).manifest.arena:
        raise InputError(f"{run} is an arena, and a seat cannot be played on without the others")
    return moment_at(stored, address).game.episode
