"""The enums and constants that every layer of the package shares."""

from collections.abc import Collection
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

from pitch2board.inputs import unknown


def squash(name: str) -> str:
    """Lower-case `name` and drop its separators, so that `High press` matches `HighPress`."""
    return "".join(letter for letter in name.lower() if letter.isalnum())


def choice_among(what: str, given: object, names: Collection[str]) -> str:
    wanted = squash(str(given))
    for name in names:
        if squash(name) == wanted:
            return name
    raise unknown(what, given, map(str, names))


class Choice(StrEnum):
    """A string enum whose members also have integer codes, by position, for the compiled code."""

    @classmethod
    def parse(cls, given: object) -> Self:
        if isinstance(given, str) and given in cls._value2member_map_:
            return cls(given)
        what = "".join(f" {c.lower()}" if c.isupper() else c for c in cls.__name__).strip()
        return cls(choice_among(what, given, list(cls)))

    @cached_property
    def code(self) -> int:
        return list(type(self)).index(self)


class Tier(Choice):
    COACH = "coach"
    RECRUITER = "recruiter"
    MANAGER = "manager"


class Control(Choice):
    PREMATCH = "prematch"
    INMATCH = "inmatch"


class Scenario(Choice):
    CRISIS = "crisis"
    MONEYBALL = "moneyball"
    REBUILD = "rebuild"
    TITLE = "title"


class WorldSize(Choice):
    COMPACT = "compact"
    MEDIUM = "medium"

    @property
    def nations(self) -> int:
        return 1 if self is WorldSize.COMPACT else 3


class DecisionKind(Choice):
    MATCHDAY = "matchday"
    IN_MATCH = "in_match"
    OFFER = "offer"
    CONTRACT = "contract"
    MARKET = "market"


MATCH_KINDS = (DecisionKind.MATCHDAY, DecisionKind.IN_MATCH)


class Outcome(Choice):
    ACTED = "acted"
    SKIPPED = "skipped"
    REJECTED = "rejected"
    UNREADABLE = "unreadable"


class Cause(Choice):
    """A category, such as line-ups or sales, to which points won or lost are attributed."""

    LINEUPS = "lineups"
    TACTICS = "tactics"
    IN_MATCH = "in_match"
    SIGNINGS = "signings"
    SALES = "sales"
    CONTRACTS = "contracts"
    DIVISION = "division"
    INVESTMENT = "investment"
    UNSPENT = "unspent"
    DRILLS = "drills"


class Knowledge(Choice):
    """How much the agent is shown in `fog`, the edition of the game that hides players' abilities.

    `once` shows each match report and piece of advice one time. `kept` also shows running totals
    and all advice that still applies. `told` also shows the hidden true values.
    """

    TOLD = "told"
    KEPT = "kept"
    ONCE = "once"


class Facility(Choice):
    ACADEMY = "academy"
    MEDICAL = "medical"
    TRAINING = "training"


class ObservationFormat(Choice):
    TEXT = "text"
    JSON = "json"


class PlayStyle(Choice):
    BALANCED = "Balanced"
    ATTACKING = "Attacking"
    DEFENSIVE = "Defensive"
    POSSESSION = "Possession"
    COUNTER = "Counter"
    HIGH_PRESS = "HighPress"


class Formation(Choice):
    F442 = "4-4-2"
    F433 = "4-3-3"
    F4231 = "4-2-3-1"
    F451 = "4-5-1"
    F352 = "3-5-2"
    F532 = "5-3-2"


POSITIONS = ("GK", "CB", "FB", "DM", "CM", "AM", "WG", "ST")
GROUPS = ("Goalkeeper", "Defender", "Midfielder", "Forward")
ATTRIBUTES = (
    *("pace", "stamina", "passing", "dribbling"),
    *("shooting", "defending", "heading", "goalkeeping"),
)

DIVISION_SIZE = 20
MAX_SEASONS = 10
DEPTHS = (1, 2, 4, 8, 16, 38)  # matches ahead at which foresight is measured; the last is a season
MAX_CONCURRENCY = 1024  # episodes in play at once
MAX_SEED = 2**63 - 1
REFERENCE_POLICY = "greedy"
ARENA_REFERENCE = "all-greedy"  # the label of `greedy` in the leagues where it has every seat
FUTURES, MAX_FUTURES = 8, 4096  # rollouts to value one decision: the default, and the limit
DEFAULT_EDITION = "classic"


def is_relegated(division: Any, position: Any, going_down: int) -> Any:
    """Return whether a final position means relegation. Takes numbers, or columns of numbers."""
    return (division == 1) & (position > DIVISION_SIZE - going_down)
