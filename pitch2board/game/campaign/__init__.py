"""Actions and observations of `campaign`, the edition of the game in which planning pays.

It is `fog` with drills: before each match a drill shifts the team's qualities, and a calendar says
which levels will earn a bonus in each match to come.
"""

import dataclasses
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, Field

from pitch2board.game import actions, fog, observation
from pitch2board.game.actions import Parameter, VerbRow
from pitch2board.game.messages import Voice
from pitch2board.output import encodable
from pitch2board.sim.campaign.records import NEEDS_A_MATCH, change_of
from pitch2board.sim.engine.football import NOBODY
from pitch2board.sim.seat.state import Verb, sets_plan
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import squash

QUALITIES = ("pressing", "set_pieces", "shape", "tempo", "width", "marking", "counters")
# A name says nothing of what the drill does, since each season draws that.
DRILLS = (
    *("boxes", "circuit", "diamond", "funnel", "gates"),
    *("ladder", "maze", "rondo", "shadow", "waves"),
)
_LONGEST_NAME = 64


def _drill_code(name: str) -> int:
    return DRILLS.index(squash(name)) + 1 if squash(name) in DRILLS else NOBODY


def _read_drill(value: object) -> str | None:
    """Tidy a drill's name. An unknown one is kept, so that the game rejects it and says why."""
    name = encodable(str(value).strip())[:_LONGEST_NAME]
    return squash(name) if squash(name) in DRILLS else name or None


_DRILL = Parameter(
    *("drill", "drill", _drill_code, lambda code: DRILLS[code - 1]),
    omitted=0,
    read=_read_drill,
    offered=lambda seen: list(seen.preparation.drills),
)


def _with_drill(verb: VerbRow) -> VerbRow:
    if verb.code == Verb.SET_TACTICS:  # so that the drill can be changed by itself
        return dataclasses.replace(verb, needs=(), may_have=(*verb.parameters.values(), _DRILL))
    more = (_DRILL,) if sets_plan(verb.code) else ()
    return dataclasses.replace(verb, may_have=verb.may_have + more)


class CampaignParams(fog.FogParams):
    drill: Annotated[str, Field(max_length=_LONGEST_NAME)] | None = None


class CampaignAction(fog.FogAction):
    verbs = actions.by_name(*map(_with_drill, fog.FogAction.verbs.values()))
    parameters = tuple(CampaignParams.model_fields)
    never_dropped = ("drill",)

    params: CampaignParams | None = None


class CampaignPlan(observation.StandingPlan):
    drill: str


class Need(BaseModel):
    levels: dict[str, int]
    """The least level of each quality that the need names."""
    worth: float
    """The league points that meeting the need is expected to gain in its match."""


class CalendarMatch(BaseModel):
    match: int
    """The match's number in the season, from 1."""
    needs: list[Need]


class Preparation(BaseModel):
    levels: dict[str, int]
    limit: int
    drills: dict[str, dict[str, int]]
    """What each drill adds to each quality."""
    calendar: list[CalendarMatch]
    """The season's matches whose drill has yet to run."""
    last_worth: float
    """The worth of the need that was met in the season's latest match; 0 if none was."""
    season_worth: float
    """The worth of all the needs met this season."""


class CampaignObservation(fog.FogObservation):
    """What an agent is shown in `campaign`."""

    standing_plan: CampaignPlan
    preparation: Preparation


class CampaignArenaObservation(CampaignObservation, observation.ArenaObservation):
    """What an agent is shown in `campaign` when other agents play in its league."""


def add_fields(view: View, fields: fog.Fields, voice: Voice) -> None:
    """Add the `campaign` edition's observation fields to `fields`, reading them from `view`."""
    fog.add_fields(view, fields, voice)
    own = view.preparation
    drills, calendar = _season(own.quality_count, (*own.drills[: own.drill_count],), (*own.needs,))
    fields["standing_plan"]["drill"] = DRILLS[own.drill]
    fields["preparation"] = {
        "levels": _by_quality(own.levels, own.quality_count),
        "limit": own.limit,
        "drills": drills,
        "calendar": calendar[own.drilled :],
        "last_worth": own.met / 10,
        "season_worth": own.gained / 10,
    }


def _by_quality(packed: int, count: int) -> dict[str, int]:
    return {name: change_of(packed, quality) for quality, name in enumerate(QUALITIES[:count])}


@lru_cache(maxsize=256)
def _season(count: int, drills: Any, needs: Any) -> tuple[fog.Fields, list[fog.Fields]]:
    """Return a season's drills and its whole calendar, as fields that callers must not change."""
    rows = [
        {"levels": {name: x for name, x in _by_quality(need.levels, count).items() if x}}
        | {"worth": need.worth / 10}
        for need in needs
    ]
    calendar = [
        {"match": first // NEEDS_A_MATCH + 1, "needs": rows[first : first + NEEDS_A_MATCH]}
        for first in range(0, len(rows), NEEDS_A_MATCH)
    ]
    return {name: _by_quality(x, count) for name, x in zip(DRILLS, drills, strict=False)}, calendar
