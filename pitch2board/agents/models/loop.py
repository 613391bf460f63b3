"""Playing a model under `stateless`, `memory` or `history`: one call for each decision."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from pitch2board.agents.driver import PaidDriver, Turns
from pitch2board.agents.errors import PromptTooLongError
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.agents.models.completion import FEWEST_CHARACTERS_A_TOKEN
from pitch2board.agents.models.retries import ask
from pitch2board.agents.scaffolds import Scaffold
from pitch2board.game.referee.players import Dialogue
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Conversation, Messages
from pitch2board.inputs import InputError
from pitch2board.journal.manifest import Usage
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec

_CHARACTERS_A_TOKEN = 4  # in prose
_SMALLER_WINDOW = "window_characters under [history], in a scaffold file that extends history"


@contextmanager
def one_try(dialogue: Dialogue, referee: Referee) -> Iterator[None]:
    """Wrap a model call, then play its reply. Forfeit if a retry's prompt overflows the context."""
    try:
        yield
    except PromptTooLongError as error:
        if dialogue.keeps_history:  # the window is too large, which is no fault of the model's
            raise PromptTooLongError(f"{error}; or lower {_SMALLER_WINDOW}") from None
        if not referee.calls:
            raise
        dialogue.give_up()  # the model's first reply left no room for a second try
    else:
        dialogue.take_reply()


@dataclass(frozen=True)
class ModelLoop(PaidDriver):
    scaffold: Scaffold
    overshoot, is_foreseeable = "one call", True

    def check(self) -> None:
        super().check()
        history, context = self.scaffold.history, self.provider.listing.stated_context
        most = int(FEWEST_CHARACTERS_A_TOKEN * (context or 0))
        if history and 0 < most < history.window_characters:
            raise InputError(
                f"{self.provider.model} reads {context:,} tokens, too few for the window of "
                f"{self.scaffold.name}; set at most {most:,} as {_SMALLER_WINDOW}"
            )

    def play(self, referee: Referee) -> None:
        dialogue = Dialogue(referee, self.conversation(referee.spec, referee.rules))
        while not referee.done:
            with one_try(dialogue, referee):
                if not dialogue.has_reply:
                    count = len(messages := dialogue.messages)
                    # Read the last request from the cache, and write this one to it.
                    ends = (count - 2, count) if dialogue.keeps_history else ()
                    ask(self.provider, messages, referee, cache_ends=ends)

    def estimate_tokens(self, spec: EpisodeSpec, rules: Rules, turns: Turns) -> list[Usage]:
        conversation, memory = self.conversation(spec, rules), self.scaffold.memory
        if conversation.history:
            return _growing_usages(conversation, turns)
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


def _growing_usages(conversation: Conversation, turns: Turns) -> list[Usage]:
    """Estimate each call's input tokens. What repeats the start of the last call is cacheable."""
    tokens = cache(lambda text: count_tokens([{"content": text}]))
    usages, last = [], list[str]()
    for seen, decision in turns:
        texts = [message["content"] for message in conversation.opening(seen)]
        cached = last if last and texts[: len(last)] == last else texts[:1]
        sent, read = (sum(map(tokens, each)) for each in (texts, cached))
        usages.append(Usage(input_tokens=sent, cached_tokens=read))
        conversation.remember(decision, seen, ())
        last = texts
    return usages
