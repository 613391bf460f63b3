"""Formats one decision of an agent for people, in `p2b show`, `p2b ask` and the HTML pages."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from pitch2board.analysis.runs import Row
from pitch2board.analysis.statistics import margin_of, stratified_mean
from pitch2board.analysis.wording import kind_text, level, margin_text, number
from pitch2board.journal.calls import message_text
from pitch2board.journal.manifest import total_cost
from pitch2board.output import LEAST_SHOWN, cost_text, counted, printable, single_line
from pitch2board.reports.table import Columns, ReportTable, as_table, field, tabulate

_VALUE_NOTE = (
    "Points until the episode ends, with a 95% CI, over a caretaker who picks teams and "
    "renews contracts as greedy does and never trades."
)
DRILLS_NOTE = "A drill's part is against the best plan of drills, and so is never above zero."
_SIDES = {"in": "only its own", "out": "only greedy's"}
_PARTS_NOTE = (
    "On the pitch is what the change to the team gains. Money is the change in what the club can "
    "still buy, in points."
)
UNPRICED = (
    "These values are unpriced: a deal's ignores its fee and wages, so read signings and sales "
    "together."
)
ADD_PRICES = "p2b explain adds the prices."
UNPRICED_NOTE = f"{UNPRICED} {ADD_PRICES}"


class Part(NamedTuple):
    """One piece of a call to a model: something that was `sent`, or else received."""

    title: str
    text: str
    sent: bool
    is_new: bool = False
    """Whether it is a message that is no repeat, tool call or tool result."""


def call_heading(call: Row) -> str:
    tokens = f"{call['input_tokens']:,} tokens in, {call['output_tokens']:,} out"
    reason = call["finish_reason"]
    ending = [] if reason in (None, "stop", "tool_calls") else [reason]
    return "; ".join([call["model"], tokens, cost_text(call["cost_usd"]), *ending])


def call_parts(call: Row, first: bool) -> Iterator[Part]:
    """Yield the pieces of an LLM request and its response, for display.

    Messages resent from an earlier call become a count, except the `first` call's system message.
    """
    messages, skipped = call["messages"], min(call["repeated"], len(call["messages"]) - 1)
    start = int(first and skipped > 0 and messages[0]["role"] == "system")
    yield from map(_sent, messages[:start])
    if (count := skipped - start) > 0:
        yield Part("sent again", f"{counted(count, 'message')} of an earlier call", True)
    yield from map(_sent, messages[skipped:])
    options = dict(call["options"])
    if tools := options.pop("tools", None):
        yield Part("tools offered", ", ".join(map(_tool_name, tools)), True)
    if options:
        yield Part("other arguments", json.dumps(options, ensure_ascii=False), True)
    for name in ("reasoning", "reply", "refusal", "tool_calls"):
        if call[name]:
            yield Part(name.replace("_", " "), call[name], False)


def _sent(message: Row) -> Part:
    calls, role = message.get("tool_calls"), message["role"]
    lines = [message_text(message), json.dumps(calls, ensure_ascii=False) if calls else ""]
    return Part(
        f"sent, as {role}", "\n".join(filter(None, lines)), True, not calls and role != "tool"
    )


def tools_text(call: Row) -> str:
    return "\n\n".join(json.dumps(tool, ensure_ascii=False) for tool in call["options"]["tools"])


def _tool_name(tool: Any) -> str:
    function = tool.get("function") if isinstance(tool, dict) else None
    return str(function.get("name")) if isinstance(function, dict) else json.dumps(tool)


def _value_table(title: str, rows: list[Row], labels: Columns) -> ReportTable:
    """Tabulate the points that actions gain over the default, with any part due to money apart."""
    has_money = any(row.get("price") for row in rows)
    figures = {
        "On the pitch": field("value_unpriced", "+z.2f") if has_money else None,
        "Money": field("price", "+z.2f") if has_money else None,
        "Value": value_text,
    }
    note = f"{_VALUE_NOTE} {_PARTS_NOTE}" if has_money else _VALUE_NOTE
    note += f" {DRILLS_NOTE}" if any(row.get("causes", {}).get("drills") for row in rows) else ""
    note += f" {UNPRICED_NOTE}" if any(row.get("priced") is False for row in rows) else ""
    return tabulate(rows, labels, figures, note, title=title)


def choices_table(shown: Row, actions: Sequence[str]) -> ReportTable:
    """Tabulate the points that the move played, and each alternative, gains over the default move.

    `shown` is the decision, as `p2b show --format json` gives it. `actions` describes each of those
    moves in words, with the played move first.
    """
    moves = [(f"{shown['agent']}, as played", shown), *shown["alternatives"].items()]
    rows = [
        row | {"who": who, "text": text, "futures": shown["futures"]}
        for (who, row), text in zip(moves, actions, strict=True)
    ]
    labels = {"Who": field("who"), "Action": field("text")}
    if not shown.get("seats"):
        return _value_table("Value", rows, {**labels, "By cause": _causes_text})
    note = "In an arena a decision has no value, since futures cannot replay the other agents."
    if edge := shown["edge"]:
        note += f" In this match alone, the move's edge was {number(edge, '+z.2f')} points."
    return tabulate(rows, labels, {}, note, title="Choices")


def better_choice(shown: Row, actions: Sequence[str]) -> str:
    """Say which script chose best, if any chose better. The arguments are `choices_table`'s."""
    others = zip(shown["alternatives"].items(), actions[1:], strict=True)
    (name, best), words = max(others, key=lambda other: other[0][1]["value"])
    if (gain := best["value"] - shown["value"]) >= LEAST_SHOWN and best["value"] >= 0:
        return f"{name} would have gained {gain:.2f} points more. Its choice: {words}"
    if shown["value"] <= -LEAST_SHOWN:
        return (
            f"The caretaker would have gained {-shown['value']:.2f} points more, by picking the "
            "team as greedy does and making no deal."
        )
    return "None of the scripts would have done better."


def value_text(row: Row) -> str:
    """Format the points that a decision gained over the default, with a 95% CI if it has one."""
    margin = margin_of(row["value_error"], (row["futures"] or 1) - 1) or 0
    return number(row["value"], "+z.2f") + (f" {margin_text(margin, '.2f')}" if margin > 0 else "")


def _action_text(row: Row) -> str:
    if (action := row["action"]) is None:
        return "(unreadable)"
    parts = (" ".join(x) if isinstance(x, list) else x for x in action.get("params", {}).values())
    return " ".join([action["action"], *map(str, parts)])


def decision_text(shown: Row) -> str:
    """Format a decision for `p2b show`: the prompt, the replies, the result and the points gained.

    The long prompt and replies come first, so that the result stays on the screen.
    """
    parts = [(f"SENT, AS {m['role'].upper()}", m["content"]) for m in shown["messages"] or []]
    parts += _titled_calls(shown["calls"])
    parts = parts or [("OBSERVATION (the messages, if any, are not known)", shown["observation"])]
    for count, reply in enumerate(shown["replies"], 1):
        parts += [("SENT, FOR A SECOND TRY", m["content"]) for m in (reply["messages"] or [])[1:]]
        for name in ("reasoning", "reply", "refusal", "tool_calls", "unreadable"):
            title = f"TRY {count}: {name.replace('_', ' ').upper()}"
            parts += [(title, reply[name])] if reply.get(name) else []
    setting = [shown["tier"], level("seasons", shown["seasons"]), shown["scenario"], shown["seed"]]
    if shown.get("seats"):
        setting.append(f"seat {shown['seat']}")
    if shown.get("practising") or shown.get("practice"):
        setting.append("practising" if shown.get("practising") else f"practice {shown['practice']}")
    when = f"{kind_text(shown['kind'])}, {shown['date']}"
    heading = f"{shown['agent']} ({', '.join(map(str, setting))}): {when}"
    result = f"{shown['outcome']}: {shown['result']}"
    lines = filter(None, (heading, shown["told"], result))
    parts.append((f"DECISION {shown['address']}", "\n".join(lines)))
    parts += [("ITS ELEVEN, BESIDE GREEDY'S", text)] if (text := _swaps_text(shown)) else []
    moves = shown, *shown["alternatives"].values()
    values = choices_table(shown, list(map(_action_text, moves)))
    return _as_sections(parts) + as_table([values])


def ending_text(ending: Row) -> str:
    """Format the `end` of a practice episode for `p2b show`: its calls, then what it changed."""
    parts = list(_titled_calls(ending["calls"]))
    parts += [(change_heading(x), "\n".join(x["diff"] or [])) for x in ending["changes"]]
    outcome = f"changed {counted(len(ending['changes']), 'file')} of the memory"
    if ending["failure"]:
        outcome = f"left the memory as it was, since its end failed: {ending['failure']}"
    told = f"{ending['agent']}'s practice episode {ending['number']} {outcome}."
    parts.append((f"END {ending['address']}", f"{told}\nThe memory is in {ending['memory']}"))
    return _as_sections(parts)


def change_heading(change: Row) -> str:
    name, (before, after) = single_line(change["file"]), change["bytes"]
    if before is None or after is None:
        return f"{name}: {'deleted' if after is None else f'new, {after:,} bytes'}"
    return f"{name}: changed, from {before:,} to {after:,} bytes"


def _titled_calls(calls: list[Row]) -> Iterator[tuple[str, str]]:
    for count, call in enumerate(calls, 1):
        yield f"CALL {count}", call_heading(call)
        for part in call_parts(call, count == 1):
            yield f"CALL {count}: {single_line(part.title).upper()}", part.text


def _as_sections(parts: list[tuple[str, str]]) -> str:
    return "".join(f"{title}\n{printable(text)}\n\n" for title, text in parts)


def _swaps_text(shown: Row) -> str:
    line = "{}: {id} {name}, {position}, ovr {ovr}, condition {condition}"
    return "\n".join(line.format(_SIDES[x], **p) for x, own in shown["swaps"].items() for p in own)


def _causes_text(row: Row) -> str:
    return ", ".join(f"{cause} {number(x, '+z.2f')}" for cause, x in row["causes"].items())


def comparison(found: dict[str, list[Row]]) -> list[Row]:
    """Return how well each agent did when `p2b ask` put decisions from a stored run to it.

    `value` is its mean gain in points over the default action, and `over_original` over the action
    first played. Samples at one decision are averaged, so each decision counts once in the CIs.
    """
    first = {row["address"]: row["value"] for row in found["originals"]}
    by_agent: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in found["answers"]:
        by_agent[row["agent"]][row["address"]].append(row)
    rows = []
    for agent, by_address in by_agent.items():
        values = {at: fmean(row["value"] for row in own) for at, own in by_address.items()}
        answers, alike = [row for own in by_address.values() for row in own], [0] * len(values)
        row = {
            "agent": agent,
            "decisions": len(values),
            "value": stratified_mean(list(values.values()), alike),
            "over_original": stratified_mean([v - first[at] for at, v in values.items()], alike),
            "unreadable": sum(row["action"] is None for row in answers),
            "cost_usd": total_cost(row["cost_usd"] for row in answers),
        }
        rows.append(row)
    return rows


def answers_text(found: dict[str, list[Row]], fresh: bool) -> str:
    """Tabulate agents' answers to replayed decisions. `fresh` means scored by new rollouts."""
    originals = [row | {"agent": f"{row['agent']} (original)"} for row in found["originals"]]
    addresses = [row["address"] for row in originals]
    rows = sorted(originals + found["answers"], key=lambda row: addresses.index(row["address"]))
    labels = {"Address": field("address"), "Agent": field("agent"), "Action": _action_text}
    figures: Columns = {
        "Decisions": field("decisions"),
        "Value": field("value", "+z.2f"),
        "Over the original": field("over_original", "+z.2f"),
        "Unreadable": field("unreadable"),
        "Cost": lambda row: cost_text(row["cost_usd"]),
    }
    futures = "not those on which the decisions were chosen" if fresh else "those of p2b explain"
    note = f"Points a decision, with 95% intervals. The futures are {futures}."
    agent, title = {"Agent": field("agent")}, "On the same decisions"
    means = tabulate(comparison(found), agent, figures, note, title=title)
    answers = _value_table("Answers", rows, labels)
    return as_table([answers, means] if means.rows else [answers])
