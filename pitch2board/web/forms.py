"""Parses a submitted HTML form into an action. A mistake costs the person no decision."""

from urllib.parse import parse_qs

from starlette.exceptions import HTTPException
from starlette.requests import Request

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import Formation, PlayStyle
from pitch2board.engine.football import ELEVEN
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.messages import FOR_PEOPLE
from pitch2board.game.observation import Observation
from pitch2board.referee.referee import Referee
from pitch2board.screens.choices import Draft, typed_action
from pitch2board.text.replies import UnreadableError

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


def draft_in(form: Form, seen: Observation) -> Draft:
    players = Draft.of(seen).players if seen.live_match else form.get("player_ids", [])
    style, formation = field(form, "play_style"), field(form, "formation")
    return Draft(players, PlayStyle.parse(style), Formation.parse(formation))


def legal_action(form: Form, referee: Referee) -> Action:
    """Return the form's action. Raises `InputError` with the reason if the game would reject it."""
    try:
        action = _action(form, referee)
    except UnreadableError as error:
        raise InputError(str(error)) from None
    if refusal := referee.episode.refusal_of(action, FOR_PEOPLE):
        raise InputError(refusal)
    return action


def _action(form: Form, referee: Referee) -> Action:
    name, seen = field(form, "action"), referee.observation
    if name == "Wait":
        return CONTINUE
    if name != "Plan":
        return typed_action({key: field(form, key) for key in form}, referee.episode.edition.action)
    draft = draft_in(form, seen)
    if (count := len(draft.players)) > ELEVEN:
        raise InputError(f"you have picked {count}, and a line-up has at most {ELEVEN}")
    return draft.action(seen)
