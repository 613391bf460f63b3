"""Defines the `campaign` edition: its rules files, classes, feature flag and extra message."""

from dataclasses import replace

from pitch2board.game import campaign, messages
from pitch2board.game.campaign.display import CampaignScreen, CampaignText
from pitch2board.game.fog.edition import FOG
from pitch2board.sim.campaign.planning import back_up, explore
from pitch2board.sim.campaign.rules import CampaignRules
from pitch2board.sim.seat.state import Refusal
from pitch2board.vocabulary import Knowledge

messages.REFUSALS |= {Refusal.NO_SUCH_DRILL: "there is no such drill; name one of this season's"}

_RULES_FILE = FOG.rules_file.with_name("rules-campaign.toml")

CAMPAIGN = replace(
    FOG,
    name="campaign",
    rules_model=CampaignRules,
    rules_file=_RULES_FILE,
    base_rules_files=(*FOG.base_rules_files, FOG.rules_file, _RULES_FILE),
    sections=(*FOG.sections, "campaign"),
    switches=(*FOG.switches, "drills"),
    usual_knowledge=Knowledge.TOLD,
    calibration_file=FOG.calibration_file.with_name("reference-campaign.json"),
    action=campaign.CampaignAction,
    observation=campaign.CampaignObservation,
    arena_observation=campaign.CampaignArenaObservation,
    add_fields=campaign.add_fields,
    briefing_file=FOG.briefing_file.with_name("campaign-briefing.md.jinja"),
    text=CampaignText,
    screen=CampaignScreen,
    tensor_keys=(*FOG.tensor_keys, "qualities", "drills", "calendar"),
    scripts=(*FOG.scripts, "planner"),
    scoring_entries=(explore, back_up),
)
