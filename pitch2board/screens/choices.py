"""Turning a person's choices into an action. A mistake is refused here, and costs no decision."""

from dataclasses import dataclass
from typing import Any, Self

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import Formation, PlayStyle
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.observation import Observation
from pitch2board.text.player_notes import by_position
from pitch2board.text.replies import read_object


@dataclass
class Draft:
    """The players, style and formation that a person has chosen but not yet submitted."""

    players: list[str]
    style: PlayStyle
    formation: Formation

    @classmethod
    def of(cls, seen: Observation) -> Self:
        """Return a draft equal to the current plan, so that submitting it would change nothing."""
        plan = seen.live_match or seen.standing_plan
        starters = [player.id for player in by_position(seen.squad) if player.starts_as]
        return cls(starters, plan.play_style, plan.formation)

    def action(self, seen: Observation) -> Action:
        standing = Draft.of(seen)
        tactics: dict[str, Any] = {"play_style": self.style, "formation": self.formation}
        if set(self.players) != set(standing.players):
            return read_object({"action": "SetMatchPlan", "player_ids": self.players} | tactics)
        if (self.style, self.formation) == (standing.style, standing.formation):
            return CONTINUE
        return read_object(
            {"action": "MatchTactics" if seen.live_match else "SetTactics"} | tactics
        )


def typed_action(fields: dict[str, str], model: type[Action]) -> Action:
    """Parse an action from the verb's name and the parameters that a person typed.

    A fee of under four digits raises `InputError`, since the person probably meant millions.
    """
    if (fee := fields.get("fee", "")).isdecimal() and len(fee) < 4:
        raise InputError(f"a fee is in euros; for millions, type {fee}m")
    return read_object(fields, model)
