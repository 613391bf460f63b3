"""The messages to and from a model at each decision. All state comes from the referee's journal."""

from pitch2board.game.actions import Action
from pitch2board.journal.lines import Call
from pitch2board.referee.referee import TRIES, Referee
from pitch2board.text.conversation import Conversation, Messages
from pitch2board.text.judging import action_in, notebook_in


class Dialogue:
    """Builds a model's prompt for each decision, and passes its replies to the referee.

    Send `messages` to the model, give the reply to `Referee.record`, and then call `take_reply`.
    """

    def __init__(self, referee: Referee, conversation: Conversation) -> None:
        self._referee, self._conversation = referee, conversation

    @property
    def messages(self) -> Messages:
        referee = self._referee
        messages = self._conversation.opening(referee.observation, referee.decisions)
        for call, reason in zip(referee.calls, referee.misreadings, strict=False):
            messages += self._conversation.second_try(call.reply, reason)
        return messages

    @property
    def has_reply(self) -> bool:
        """Whether a recorded model reply is waiting to be read, so that no new call is needed.

        This keeps a resumed run from paying for the same reply twice.
        """
        return len(self._referee.calls) > min(len(self._referee.misreadings), TRIES - 1)

    def take_reply(self) -> None:
        self._referee.answer(self._referee.calls[-1], self.read, notebook=self._notebook())

    def give_up(self) -> None:
        self._referee.submit(None, self._notebook())

    def read(self, call: Call, model: type[Action]) -> Action:
        return action_in(call, model, self._conversation.memory)

    def _notebook(self) -> str | None:
        return notebook_in(self._referee.calls, self._conversation.memory)
