"""The table of every decision that the viewer's list filters, searches and sorts."""

import json
import threading
from pathlib import Path

import pandas as pd

from pitch2board.analysis.reading import stamp_of
from pitch2board.analysis.runs import Runs
from pitch2board.analysis.wording import told
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Malformed
from pitch2board.journal.values import read_values, values_path

_COLUMNS = "episode step date kind outcome result edge value bad_tries text".split()
_Rows = list[tuple[object, ...]]


class DecisionIndex:
    """Builds the table for any state of the runs, rereading only the journals that have changed."""

    def __init__(self) -> None:
        self._kept: dict[Path, tuple[object, _Rows]] = {}
        self._last: tuple[Runs, pd.DataFrame] | None = None
        self._building = threading.Lock()

    def of(self, runs: Runs) -> pd.DataFrame:
        with self._building:
            if self._last is None or self._last[0] is not runs:
                self._last = runs, self._table(runs)
            return self._last[1]

    def _table(self, runs: Runs) -> pd.DataFrame:
        rows: _Rows = []
        for episode, path in runs.journals.items():
            if episode not in runs.damage:
                stamp = stamp_of(path), stamp_of(values_path(path))
                if path not in self._kept or self._kept[path][0] != stamp:
                    self._kept[path] = stamp, _rows_of(episode.id, path)
                rows += self._kept[path][1]
        table = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
        table = table.astype({"value": float, "edge": float, "step": int, "bad_tries": int})
        return table.assign(loss=table["value"].fillna(table["edge"]))


def _rows_of(episode: str, path: Path) -> _Rows:
    values = read_values(path, journal := read_journal(path))
    rows, misread = list[tuple[object, ...]](), list[Malformed]()
    for line in journal.lines:
        if line.type == "malformed":
            misread.append(line)
        elif line.type == "decision":
            valued = values.decisions[line.step] if values else None
            result = told({"told": valued and valued.told, "result": line.result})
            tries = (f"unreadable {one.reason} {one.answer or ''}" for one in misread)
            text = " ".join([result, line.result, json.dumps(line.action), *tries]).lower()
            facts = (line.step, line.date, line.kind.value, line.outcome.value, result)
            rows.append((episode, *facts, line.edge, valued and valued.value, len(misread), text))
            misread = []
    return rows
