"""The pages of `p2b play --web`. One person's requests run in turn, and never block another's."""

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
from pitch2board.game.choices import Draft, tactics_of
from pitch2board.game.text.prompts import exact_rules_text, rules_text
from pitch2board.game.text.replies import UnreadableError
from pitch2board.inputs import InputError
from pitch2board.sim.engine.football import ELEVEN
from pitch2board.sim.seat.state import Verb, sets_plan
from pitch2board.vocabulary import MATCH_KINDS

T = TypeVar("T")
_ACCOUNT_SECONDS = 20  # how long the final page waits for the analysis of the decisions
_IDLE_SECONDS = 600  # after which someone else may be sitting at a participant's page


class Visitor(NamedTuple):
    games: Games
    name: str = ""
    """A study participant's name. It, `tag` and `key` are empty outside a study."""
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
        """Whether to serve a request that has no access token. Only a study's site ever does."""
        return False

    def routes(self) -> list[Route]:
        return [Route("/", self._show), Route("/", self._act, methods=["POST"])]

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
                await run_in_threadpool(locked, games.open)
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


def _acted(request: Request, visitor: Visitor, form: Form) -> Response:
    games = visitor.games
    if field(form, "turn") != games.turn or field(form, "game") not in ("", games.mark):
        return redirect(request, visitor.address(stale="1"))
    if games.referee.done:
        games.move_on()
        return redirect(request, visitor.address())
    game, sent = games.open(), None
    try:
        sent = Submission(form, game)
        game.check(action := sent.action())
    except (InputError, UnreadableError) as error:
        return _decision_page(request, visitor, sent, refusal=str(error))
    warnings = sent.warnings(action)
    if visitor.name and games.idle_seconds > _IDLE_SECONDS:
        warnings.insert(0, f"Are you {visitor.name}? If not, follow the link at the top.")
    if warnings and not sent.is_confirmed:
        return _decision_page(request, visitor, sent, warnings=warnings, action=action)
    games.take(action, wait=sent.verb == "Wait")
    return redirect(request, visitor.address())


def _final_page(request: Request, visitor: Visitor) -> Response:
    games = visitor.games
    account = games.account() if games.finished else None
    return page(
        request,
        "finish",
        visitor=visitor,
        game=games.open(),
        stale="stale" in request.query_params,
        seasons=list(zip(games.referee.seasons, games.reference_seasons, strict=True)),
        accounts=account.result() if account and account.done() else None,
    )


def _chapters(text: str) -> list[tuple[str, ...]]:
    """Split rules into each heading and its text."""
    return [chapter.partition("\n")[::2] for chapter in f"\n{text}".split("\n# ")[1:]]


def _decision_page(
    request: Request,
    visitor: Visitor,
    sent: Submission | None = None,
    refusal: str | None = None,
    warnings: list[str] | None = None,
    action: Action | None = None,
) -> Response:
    """Render the page of the current decision, refilling a form that was `sent` but not played.

    With `warnings`, it also shows where each player would line up after `action`.
    """
    game = visitor.games.open()
    seen, referee = game.seen, game.referee
    visitor.games.start_the_clock()
    draft = sent.draft if sent else Draft.of(seen)
    plan = draft.action(seen) if len(draft.players) <= ELEVEN else None
    foreseen = action and game.places_after(action)
    last = referee.decisions[-1].kind if referee.decisions else None
    just_played = last in MATCH_KINDS and not seen.live_match
    verdict = game.episode.simulation.verdict
    goes_without_saying = verdict.verb == Verb.CONTINUE or (just_played and sets_plan(verdict.verb))
    return page(
        request,
        "play",
        422 if refusal else 200,
        visitor=visitor,
        game=game,
        draft=draft,
        tactics=tactics_of(seen),
        places=plan and game.places_after(plan),
        foreseen=foreseen if foreseen != game.screen.places else None,
        team_notes=game.surprises(draft) + game.misplaced(plan) if plan else [],
        values=usual_values(game.screen) | (sent.changed if sent else {}),
        sent=sent,
        rules=_chapters(rules_text(referee.spec, referee.rules)),
        exact_rules=_chapters(exact_rules_text(referee.spec, referee.rules)),
        confirmation=None if goes_without_saying else seen.last_action_result,
        stale="stale" in request.query_params,
        refusal=refusal,
        warnings=warnings,
    )
