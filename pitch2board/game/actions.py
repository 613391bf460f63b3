"""The table of verbs, the action that is made from it, and the compiled command."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pitch2board.basics.errors import unknown
from pitch2board.basics.vocabulary import POSITIONS, Choice, Facility, Formation, PlayStyle, Tier
from pitch2board.engine.football import ELEVEN
from pitch2board.engine.records import Table, from_bytes
from pitch2board.engine.unpacking import unpack
from pitch2board.game.core.seat import UNCHANGED, Command, Game, Seat
from pitch2board.game.core.verbs import Verb, When
from pitch2board.game.names import number_of, offer_id, player_id

Id = Annotated[str, Field(max_length=64)]
Amount = Annotated[int, Field(strict=True, ge=-(10**15), le=10**15)]


class ActionName(Choice):
    CONTINUE = "Continue"
    SET_LINEUP = "SetLineup"
    SET_TACTICS = "SetTactics"
    SET_MATCH_PLAN = "SetMatchPlan"
    SUBSTITUTE = "Substitute"
    MATCH_TACTICS = "MatchTactics"
    SCOUT = "Scout"
    MAKE_BID = "MakeBid"
    ACCEPT_OFFER = "AcceptOffer"
    REJECT_OFFER = "RejectOffer"
    COUNTER_OFFER = "CounterOffer"
    LIST_PLAYER = "ListPlayer"
    RENEW_CONTRACT = "RenewContract"


@dataclass(frozen=True)
class VerbRow:
    name: str
    code: int
    tier: Tier
    """The narrowest that has it."""
    when: When
    needs: tuple[str, ...] = ()
    may_have: tuple[str, ...] = ()
    effect: Callable[[Game, Any], None] | None = None
    """Gets the game and the rules. It is for trying a verb out before it has a kernel."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.needs + self.may_have


_COACH, _RECRUITER, _MANAGER = Tier
_LIVE, _OUTSIDE = When.IN_A_MATCH, When.OUTSIDE_A_MATCH
_PLAYER, _OFFER = ("player_id",), ("player_id", "offer_id")
_ELEVEN, _STYLE, _SHAPE = ("player_ids",), ("play_style",), ("formation",)
CLASSIC_VERBS = (
    VerbRow("Continue", Verb.CONTINUE, _COACH, When.ALWAYS),
    VerbRow("SetLineup", Verb.SET_LINEUP, _COACH, _OUTSIDE, _ELEVEN),
    VerbRow("SetTactics", Verb.SET_TACTICS, _COACH, _OUTSIDE, _STYLE, _SHAPE),
    VerbRow("SetMatchPlan", Verb.SET_MATCH_PLAN, _COACH, _OUTSIDE, _ELEVEN + _STYLE, _SHAPE),
    VerbRow("Substitute", Verb.SUBSTITUTE, _COACH, _LIVE, ("player_out_id", "player_in_id")),
    VerbRow("MatchTactics", Verb.MATCH_TACTICS, _COACH, _LIVE, (), _STYLE + _SHAPE),
    VerbRow("Scout", Verb.SCOUT, _RECRUITER, _OUTSIDE, _PLAYER),
    VerbRow("MakeBid", Verb.MAKE_BID, _RECRUITER, _OUTSIDE, (*_PLAYER, "fee")),
    VerbRow("AcceptOffer", Verb.ACCEPT_OFFER, _MANAGER, _OUTSIDE, _OFFER),
    VerbRow("RejectOffer", Verb.REJECT_OFFER, _MANAGER, _OUTSIDE, _OFFER),
    VerbRow("CounterOffer", Verb.COUNTER_OFFER, _MANAGER, _OUTSIDE, (*_OFFER, "fee")),
    VerbRow("ListPlayer", Verb.LIST_PLAYER, _MANAGER, _OUTSIDE, _PLAYER),
    VerbRow("RenewContract", Verb.RENEW_CONTRACT, _MANAGER, _OUTSIDE, (*_PLAYER, "years")),
)
STYLES, FORMATIONS, FACILITIES = tuple(PlayStyle), tuple(Formation), tuple(Facility)
SEARCHES = ("any", *POSITIONS)


def by_name(*rows: VerbRow) -> dict[str, VerbRow]:
    return {row.name: row for row in rows}


class Params(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    player_ids: Annotated[list[Id], Field(max_length=100)] | None = None
    play_style: PlayStyle | None = None
    formation: Formation | None = None
    player_out_id: Id | None = None
    player_in_id: Id | None = None
    player_id: Id | None = None
    offer_id: Id | None = None
    fee: Amount | None = None
    years: Amount | None = None

    @property
    def amount(self) -> int:
        """As a command has it."""
        return self.fee or self.years or 0


_NO_PARAMS = Params()


class Action(BaseModel):
    """`{"action": NAME, "params": {...}}`. Being well-formed does not make it allowed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # Another edition's subclass has more verbs, and so `action: str`.
    verbs: ClassVar[dict[str, VerbRow]] = by_name(*CLASSIC_VERBS)
    parameters: ClassVar[tuple[str, ...]] = tuple(Params.model_fields)

    action: ActionName
    params: Params | None = None

    @model_validator(mode="before")
    @classmethod
    def _knows_its_parameters(cls, given: Any) -> Any:
        params = given.get("params") if isinstance(given, dict) else None
        for name in params if isinstance(params, dict) else ():
            if name not in cls.parameters:
                raise unknown("parameter", name, cls.parameters)
        return given

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        if (verb := self.verbs.get(self.action)) is None:
            raise unknown("action name", self.action, self.verbs)
        needed, optional = verb.needs, verb.may_have
        given = [
            name for name, value in vars(self.params or _NO_PARAMS).items() if value is not None
        ]
        if missing := [name for name in needed if name not in given]:
            raise ValueError(f"{self.action} needs {' and '.join(missing)} in params")
        if extra := [name for name in given if name not in needed + optional]:
            raise ValueError(f"{self.action} does not take {' or '.join(extra)}")
        if optional and not given:
            raise ValueError(f"{self.action} needs {' or '.join(optional)} in params")
        return self

    @classmethod
    def of(cls, given: object) -> "Action":
        """Validated. An action of another edition will do, if this one has its verb."""
        if isinstance(given, Action):
            return given if given.action in cls.verbs else cls.model_validate(given.as_dict())
        return cls.model_validate(given)

    @classmethod
    def verb_coded(cls, code: int) -> VerbRow:
        return next(verb for verb in cls.verbs.values() if verb.code == code)

    @classmethod
    def hand_verbs_to(cls, seat: Seat) -> None:
        """Those of its tier, for the kernels."""
        for verb in cls.verbs.values():
            seat.verbs[verb.code] = verb.when if verb.tier.code <= seat.tier else When.NEVER

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


CONTINUE = Action(action=ActionName.CONTINUE)


def to_command(action: Action) -> Table[Command]:
    """An id that is not one becomes NOBODY, which the check then refuses."""
    params = action.params or _NO_PARAMS
    named = [number_of(identifier, "P") for identifier in params.player_ids or []]
    offer, entering = params.offer_id, params.player_in_id or ""
    # In the order of `Command`: numpy sets a record's fields one by one ten times slower.
    fields = [
        action.verbs[action.action].code,
        number_of(params.player_id or params.player_out_id or "", "P"),
        number_of(entering, "P") if offer is None else number_of(offer, "O"),
        params.amount,
        params.play_style.code if params.play_style else UNCHANGED,
        params.formation.code if params.formation else UNCHANGED,
        len(named),
        *(named + [0] * ELEVEN)[:ELEVEN],
    ]
    return from_bytes(Command, bytearray(array("q", fields)))


def to_action(commands: Table[Command], model: type[Action] = Action) -> Action:
    command = unpack(commands)
    verb = model.verb_coded(command.verb)
    values = {
        "player_ids": [player_id(number) for number in command.players[: command.count]],
        "play_style": None if command.style == UNCHANGED else STYLES[command.style],
        "formation": None if command.formation == UNCHANGED else FORMATIONS[command.formation],
        "player_out_id": player_id(command.player),
        "player_in_id": player_id(command.other),
        "player_id": player_id(command.player),
        "offer_id": offer_id(command.other),
        "fee": command.amount,
        "years": command.amount,
    }
    choices = {"facility": FACILITIES, "position": SEARCHES}
    params = {k: choices[k][command.amount] if k in choices else values[k] for k in verb.parameters}
    return model.model_validate({"action": verb.name, "params": params or None})
