"""The Jinja environment and filters for the HTML report and the web app. All text is escaped."""

import re
from typing import NamedTuple

import jinja2

from pitch2board.analysis.runs import Row
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.wording import interval, level, number, percent
from pitch2board.basics.printable import counted, money_text, single_line
from pitch2board.reports.account_tables import ACCOUNT_NOTE
from pitch2board.reports.decisions import VALUE_NOTE, causes_text, value_text
from pitch2board.screens.screen import Screen, condition, league

_CLIPPED_CHARACTERS = 5000


class Step(NamedTuple):
    name: str
    estimate: Estimate
    left: float
    width: float
    """The bar's width. This and `left`, its offset, are percentages of the chart's width."""


def waterfall(account: Row) -> list[Step]:
    parts = {name: estimate for name, estimate in account["causes"].items() if estimate.mean}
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


def stored_result(text: str) -> str:
    """Reword a journal's `result` sentence for a person: drop player ids and abbreviate money.

    A journal stores only the sentence that the agent was told. Code that has the live game uses
    `game.messages` to word the sentence for people instead.
    """
    text = re.sub(r" \(P\d+\)", "", text)
    return re.sub(r"\b\d{5,}\b", lambda found: money_text(int(found[0])), text)


def described(action: Row | None, screen: Screen | None) -> str:
    """Describe an action for a person, or return "(unreadable)" if it is None.

    Player ids become names, and a line-up is given as its changes to the standing plan.
    """
    if action is None:
        return "(unreadable)"
    squad, market = (screen.seen.squad, screen.seen.market) if screen else ([], [])
    names = {p.id: p.name for p in squad} | {p.player_id: p.player_name for p in market}
    starting, parts = [p.id for p in squad if p.starts_as], [action["action"]]
    for key, given in action.get("params", {}).items():
        if isinstance(given, list):
            for way, these, those in (("in", given, starting), ("out", starting, given)):
                if who := [names.get(p, p) for p in these if p not in those]:
                    parts.append(f"{way}: {', '.join(who)}")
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
    named = (waterfall, stored_result, described, clipped, interval, level, number, percent)
    made.filters |= {function.__name__: function for function in named}
    made.filters |= {"line": single_line, "value": value_text, "causes": causes_text}
    made.filters |= {"money": money_text, "condition": condition}
    made.globals |= {"ACCOUNT_NOTE": ACCOUNT_NOTE, "VALUE_NOTE": VALUE_NOTE, "league": league}
    return made
