"""One table of a report, before any format has laid it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pitch2board.basics.printable import single_line

# A report's tables, by name. Users' scripts and papers rely on a name, for `--table`, the LaTeX
# label and the HTML anchor, so a name never changes. A title may.
TITLES = {
    "against-the-baseline": "Against the baseline",
    "beside-the-score": "Beside the score",
    "composition-gap": "Composition gap",
    "contrasts-by-cause": "Contrasts by cause",
    "costliest-decisions": "Costliest decisions",
    "decisions": "Decisions",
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
    "spread-of-z": "Spread of Z",
    "the-price-of-learning-and-of-forgetting": "The price of learning and of forgetting",
    "usage": "Usage",
    "warnings": "Warnings",
    "what-changes-at-each-boundary": "What changes at each boundary",
    "where-the-points-went": "Where the points went",
}


@dataclass(frozen=True)
class Sheet:
    """A table of finished text, which each format escapes in its own way."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1
    """The first columns are words, and the rest numbers."""
    detail: bool = False
    """Left out of the terminal's short report."""
    name: str = ""
    """A key of `TITLES`. Empty for a table outside a report, such as a dry run's."""

    def clean_rows(self) -> list[list[str]]:
        return [[single_line(cell) for cell in row] for row in self.rows]


def report_sheet(name: str, *contents: Any, **layout: Any) -> Sheet:
    return replace(Sheet(TITLES[name], *contents, **layout), name=name)


def name_of(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
