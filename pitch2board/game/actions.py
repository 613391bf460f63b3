"""Actions as agents write them, and their conversion to and from the kernels' integer commands."""

from array import array
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pitch2board.basics.errors import unknown
from pitch2board.basics.vocabulary import Choice, Formation, PlayStyle
from pitch2board.engine.football import ELEVEN, NOBODY
from pitch2board.game.core.seat import UNCHANGED, Command, Seat
from pitch2board.game.core.verbs import When
from pitch2board.game.verb_table import CLASSIC_VERBS, VerbRow, by_name
from pitch2board.jit.records import Table, from_bytes
from pitch2board.jit.unpacking import unpack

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


_NO_PARAMS = Params()


class Action(BaseModel):
    """`{"action": NAME, "params": {...}}`. Being well-formed does not make it allowed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # Another edition's subclass adds verbs, so it redeclares `action` as a `str`.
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
        needed, optional = ([each.name for each in part] for part in (verb.needs, verb.may_have))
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
        """Validate `given` and return it as an action.

        An `Action` from another edition is accepted if this edition has its verb.
        """
        if isinstance(given, Action):
            return given if given.action in cls.verbs else cls.model_validate(given.as_dict())
        return cls.model_validate(given)

    @classmethod
    def stored(cls, fields: dict[str, Any] | None) -> "Action | None":
        """Return the action that a journal holds. None stands for a reply that held no action."""
        return None if fields is None else cls.model_validate(fields)

    @classmethod
    def verb_coded(cls, code: int) -> VerbRow:
        return next(verb for verb in cls.verbs.values() if verb.code == code)

    @classmethod
    def hand_verbs_to(cls, seat: Seat) -> None:
        """Write into `seat.verbs` when each verb may be used: never, if the tier lacks it."""
        for verb in cls.verbs.values():
            seat.verbs[verb.code] = verb.when if verb.tier.code <= seat.tier else When.NEVER

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


CONTINUE = Action(action=ActionName.CONTINUE)
# The fields of `Command` before its list of players, in their order.
_BLANK_COMMAND = {"verb": 0, "player": NOBODY, "other": NOBODY, "amount": 0}
_BLANK_COMMAND |= {"style": UNCHANGED, "formation": UNCHANGED}


def to_command(action: Action) -> Table[Command]:
    """Convert an action to the integer command that kernels read.

    A malformed id becomes NOBODY, which the legality check then rejects.
    """
    verb, named = action.verbs[action.action], []
    fields = _BLANK_COMMAND | {"verb": verb.code}
    for name, parameter in verb.parameters.items():
        if (value := getattr(action.params, name)) is None:
            continue
        if parameter.field == "players":
            named = list(map(parameter.encode, value))
        else:
            fields[parameter.field] = parameter.encode(value)
    # Packed as bytes, since numpy sets a record's fields one by one ten times slower.
    numbers = [*fields.values(), len(named), *(named + [0] * ELEVEN)[:ELEVEN]]
    return from_bytes(Command, bytearray(array("q", numbers)))


def to_action(commands: Table[Command], model: type[Action] = Action) -> Action:
    command = unpack(commands)
    verb, params = model.verb_coded(command.verb), {}
    for name, parameter in verb.parameters.items():
        number = getattr(command, parameter.field)
        if parameter.field == "players":
            params[name] = list(map(parameter.decode, number[: command.count]))
        elif not (parameter.choices and number == UNCHANGED):
            params[name] = parameter.decode(number)
    return model.model_validate({"action": verb.name, "params": params or None})
