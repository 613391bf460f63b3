"""Telling, from a server's counts of tokens, that it has cut prompts to fit its context.

Servers do not say so, and no tokenizer of theirs is at hand. So a count is held against the
prompt's length, and against the same server's other counts.
"""

import statistics
from collections.abc import Sequence
from itertools import groupby

from pitch2board.journal.lines import Call

STEADY_CALLS = 8  # in a row with one count: too many for chance
_MOST_CHARACTERS_A_TOKEN = 5.5  # prose has under 5, and our tables under 3.2
_LEAST_OF_USUAL = 0.7  # tokens a character; the kinds of decision differ by a fifth
_CLEARLY_LONGER = 1.04
_A_FEW_WORDS = 40  # characters


def truncated(calls: Sequence[Call]) -> list[bool]:
    """For each of one episode's calls, in order."""
    counted = [call for call in calls if not call.estimated]
    tries = [list(own) for _, own in groupby(counted, lambda call: call.step)]
    runs = (list(run) for _, run in groupby((own[0] for own in tries), lambda c: c.input_tokens))
    ceilings = {run[0].input_tokens for run in runs if _is_ceiling(run)}
    # A second try adds to the first, unless the server has dropped the decision to make room.
    ceilings |= {own[-1].input_tokens for own in tries if _has_shrunk(own[0], own[-1])}
    densities = [c.input_tokens / c.prompt_characters for c in counted if c.prompt_characters]
    least = max(1 / _MOST_CHARACTERS_A_TOKEN, _LEAST_OF_USUAL * statistics.median(densities or [0]))
    return [
        not call.estimated
        and (call.input_tokens in ceilings or call.input_tokens < least * call.prompt_characters)
        for call in calls
    ]


def _has_shrunk(first: Call, second: Call) -> bool:
    return second is not first and second.input_tokens <= first.input_tokens


def _is_ceiling(run: list[Call]) -> bool:
    """The count has stood still while the prompts have not."""
    lengths = [call.prompt_characters for call in run]
    shortest, longest = min(lengths), max(lengths)
    if not shortest:
        return len(run) >= STEADY_CALLS
    steady = len(run) >= STEADY_CALLS and longest > shortest + _A_FEW_WORDS
    return steady or longest > _CLEARLY_LONGER * shortest
