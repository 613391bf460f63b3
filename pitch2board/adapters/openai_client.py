"""One chat request through the OpenAI SDK, judged as our own requests are."""

from typing import Any

import openai

from pitch2board.agents.keys import hide_keys
from pitch2board.agents.models.responses import (
    diagnosed,
    finish_reason_of,
    no_whole_reply,
    providers_word,
    texts_of,
    usage_of,
)
from pitch2board.journal.lines import Call


async def completed(client: openai.AsyncOpenAI, model: str, messages: list[Any]) -> Call:
    """Return the model's reply. Raises `FailedRequestError` if there is none."""
    try:
        response = await client.chat.completions.create(model=model, messages=messages)
    except openai.APIError as error:
        raise diagnosed(error, None) from None
    usage = usage_of(response.usage)[0]
    if not response.choices:
        raise no_whole_reply("the response has no choices", usage)
    choice = response.choices[0]
    ending = finish_reason_of(providers_word(dict(choice)), choice.finish_reason, usage)
    texts = texts_of(choice.message, lambda text: hide_keys(text, in_play=True))
    return Call(**dict(usage), **texts, finish_reason=ending)
