"""Renders an observation for a person: as text, or as an image of the pitch, line-up and table."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from pitch2board.envs.options import RenderMode
from pitch2board.game.observation import MatchPlayer, Observation, SquadPlayer
from pitch2board.game.text.prompts import render

_WIDTH, _HEIGHT = 768, 544  # multiples of 16, as video encoders like
_LEFT, _TOP, _RIGHT, _BOTTOM = 16, 64, 448, 528
_PAPER, _INK, _FAINT, _CHALK = "#14201a", "#f2f5f0", "#9fb3a6", "#cfe3d2"
_GRASS = ("#2e7d46", "#2a7441")
_FRESH, _WEARY, _SPENT = "#8fe388", "#ffd166", "#ff6b5e"
# For each position: how far up the pitch it stands, as a share of the length, and how far apart
# its players are, as a share of the width.
_PLACES = {
    "GK": (0.09, 0.0),
    "CB": (0.26, 0.22),
    "FB": (0.36, 0.78),
    "DM": (0.43, 0.26),
    "CM": (0.585, 0.34),
    "AM": (0.73, 0.0),
    "WG": (0.75, 0.76),
    "ST": (0.89, 0.28),
}


def rendered(seen: Observation, mode: str | None) -> str | NDArray[np.uint8] | None:
    if mode != RenderMode.RGB_ARRAY:
        return render(seen) if mode else None
    image = Image.new("RGB", (_WIDTH, _HEIGHT), _PAPER)
    pen = ImageDraw.Draw(image)
    _heading(pen, seen)
    _pitch(pen)
    _line_up(pen, seen)
    _table(pen, seen)
    return np.array(image)


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)


def _heading(pen: ImageDraw.ImageDraw, seen: Observation) -> None:
    plan, live = seen.live_match or seen.standing_plan, seen.live_match
    title = f"{seen.team_name}   {plan.formation}, {plan.play_style}"
    match = f"Next: {seen.next_fixture}" if seen.next_fixture else "The season is over"
    if live and seen.opponent:
        match = f"{live.minute}'   {live.goals_for}-{live.goals_against}   {seen.opponent.team}"
    pen.text((_LEFT, 10), title, _INK, _font(20))
    pen.text((_LEFT, 38), f"{seen.date}   {match}", _FAINT, _font(14))


def _pitch(pen: ImageDraw.ImageDraw) -> None:
    middle, half_way, stripe = (_LEFT + _RIGHT) / 2, (_TOP + _BOTTOM) / 2, (_BOTTOM - _TOP) / 8
    for band in range(8):
        top = _TOP + band * stripe
        pen.rectangle((_LEFT, top, _RIGHT, top + stripe), _GRASS[band % 2])
    pen.rectangle((_LEFT, _TOP, _RIGHT, _BOTTOM), outline=_CHALK)
    pen.line((_LEFT, half_way, _RIGHT, half_way), _CHALK)
    pen.circle((middle, half_way), 46, outline=_CHALK)
    pen.rectangle((middle - 110, _TOP, middle + 110, _TOP + 70), outline=_CHALK)
    pen.rectangle((middle - 110, _BOTTOM - 70, middle + 110, _BOTTOM), outline=_CHALK)


def _line_up(pen: ImageDraw.ImageDraw, seen: Observation) -> None:
    """Draw each of the eleven as his overall rating, inside a ring that shows his condition."""
    by_place: dict[str | None, list[MatchPlayer | SquadPlayer]] = defaultdict(list)
    for playing in seen.live_match.field if seen.live_match else []:
        by_place[playing.playing_as].append(playing)
    for member in [] if seen.live_match else seen.squad:
        by_place[member.starts_as].append(member)
    for position, (advance, spacing) in _PLACES.items():
        players = by_place[position]
        for index, player in enumerate(players):
            x = _LEFT + (_RIGHT - _LEFT) * (0.5 + spacing * (index - (len(players) - 1) / 2))
            y = _BOTTOM - (_BOTTOM - _TOP) * advance
            condition = player.condition
            colour = _FRESH if condition >= 85 else _WEARY if condition >= 72 else _SPENT
            pen.circle((x, y), 18, _PAPER)
            pen.arc((x - 18, y - 18, x + 18, y + 18), -90, 3.6 * condition - 90, colour, 3)
            pen.text((x, y), str(player.ovr), _INK, _font(15), "mm")
            pen.text((x, y + 28), player.name, _INK, _font(12), "mm")


def _table(pen: ImageDraw.ImageDraw, seen: Observation) -> None:
    rows: list[tuple[object, ...]] = [("", f"Division {seen.division}", "P", "GD", "Pts")]
    for entry in seen.table:
        difference = f"{entry.goals_for - entry.goals_against:+}"
        rows.append((entry.position, entry.team, entry.played, difference, entry.points))
    for line, row in enumerate(rows):
        y = _TOP + 10 + 22 * line
        if row[1] == seen.team_name:
            pen.rectangle((_RIGHT + 12, y - 10, _WIDTH - 12, y + 10), _GRASS[0])
        for x, anchor, text in zip((482, 492, 676, 714, 750), "rlrrr", row, strict=True):
            pen.text((x, y), str(text), _INK if line else _FAINT, _font(13), f"{anchor}m")
