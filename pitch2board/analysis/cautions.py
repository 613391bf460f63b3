"""The warnings and footnotes that tell a report's reader when a result may mislead."""

from collections import Counter
from collections.abc import Iterator

from pitch2board.analysis.leagues import unread_leagues
from pitch2board.analysis.runs import HUMANS, Row, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import changes_of_model, short_of_calls
from pitch2board.analysis.wording import ranges_text
from pitch2board.output import counted

_DAMAGED_SHOWN = 20
_RESTARTED = (
    "On a resume, its class did not repeat its earlier calls and actions, and was started afresh "
    "from the history {times}. Its decisions stand, but whatever else it remembered was lost."
)
_UNCALLED = (
    "decisions made no call to its model, so its score may not be the model's. They may have been "
    "answered from a cache, as DSPy's are without cache=False."
)
_COUNTED = {
    "cut_off": "replies ran out of tokens (cut_off), and were no answer. Raise max_tokens, or the "
    "server's context.",
    "truncated": "prompts seem to have been cut by the server (truncated), so the model may not "
    "have seen its decision. Raise the server's context, or num_ctx.",
}


def cautions(runs: Runs, scores: list[Row]) -> list[tuple[str, str]]:
    """Return an (agent, warning) pair for each reason to doubt an agent's score.

    The reasons are cut-off replies, truncated prompts, many unreadable answers, a change of served
    model, and damaged journals. `scores` is the result of `summary(runs)`.
    """
    found, short = [], short_of_calls(runs)
    for agent, names in changes_of_model(runs).items():
        own = [row for row in scores if row["agent"] == agent]
        calls = sum(row["calls"] for row in own)
        verdict = "Its score is suspect: " if any(row["suspect"] for row in own) else ""
        for name, what in _COUNTED.items():
            if count := sum(row[name] for row in own):
                found.append((agent, f"{verdict}{count:,} of {calls:,} {what}"))
        unread, asked = (sum(row[name] for row in own) for name in ("unreadable", "decisions"))
        if any("often unreadable" in row["marks"] for row in own):
            words = "had no action that could be read, so play went on without one"
            found.append((agent, f"{unread:,} of {asked:,} decisions {words}."))
        if agent == HUMANS:
            found += [(agent, text) for text in _unfinished_games(runs)]
        if count := sum(row["overflows"] for row in own):
            found.append((agent, f"At {count:,} decisions, its prompt overflowed the context."))
        if short.get(agent) or any(row["without_model"] for row in own):
            uncalled = sum(row["uncalled"] for row in own)
            found.append((agent, f"{uncalled:,} of {asked:,} {_UNCALLED}"))
        if any(row["unsandboxed"] for row in own):
            found.append((agent, "It ran with no sandbox, so it could have read hidden facts."))
        if any(row["other_worlds"] for row in own):
            found.append((agent, _worlds_text(runs, agent)))
        if late := sum(row["defaulted"] for row in own):
            found.append(
                (agent, f"It missed a deadline, so {late:,} decisions were played as Continue.")
            )
        if restarts := sum(row["restarts"] for row in own):
            found.append((agent, _RESTARTED.format(times=counted(restarts, "time"))))
        if names:
            found.append((agent, f"{verdict}the served model changed, among {', '.join(names)}."))
    if unread := unread_leagues(runs):
        words = "is missing or damaged, so its matches are not in the head-to-head results"
        found.append(
            ("all", f"The journal of {counted(unread, 'league')} {words}. Run p2b verify.")
        )
    damaged = list(runs.damage.items())
    found += [(runs.name_of(e), f"Not scored: {fault}.") for e, fault in damaged[:_DAMAGED_SHOWN]]
    others = Counter(runs.name_of(episode) for episode, _ in damaged[_DAMAGED_SHOWN:])
    return found + [
        (a, f"{n:,} more are damaged; p2b verify names them.") for a, n in others.items()
    ]


def _unfinished_games(runs: Runs) -> Iterator[str]:
    rows = runs.seasons[runs.seasons["agent"] == HUMANS]
    games = rows[rows["estimated"]].groupby("episode")
    matches, gaps = games["matchday_decisions"].sum(), games["expected_gap"].mean()
    if scored := [f"{x:+.1f} from {n}" for x, n in zip(gaps, matches, strict=True)]:
        yield (
            "An unfinished game is scored as if the gap in its matches had held to the end. The "
            f"gaps, and the matches played: {', '.join(scored)}."
        )
    if empty := rows.loc[~(rows["finished"] | rows["estimated"]), "episode"].nunique():
        yield f"Left out, with greedy's on the same world: {counted(empty, 'game')} with no match."


def _worlds_text(runs: Runs, agent: str) -> str:
    seeds = runs.seasons[runs.seasons["agent"] == agent].groupby("scenario")["seed"].unique()
    played = "; ".join(f"{scenario} {ranges_text(own)}" for scenario, own in seeds.items())
    return (
        f"Not ranked beside agents who played other worlds. It played {played}. A contrast uses "
        "only the worlds that both agents played."
    )


def seeming_conflict(contrast: Row, scores: list[Row]) -> str | None:
    """Return a footnote if the report's 95% CIs seem to contradict a contrast's verdict, else None.

    The footnote says why the verdict still holds. `scores` is the result of `summary(runs)`.
    """
    ends = [
        row["z_expected"]
        for level in (contrast["from"], contrast["to"])
        for row in scores
        if (contrast["held"] | {contrast["factor"]: level}).items() <= row.items()
    ]
    comparable = len(ends) == 2 and contrast["factor"] != "seasons"
    apart = comparable and _apart(*ends)
    if contrast["verdict"] == "not distinguishable":
        seems_clear = apart or _apart(contrast["difference"], Estimate(0.0, 0.0, 0.0))
        if seems_clear and (count := contrast["comparisons"]) > 1:
            return f"Not significant after correcting for {count} comparisons."
    elif contrast["p_holm"] is not None and comparable and not apart:
        return (
            "The two scores' intervals overlap, but the verdict stands: it compares them world by "
            "world, which is sharper."
        )
    return None


def _apart(one: Estimate, other: Estimate) -> bool:
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return False
    return one.low > other.high or other.low > one.high
