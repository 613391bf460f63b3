"""Formatting of numbers, settings and agents' names for tables and plots."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from pitch2board.analysis.runs import OF_AGENTS, SETTING, Row
from pitch2board.analysis.statistics import Estimate
from pitch2board.journal.values import DEALS
from pitch2board.output import counted, money_text
from pitch2board.vocabulary import DEPTHS, REFERENCE_POLICY

MEANINGS = {
    "classic": "the base game, in which nothing about your own club is hidden",
    "fog": "the game with hidden facts, to be learnt from evidence",
    "campaign": "fog with drills, which reward planning ahead",
    "coach": "the agent picks teams and tactics",
    "recruiter": "the agent picks teams, and also buys players",
    "manager": "the agent picks teams, buys, sells and renews contracts",
    "prematch": "the agent decides only before kick-off",
    "inmatch": "the agent may also act at four stops in each match",
    "compact": "a world of 40 clubs",
    "medium": "a world of 120 clubs",
    "told": "the agent is shown the hidden facts",
    "kept": "the agent must infer the hidden facts, and is shown all the evidence so far",
    "once": "the agent must infer the hidden facts, and is shown each clue only once",
    "practice": "the unscored episodes that it has learnt from",
    "lineups": "the players that it started",
    "tactics": "its styles and formations",
    "in-match": "its substitutions and changes during matches",
    "signings": "the players that it bought, or did not, less their price",
    "sales": "the players that it sold, or did not, plus their price",
    "contracts": "the contracts that it renewed, or let end",
    "investment": "what it spent on facilities",
    "division": "what a season's points did to later seasons, by promotion or relegation",
    "drills": "what the needs that its drills met really gained",
    "unspent": "money that it left idle",
    "chance": "noise that no decision explains",
}
"""The terms of settings and causes, as pages explain them."""
TERM = re.compile(rf"(?<![\w/:.-])({'|'.join(MEANINGS)})(?![\w/:-])")


def number(value: float | None, spec: str = "z.1f") -> str:
    """Format a number by `spec`, with no sign on zero. A missing one is a dash."""
    if value is None or math.isnan(value):
        return "-"
    text = format(value, spec)
    return text if text.strip("+-0.%") else text.lstrip("+-")


def interval(estimate: Estimate, spec: str = "+z.2f") -> str:
    """Format an estimate as "mean ±margin", or as the mean alone if it has no interval.

    The interval must be symmetric, as a t interval is.
    """
    if estimate.mean is None or estimate.high is None:
        return number(estimate.mean, spec)
    return f"{number(estimate.mean, spec)} {margin_text(estimate.high - estimate.mean, spec)}"


def margin_text(margin: float, spec: str) -> str:
    """Format a margin of error, such as "±0.3". A tiny one is shown as "±0.1", never "±0.0"."""
    text = format(margin, spec.lstrip("+"))
    return f"±{text}" if text.strip("0.%") else "±" + re.sub(r"0(%?)$", r"1\1", text)


def percent(estimate: Estimate, with_interval: bool = False) -> str:
    if with_interval and estimate.low is not None:
        low, high = (round(100 * (end or 0)) for end in estimate[1:])
        if low == high:  # rounded outwards, so that it keeps some width
            low, high = math.floor(100 * estimate.low), math.ceil(100 * (estimate.high or 0))
        return f"{estimate.mean:.1%} ({low}-{high})"
    return number(estimate.mean, ".1%")


def level(name: str, value: Any) -> str:
    if name == "practice":
        return f"practice {value}"
    return counted(value, "season") if name == "seasons" else str(value)


def stored_result(text: str) -> str:
    """Reword a journal's `result` sentence for a person: drop player ids and abbreviate money.

    A journal stores only the sentence that the agent was told. Code that has the live game uses
    `game.messages` to word the sentence for people instead.
    """
    text = re.sub(r" \(P\d+\)", "", text)
    return re.sub(r"\b\d{5,}\b", lambda found: money_text(int(found[0])), text)


def told(decision: Row) -> str:
    """Return a sentence on what a decision did: from `p2b explain` if it has run, else the log."""
    sentence = decision.get("told")
    return sentence if isinstance(sentence, str) else stored_result(decision["result"])


def ranges_text(numbers: Iterable[int]) -> str:
    """Write whole numbers as ranges, such as `1-3, 7`."""
    runs = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def lookahead_text(row: Row) -> str:
    """Say how far ahead an agent plans, such as "4 matches", given its row of `foresight`."""
    if row["lookahead"] is None:
        return "too few tests" if row["at_least"] else "none"
    low, high = row["lookahead_range"]
    words = {1: "1 match", DEPTHS[-1]: "a whole season"}
    if row["at_least"]:
        return f"at least {words.get(low, f'{low} matches')}"
    return words.get(low, f"{low} matches") if low == high else f"{low} to {high} matches"


def kind_text(kind: str) -> str:
    return kind.replace("_", "-")


def coverage(account: Row) -> str:
    """Return a note such as "2 of 8 worlds" if `p2b explain` analysed only some, or else ""."""
    explained, played = account["worlds"], account["played_worlds"]
    if explained < played:
        return f"{explained} of {played} worlds"
    explained, played = account.get("episodes", 0), account.get("played_episodes", 0)
    return f"{explained} of {played} episodes" if explained < played else ""


def marked(label: str, marks: list[str]) -> str:
    return f"{label} ({', '.join(dict.fromkeys(marks))})" if marks else label


def references_part(account: Row, cause: str) -> str:
    """Return "greedy's loss" or "greedy's gain" if the baseline's trades explain a gap, or else "".

    For example, an agent that sold nobody is ahead on the `cause` "sales" if the baseline,
    `greedy`, sold badly. `account` is the agent's lead over `greedy`, split by kind of decision.
    """
    own, gap = account.get("own_causes"), account["causes"][cause].mean
    if not (own and gap) or cause not in DEALS or own[cause] * gap > 0:
        return ""
    return f"{REFERENCE_POLICY}'s {'loss' if gap > 0 else 'gain'}"


class RowLabels:
    """Labels each row of a report with only those game options that vary between the rows.

    `shared` names the options that all rows have in common, so that the report can state them once.
    """

    def __init__(self, rows: Iterable[Row], marks: Mapping[str, list[str]] | None = None) -> None:
        rows, self._marks = list(rows), marks or {}
        self.varying = [name for name in SETTING if len({row.get(name) for row in rows}) > 1]
        fixed = [x for x in SETTING if x not in self.varying and rows and rows[0].get(x)]
        self.shared = ", ".join(level(name, rows[0][name]) for name in fixed)

    def of(self, row: Row) -> str:
        names = [name for name in self.varying or ["tier"] if name in row]
        return ", ".join(level(name, row[name]) for name in names)

    def held(self, held: Row) -> str:
        """Return the label for what a comparison holds fixed, such as the agent and its role."""
        who = [self.name(held[x]) for x in OF_AGENTS if held.get(x)]
        return ", ".join(filter(None, [*who, self.of(held)]))

    def name(self, label: str) -> str:
        """Return an agent's or a model's label with its caveats, such as `x (suspect)`."""
        return marked(label, self._marks.get(label, []))

    def change(self, contrast: Row) -> str:
        ends = (level(contrast["factor"], contrast[end]) for end in ("from", "to"))
        return " to ".join(map(self.name, ends))
