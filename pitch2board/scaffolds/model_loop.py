"""The `stateless` and `memory` scaffolds: one fresh call a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.journal.lines import Call, Decision
from pitch2board.journal.usage import Usage
from pitch2board.referee.referee import TRIES, Referee
from pitch2board.scaffolds.catalogue import count_tokens
from pitch2board.scaffolds.definition import Scaffold
from pitch2board.scaffolds.errors import PromptTooLongError
from pitch2board.scaffolds.provider import Provider
from pitch2board.scaffolds.retries import ask
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec
from pitch2board.settings.vocabulary import ObservationFormat
from pitch2board.text.conversation import Conversation, Messages
from pitch2board.text.replies import UnreadableError, read_reply

_CHARACTERS_A_TOKEN = 4  # in prose


@dataclass(frozen=True)
class ModelLoop:
    provider: Provider
    scaffold: Scaffold
    observation_format: ObservationFormat
    overshoot = "one call"

    @property
    def knows_cost(self) -> bool:
        return self.provider.is_priced or self.provider.dialect.states_cost

    def check(self) -> None:
        self.provider.check()

    def play(self, referee: Referee) -> None:
        conversation = self._conversation(referee.spec, referee.rules)
        while not referee.done:
            self._decide(referee, conversation)

    def rehearse(
        self, spec: EpisodeSpec, rules: Rules, turns: list[tuple[Observation, Decision]]
    ) -> list[Usage]:
        conversation, memory = self._conversation(spec, rules), self.scaffold.memory
        decisions = [decision for _, decision in turns]
        sent = [self._opening(conversation, t[0], decisions[:n]) for n, t in enumerate(turns)]
        system = count_tokens(sent[0][:1])
        half_full = memory.notebook_characters // _CHARACTERS_A_TOKEN // 2 if memory else 0
        return [
            Usage(input_tokens=system + count_tokens(each[1:]) + half_full, cached_tokens=system)
            for each in sent
        ]

    def _conversation(self, spec: EpisodeSpec, rules: Rules) -> Conversation:
        limits = dict(self.scaffold.memory or {})
        return Conversation(spec, rules, self.scaffold.templates, self.observation_format, **limits)

    def _opening(
        self, conversation: Conversation, observation: Observation, past: Sequence[Decision]
    ) -> Messages:
        memory = self.scaffold.memory
        return conversation.opening(observation, **memory.recalled(past) if memory else {})

    def _decide(self, referee: Referee, conversation: Conversation) -> None:
        messages = self._opening(conversation, referee.observation, referee.decisions)
        action = notebook = None
        for attempt in range(TRIES):
            # After a resume, a reply that has been paid for is read again, not asked for again.
            if attempt == len(referee.calls) and not self._has_asked(messages, referee):
                break
            call = referee.calls[attempt]
            answer = reply = call.reply
            if self.scaffold.memory:
                answer, written = self.scaffold.memory.take_notebook(reply)
                notebook = notebook if written is None else written
            try:
                action = _read(answer, call)
                break
            except UnreadableError as error:
                if attempt == referee.misreadings:
                    referee.misread(str(error))
                messages = messages + conversation.second_try(reply, str(error))
        referee.submit(action, notebook)

    def _has_asked(self, messages: Messages, referee: Referee) -> bool:
        """False if the model's own first reply has left no room for a second."""
        try:
            ask(self.provider, messages, referee)
        except PromptTooLongError:
            if not referee.calls:
                raise
            return False
        return True


def _read(answer: str, call: Call) -> Action:
    action = read_reply(answer)
    if call.shortfall:
        raise UnreadableError(call.shortfall)
    return action
