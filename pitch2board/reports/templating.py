"""The Jinja environment and filters for the HTML report and the web app. All text is escaped."""

from collections.abc import Callable
from typing import NamedTuple

import jinja2

from pitch2board.analysis.runs import Row
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.wording import (
    coverage,
    interval,
    kind_text,
    level,
    number,
    percent,
    stored_result,
    told,
)
from pitch2board.game.screen import Screen, condition, league
from pitch2board.output import counted, money_text, single_line
from pitch2board.reports.account_tables import account_note, cause_label
from pitch2board.reports.decisions import (
    UNPRICED_NOTE,
    call_heading,
    call_parts,
    choices_sheet,
    value_text,
)

_CLIPPED_CHARACTERS = 5000


class Step(NamedTuple):
    name: str
    estimate: Estimate
    left: float
    width: float
    """The bar's width. This and `left`, its offset, are percentages of the chart's width."""


def waterfall(account: Row) -> list[Step]:
    parts = {cause_label(account, x): own for x, own in account["causes"].items() if own.mean}
    spans, reached = [], 0.0
    for name, estimate in (parts | {"chance": account["chance"]}).items():
        spans.append((name, estimate, reached, reached := reached + estimate.mean))
    spans.append(("gap to greedy", account["gap"], 0.0, reached))
    ends = [end for span in spans for end in span[2:]]
    low, scale = min(ends), 100 / (max(ends) - min(ends) or 1.0)
    return [
        Step(name, estimate, round((min(a, b) - low) * scale, 1), round(abs(b - a) * scale, 1))
        for name, estimate, a, b in spans
    ]


def described(action: Row | None, screen: Screen | None, eleven: list[str] | None) -> str:
    """Describe an action for a person, or return "(unreadable)" if it is None.

    Player ids become names. A line-up is given as the players who come into and go out of the
    `eleven` that then starts, which includes the assistant's picks.
    """
    if action is None:
        return "(unreadable)"
    squad, market = (screen.seen.squad, screen.seen.market) if screen else ([], [])
    names = {p.id: p.name for p in squad} | {p.player_id: p.player_name for p in market}
    before, parts = [p.id for p in squad if p.starts_as], [action["action"]]
    for key, given in action.get("params", {}).items():
        if isinstance(given, list) and eleven:
            changes = [
                f"{way}: {', '.join(who)}"
                for way, these, those in (("in", eleven, before), ("out", before, eleven))
                if (who := [names[p] for p in these if p not in those])
            ]
            parts += changes or ["the same eleven"]
        elif isinstance(given, list):
            parts.append(f"{counted(len(given), 'player')} named")
        elif key == "fee":
            parts.append(money_text(given))
        else:
            parts.append(counted(given, "year") if key == "years" else names.get(given, given))
    return "; ".join(parts)


def clipped(text: str, times: int = 1) -> str:
    """Shorten a text to its last `times` * 5,000 characters, since a reply ends with its action."""
    most = times * _CLIPPED_CHARACTERS
    return text if len(text) <= most else f"[...] {text[-most:]}"


def environment(*packages: str) -> jinja2.Environment:
    """Return a Jinja environment that loads the templates of this package and of `packages`."""
    loaders = [jinja2.PackageLoader(package) for package in (__package__, *packages)]
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    named: tuple[Callable[..., object], ...] = (
        waterfall,
        stored_result,
        described,
        clipped,
        interval,
        level,
        number,
        percent,
    )
    named += (call_heading, call_parts, told, coverage, kind_text, counted)
    made.filters |= {function.__name__: function for function in named}
    made.filters |= {"line": single_line, "value": value_text}
    made.filters |= {"money": money_text, "condition": condition}
    made.globals |= {"root": "./"}
    made.globals |= {"account_note": account_note, "choices_sheet": choices_sheet}
    made.globals |= {"UNPRICED_NOTE": UNPRICED_NOTE, "league": league}
    return made
