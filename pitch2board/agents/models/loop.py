"""Playing a model under the `stateless` or `memory` scaffold: a fresh call for each decision."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from pitch2board.agents.errors import PromptTooLongError
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.agents.models.provider import Provider
from pitch2board.agents.models.retries import FrameworkModel, ask, ask_through
from pitch2board.agents.scaffolds import Scaffold
from pitch2board.game.observation import Observation
from pitch2board.game.referee.players import Dialogue
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Conversation, Messages
from pitch2board.journal.lines import Call, Decision
from pitch2board.journal.manifest import Usage
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import ObservationFormat

_CHARACTERS_A_TOKEN = 4  # in prose


@contextmanager
def one_try(dialogue: Dialogue, referee: Referee) -> Iterator[None]:
    """Wrap the request for a reply, and then play the reply or prepare a second try."""
    try:
        yield
    except PromptTooLongError:
        if not referee.calls:
            raise
        dialogue.give_up()  # the model's first reply left no room for a second try
    else:
        dialogue.take_reply()


async def play_through(
    source: FrameworkModel,
    request: Callable[[Messages], Awaitable[Call]],
    conversation: Conversation,
    referee: Referee,
) -> None:
    """Play an episode as `ModelLoop` does, with another framework sending each `request`."""
    dialogue = Dialogue(referee, conversation)
    while not referee.done:
        with one_try(dialogue, referee):
            if not dialogue.has_reply:
                await ask_through(source, partial(request, dialogue.messages), referee)
    referee.end_if_done()


@dataclass(frozen=True)
class ModelLoop:
    provider: Provider
    scaffold: Scaffold
    observation_format: ObservationFormat
    overshoot, is_foreseeable = "one call", True

    @property
    def unpriced(self) -> list[str]:
        return [] if self.provider.knows_cost else [self.provider.model]

    def check(self) -> None:
        self.provider.check()

    def play(self, referee: Referee) -> None:
        dialogue = Dialogue(referee, self.conversation(referee.spec, referee.rules))
        while not referee.done:
            with one_try(dialogue, referee):
                if not dialogue.has_reply:
                    ask(self.provider, dialogue.messages, referee)

    def rehearse(
        self, spec: EpisodeSpec, rules: Rules, turns: list[tuple[Observation, Decision]]
    ) -> list[Usage]:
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
