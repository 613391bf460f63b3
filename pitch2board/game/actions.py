"""The actions that an agent can take, and their encoding as integers for the compiled simulator."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pitch2board.game.names import number_of, offer_id, player_id
from pitch2board.inputs import unknown
from pitch2board.sim.engine.football import ELEVEN, NOBODY
from pitch2board.sim.jit.records import Table, from_bytes, unpack
from pitch2board.sim.seat.state import UNCHANGED, Command, Effect, Game, Seat, Verb, When
from pitch2board.vocabulary import Cause, Choice, Formation, PlayStyle, Tier

Id = Annotated[str, Field(max_length=64)]
Amount = Annotated[int, Field(strict=True, ge=-(10**15), le=10**15)]


class Parameter(NamedTuple):
    """One key of an action's `params`, and how its value becomes a number for compiled code."""

    name: str
    field: str
    """The `Command` field that stores the encoded value. `players` stores a list of numbers."""
    encode: Callable[[Any], int] = int
    decode: Callable[[int], Any] = int
    choices: Sequence[str] = ()
    omitted: int | None = None
    """The number that stands for no value, if the parameter may be left out."""
    read: Callable[[object], object] | None = None
    """Tidies a value as a model or a person wrote it, if `text.replies` does not know how."""
    offered: Callable[[Any], Sequence[str]] | None = None
    """Returns the choices, given an observation, if they are not always the same."""

    @property
    def word(self) -> str:
        """The parameter's short name in the terminal and the browser: "style" for `play_style`."""
        return self.name.removeprefix("play_")


def one_of(name: str, choices: Sequence[str], field: str = "amount") -> Parameter:
    """Return a parameter that takes one of `choices`, encoded as its index in `choices`."""
    return Parameter(name, field, choices.index, choices.__getitem__, choices, UNCHANGED)


def _player(name: str, field: str) -> Parameter:
    return Parameter(name, field, partial(number_of, prefix="P"), player_id)


class Consequence(NamedTuple):
    """The change to the club, such as a signing or a sale, that a successful action makes."""

    effect: Effect
    """The `Verdict.effect` which shows that the action succeeded."""
    cause: Cause
    """The heading, such as `sales`, under which reports count the points the action won or lost."""
    lasts: bool = True
    """Whether the change to the club is long-term. False if it fades within a few matches."""


@dataclass(frozen=True)
class VerbRow:
    """Defines one kind of action: its name, its parameters, and who may take it and when."""

    name: str
    code: int
    tier: Tier
    """The lowest tier that may use the verb, in the order Coach, Recruiter, Manager."""
    when: When
    needs: tuple[Parameter, ...] = ()
    may_have: tuple[Parameter, ...] = ()
    consequence: Consequence | None = None
    effect: Callable[[Game, Any], None] | None = None
    """For a verb with no compiled code, a function of the game and rules that carries it out."""
    command: tuple[str, str] | None = None
    """For a verb that an edition adds, its word in the terminal and its line of help there."""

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
    # Keys that make a reply unreadable if its verb does not take them. Others are ignored.
    never_dropped: ClassVar[tuple[str, ...]] = ()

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
        """Parse an action read from the episode's log. None (an unreadable answer) stays None."""
        return None if fields is None else cls.model_validate(fields)

    @classmethod
    def verb_coded(cls, code: int) -> VerbRow:
        return next(verb for verb in cls.verbs.values() if verb.code == code)

    @classmethod
    def hand_verbs_to(cls, seat: Seat) -> None:
        """Store in `seat`, an agent's state, when its role may use each action, if at all."""
        for verb in cls.verbs.values():
            seat.verbs[verb.code] = verb.when if verb.tier.code <= seat.tier else When.NEVER

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


CONTINUE = Action(action=ActionName.CONTINUE)
# The fields of `Command` before its list of players, in their order.
_BLANK_COMMAND: dict[str, Any] = {"verb": 0, "player": NOBODY, "other": NOBODY, "amount": 0}
_BLANK_COMMAND |= {"style": UNCHANGED, "formation": UNCHANGED, "drill": 0}


def to_command(action: Action) -> Table[Command]:
    """Encode an action as the record of integers that the compiled simulator reads.

    A malformed player or offer id is encoded as "nobody", so the simulator rejects the action.
    """
    verb, named = action.verbs[action.action], []
    fields = _BLANK_COMMAND | {"verb": verb.code}
    for name, parameter in verb.parameters.items():
        if (value := getattr(action.params, name)) is None:
            fields[parameter.field] = parameter.omitted
        elif parameter.field == "players":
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
        elif number != parameter.omitted:
            params[name] = parameter.decode(number)
    return model.model_validate({"action": verb.name, "params": params or None})
