"""The text interface: the stateless scaffold's messages out, and a reply in."""

import string
from typing import Any

import numpy as np
from gymnasium import spaces

from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.referee.referee import TRIES
from pitch2board.settings.errors import InputError
from pitch2board.text.conversation import Conversation, Messages
from pitch2board.text.replies import UnreadableError, read_reply

_SAMPLE_CHARACTERS = 200


class ReplySpace(spaces.Text):
    """Any string. Samples are short and printable."""

    def __init__(self) -> None:
        super().__init__(_SAMPLE_CHARACTERS, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    @property
    def is_np_flattenable(self) -> bool:
        return False


class MessagesSpace(spaces.Space[Messages]):
    """A list of chat messages, each with a `role` and a `content`."""

    def sample(self, mask: Any = None, probability: Any = None) -> Messages:
        letters = self.np_random.choice(np.array(list(string.ascii_letters)), _SAMPLE_CHARACTERS)
        return [{"role": "user", "content": "".join(letters)}]

    def contains(self, x: Any) -> bool:
        return isinstance(x, list) and all(
            isinstance(message, dict)
            and message.keys() == {"role", "content"}
            and all(isinstance(value, str) for value in message.values())
            for message in x
        )

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MessagesSpace)

    def __repr__(self) -> str:
        return "MessagesSpace()"


class Dialogue:
    """The exchange over one decision."""

    def __init__(self, conversation: Conversation, observation: Observation) -> None:
        self._conversation, self._failures = conversation, 0
        self._messages = conversation.opening(observation)

    @property
    def messages(self) -> Messages:
        return [dict(message) for message in self._messages]

    @property
    def has_failed(self) -> bool:
        return self._failures > 0

    @property
    def exhausted(self) -> bool:
        return self._failures >= TRIES

    def read(self, reply: Any) -> Action | None:
        """None if it is unreadable; the messages then ask for another."""
        if not isinstance(reply, str):
            raise InputError(f"an action must be the reply as a string, not {type(reply).__name__}")
        try:
            return read_reply(reply)
        except UnreadableError as error:
            self._failures += 1
            self._messages += self._conversation.second_try(reply, str(error))
            return None
