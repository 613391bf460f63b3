"""Checking that each stored action is the one that its agent gave."""

from pitch2board.game.actions import CONTINUE, Action, to_action
from pitch2board.journal.lines import Call, Decision
from pitch2board.journal.manifest import AgentCard
from pitch2board.policies.builtin import script_named
from pitch2board.referee.referee import TRIES
from pitch2board.referee.scorer import Scorer
from pitch2board.scaffolds.definition import stored_memory
from pitch2board.text.judging import action_in, notebook_in
from pitch2board.text.replies import UnreadableError

CHECKED_KINDS = ("scripted", "model")  # the others' answers are not stored, or not ours to read


class Provenance:
    """Follows one episode's replay. A script is played again, and a model's replies are reread."""

    def __init__(self, card: AgentCard, scorer: Scorer, seed: int) -> None:
        self._card, self._episode = card, scorer.episode
        self.calls: list[Call] = []
        """The calls of the decision in hand, which the replay adds as it meets them."""
        if card.kind == "scripted":
            self._script = script_named(card.identity["policy"], scorer.episode.rules, seed)

    def fault_in(self, line: Decision, action: Action | None) -> str | None:
        """Say why the agent cannot have taken `action`, or return None. Call it before playing."""
        calls, self.calls, episode = self.calls, [], self._episode
        if line.defaulted:
            return None if line.action == CONTINUE.as_dict() else "a defaulted move is not Continue"
        if self._card.kind == "scripted":
            if action != to_action(self._script(episode.simulation), episode.edition.action):
                return f"its action is not the one that {self._card.identity['policy']} takes"
        elif self._card.kind == "model":
            return self._fault_in_replies(line, action, calls)
        return None

    def _fault_in_replies(
        self, line: Decision, action: Action | None, calls: list[Call]
    ) -> str | None:
        if not 1 <= len(calls) <= TRIES:
            return f"it has {len(calls)} replies"
        *earlier, last = map(self._read, calls)
        if action is None and calls[-1].shortfall:
            last = None
        if last != action or (calls[0].prompt_characters and any(earlier)):
            return "the replies do not give that action"
        if line.notebook != notebook_in(calls, stored_memory(self._card)):
            return "the replies do not give that notebook"
        return None

    def _read(self, call: Call) -> Action | None:
        # Version 1, which stored no prompt's length, took a reply's action however the reply ended.
        if not call.prompt_characters:
            call = call.model_copy(update={"finish_reason": None})
        try:
            return action_in(call, self._episode.edition.action, stored_memory(self._card))
        except UnreadableError:
            return None
