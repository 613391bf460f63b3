"""The thirteen actions, and their translation to and from the compiled command."""

from array import array
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pitch2board.engine.football import ELEVEN
from pitch2board.engine.records import Table, from_bytes, unpack
from pitch2board.game.core.seat import UNCHANGED, Command
from pitch2board.game.names import number_of, offer_id, player_id
from pitch2board.settings.errors import unknown
from pitch2board.settings.vocabulary import Choice, Formation, PlayStyle

Id = Annotated[str, Field(max_length=64)]
Amount = Annotated[int, Field(strict=True, ge=-(10**15), le=10**15)]


class ActionName(Choice):
    """In the order of `Verb`."""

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


# For each action, the parameters that it needs and those that it may have.
PARAMETERS: dict[ActionName, tuple[tuple[str, ...], tuple[str, ...]]] = {
    ActionName.CONTINUE: ((), ()),
    ActionName.SET_LINEUP: (("player_ids",), ()),
    ActionName.SET_TACTICS: (("play_style",), ("formation",)),
    ActionName.SET_MATCH_PLAN: (("player_ids", "play_style"), ("formation",)),
    ActionName.SUBSTITUTE: (("player_out_id", "player_in_id"), ()),
    ActionName.MATCH_TACTICS: ((), ("play_style", "formation")),
    ActionName.SCOUT: (("player_id",), ()),
    ActionName.MAKE_BID: (("player_id", "fee"), ()),
    ActionName.ACCEPT_OFFER: (("player_id", "offer_id"), ()),
    ActionName.REJECT_OFFER: (("player_id", "offer_id"), ()),
    ActionName.COUNTER_OFFER: (("player_id", "offer_id", "fee"), ()),
    ActionName.LIST_PLAYER: (("player_id",), ()),
    ActionName.RENEW_CONTRACT: (("player_id", "years"), ()),
}

ACTION_NAMES, STYLES, FORMATIONS = tuple(ActionName), tuple(PlayStyle), tuple(Formation)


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


_PARAMETER_NAMES = tuple(Params.model_fields)


class Action(BaseModel):
    """`{"action": NAME, "params": {...}}`. Being well-formed does not make it allowed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    action: ActionName
    params: Params | None = None

    @model_validator(mode="before")
    @classmethod
    def _knows_its_parameters(cls, given: Any) -> Any:
        params = given.get("params") if isinstance(given, dict) else None
        for name in params if isinstance(params, dict) else ():
            if name not in _PARAMETER_NAMES:
                raise unknown("parameter", name, _PARAMETER_NAMES)
        return given

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        needed, optional = PARAMETERS[self.action]
        given = [name for name, value in self.params or () if value is not None]
        if missing := [name for name in needed if name not in given]:
            raise ValueError(f"{self.action} needs {' and '.join(missing)} in params")
        if extra := [name for name in given if name not in needed + optional]:
            raise ValueError(f"{self.action} does not take {' or '.join(extra)}")
        if optional and not given:
            raise ValueError(f"{self.action} needs {' or '.join(optional)} in params")
        return self

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


CONTINUE = Action(action=ActionName.CONTINUE)
_NO_PARAMS = Params()


def to_command(action: Action) -> Table[Command]:
    """An id that is not one becomes NOBODY, which the check then refuses."""
    params = action.params or _NO_PARAMS
    named = [number_of(identifier, "P") for identifier in params.player_ids or []]
    offer, entering = params.offer_id, params.player_in_id or ""
    # In the order of `Command`: numpy sets a record's fields one by one ten times slower.
    fields = [
        action.action.code,
        number_of(params.player_id or params.player_out_id or "", "P"),
        number_of(entering, "P") if offer is None else number_of(offer, "O"),
        params.fee or params.years or 0,
        params.play_style.code if params.play_style else UNCHANGED,
        params.formation.code if params.formation else UNCHANGED,
        len(named),
        *(named + [0] * ELEVEN)[:ELEVEN],
    ]
    return from_bytes(Command, bytearray(array("q", fields)))


def to_action(commands: Table[Command]) -> Action:
    command = unpack(commands)
    name = ACTION_NAMES[command.verb]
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
    needed, optional = PARAMETERS[name]
    params = {key: values[key] for key in needed + optional}
    return Action.model_validate({"action": name, "params": params or None})
