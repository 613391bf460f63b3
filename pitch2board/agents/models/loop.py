"""Playing a model under the `stateless` or `memory` scaffold: a fresh call for each decision."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pitch2board.agents.driver import PaidDriver, Turns
from pitch2board.agents.errors import PromptTooLongError
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.agents.models.retries import ask
from pitch2board.agents.scaffolds import Scaffold
from pitch2board.game.referee.players import Dialogue
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Conversation, Messages
from pitch2board.journal.manifest import Usage
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec

_CHARACTERS_A_TOKEN = 4  # in prose


@contextmanager
def one_try(dialogue: Dialogue, referee: Referee) -> Iterator[None]:
    """Wrap a model call, then play its reply. Forfeit if a retry's prompt overflows the context."""
    try:
        yield
    except PromptTooLongError:
        if not referee.calls:
            raise
        dialogue.give_up()  # the model's first reply left no room for a second try
    else:
        dialogue.take_reply()


@dataclass(frozen=True)
class ModelLoop(PaidDriver):
    scaffold: Scaffold
    overshoot, is_foreseeable = "one call", True

    def play(self, referee: Referee) -> None:
        dialogue = Dialogue(referee, self.conversation(referee.spec, referee.rules))
        while not referee.done:
            with one_try(dialogue, referee):
                if not dialogue.has_reply:
                    ask(self.provider, dialogue.messages, referee)

    def estimate_tokens(self, spec: EpisodeSpec, rules: Rules, turns: Turns) -> list[Usage]:
        conversation, memory = self.conversation(spec, rules), self.scaffold.memory
        decisions = [decision for _, decision in turns]
        half_full = memory.notebook_characters // _CHARACTERS_A_TOKEN // 2 if memory else 0
        usages = [
            self.usage_of(conversation.opening(t[0], decisions[:n])) for n, t in enumerate(turns)
        ]
        for usage in usages:
            usage.input_tokens += half_full
        return usages

    @staticmethod
    def usage_of(messages: Messages) -> Usage:
        """Estimate the input tokens of `messages`, counting the system message as cacheable."""
        system = count_tokens(messages[:1])
        return Usage(input_tokens=system + count_tokens(messages[1:]), cached_tokens=system)

    def conversation(self, spec: EpisodeSpec, rules: Rules) -> Conversation:
        return self.scaffold.conversation(spec, rules, self.observation_format)
