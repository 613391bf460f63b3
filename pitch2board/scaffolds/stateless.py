"""The `stateless` scaffold: one fresh call a decision."""

from dataclasses import dataclass

from pitch2board.game.actions import Action
from pitch2board.referee.referee import TRIES, Referee
from pitch2board.scaffolds.definition import Scaffold
from pitch2board.scaffolds.provider import Provider
from pitch2board.settings.vocabulary import ObservationFormat
from pitch2board.text.conversation import Conversation
from pitch2board.text.replies import UnreadableError, read_reply


@dataclass(frozen=True)
class StatelessDriver:
    provider: Provider
    scaffold: Scaffold
    observation_format: ObservationFormat

    def check(self) -> None:
        self.provider.check()

    def play(self, referee: Referee) -> None:
        templates, form = self.scaffold.templates, self.observation_format
        conversation = Conversation(referee.spec, referee.rules, templates, form)
        while not referee.done:
            referee.submit(self._ask(referee, conversation))

    def _ask(self, referee: Referee, conversation: Conversation) -> Action | None:
        messages = conversation.opening(referee.observation)
        for attempt in range(TRIES):
            # After a resume, a reply that has been paid for is read again, not asked for again.
            if attempt == len(referee.calls):
                referee.record_call(self.provider.complete(messages, referee.supervisor))
            reply = referee.calls[attempt].reply
            try:
                return read_reply(reply)
            except UnreadableError as error:
                messages = messages + conversation.second_try(reply, str(error))
        return None
