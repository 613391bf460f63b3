"""Computes a leaderboard's rankings: scores the runs, pools each agent's, and orders the agents."""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import pandas as pd

from pitch2board.agents.classes.policy import python_entrant
from pitch2board.analysis import accounts, load, summary
from pitch2board.analysis.cells import Cell, cells_of, scenarios_of, setting_of
from pitch2board.analysis.runs import GAME, WORLD, Row, Runs, game_of
from pitch2board.analysis.statistics import ALPHA, holm, unpaired_p_value
from pitch2board.apps.board.folder import Board
from pitch2board.apps.board.wire import (
    VERSION,
    Note,
    plan_salted_run,
    play_scripts,
    without_address,
)
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import as_jsonl, read_journal
from pitch2board.journal.folder import RunFolder, packed
from pitch2board.output import write_whole
from pitch2board.reports.page import WORST_EACH, as_html
from pitch2board.runs.progress import Display
from pitch2board.runs.review.explanation import explain
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import REFERENCE_POLICY

ARCHIVE, PAGE = "run.zip", "report.html"
_PAGE_VERSION = "report.version"  # names the version that wrote the page

_DEAREST_SEASON = 1e15  # dollars; more than the largest figures of a move add up to


def baselines_of(board: Board) -> Path:
    """Return the folder for the built-in baseline policies' results, creating it on first use."""
    run = RunFolder((home := board.path / "baselines") / "run")
    if not run.manifest_path.exists():
        names = ["random", "passive", "expert"]
        names += ["learner"] if board.edition.usual_knowledge else []
        names += ["planner"] if "planner" in board.edition.scripts else []
        cards = [python_entrant(name).card for name in names]
        plan_salted_run(run, cards, board.terms.episodes, board.edition, secrets.token_hex(32))
    return home


def complete(board: Board, home: Path, jobs: int | None, display: Display) -> None:
    """Play any missing episodes of the built-in policies in the run at `home`, then zip the run."""
    if (home / ARCHIVE).exists():
        return
    # A self-reported run has no salt here, and was complete when it was added.
    if (run := RunFolder(home / "run")).read_manifest().salt:
        play_scripts(run, board.edition, jobs, display)
    write_whole(home / ARCHIVE, packed(run.path, _without_addresses))


def _without_addresses(path: Path) -> bytes:
    """Return a run's file for its public archive, less the entrant's model server's address."""
    lines = read_journal(path).lines if path.parent.name == "episodes" else []
    kept = [without_address(line) if isinstance(line, Note) else line for line in lines]
    return path.read_bytes() if kept == lines else as_jsonl(kept)


def describe(home: Path, jobs: int | None, quiet: bool, meanwhile: Callable[[], None]) -> None:
    """Analyse a run's decisions, calling `meanwhile` after each episode; write its HTML report."""
    try:
        runs = explain(home / "run", jobs=jobs, quiet=quiet, on_episode=meanwhile)
        write_whole(home / ARCHIVE, packed(home / "run", _without_addresses))
        page = as_html(runs, REFERENCE_POLICY, None, "../index.html")
    except OSError:  # the host's own trouble, such as a full disk, so the next build tries again
        raise
    except Exception as error:  # an entrant's words must not keep its scores off the board
        if not (home / "run" / "manifest.json").exists():  # it has been withdrawn
            return
        Display().say(f"the page of {home} could not be made: {error!r:.200}")
        page = "<!doctype html><title>No page</title><p>This run has no page. Its archive is whole."
    write_whole(home / PAGE, page.encode())
    write_whole(home / _PAGE_VERSION, VERSION.encode())


def is_described(home: Path) -> bool:
    """Whether the run has a page by this version, with the look and decisions that the site has."""
    marker = home / _PAGE_VERSION
    return (home / PAGE).exists() and marker.exists() and marker.read_text() == VERSION


@dataclass(eq=False)
class Contender:
    """One agent on a leaderboard, with the result folders from which its scores are averaged."""

    id: str
    entrant: str
    agent: str
    homes: dict[str, Path]
    """The folder of each run that has ended, by the name that its files have on the site."""
    attempts: int = 1
    allowed: int | None = None
    baseline: bool = False
    revoked: bool = False
    in_play: bool = False
    broken: bool = False
    """True if one of the agent's runs could not be scored. The agent then has no rows at all."""
    rows: list[Row] = field(default_factory=list)
    """A row for each game configuration: scores, `place`, `account` and `worst` decisions."""
    date: str = ""
    """The day on which its latest attempt began."""

    def pool(self, only: Sequence[EpisodeSpec] | None = None) -> None:
        """Combine the agent's runs into its leaderboard rows.

        `only` limits the episodes. An unscored one raises `InputError`, so that no mean omits it.
        """
        parts = {
            name: _own(load(home / "run"), self.agent, only) for name, home in self.homes.items()
        }
        if not parts:
            return
        # Each attempt has another salt, so its seeds are numbered apart as other worlds.
        frames = [
            runs.seasons.assign(seed=[f"{name} {seed}" for seed in runs.seasons["seed"]])
            for name, runs in parts.items()
        ]
        seasons = pd.concat(frames, ignore_index=True)
        if seasons.empty or seasons["expected_gap"].isna().any() or not seasons["finished"].all():
            raise InputError(f"not every episode of {self.agent} has a score")
        if not seasons["cost_usd"].dropna().between(0, _DEAREST_SEASON).all():
            raise InputError(f"the cost of {self.agent} is not one that a season can have")
        seasons = seasons.assign(seed=pd.factorize(seasons["seed"])[0])
        pooled = replace(next(iter(parts.values())), seasons=seasons)
        cells = {setting_of(cell.key): cell for cell in cells_of(pooled)}
        is_valued = all((home / PAGE).exists() for home in self.homes.values())
        split = {setting_of(row): row for row in accounts(pooled)} if is_valued else {}
        worst = list(self._worst(parts)) if is_valued else []
        worst.sort(key=lambda decision: decision["value"])
        for row in summary(pooled):
            setting = setting_of(row)
            own = [x for x in worst if game_of(x) == game_of(row)][:WORST_EACH]
            self.rows.append(
                row | {"account": split.get(setting), "cell": cells[setting], "worst": own}
            )
        # A self-reported run has no attempt, so its date is the one that its journal gives.
        header = read_journal(next(iter(pooled.journals.values()))).lines[0]
        self.date = self.date or getattr(header, "started", "")[:10]

    def _worst(self, parts: dict[str, Runs]) -> Iterator[Row]:
        """Yield each run's costliest decisions, with a `link` if the run's page holds them."""
        for name, runs in parts.items():
            held = set(re.findall(r' id="(\w+:\d+)"', (self.homes[name] / PAGE).read_text("utf-8")))
            for _, row in runs.costliest.iterrows():
                link = f"runs/{name}.html#{row['address']}" if row["address"] in held else None
                yield dict(row.astype(object).where(row.notna(), None)) | {"link": link}


def _own(runs: Runs, agent: str, only: Sequence[EpisodeSpec] | None) -> Runs:
    seasons = runs.seasons[runs.seasons["agent"] == agent]
    if only is not None:
        wanted = {tuple(getattr(spec, name) for name in (*GAME, *WORLD)) for spec in only}
        keys = seasons[[*GAME, *WORLD]].itertuples(index=False, name=None)
        seasons = seasons[[key in wanted for key in keys]]
    costliest = runs.costliest[runs.costliest["agent"] == agent]
    return replace(runs, seasons=seasons, costliest=costliest)


def cost_a_season(row: Row) -> float | None:
    cost: float | None = row["cost_usd"]
    return None if cost is None else cost / len(row["cell"].rows)


def tables_of(contenders: Sequence[Contender]) -> list[list[tuple[Contender, Row]]]:
    """Rank the agents in each game configuration, by mean points above the baseline policy."""
    rows = [(contender, row) for contender in contenders for row in contender.rows]
    rows.sort(key=lambda pair: (setting_of(pair[1]), -pair[1]["expected_gap"].mean))
    tables = [list(own) for _, own in groupby(rows, lambda pair: setting_of(pair[1]))]
    for table in tables:
        _place(table)
    return tables


def _place(table: list[tuple[Contender, Row]]) -> None:
    """Give each row a `place` by mean score, and a `rank` counting only significantly better rows.

    `tied_with` lists the places that do not differ significantly. A place ignores variance, so that
    noisy results gain nothing. An agent with an unfinished attempt gets no place, since it may be
    holding back a bad result.
    """
    placed = [
        row for own, row in table if not (own.baseline or own.in_play or row.get("without_model"))
    ]
    # Equal gaps take up one place, so that copies of an entry push nobody down.
    gaps, rank = list(dict.fromkeys(row["expected_gap"].mean for row in placed)), 1
    for _, row in table:
        row["place"], row["tied_with"] = None, []
    for row in placed:
        row["place"] = 1 + gaps.index(row["expected_gap"].mean)
    for row in placed:
        row["tied_with"] = sorted({x["place"] for x, apart in _tested(row, placed) if not apart})
    for _, row in table:
        apart = (x for x, is_apart in _tested(row, [x for _, x in table]) if is_apart)
        better = sum(other["expected_gap"].mean > row["expected_gap"].mean for other in apart)
        row["rank"] = rank = max(rank, 1 + better)


def _tested(row: Row, rows: list[Row]) -> list[tuple[Row, bool]]:
    """Pair each other row with whether its score differs significantly from `row`'s (Holm test)."""
    others = [other for other in rows if other is not row]
    tests = [unpaired_p_value(_sample(row["cell"]), _sample(other["cell"])) for other in others]
    adjusted = holm([1.0 if p is None else p for p in tests])
    return [(other, p < ALPHA) for other, p in zip(others, adjusted, strict=True)]


def _sample(cell: Cell) -> tuple[list[float], list[str]]:
    gaps = cell.values("expected_gap")
    return list(gaps), scenarios_of(gaps)
