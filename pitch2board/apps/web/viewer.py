"""The pages of `p2b view`: the leaderboard, and each agent, league, episode and decision."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import quote, urlencode

import pandas as pd
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pitch2board.analysis import (
    accounts,
    findings,
    foresight,
    practice_episodes,
    recall,
    summary,
    withdrawals,
)
from pitch2board.analysis.cautions import cautions
from pitch2board.analysis.cells import cells_of
from pitch2board.analysis.leagues import expected_points, leagues
from pitch2board.analysis.runs import CELL, WORLD, Row, Runs, agent_in_game, episode_fields
from pitch2board.analysis.summary import main_scores, settings_of
from pitch2board.apps.web.library import (
    FAILED_TOOL,
    FILTERS,
    ORDERS,
    Library,
    choices_of,
    drawing,
    episodes_by_id,
    found,
)
from pitch2board.apps.web.server import page, redirect
from pitch2board.apps.web.story import leads, story_of, timeline
from pitch2board.inputs import InputError, unknown
from pitch2board.journal.episodes import count_decisions, parts_of
from pitch2board.journal.leagues import PlannedLeague
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.reports.overview import comparison, overview
from pitch2board.reports.page import has_repeats, replay, run_of
from pitch2board.reports.tables import foresight_table, recall_table, tables_of
from pitch2board.runs.review.moments import ending_of
from pitch2board.sim.spec import fingerprint

_ROWS_A_PAGE = 50
_LARGE = 30  # with more rows of scores, the plots take too long to wait for
_View = Callable[[Library, Runs, Request], Row | Response]


def routes(library: Library) -> list[Route]:
    def respond(template: str, view: _View, request: Request) -> Response:
        runs = library.runs  # once, since a reload may replace them while the page is made
        if isinstance(values := view(library, runs, request), Response):
            return values
        shared: Row = {"arena": runs.manifest.arena, "reference": runs.reference}
        shared |= {"has_repeats": has_repeats(runs), "shared_link": _link_for_a_colleague(request)}
        shared |= {"to_decision": _link_to_decision, "FAILED_TOOL": FAILED_TOOL}
        shared["to_failures"] = _link_to_failures
        return page(request, template, settings=settings_of(runs), **shared | values)

    views: dict[str, tuple[str, _View]] = {
        "/": ("home", _home),
        "/tables": ("tables", lambda library, runs, request: {"tables": tables_of(runs)}),
        "/figures": ("figures", _figures),
        "/agent/{cell}": ("agent", _agent),
        "/episode/{episode}": ("episode", _episode),
        "/leagues": ("leagues", _leagues),
        "/league/{league}": ("league", _league),
        "/decisions": ("decisions", _decisions),
        "/decision/{address}": ("moment", _decision),
    }
    return [Route(path, partial(respond, *view)) for path, view in views.items()]


def _cell_id(row: Row) -> str:
    """Return the short hash that identifies one agent and game configuration in a page's URL."""
    level = [row["practice"]] if row["practice"] else []
    return fingerprint(*map(str, agent_in_game(row)), *level)[:10]


def _link_to_decision(address: str) -> str | None:
    return f"decision/{address.split()[0]}" if ":" in address else None


def _filters_for(row: Row) -> Row:
    """Return the query parameters that select one agent's decisions in one setting."""
    return {name: row[name] for name in CELL if row[name] is not None}


def _link_to_failures(row: Row) -> str:
    return f"decisions?{urlencode(_filters_for(row) | {'outcome': FAILED_TOOL})}"


def _link_for_a_colleague(request: Request) -> str | None:
    """Return this page's URL with the viewer's access token, so that others can open it."""
    if not (token := (access := request.scope["access"]).token):
        return None
    root = (access.public_url or str(request.base_url)).rstrip("/")
    query = urlencode({**request.query_params, "token": token})
    return f"{root}{quote(request.url.path, '/:')}?{query}"


def _home(library: Library, runs: Runs, request: Request) -> Row:
    agents = list(dict.fromkeys([runs.reference, *(row["agent"] for row in main_scores(runs))]))
    if (baseline := request.query_params.get("against", runs.reference)) not in agents:
        raise unknown("agent", baseline, agents)
    return {
        "manifest": runs.manifest,
        "fault": library.fault,
        "unfinished": runs.seasons.loc[~runs.seasons["finished"].astype(bool), "episode"].nunique(),
        "overview": overview(runs),
        "comparison": comparison(runs, baseline),
        "agents": agents,
        "to_agent": lambda row: f"agent/{_cell_id(row)}",
        "folded": tables_of(runs, names=["costliest-decisions", "usage"]),
    }


def _figures(library: Library, runs: Runs, request: Request) -> Row:
    ready = drawing(runs).done() or len(main_scores(runs)) <= _LARGE
    return {"ready": ready, "figures": drawing(runs).result() if ready else {}}


def _paged(request: Request, rows: pd.DataFrame) -> Row:
    """Return the `rows` on the page that the request asks for, and the links to its neighbours."""
    given = request.query_params.get("page", "1")
    pages = max(math.ceil(len(rows) / _ROWS_A_PAGE), 1)
    number = min(max(int(given), 1), pages) if given.isdecimal() and len(given) < 10 else 1
    shown = rows.iloc[(number - 1) * _ROWS_A_PAGE :][:_ROWS_A_PAGE].astype(object)

    def link(to: int) -> str | None:
        query = urlencode({**request.query_params, "page": to})
        return f"{request.url.path[1:]}?{query}" if 1 <= to <= pages else None

    paging: Row = {"number": number, "pages": pages, "count": len(rows)}
    paging |= {"before": link(number - 1), "after": link(number + 1)}
    return {"rows": shown.where(shown.notna(), None).to_dict("records"), "paging": paging}


def _agent(library: Library, runs: Runs, request: Request) -> Row:
    def own(rows: list[Row]) -> list[Row]:
        return [row for row in rows if _cell_id(row) == request.path_params["cell"]]

    if not (cell := next(iter(own(summary(runs))), None)):
        raise HTTPException(404, "These runs have no such agent and setting.")
    key, rows = _filters_for(cell), runs.seasons
    key |= {"practice": 0} if cell["agent"] == runs.reference else {}
    practice = [x for x in practice_episodes(runs) if agent_in_game(x) == agent_in_game(cell)]
    for name, level in key.items():
        rows = rows[rows[name] == level]
    facts = rows.columns.intersection([*WORLD, "repeat", "seat", "participant", "finished"])
    means = dict.fromkeys(["score", "reference_score", "expected_gap", "accounted"], "mean")
    episodes = rows.groupby("episode").agg(dict.fromkeys(facts, "first") | means).reset_index()
    return _paged(request, episodes.sort_values(["expected_gap", "episode"])) | {
        "cell": cell,
        "own": urlencode(key),
        "warnings": [row["warning"] for row in cautions(runs) if row["agent"] == cell["agent"]],
        "findings": own(findings(runs)),
        "practice": [
            row
            for row in practice
            if row["number"] <= cell["practice"] and row["repeat"] in set(rows["repeat"])
        ],
        "accounts": own(accounts(runs)),
        "foresight": foresight_table(own(foresight(runs)), {}),
        "recall": recall_table(own([*recall(runs), *withdrawals(runs)]), {}),
    }


def _episode_named(runs: Runs, start: str) -> PlannedEpisode:
    episodes = [one for name, one in episodes_by_id(runs).items() if name.startswith(start.lower())]
    if len(episodes) != 1:
        who = "Several episodes have" if episodes else "No episode has"
        raise InputError(f"{who} the id {start:.20}.")
    return episodes[0]


def _about(runs: Runs, planned: PlannedEpisode) -> Row:
    """Return the template variables that an episode's page and its decisions' pages both need."""
    fields = episode_fields(planned) | {"agent": runs.shown_as(planned.agent)}
    # The lowest level that includes the episode, which for the reference is any.
    least = planned.practice + planned.is_learning
    own = (x.key for x in cells_of(runs) if agent_in_game(x.key) == agent_in_game(fields))
    cell = next((key for key in own if key["practice"] >= least), fields)
    return {"planned": planned, "cell": _cell_id(cell)}


def _episode(library: Library, runs: Runs, request: Request) -> Row:
    planned, arena = _episode_named(runs, request.path_params["episode"]), runs.manifest.arena
    beside = planned.reference_beside(runs.reference)
    has_reference = beside.id in episodes_by_id(runs) and beside not in runs.damage
    both = [planned, beside] if has_reference and beside != planned else [planned]
    stories = {one: story_of(run_of(runs, one, library.salt), one) for one in both}
    return _about(runs, planned) | {
        "stories": stories,
        "timeline": timeline,
        "ending": ending_of(run_of(runs, planned, library.salt), planned),
        "neighbours": {
            x.practice - planned.practice: x
            for x in runs.practice_journals
            if x.is_learning and x.history == planned.history
        },
        "series": leads(*stories.values()) if len(stories) == 2 else {},
        "league_id": arena and PlannedLeague.of(planned, arena).id,
    }


def _leagues(library: Library, runs: Runs, request: Request) -> Row:
    return {"leagues": leagues(runs)} | _paged(request, pd.DataFrame({"id": list(leagues(runs))}))


def _league(library: Library, runs: Runs, request: Request) -> Row:
    if (league := leagues(runs).get(request.path_params["league"])) is None:
        raise HTTPException(404, "These runs have no such league.")
    rows = runs.seasons[runs.seasons["episode"].isin(league.ids)]
    return {
        "league": league,
        "clubs": dict(zip(rows["seat"], rows["club"].fillna(""), strict=True)),
        "results": {(row["seat"], row["season"]): row for row in rows.to_dict("records")},
        "expected_points": partial(expected_points, runs),
    }


def _decisions(library: Library, runs: Runs, request: Request) -> Row | Response:
    names = (*FILTERS, "episode", "search", "order")
    asked = {name: request.query_params.get(name, "").strip() for name in names}
    if ":" in asked["search"]:
        with suppress(InputError):  # then it is no decision's address, but words to search for
            start, step = parts_of(asked["search"])
            _episode_named(runs, start)
            return redirect(request, f"decision/{start}:{step}")
    rows = found(runs, library.decisions(runs), asked)
    form: Row = {"asked": asked, "choices": choices_of(runs, asked), "orders": ORDERS}
    form |= {
        "failed_tools": int(rows["failed_tool"].astype(bool).sum()),
        "fields_of": episode_fields,
    }
    return _paged(request, rows) | form | {"episodes": episodes_by_id(runs)}


def _decision(library: Library, runs: Runs, request: Request) -> Row | Response:
    start, step = parts_of(request.path_params["address"])
    planned = _episode_named(runs, start)
    if (count := count_decisions(runs.journal_of(planned))) == step and planned.is_learning:
        return redirect(request, f"episode/{planned.id}#memory")
    shown, screen = replay(runs, planned, step, library.salt)
    own = [row for row in findings(runs) if row["address"] == shown["address"]]
    values = {"shown": shown, "screen": screen, "count": count, "findings": own}
    return _about(runs, planned) | values
