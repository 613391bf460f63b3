"""The pages of `p2b view`: the leaderboard, and each agent, league, episode and decision."""

import math
from functools import partial
from typing import Any
from urllib.parse import urlencode

import pandas as pd
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pitch2board.analysis.runs import CELL, HUMANS, WORLD, Row
from pitch2board.apps.web.library import FILTERS, ORDERS, Library, Shelf, cell_id, choices_of, found
from pitch2board.apps.web.server import page, redirect
from pitch2board.apps.web.story import leads, league_page, story_of
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import count_decisions, parts_of
from pitch2board.journal.leagues import PlannedLeague
from pitch2board.journal.manifest import PlannedEpisode

_ROWS_A_PAGE = 50


def _page(request: Request, template: str, **values: Any) -> Response:
    manifest = request.state.manifest
    return page(request, template, arena=manifest.arena, reference=manifest.reference, **values)


def routes(library: Library) -> list[Route]:
    def on_the_shelf(view: Any, request: Request) -> Response:
        request.state.manifest = (shelf := library.shelf).runs.manifest
        response: Response = view(shelf, request)
        return response

    views = {
        "/": lambda shelf, request: _page(request, "home", shelf=shelf, fault=library.fault),
        "/tables": lambda shelf, request: _page(request, "tables", shelf=shelf),
        "/figures": _figures,
        "/agent/{cell}": _agent,
        "/episode/{episode}": _episode,
        "/leagues": _leagues,
        "/league/{league}": _league,
        "/decisions": _decisions,
        "/decision/{address}": _decision,
    }
    return [Route(path, partial(on_the_shelf, view)) for path, view in views.items()]


def _figures(shelf: Shelf, request: Request) -> Response:
    ready = shelf.figures.done() or not shelf.is_large
    return _page(request, "figures", ready=ready, figures=shelf.figures.result() if ready else {})


def _paged(request: Request, rows: pd.DataFrame) -> Row:
    given, pages = (
        request.query_params.get("page", "1"),
        max(math.ceil(len(rows) / _ROWS_A_PAGE), 1),
    )
    number = min(max(int(given), 1), pages) if given.isdecimal() and len(given) < 10 else 1
    shown = rows.iloc[(number - 1) * _ROWS_A_PAGE :][:_ROWS_A_PAGE].astype(object)

    def link(to: int) -> str | None:
        query = urlencode({**request.query_params, "page": to})
        return f"{request.url.path[1:]}?{query}" if 1 <= to <= pages else None

    paging = {"number": number, "pages": pages, "count": len(rows)}
    paging_links = {"before": link(number - 1), "after": link(number + 1)}
    return {
        "rows": shown.where(shown.notna(), None).to_dict("records"),
        "paging": paging | paging_links,
    }


def _episodes_of(shelf: Shelf, cell: Row) -> pd.DataFrame:
    rows = shelf.runs.seasons
    for name in CELL:
        rows = rows if cell[name] is None else rows[rows[name] == cell[name]]
    facts = dict.fromkeys(
        rows.columns.intersection([*WORLD, "seat", "participant", "finished"]), "first"
    )
    means = dict.fromkeys(["score", "reference_score", "expected_gap", "accounted"], "mean")
    return (
        rows.groupby("episode")
        .agg(facts | means)
        .reset_index()
        .sort_values(["expected_gap", "episode"])
    )


def _cell(shelf: Shelf, name: str) -> Row:
    if name not in shelf.cells:
        raise HTTPException(404, "These runs have no such agent and setting.")
    return shelf.cells[name]


def _agent(shelf: Shelf, request: Request) -> Response:
    cell = _cell(shelf, request.path_params["cell"])
    rows = _paged(request, _episodes_of(shelf, cell))
    warnings = [text for agent, text in shelf.warnings if agent == cell["agent"]]
    own = urlencode({name: cell[name] for name in CELL if cell[name] is not None})
    return _page(
        request, "agent", cell=cell, settings=shelf.settings, warnings=warnings, own=own, **rows
    )


def _cell_of(shelf: Shelf, planned: PlannedEpisode) -> str | None:
    key = {"knowledge": None} | planned.spec.model_dump(mode="json")
    names = (cell_id(key | {"agent": agent}) for agent in (planned.agent, HUMANS))
    return next((name for name in names if name in shelf.cells), None)


def _episode(shelf: Shelf, request: Request) -> Response:
    planned = shelf.episode(request.path_params["episode"])
    beside = PlannedEpisode(agent=shelf.runs.reference, spec=planned.spec)
    has_reference = beside in shelf.runs.journals and beside not in shelf.runs.damage
    both = [planned, beside] if has_reference and beside != planned else [planned]
    stories = {one: story_of(shelf.replayer.run_of(one), one) for one in both}
    arena = shelf.runs.manifest.arena
    series = leads(*stories.values()) if len(stories) == 2 else {}
    return _page(
        request,
        "episode",
        planned=planned,
        settings=shelf.settings,
        stories=stories,
        series=series,
        league_id=arena and PlannedLeague.of(planned, arena).id,
        cell=_cell_of(shelf, planned),
    )


def _leagues(shelf: Shelf, request: Request) -> Response:
    return _page(
        request,
        "leagues",
        shelf=shelf,
        **_paged(request, pd.DataFrame({"id": list(shelf.leagues)})),
    )


def _league(shelf: Shelf, request: Request) -> Response:
    if (league := shelf.leagues.get(request.path_params["league"])) is None:
        raise HTTPException(404, "These runs have no such league.")
    return _page(request, "league", settings=shelf.settings, **league_page(shelf.runs, league))


def _decisions(shelf: Shelf, request: Request) -> Response:
    names = (*FILTERS, "episode", "search", "order")
    asked = {name: request.query_params.get(name, "").strip() for name in names}
    if ":" in asked["search"] and _is_an_address(shelf, asked["search"]):
        return redirect(request, "decision/{}:{}".format(*parts_of(asked["search"])))
    if given := request.query_params.get("cell"):  # version 2's links name an agent and setting so
        asked |= {name: str(_cell(shelf, given)[name] or "") for name in CELL}
    choices, rows = choices_of(shelf, asked), _paged(request, found(shelf, asked))
    return _page(
        request, "decisions", shelf=shelf, asked=asked, choices=choices, orders=ORDERS, **rows
    )


def _is_an_address(shelf: Shelf, text: str) -> bool:
    try:
        return bool(shelf.episode(parts_of(text)[0]))
    except InputError:
        return False


def _decision(shelf: Shelf, request: Request) -> Response:
    start, step = parts_of(request.path_params["address"])
    shown, screen = shelf.replayer.decision(planned := shelf.episode(start), step)
    count = count_decisions(shelf.runs.journals[planned])
    return _page(
        request,
        "moment",
        planned=planned,
        settings=shelf.settings,
        shown=shown,
        screen=screen,
        count=count,
        cell=_cell_of(shelf, planned),
    )
