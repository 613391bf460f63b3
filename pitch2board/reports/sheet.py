"""`Sheet`: one table of a report, independent of the output format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pitch2board.basics.printable import single_line

# The title of each report table, keyed by its name. A title may change, but a name never does:
# users' scripts and papers rely on it for `--table`, the LaTeX label and the HTML anchor.
TITLES = {
    "account": "Where the points went",
    "against-the-baseline": "Agent against agent",
    "beside-the-score": "Beside the score",
    "composition-gap": "Composition gap",
    "contested-players": "Contested players",
    "contrasts-by-cause": "Contrasts by cause",
    "costliest-decisions": "Costliest decisions",
    "decisions": "Decisions",
    "head-to-head": "Head to head",
    "horizon-on-the-seasons-shared": "Horizon, on the seasons shared",
    "knowledge": "Knowledge",
    "match-control": "Match control",
    "model": "Model",
    "outcomes-by-kind-of-decision": "Outcomes by kind of decision",
    "peak-season": "Peak season",
    "people": "People",
    "rank-reversals": "Rank reversals",
    "recall": "Recall",
    "responsibility": "Responsibility",
    "scaffold": "Scaffold",
    "scores": "Scores",
    "season-by-season": "Season by season",
    "skip-rates": "Skipped decisions",
    "spread-of-z": "Spread of Z",
    "the-price-of-learning-and-of-forgetting": "The price of learning and of forgetting",
    "usage": "Usage",
    "warnings": "Warnings",
    "what-changes-at-each-boundary": "What changes at each boundary",
    "where-the-points-went": "Where the points went, with intervals",
}


@dataclass(frozen=True)
class Sheet:
    """One table of a report. Its cells are formatted strings, which each output format escapes."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1
    """How many leading columns hold text and are left-aligned. The rest hold numbers."""
    advice: str = ""
    """What command to run next. It follows the note, except in a caption for a paper."""
    grouped: bool = False
    """Whether plain text shows the first column as headings over its rows, to save width."""
    name: str = ""
    """The table's permanent name, a key of `TITLES`. Empty outside a report, as in a dry run."""

    @property
    def footnote(self) -> str:
        return f"{self.note} {self.advice}".strip()

    def clean_rows(self) -> list[list[str]]:
        return [[single_line(cell) for cell in row] for row in self.rows]


def report_sheet(name: str, *contents: Any, **layout: Any) -> Sheet:
    return replace(Sheet(TITLES[name], *contents, **layout), name=name)


def name_of(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
