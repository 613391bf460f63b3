"""From a form to an action. Nothing here costs a decision."""

import re
from urllib.parse import parse_qs

from starlette.exceptions import HTTPException
from starlette.requests import Request

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import Formation, PlayStyle
from pitch2board.engine.football import ELEVEN
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.referee.referee import Referee
from pitch2board.terminal.commands import Draft
from pitch2board.text.replies import UnreadableError, read_object

Form = dict[str, list[str]]
_LARGEST_FORM = 16_000  # bytes


async def form_of(request: Request) -> Form:
    body = b""
    async for part in request.stream():
        if len(body := body + part) > _LARGEST_FORM:
            raise HTTPException(413, "That form is too large.")
    return parse_qs(body.decode(errors="replace"))


def field(form: Form, name: str) -> str:
    return form.get(name, [""])[-1].strip()


def legal_action(form: Form, referee: Referee) -> Action:
    """Or an `InputError` that says why not."""
    seen = referee.observation
    try:
        action = _action(form, referee)
    except UnreadableError as error:
        raise InputError(str(error)) from None
    if refusal := referee.episode.refusal_of(action):
        names = {p.id: p.name for p in seen.squad} | {
            p.player_id: p.player_name for p in seen.market
        }
        reason = refusal.partition("; use an id")[0]
        raise InputError(re.sub(r"P\d+", lambda found: names.get(found[0], found[0]), reason))
    return action


def _action(form: Form, referee: Referee) -> Action:
    name, seen = field(form, "action"), referee.observation
    if name == "Wait":
        return CONTINUE
    if name == "Plan":
        players = Draft.of(seen).players if seen.live_match else form.get("player_ids", [])
        if len(players) > ELEVEN:
            raise InputError(f"you have picked {len(players)}, and a line-up has at most {ELEVEN}")
        style, shape = (
            PlayStyle.parse(field(form, "play_style")),
            Formation.parse(field(form, "formation")),
        )
        return Draft(players, style, shape).action(seen)
    if (
        (fee := field(form, "fee")).isdecimal()
        and len(fee) < 4
        and name in ("MakeBid", "CounterOffer")
    ):
        raise InputError(f"a fee is in euros; for millions, type {fee}m")
    return read_object({key: field(form, key) for key in form}, referee.episode.edition.action)
