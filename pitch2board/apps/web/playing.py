"""The pages of `p2b play --web`. A person's requests take turns, and never hold up another's."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pitch2board.apps.web.forms import Form, Submission, field, form_of, usual_values
from pitch2board.apps.web.games import Games
from pitch2board.apps.web.server import page, redirect
from pitch2board.game.actions import Action
from pitch2board.game.choices import Draft, forgone, market_days, misplaced, places_after, surprises
from pitch2board.game.fog import SEARCHES
from pitch2board.game.screen import board_goal, introduction, screen_of
from pitch2board.game.text.prompts import rules_text
from pitch2board.inputs import InputError
from pitch2board.sim.engine.football import ELEVEN
from pitch2board.sim.seat.state import Verb, sets_plan
from pitch2board.vocabulary import MATCH_KINDS, Formation, PlayStyle

T = TypeVar("T")
_ACCOUNT_SECONDS = 20  # how long the final page waits for the person's account to be computed
_IDLE_SECONDS = 600  # after which someone else may be sitting at a participant's page


class Visitor(NamedTuple):
    games: Games
    name: str = ""
    """A participant's name. This and the other two are empty outside a study."""
    tag: str = ""
    """The public id by which a participant's pages and forms name them."""
    key: str = ""

    def address(self, path: str = "", **query: str) -> str:
        query = query | {"who": self.tag} if self.tag else query
        return path + (f"?{urlencode(query)}" if query else "")


class GameSite:
    """The site for one person's games, which anyone who opens the page can play."""

    def __init__(self, games: Games) -> None:
        self._games, self._opening = games, asyncio.Lock()

    def visitor_of(self, request: Request) -> Visitor | None:
        return Visitor(self._games)

    def admits(self, request: Request) -> bool:
        """Whether the request has a secret of this site's, which does as well as the token."""
        return False

    def routes(self) -> list[Route]:
        return [
            Route("/", self._show),
            Route("/", self._act, methods=["POST"]),
            Route("/rules", self._rules),
        ]

    def close(self) -> None:
        self._games.close()

    async def _in_turn(self, games: Games, work: Callable[[], T]) -> T:
        """Run `work` on a thread, with the current game loaded and no other request using it."""

        def locked(step: Callable[[], Any]) -> Any:
            with games.lock:
                return step()

        if not games.is_open:
            # Games are loaded one at a time, since adding one to the run takes the run's lock.
            async with self._opening:
                await run_in_threadpool(locked, lambda: games.referee)
        result: T = await run_in_threadpool(locked, work)
        return result

    async def _show(self, request: Request) -> Response:
        if (visitor := self.visitor_of(request)) is None:
            return redirect(request, "join")
        games = visitor.games
        if account := await self._in_turn(games, lambda: games.finished and games.account()):
            await asyncio.wait([asyncio.wrap_future(account)], timeout=_ACCOUNT_SECONDS)

        def shown() -> Response:
            return (_final_page if games.referee.done else _decision_page)(request, visitor)

        return await self._in_turn(games, shown)

    async def _act(self, request: Request) -> Response:
        form = await form_of(request)
        if (visitor := self.visitor_of(request)) is None:
            return redirect(request, "join")
        return await self._in_turn(visitor.games, lambda: _acted(request, visitor, form))

    async def _rules(self, request: Request) -> Response:
        if (visitor := self.visitor_of(request)) is None:
            return redirect(request, "join")
        rules = await self._in_turn(visitor.games, lambda: _rules_of(visitor.games))
        return page(request, "rules", visitor=visitor, rules=rules)


def _acted(request: Request, visitor: Visitor, form: Form) -> Response:
    games = visitor.games
    if field(form, "turn") != games.turn or field(form, "game") not in ("", games.mark):
        return redirect(request, visitor.address(stale="1"))
    if games.referee.done:
        games.move_on()
        return redirect(request, visitor.address())
    episode, sent = games.referee.episode, None
    try:
        sent = Submission(form, games.referee.observation)
        action = sent.action(episode)
    except InputError as error:
        return _decision_page(request, visitor, sent, refusal=str(error))
    warnings = sent.warnings(action, episode)
    if visitor.name and games.idle_seconds > _IDLE_SECONDS:
        warnings.insert(0, f"Are you {visitor.name}? If not, follow the link at the top.")
    if warnings and not sent.is_confirmed:
        return _decision_page(request, visitor, sent, warnings=warnings, action=action)
    games.take(action, wait=sent.verb == "Wait")
    return redirect(request, visitor.address())


def _rules_of(games: Games) -> list[tuple[str, ...]]:
    text = rules_text(games.referee.spec, games.referee.rules)
    return [part.partition("\n")[::2] for part in f"\n{text}".split("\n# ")[1:]]


def _final_page(request: Request, visitor: Visitor) -> Response:
    games = visitor.games
    account = games.account() if games.finished else None
    return page(
        request,
        "finish",
        visitor=visitor,
        seen=games.referee.observation,
        news=games.recap.sections(),
        stale="stale" in request.query_params,
        seasons=list(zip(games.referee.seasons, games.reference_seasons, strict=True)),
        accounts=account.result() if account and account.done() else None,
    )


def _decision_page(
    request: Request,
    visitor: Visitor,
    sent: Submission | None = None,
    refusal: str | None = None,
    warnings: list[str] | None = None,
    action: Action | None = None,
) -> Response:
    """Render the current decision. A form that was `sent` but not played keeps its choices.

    With `warnings`, the page also shows the places after the `action` that they are about.
    """
    referee, screen = visitor.games.referee, screen_of(visitor.games.referee.episode)
    seen, episode = screen.seen, referee.episode
    visitor.games.start_the_clock()
    draft = sent.draft if sent else Draft.of(seen)
    plan = draft.action(seen) if len(draft.players) <= ELEVEN else None
    foreseen = action and places_after(action, episode)
    last = referee.decisions[-1].kind if referee.decisions else None
    just_played = last in MATCH_KINDS and not seen.live_match
    verdict = episode.simulation.verdict
    goes_without_saying = verdict.verb == Verb.CONTINUE or (just_played and sets_plan(verdict.verb))
    return page(
        request,
        "play",
        422 if refusal else 200,
        visitor=visitor,
        screen=screen,
        draft=draft,
        places=plan and places_after(plan, episode),
        foreseen=foreseen if foreseen != screen.places else None,
        team_notes=surprises(draft, episode) + misplaced(plan, episode) if plan else [],
        forgone=forgone(episode),
        market_days=market_days(episode),
        values=usual_values(seen) | (sent.changed if sent else {}),
        sent=sent,
        goal=board_goal(referee.rules.goal_for(referee.spec.scenario, referee.spec.tier)),
        introduction=introduction(seen),
        rules=_rules_of(visitor.games),
        news=visitor.games.recap.sections(),
        confirmation=None if goes_without_saying else seen.last_action_result,
        stale="stale" in request.query_params,
        refusal=refusal,
        warnings=warnings,
        choices={"play_style": list(PlayStyle), "formation": list(Formation), "position": SEARCHES},
    )
