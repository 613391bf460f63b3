"""The site for a study: people join by name, and each is dealt games of a track."""

import asyncio
import hashlib
from contextlib import suppress
from dataclasses import replace

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pitch2board.analysis.runs import HUMANS
from pitch2board.basics.errors import InputError
from pitch2board.basics.listening import new_token
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import AgentCard
from pitch2board.planning.strays import refuse_strays
from pitch2board.planning.tracks import Track
from pitch2board.running.solo import Venue
from pitch2board.web.design import Design
from pitch2board.web.forms import field, form_of
from pitch2board.web.games import Games
from pitch2board.web.pages import page, redirect
from pitch2board.web.participants import LONGEST_NAME, Participant, Register
from pitch2board.web.playing import GameSite, Visitor

# A participant's cookie has this name and their tag, so people and studies can share a browser.
_COOKIE = "p2b_player"
_KEY_DIGITS = len(new_token())
_A_YEAR = 365 * 24 * 3600  # seconds
_PATIENCE_SECONDS = 1  # for a command such as `evaluate`, which holds the run's lock for long


class Study(GameSite):
    """Each participant plays `each` of the track's worlds, or all of them if `each` is None."""

    def __init__(self, venue: Venue, track: Track, each: int | None) -> None:
        """Set up the study's run folder, so that bad settings are refused before anyone joins."""
        plan = venue.plan_for(track)
        self._design = Design.of([episode.spec for episode in plan.manifest.episodes], each)
        self._register = Register(venue.out)
        nothing_yet = plan.manifest.model_copy(update={"episodes": []})
        with plan.folder.claimed():
            refuse_strays(replace(plan, manifest=nothing_yet))
            begun = plan.folder.extended_by(nothing_yet).episodes
            labels = {_card_of(one).label for one in self._register.everyone}
            self._design.keep(venue.out, [e.spec for e in begun if e.agent in labels], bool(labels))
            plan.folder.extend(nothing_yet)
        self._venue = replace(venue, patience=_PATIENCE_SECONDS)
        self._playing, self._opening = dict[int, Games](), asyncio.Lock()

    def _known_to(self, request: Request) -> list[tuple[Participant, str]]:
        """Return the participants who have played in this browser, with their keys."""
        keys = (key for name, key in request.cookies.items() if name.startswith(_COOKIE))
        return [(who, key) for key in keys if (who := self._register.holder_of(key))]

    def visitor_of(self, request: Request) -> Visitor | None:
        """Return the participant whom the address names. A cookie alone may be someone else's."""
        wanted = request.query_params.get("who")
        held = [(who, key) for who, key in self._known_to(request) if who.tag == wanted]
        if not held:
            return None
        who, key = held[0]
        if who.number not in self._playing:
            card, run = _card_of(who), RunFolder(self._venue.out).read_manifest()
            begun = [episode.spec for episode in run.episodes if episode.agent == card.label]
            specs = self._design.dealt_to(who.number, begun)
            self._playing[who.number] = Games(self._venue, card, specs)
        return Visitor(self._playing[who.number], who.name, who.tag, key)

    def admits(self, request: Request) -> bool:
        keys = (request.url.path.removeprefix("/return/"), *request.cookies.values())
        return any(map(self._register.holder_of, keys))

    def routes(self) -> list[Route]:
        own = [
            Route("/join", self._join, methods=["GET", "POST"]),
            Route("/return/{key}", self._return),
        ]
        return super().routes() + own

    def close(self) -> None:
        for games in self._playing.values():
            with suppress(OSError):
                games.close()

    async def _join(self, request: Request) -> Response:
        """Show the form for joining the study, or enrol the participant who submitted it.

        The new key is a hash of the name and a secret in the form, so a double click enrols one
        person once, and a form that is used again under another name enrols a second person.
        """
        form, refusal = await form_of(request), None
        if len(key := field(form, "key")) == _KEY_DIGITS and key.isascii() and key.isalnum():
            key = hashlib.sha256((key + field(form, "name")).encode()).hexdigest()[:_KEY_DIGITS]
            try:
                if not self._register.holder_of(key):
                    self._register.enrol(field(form, "name"), key)
                return self._admitted(request, key)
            except InputError as error:
                refusal = str(error)
        facts = {"key": new_token(), "count": self._design.games, "longest": LONGEST_NAME}
        facts["known"] = [who for who, _ in self._known_to(request)]
        return page(request, "join", 422 if refusal else 200, refusal=refusal, **facts)

    async def _return(self, request: Request) -> Response:
        return self._admitted(request, request.path_params["key"])

    def _admitted(self, request: Request, key: str) -> Response:
        if (who := self._register.holder_of(key)) is None:
            raise HTTPException(404, "That link is not a participant's.")
        response = redirect(request, f"?who={who.tag}")
        request.scope["access"].remember(response, f"{_COOKIE}_{who.tag}", key, _A_YEAR)
        return response


def _card_of(who: Participant) -> AgentCard:
    identity = {"front": "web", "among": HUMANS}
    return AgentCard(label=f"human:{who.name}", kind="person", identity=identity)
