"""The runs that the viewer shows, reloaded as they change, and the search of their decisions."""

import calendar
import json
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from pitch2board.analysis.findings import decisions_showing, findings
from pitch2board.analysis.reading import RunReader
from pitch2board.analysis.runs import (
    CAUSES,
    EPISODE,
    HUMANS,
    Runs,
    episode_fields,
    participants_of,
    remembered,
)
from pitch2board.analysis.summary import summary
from pitch2board.analysis.wording import told
from pitch2board.game.names import number_of, player_name
from pitch2board.inputs import InputError, stamp_of
from pitch2board.journal.calls import tools_by_step
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Call, Malformed
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import read_values, values_path
from pitch2board.reports.overview import overview
from pitch2board.reports.page import in_millions, replay, run_of
from pitch2board.vocabulary import DecisionKind, Outcome, choice_among

_COLUMNS = (
    "episode step date kind outcome result edge value causes bad_tries failed_tool text".split()
)
_Rows = list[tuple[object, ...]]

_PLOTTING_THREAD = ThreadPoolExecutor(1)  # one thread, because matplotlib's settings are global
_REST_SECONDS = 1.0
# After a reload, sleep this many times as long as it took, so that pages stay quick on a large run.
_REST_TIMES = 4

_BAD_TRY, FAILED_TOOL = "any unreadable try", "a failed tool call"
_MOST_TERMS = 12
_PLAYER_ID = re.compile(r"p(?<!\wp)\d+")  # a pattern that starts with a letter is sought faster
_MONTHS = {name.lower(): f"{n:02}" for n, name in enumerate(calendar.month_name) if name}
# The columns to sort by, and whether they are in rising order.
ORDERS = {
    "worst": (["loss"], True),
    "best": (["loss"], False),
    "date": (["date", "episode", "step"], True),
}
FILTERS = (*EPISODE, "kind", "outcome", "cause", "finding")


class Library:
    """Holds the latest state of some run folders. `salt` is the secret seed of private worlds."""

    runs: Runs
    """The runs as last read. Their `memo` caches what pages compute, until the next reload."""

    def __init__(self, folders: Sequence[Path], salt: str | None, participants: bool) -> None:
        self.salt, self._reader = salt, RunReader(folders, participants)
        self.fault: str | None = None
        """The error from the latest reload, or None. After an error, `runs` keeps its old data."""
        self._read: Runs | None = None
        self._indexed: dict[Path, tuple[object, _Rows]] = {}
        self._indexing = threading.Lock()
        self._reload()

    def check_salt(self) -> None:
        """Raise `InputError` if replays need a secret seed (`salt`) that is absent or wrong."""
        for episode in islice(self.runs.journals, 1):
            run_of(self.runs, episode, self.salt)

    def follow(self) -> None:
        """Keep reloading the runs in a background thread."""
        threading.Thread(target=self._keep_up, daemon=True).start()

    def decisions(self, runs: Runs) -> pd.DataFrame:
        """Return a short row for each decision, rereading only the journals that have changed."""
        with self._indexing:
            return _decision_index(runs, self._rows_of)

    def _reload(self) -> None:
        if (read := self._reader.read()) is not self._read:
            overview(runs := read.remembering())  # so that the first page never waits for it
            self._read, self.runs = read, runs

    def _keep_up(self) -> None:
        time.sleep(_REST_SECONDS)  # so that the first page is not held up
        # Load the engine, and list the agents and decisions, so that the later pages are quick.
        with suppress(InputError):  # a page that needs the replay gives the error
            for episode in islice(self.runs.journals, 1):
                replay(self.runs, episode, 0, self.salt)
        summary(self.runs)
        self.decisions(self.runs)
        while True:
            started = time.monotonic()
            try:
                self._reload()
                self.fault = None
            except (InputError, OSError) as error:
                self.fault = str(error)
            time.sleep(max(_REST_SECONDS, _REST_TIMES * (time.monotonic() - started)))

    def _rows_of(self, episode: PlannedEpisode, path: Path) -> _Rows:
        stamp = stamp_of(path), stamp_of(values_path(path))
        if path not in self._indexed or self._indexed[path][0] != stamp:
            self._indexed[path] = stamp, _index_rows(episode, path)
        return self._indexed[path][1]


@remembered
def _decision_index(runs: Runs, rows_of: Callable[[PlannedEpisode, Path], _Rows]) -> pd.DataFrame:
    sound = (item for item in runs.journals.items() if item[0] not in runs.damage)
    rows = [row for episode, path in sound for row in rows_of(episode, path)]
    table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    table = table.astype({"value": float, "edge": float, "step": int, "bad_tries": int})
    return table.assign(loss=table["value"].fillna(table["edge"]))


def _index_rows(episode: PlannedEpisode, path: Path) -> _Rows:
    values, name = read_values(path, journal := read_journal(path)), episode.id
    rows, misread, tools = (
        list[tuple[object, ...]](),
        list[Malformed](),
        tools_by_step(journal.lines),
    )
    for line in journal.lines:
        if line.type == "malformed":
            misread.append(line)
        elif line.type == "decision":
            valued, used = values.decisions[line.step] if values else None, tools.get(line.step, [])
            result = told({"told": valued and valued.told, "result": line.result})
            texts = [line.date, in_millions(result), line.result, json.dumps(line.action)]
            texts += (f"unreadable {one.reason} {one.answer or ''}" for one in misread)
            texts += (f"{use['name']} {use['arguments']} {use['result'] or ''}" for use in used)
            facts = (line.step, line.date, line.kind.value, line.outcome.value, result, line.edge)
            worth = (valued.value, valued.causes) if valued else (None, {})
            failures = (f"{x['name']}: {x['result']:.100}" for x in used if x["failed"])
            mishaps = len(misread), next(failures, "")
            rows.append((name, *facts, *worth, *mishaps, " ".join(texts).lower()))
            misread = []
    return rows


@remembered
def episodes_by_id(runs: Runs) -> dict[str, PlannedEpisode]:
    return {episode.id: episode for episode in (*runs.journals, *runs.practice_journals)}


@remembered
def _worlds(runs: Runs) -> pd.DataFrame:
    """Return a table, indexed by episode id, of the agent, game options, seed and repeat number."""
    episodes = {episode.id: episode for episode in runs.journals}
    return pd.DataFrame(map(episode_fields, episodes.values()), list(episodes), EPISODE, object)


@remembered
def drawing(runs: Runs) -> Future[dict[str, str]]:
    """Start drawing the results' plots in a background thread, and return a `Future` of them."""
    from pitch2board.reports.figures import figures_of  # matplotlib is slow to import

    return _PLOTTING_THREAD.submit(figures_of, runs)


def choices_of(runs: Runs, asked: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the options for each drop-down filter of decisions that has several or is in use."""
    known = {name: _worlds(runs)[name].dropna().drop_duplicates() for name in EPISODE}
    options = {name: list(map(str, sorted(values))) for name, values in known.items()}
    options |= {"kind": list(DecisionKind), "outcome": [*Outcome, _BAD_TRY, FAILED_TOOL]}
    # A lone cause or finding is still a choice, so each list starts with a blank that is dropped.
    options["cause"] = [
        "",
        *(x for x, name in CAUSES.items() if runs.seasons[name].any() and x != "unspent"),
    ]
    options["finding"] = ["", *sorted({row["kind"] for row in findings(runs)})]
    options["agent"] += [HUMANS] if participants_of(runs.manifest) else []
    return {
        name: list(dict.fromkeys(filter(None, [*values, asked[name]])))
        for name, values in options.items()
        if len(values) > 1 or asked[name]
    }


def found(runs: Runs, rows: pd.DataFrame, asked: Mapping[str, str]) -> pd.DataFrame:
    """Filter and sort the table of decisions `rows` as the query parameters `asked` request."""
    worlds = _worlds(runs)
    for name in filter(asked.get, EPISODE):
        pooled = participants_of(runs.manifest) if (name, asked[name]) == ("agent", HUMANS) else []
        worlds = worlds[worlds[name].astype(str).isin([asked[name], *pooled])]
    episodes = worlds.index[worlds.index.astype(str).str.startswith(asked["episode"].lower())]
    rows = rows[rows["episode"].isin(episodes)]
    if asked["kind"]:
        rows = rows[rows["kind"] == asked["kind"]]
    if outcome := asked["outcome"]:
        mishap = {_BAD_TRY: "bad_tries", FAILED_TOOL: "failed_tool"}.get(outcome)
        rows = rows[rows[mishap].astype(bool) if mishap else rows["outcome"] == outcome]
    if cause := asked["cause"]:  # and the order then goes by that part of the value
        rows = rows.assign(loss=[causes.get(cause, 0.0) for causes in rows["causes"]])
        rows = rows[rows["loss"] != 0]
    if asked["finding"]:
        showing = decisions_showing(runs, asked["finding"])
        rows = rows.loc[
            [each in showing for each in zip(rows["episode"], rows["step"], strict=True)]
        ]
    terms = re.findall(r'["“]([^"“”]+)["”]|([^\s"“”]+)', _with_iso_days(asked["search"].lower()))
    if len(terms) > _MOST_TERMS:
        raise InputError(f"A search may have {_MOST_TERMS} words. Put a longer phrase in quotes.")
    for phrase, word in terms:
        rows = rows[_mentioning(runs, rows, phrase or word)] if len(rows) else rows
    columns, rising = ORDERS[choice_among("order", asked["order"] or "worst", ORDERS)]
    return rows.loc[rows[columns].sort_values(columns, ascending=rising, kind="stable").index]


def _with_iso_days(search: str) -> str:
    """Turn `1 january 2027` in a search into `2027-01-01`, and `january 1` into `-01-01`."""
    day, month = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", f"(?P<month>{'|'.join(_MONTHS)})"
    for order in (rf"{day} {month}", rf"{month} {day}"):
        search = re.sub(
            rf"\b{order}\b(?:,? (?P<year>\d{{4}})\b)?",
            lambda x: f"{x['year'] or ''}-{_MONTHS[x['month']]}-{x['day']:0>2}",
            search,
        )
    return search


def _mentioning(runs: Runs, rows: pd.DataFrame, words: str) -> "pd.Series[bool]":
    """Flag the decisions that hold one search term, such as a word, a phrase, a name or a date."""
    hits = rows["text"].str.contains(words, regex=False).astype(bool)
    if words in _MONTHS:
        hits |= rows["date"].str[5:7] == _MONTHS[words]
    if not any(map(str.isdigit, words)):  # an action has only a player's id
        ids = set(_PLAYER_ID.findall(" ".join(rows["text"])))
        if named := [x for x in ids if words in player_name(number_of(x, "p")).lower()]:
            hits |= rows["text"].str.contains(rf"\b(?:{'|'.join(named)})\b").astype(bool)
    for name, own in rows.groupby("episode")["step"]:
        episode = episodes_by_id(runs)[str(name)]
        is_its_own = (
            words in (episode.spec.scenario, episode.spec.tier) or words in episode.agent.lower()
        )
        if is_its_own or (len(words) > 3 and episode.id.startswith(words)):
            hits[own.index] = True
        elif runs.agents[episode.agent].is_paid:
            hits[own.index] |= own.isin(_steps_saying(runs.journals[episode], words))
    return hits


def _steps_saying(journal: Path, words: str) -> set[int]:
    """Return the steps at which the model's reply or reasoning holds `words`."""
    as_stored = json.dumps(words, ensure_ascii=False)[1:-1]
    if as_stored not in journal.read_text("utf-8", "replace").lower():
        return set()
    calls = (line for line in read_journal(journal).lines if isinstance(line, Call))
    return {call.step for call in calls if words in f"{call.said} {call.reasoning or ''}".lower()}
