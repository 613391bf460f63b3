"""The pages of `p2b play --web`. Handlers all run on the event loop, so moves never overlap."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from pitch2board.analysis.runs import HUMANS
from pitch2board.basics.errors import InputError
from pitch2board.basics.listening import new_token
from pitch2board.basics.vocabulary import Formation, PlayStyle
from pitch2board.game.core.verbs import Verb, sets_plan
from pitch2board.game.fog import SEARCHES
from pitch2board.journal.manifest import AgentCard
from pitch2board.planning.strays import refuse_strays
from pitch2board.planning.tracks import Track
from pitch2board.running.solo import Venue
from pitch2board.screens.choices import Draft
from pitch2board.screens.screen import board_goal, screen_of
from pitch2board.text.briefing import rules_text
from pitch2board.web.forms import Form, draft_in, field, form_of, legal_action
from pitch2board.web.games import Games
from pitch2board.web.pages import page
from pitch2board.web.participants import LONGEST_NAME, Register, balanced_order

_KEY = "p2b_player"
_KEY_DIGITS = len(new_token())
_A_YEAR = 365 * 24 * 3600  # seconds
_ACCOUNT_SECONDS = 20  # how long the final page waits for the person's account to be computed


class GameSite:
    """The site for a single game, which anyone who opens the page can play."""

    def __init__(self, games: Games) -> None:
        self._games = games

    def games_of(self, request: Request) -> Games | None:
        return self._games

    def routes(self) -> list[Route]:
        return [
            Route("/", self._show),
            Route("/", self._act, methods=["POST"]),
            Route("/rules", self._rules),
        ]

    def close(self) -> None:
        self._games.close()

    async def _show(self, request: Request) -> Response:
        if (games := self.games_of(request)) is None:
            return RedirectResponse("/join", 303)
        if not games.referee.done:
            return _decision(games, request, stale="stale" in request.query_params)
        account = games.account() if games.finished else None
        if account:
            await asyncio.wait([asyncio.wrap_future(account)], timeout=_ACCOUNT_SECONDS)
        rows = account.result() if account and account.done() else None
        results, seen = games.referee.episode.results, games.referee.observation
        return page("finish", games=games, seen=seen, results=results, accounts=rows)

    async def _act(self, request: Request) -> Response:
        form, games = await form_of(request), self.games_of(request)
        if games is None or field(form, "turn") != games.turn:
            return RedirectResponse("/?stale", 303)
        if games.referee.done:
            games.move_on()
            return RedirectResponse("/", 303)
        try:
            action = legal_action(form, games.referee)
        except InputError as error:
            return _decision(games, request, refusal=str(error), form=form)
        games.take(action, wait=field(form, "action") == "Wait")
        return RedirectResponse("/", 303)

    async def _rules(self, request: Request) -> Response:
        if (games := self.games_of(request)) is None:
            return RedirectResponse("/join", 303)
        text = rules_text(games.referee.spec, games.referee.rules)
        return page(
            "rules", sections=[part.partition("\n")[::2] for part in f"\n{text}".split("\n# ")[1:]]
        )


class Study(GameSite):
    """The site for a study: each participant enters a name and plays `each` of the track's worlds.

    If `each` is None, every participant plays them all.
    """

    def __init__(self, venue: Venue, track: Track, each: int | None) -> None:
        """Set up the study's run folder, so that bad settings are refused before anyone joins."""
        plan = venue.plan_for(track)
        nothing_yet = plan.manifest.model_copy(update={"episodes": []})
        with plan.folder.claimed():
            refuse_strays(replace(plan, manifest=nothing_yet))
            plan.folder.extend(nothing_yet)
        self._venue, self._each = venue, each
        self._specs = [episode.spec for episode in plan.manifest.episodes]
        self._register, self._playing = Register(venue.out), dict[int, Games]()

    def games_of(self, request: Request) -> Games | None:
        if (who := self._register.holder_of(request.cookies.get(_KEY, ""))) is None:
            return None
        if who.number not in self._playing:
            order = balanced_order(len(self._specs), who.number)[: self._each]
            card = AgentCard(
                label=f"human:{who.name}", kind="person", identity={"front": "web", "among": HUMANS}
            )
            self._playing[who.number] = Games(self._venue, card, [self._specs[n] for n in order])
        return self._playing[who.number]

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

        The form already holds the participant's new key, so a double click enrols them only once.
        """
        form, refusal = await form_of(request), None
        if len(key := field(form, "key")) == _KEY_DIGITS and key.isascii() and key.isalnum():
            try:
                if not self._register.holder_of(key):
                    self._register.enrol(field(form, "name"), key)
                return _admitted(key)
            except InputError as error:
                refusal = str(error)
        count = min(self._each or len(self._specs), len(self._specs))
        return page(
            "join",
            422 if refusal else 200,
            refusal=refusal,
            key=new_token(),
            count=count,
            longest=LONGEST_NAME,
        )

    async def _return(self, request: Request) -> Response:
        if self._register.holder_of(key := request.path_params["key"]) is None:
            raise HTTPException(404, "That link is not a participant's.")
        return _admitted(key)


def _admitted(key: str) -> Response:
    response = RedirectResponse("/", 303)
    response.set_cookie(_KEY, key, _A_YEAR, httponly=True, samesite="lax")
    return response


def _decision(
    games: Games,
    request: Request,
    stale: bool = False,
    refusal: str | None = None,
    form: Form | None = None,
) -> Response:
    referee, screen = games.referee, screen_of(games.referee.episode)
    seen = screen.seen
    games.start_the_clock()
    draft = Draft.of(seen)
    if form and field(form, "action") == "Plan":  # so that a refused plan need not be made again
        with suppress(InputError):
            draft = draft_in(form, seen)
    last = referee.decisions[-1].kind if referee.decisions else None
    just_played = last in ("matchday", "in_match") and not seen.live_match
    verdict = referee.episode.simulation.verdict
    goes_without_saying = verdict.verb == Verb.CONTINUE or (just_played and sets_plan(verdict.verb))
    return page(
        "play",
        422 if refusal else 200,
        games=games,
        screen=screen,
        seen=seen,
        draft=draft,
        goal=board_goal(referee.rules.goal_for(referee.spec.scenario, referee.spec.tier)),
        just_played=just_played,
        confirmation=None if goes_without_saying else seen.last_action_result,
        stale=stale,
        refusal=refusal,
        key=request.cookies.get(_KEY) if "among" in games.card.identity else None,
        choices={"play_style": list(PlayStyle), "formation": list(Formation), "position": SEARCHES},
    )
