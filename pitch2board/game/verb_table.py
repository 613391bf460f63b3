"""The table of verbs (kinds of action): who may use each and when, its parameters and its cause."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from pitch2board.basics.vocabulary import Cause, Formation, PlayStyle, Tier
from pitch2board.game.core.seat import Effect, Game
from pitch2board.game.core.verbs import Verb, When
from pitch2board.game.names import number_of, offer_id, player_id


class Parameter(NamedTuple):
    """One key of an action's `params`, and how its value is written as a number for kernels."""

    name: str
    field: str
    """The `Command` field that stores the encoded value. `players` stores a list of numbers."""
    encode: Callable[[Any], int] = int
    decode: Callable[[int], Any] = int
    choices: Sequence[str] = ()


def one_of(name: str, choices: Sequence[str], field: str = "amount") -> Parameter:
    """Return a parameter that takes one of `choices`, encoded as its index in `choices`."""
    return Parameter(name, field, choices.index, choices.__getitem__, choices)


def _player(name: str, field: str) -> Parameter:
    return Parameter(name, field, partial(number_of, prefix="P"), player_id)


class Consequence(NamedTuple):
    """How a verb can change the club outside a match, such as by a signing or a sale."""

    effect: Effect
    """The `Verdict.effect` which shows that the action succeeded."""
    cause: Cause
    """The heading, such as `sales`, under which reports count the points the action won or lost."""
    lasts: bool = True
    """Whether the change to the club is long-term. False if it fades within a few matches."""


@dataclass(frozen=True)
class VerbRow:
    name: str
    code: int
    tier: Tier
    """The lowest tier that may use the verb, in the order Coach, Recruiter, Manager."""
    when: When
    needs: tuple[Parameter, ...] = ()
    may_have: tuple[Parameter, ...] = ()
    consequence: Consequence | None = None
    effect: Callable[[Game, Any], None] | None = None
    """For a verb with no kernel, a Python function of the game and rules that carries it out."""

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.needs + self.may_have}


def by_name(*rows: VerbRow) -> dict[str, VerbRow]:
    return {row.name: row for row in rows}


STYLES, FORMATIONS = tuple(PlayStyle), tuple(Formation)
_ELEVEN, _PLAYER = _player("player_ids", "players"), _player("player_id", "player")
_SWAP = _player("player_out_id", "player"), _player("player_in_id", "other")
_OFFER = _PLAYER, Parameter("offer_id", "other", partial(number_of, prefix="O"), offer_id)
_STYLE, _SHAPE = one_of("play_style", STYLES, "style"), one_of("formation", FORMATIONS, "formation")
_FEE, _YEARS = Parameter("fee", "amount"), Parameter("years", "amount")

_SIGNING = Consequence(Effect.SIGNED, Cause.SIGNINGS)
_SALE = Consequence(Effect.SOLD, Cause.SALES)
_LISTING = Consequence(Effect.LISTED, Cause.SALES, lasts=False)
_RENEWAL = Consequence(Effect.RENEWED, Cause.CONTRACTS)

_COACH, _RECRUITER, _MANAGER = Tier
_LIVE, _OUTSIDE = When.IN_A_MATCH, When.OUTSIDE_A_MATCH
CLASSIC_VERBS = (
    VerbRow("Continue", Verb.CONTINUE, _COACH, When.ALWAYS),
    VerbRow("SetLineup", Verb.SET_LINEUP, _COACH, _OUTSIDE, (_ELEVEN,)),
    VerbRow("SetTactics", Verb.SET_TACTICS, _COACH, _OUTSIDE, (_STYLE,), (_SHAPE,)),
    VerbRow("SetMatchPlan", Verb.SET_MATCH_PLAN, _COACH, _OUTSIDE, (_ELEVEN, _STYLE), (_SHAPE,)),
    VerbRow("Substitute", Verb.SUBSTITUTE, _COACH, _LIVE, _SWAP),
    VerbRow("MatchTactics", Verb.MATCH_TACTICS, _COACH, _LIVE, (), (_STYLE, _SHAPE)),
    VerbRow("Scout", Verb.SCOUT, _RECRUITER, _OUTSIDE, (_PLAYER,)),
    VerbRow("MakeBid", Verb.MAKE_BID, _RECRUITER, _OUTSIDE, (_PLAYER, _FEE), (), _SIGNING),
    VerbRow("AcceptOffer", Verb.ACCEPT_OFFER, _MANAGER, _OUTSIDE, _OFFER, (), _SALE),
    VerbRow("RejectOffer", Verb.REJECT_OFFER, _MANAGER, _OUTSIDE, _OFFER),
    VerbRow("CounterOffer", Verb.COUNTER_OFFER, _MANAGER, _OUTSIDE, (*_OFFER, _FEE), (), _SALE),
    VerbRow("ListPlayer", Verb.LIST_PLAYER, _MANAGER, _OUTSIDE, (_PLAYER,), (), _LISTING),
    VerbRow(
        "RenewContract", Verb.RENEW_CONTRACT, _MANAGER, _OUTSIDE, (_PLAYER, _YEARS), (), _RENEWAL
    ),
)
