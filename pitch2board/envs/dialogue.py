"""The Gymnasium spaces of the text interface: chat messages to observe, and a reply to act."""

import string
from typing import Any

import numpy as np
from gymnasium import spaces

from pitch2board.referee.dialogue import Dialogue  # noqa: F401  (for version 1 pickles)
from pitch2board.text.conversation import Messages

_SAMPLE_CHARACTERS = 200


class ReplySpace(spaces.Text):
    """The space of text replies. It contains every string, but samples are short and printable."""

    def __init__(self) -> None:
        super().__init__(_SAMPLE_CHARACTERS, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    @property
    def is_np_flattenable(self) -> bool:
        return False


class MessagesSpace(spaces.Space[Messages]):
    """The space of lists of chat messages, each with a `role` and a `content`."""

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
