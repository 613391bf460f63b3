"""Playing a model whose requests another framework sends, with the retries of `p2b evaluate`."""

import itertools
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from pitch2board.agents.models import responses
from pitch2board.agents.models.loop import one_try
from pitch2board.agents.models.provider import Provider
from pitch2board.agents.models.retries import fault_of, seconds_before_retry
from pitch2board.game.referee.players import Dialogue
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Conversation, Messages
from pitch2board.journal.lines import Call

Send = Callable[[Messages], Awaitable[Call]]  # raises `FailedRequestError` if there is no reply


async def play_episode(
    provider: Provider, send: Send, conversation: Conversation, referee: Referee
) -> None:
    """Play to the episode's end, calling the model at each decision, and again if unreadable."""
    dialogue = Dialogue(referee, conversation)
    while not referee.done:
        with one_try(dialogue, referee):
            if not dialogue.has_reply:
                referee.record(await reply_to(provider, send, dialogue.messages, referee))
    referee.end_if_done()


async def reply_to(
    provider: Provider, send: Send, messages: Messages, referee: Referee | None = None
) -> Call:
    """Return the model's reply, retrying temporary failures, which `referee` logs if given."""
    attempts = itertools.count(1)
    while True:
        try:
            return await send(messages)
        except responses.FailedRequestError as error:
            failure = error  # handled below, so that no traceback shows a key that it echoes
        if referee:
            referee.record(fault_of(provider, failure))
        await anyio.sleep(seconds_before_retry(provider, failure, next(attempts)))


async def send_by_openai(provider: Provider, client: Any, messages: Messages) -> Call:
    """Send one chat request through `client`, an `openai.AsyncOpenAI`."""
    import openai  # slow to import, and Inspect loads this module in every command

    try:
        response = await client.chat.completions.create(model=provider.model, messages=messages)
    except openai.APIError as error:
        raise responses.diagnosed(error, None) from None
    usage = responses.usage_of(response.usage)[0]
    if not response.choices:
        raise responses.no_whole_reply("the response has no choices", usage)
    choice = response.choices[0]
    own_word = responses.providers_word(dict(choice))
    ending = responses.finish_reason_of(own_word, choice.finish_reason, usage)
    return Call(**dict(usage), **responses.texts_of(choice.message, provider), finish_reason=ending)
