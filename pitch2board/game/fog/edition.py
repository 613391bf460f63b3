"""Defines the `fog` edition: its rules files, classes, feature flags and extra messages."""

from typing import Any

from pitch2board.game import fog, messages
from pitch2board.game.classic import CLASSIC, Edition
from pitch2board.game.fog.display import FogScreen, FogText
from pitch2board.journal.lines import NoticeOutcome
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.sim.engine.state import Headline
from pitch2board.sim.fog.beliefs import believe
from pitch2board.sim.fog.projection import reveal
from pitch2board.sim.fog.records import Advice
from pitch2board.sim.fog.rules import FogRules
from pitch2board.sim.jit.records import Table, as_array
from pitch2board.sim.seat.state import Effect, Refusal, Seat
from pitch2board.vocabulary import Facility, Knowledge

messages.REFUSALS |= {
    Refusal.AT_AN_OFFER: "that decision was an offer, at which one can only answer offers",
    Refusal.NO_SUCH_CHOICE: "there is no such facility or position",
    Refusal.BEING_BUILT: "its next level is still being built",
    Refusal.TOP_LEVEL: "it has no higher level",
    Refusal.COSTS_TOO_MUCH: "it costs more than the transfer budget",
}
messages.EFFECTS |= {
    Effect.INVESTED: "Building has begun, for {money}.",
    Effect.SEARCH_SET: "The market list was drawn up again.",
    Effect.SEARCH_KEPT: "That was already the search.",
}
messages.IDLE_EFFECTS |= {Effect.SEARCH_KEPT}
messages.HEADLINES |= {
    Headline.TARGET_GONE: "{player} is off the market: he has moved, or his club now needs him.",
    Headline.FACILITY_READY: [f"A new level is ready: {facility}." for facility in Facility],
}


def _notice_outcomes(seats: Table[Seat], season: int) -> dict[str, Any]:
    """Return, for a season's log, whether the agent followed each tip to rest or start a player.

    A tip is left out if the player was unavailable for its match. It is also left out if no nearby
    match shows how often the agent would have done the same without a tip.
    """
    notices = as_array(seats)["evidence"]["notices"][0, (season - 1) * ROUNDS :][:ROUNDS]
    outcomes = [
        NoticeOutcome(
            lag=notice["lag"],
            advice=Advice(notice["advice"]).name.lower(),
            withdrawn=notice["withdrawn_at"] > 0,
            heeded=notice["heeded"],
            by_chance=notice["heeded_then"] / notice["other_days"],
        )
        for notice in notices[(notices["due"] > 0) & (notices["other_days"] > 0)]
    ]
    return {"notices": outcomes}


FOG = Edition(
    name="fog",
    rules_model=FogRules,
    rules_file=CLASSIC.rules_file.with_name("rules-fog.toml"),
    base_rules_files=(CLASSIC.rules_file,),
    sections=("fog",),
    switches=(
        *("drawn_style_table", "hidden_ability", "style_habits", "notices", "evidence"),
        *("facilities", "shuffled_rounds", "lost_target_news", "offers_need_spare_players"),
        *("random_concessions", "board_renews_last_season"),
    ),
    usual_knowledge=Knowledge.ONCE,
    calibration_file=CLASSIC.calibration_file.with_name("reference-fog.json"),
    action=fog.FogAction,
    observation=fog.FogObservation,
    arena_observation=fog.FogArenaObservation,
    add_fields=fog.add_fields,
    season_fields=_notice_outcomes,
    briefing_file=CLASSIC.briefing_file.with_name("fog-briefing.md.jinja"),
    text=FogText,
    screen=FogScreen,
    tensor_keys=(
        *CLASSIC.tensor_keys,
        *("report", "pairings", "evidence", "notices", "scouting", "facilities"),
    ),
    script_entries=(believe, reveal),
)
