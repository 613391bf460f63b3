"""The templates of every page, in a file or in the app. All text in them is escaped."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jinja2

from pitch2board.analysis.report.account_sheets import ACCOUNT_NOTE
from pitch2board.analysis.report.decisions import VALUE_NOTE, causes_text, value_text
from pitch2board.analysis.report.wording import interval, level, number, percent
from pitch2board.analysis.runs import Row
from pitch2board.analysis.statistics import Estimate
from pitch2board.basics.printable import single_line
from pitch2board.basics.vocabulary import POSITIONS

_CLIPPED_CHARACTERS = 5000


class Step(NamedTuple):
    name: str
    estimate: Estimate
    left: float
    width: float
    """Both are percent of the bars' span."""


def waterfall(account: Row) -> list[Step]:
    parts = {name: estimate for name, estimate in account["causes"].items() if estimate.mean}
    spans, reached = [], 0.0
    for name, estimate in (parts | {"chance": account["chance"]}).items():
        spans.append((name, estimate, reached, reached := reached + estimate.mean))
    spans.append(("gap to greedy", account["gap"], 0.0, reached))
    ends = [end for span in spans for end in span[2:]]
    scale = 100 / (max(ends) - min(ends) or 1.0)
    return [
        Step(
            name, estimate, round((min(a, b) - min(ends)) * scale, 1), round(abs(b - a) * scale, 1)
        )
        for name, estimate, a, b in spans
    ]


def money(euros: int | None) -> str:
    """Exact, since a price must be met to the euro."""
    return "" if euros is None else f"{'-' * (euros < 0)}€{abs(euros) / 1e6:.9g}m"


def plain(text: str) -> str:
    """One of the game's sentences, without ids and with money in millions."""
    text = re.sub(r"Offer O\d+", "The offer", re.sub(r" \(P\d+\)", "", text))
    return re.sub(r"\b\d{5,}\b", lambda found: money(int(found[0])), text)


def described(action: Row | None, seen: Any) -> str:
    """With names for ids, and a line-up as its changes to the standing plan."""
    if action is None:
        return "(unreadable)"
    names = (
        {p.id: p.name for p in seen.squad} | {p.player_id: p.player_name for p in seen.market}
        if seen
        else {}
    )
    parts = []
    for key, given in action.get("params", {}).items():
        if isinstance(given, list):
            starting = [p.id for p in seen.squad if p.starts_as] if seen else []
            changes = {
                "in": [p for p in given if p not in starting],
                "out": [p for p in starting if p not in given],
            }
            parts += [
                f"{way}: {', '.join(names.get(p, p) for p in who)}"
                for way, who in changes.items()
                if who
            ]
        else:
            parts.append(
                money(given)
                if key == "fee"
                else f"{given} years"
                if key == "years"
                else names.get(given, given)
            )
    return "; ".join([action["action"], *parts])


def clipped(text: str, times: int = 1) -> str:
    """A reply ends with its action, so the end is what is kept."""
    most = times * _CLIPPED_CHARACTERS
    return text if len(text) <= most else f"[...] {text[-most:]}"


def by_position(players: Iterable[Any]) -> list[Any]:
    return sorted(players, key=lambda player: (POSITIONS.index(player.position), -player.ovr))


def environment(*packages: str, **filters: Callable[..., Any]) -> jinja2.Environment:
    """With the templates of this package, and of any others."""
    loaders = [jinja2.PackageLoader(package) for package in (__package__, *packages)]
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    own = (
        waterfall,
        money,
        plain,
        described,
        clipped,
        by_position,
        interval,
        level,
        number,
        percent,
    )
    made.filters |= {function.__name__: function for function in own}
    made.filters |= {"line": single_line, "value": value_text, "causes": causes_text} | filters
    made.globals |= {"ACCOUNT_NOTE": ACCOUNT_NOTE, "VALUE_NOTE": VALUE_NOTE}
    return made
