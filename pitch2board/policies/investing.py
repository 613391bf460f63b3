"""How the expert chooses a facility to invest in, in the `fog` edition."""

from pitch2board.basics.vocabulary import Facility
from pitch2board.engine.football import ELEVEN
from pitch2board.game.core.view import View
from pitch2board.settings.fog_rules import FacilityRules

_SEASONS_TO_PAY = 2  # seasons that must remain after this one for an investment to pay off
_REGULARS = ELEVEN + 5
_MEDICAL_BONUS = 0.1  # the benefit of fewer injuries, counted as this share of the regulars


def facility_to_build(view: View, rules: FacilityRules, only: Facility | None) -> Facility | None:
    """Return the facility that would most help the regular players at next season's ages.

    If `only` is set, no other facility is considered. Returns None if the season has begun, too few
    seasons remain, a facility is being built, or no investment is allowed.
    """
    if view.seasons - view.season - 1 < _SEASONS_TO_PAY or view.rounds_played > 0:
        return None
    if any(site.days_left for site in view.fog.facilities):
        return None
    regulars = sorted(view.squad[: view.squad_count], key=lambda player: -player.ovr)[:_REGULARS]
    young = sum(player.age + 1 <= rules.growth_until_age for player in regulars) / len(regulars)
    old = sum(player.age + 1 >= rules.decline_from_age for player in regulars) / len(regulars)
    helps = {
        Facility.TRAINING: young * rules.growth,
        Facility.MEDICAL: (old + _MEDICAL_BONUS) * rules.decline_saved,
    }
    wanted = [only] if only else sorted(helps, key=lambda facility: -helps[facility])
    return next((f for f in wanted if view.fog.facilities[f.code].can_invest), None)
