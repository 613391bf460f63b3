"""Detecting, from a server's token counts, that it truncated prompts to fit its context window.

Servers do not report truncation, and their tokenizers are not available. So each count is compared
with the prompt's length, and with the same server's other counts.
"""

import statistics
from collections.abc import Sequence
from itertools import groupby

from pitch2board.journal.lines import Call

STEADY_CALLS = 8  # this many calls in a row with the same token count is not chance
_MOST_CHARACTERS_A_TOKEN = 5.5  # prose has under 5, and our tables under 3.2
_MOST_IN_ANY_TEXT = 8.0  # characters a token
_LEAST_CONTEXT = 250  # tokens; no server keeps fewer
_LEAST_OF_USUAL = 0.7  # of the median tokens per character; kinds of decision differ by a fifth
_CLEARLY_LONGER = 1.04
_A_FEW_WORDS = 40  # characters


def truncated(calls: Sequence[Call]) -> list[bool]:
    """Return whether each of one episode's calls, in order, seems to have had its prompt cut."""
    if any(call.exchange for call in calls):
        return _among_any_prompts(calls)
    counted = [call for call in calls if not call.estimated]
    tries = [list(own) for _, own in groupby(counted, lambda call: call.step)]
    runs = (list(run) for _, run in groupby((own[0] for own in tries), lambda c: c.input_tokens))
    ceilings = {run[0].input_tokens for run in runs if _is_ceiling(run)}
    # A second try's prompt is longer than the first's, unless the server dropped text to fit it.
    ceilings |= {own[-1].input_tokens for own in tries if _has_shrunk(own[0], own[-1])}
    densities = [c.input_tokens / c.prompt_characters for c in counted if c.prompt_characters]
    least = max(1 / _MOST_CHARACTERS_A_TOKEN, _LEAST_OF_USUAL * statistics.median(densities or [0]))
    return [
        not call.estimated
        and (call.input_tokens in ceilings or call.input_tokens < least * call.prompt_characters)
        for call in calls
    ]


def _among_any_prompts(calls: Sequence[Call]) -> list[bool]:
    """Judge the calls of a user's own scaffold, each among those to the same model.

    Such prompts may be prose or tables of any length, so only the plainest signs count.
    """
    ceilings = set()
    for model in {call.model for call in calls}:
        own = (call for call in calls if call.model == model and not call.estimated)
        for tokens, same in groupby(own, lambda call: call.input_tokens):
            if tokens >= _LEAST_CONTEXT and len(run := list(same)) > 2 and _is_ceiling(run):
                ceilings.add((model, tokens))
    return [
        (call.model, call.input_tokens) in ceilings
        or (
            not call.estimated
            and call.prompt_characters > _MOST_IN_ANY_TEXT * max(call.input_tokens, _LEAST_CONTEXT)
        )
        for call in calls
    ]


def _has_shrunk(first: Call, second: Call) -> bool:
    return second is not first and second.input_tokens <= first.input_tokens


def _is_ceiling(run: list[Call]) -> bool:
    """Whether consecutive calls with the same token count suggest that a context limit was hit.

    They do if their prompts differ enough in length or, with lengths unknown, if there are many.
    """
    lengths = [call.prompt_characters for call in run]
    shortest, longest = min(lengths), max(lengths)
    if not shortest:
        return len(run) >= STEADY_CALLS
    steady = len(run) >= STEADY_CALLS and longest > shortest + _A_FEW_WORDS
    return steady or longest > _CLEARLY_LONGER * shortest
