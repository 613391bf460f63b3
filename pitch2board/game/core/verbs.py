"""The integer codes of the verbs (kinds of action). `game/verb_table.py` describes each verb."""

from enum import IntEnum

from pitch2board.jit import kernel

VERB_SLOTS = 16  # the number of verb codes available to all editions together


class Verb(IntEnum):
    """Codes for the kinds of action. Tensors and pickles store them: never change or reuse one."""

    CONTINUE = 0
    SET_LINEUP = 1
    SET_TACTICS = 2
    SET_MATCH_PLAN = 3
    SUBSTITUTE = 4
    MATCH_TACTICS = 5
    SCOUT = 6
    MAKE_BID = 7
    ACCEPT_OFFER = 8
    REJECT_OFFER = 9
    COUNTER_OFFER = 10
    LIST_PLAYER = 11
    RENEW_CONTRACT = 12
    INVEST = 13
    SEARCH = 14


class When(IntEnum):
    NEVER = 0  # the edition or the tier does not have the verb
    ALWAYS = 1
    IN_A_MATCH = 2
    OUTSIDE_A_MATCH = 3
    UNHURRIED = 4  # outside a match, and not at a decision about an offer


@kernel
def names_players(verb: int) -> bool:
    return verb == Verb.SET_LINEUP or verb == Verb.SET_MATCH_PLAN


@kernel
def sets_plan(verb: int) -> bool:
    return names_players(verb) or verb == Verb.SET_TACTICS


@kernel
def answers_offer(verb: int) -> bool:
    return verb == Verb.ACCEPT_OFFER or verb == Verb.REJECT_OFFER or verb == Verb.COUNTER_OFFER
