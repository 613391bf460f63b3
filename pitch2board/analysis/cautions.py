"""The warnings and footnotes that tell a report's reader when a result may mislead."""

from collections import Counter
from collections.abc import Iterator

from pitch2board.analysis.contrasts import NOT_SIGNIFICANT
from pitch2board.analysis.leagues import unread_leagues
from pitch2board.analysis.runs import HUMANS, Row, Runs
from pitch2board.analysis.statistics import Estimate, excludes_zero
from pitch2board.analysis.summary import changes_of_model, main_scores, short_of_calls
from pitch2board.analysis.wording import ranges_text
from pitch2board.journal.memories import EMPTY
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


def cautions(runs: Runs) -> list[Row]:
    """Return an `agent` and a `warning` for each doubt about a score, such as cut-off replies."""
    found, scores = [], main_scores(runs)
    for agent in sorted({row["agent"] for row in scores}):
        own = [row for row in scores if row["agent"] == agent]
        found += [(agent, text) for text in _warnings(runs, agent, own)]
    if unread := unread_leagues(runs):
        words = "is missing or damaged, so its matches are not in the head-to-head results"
        text = f"The journal of {counted(unread, 'league')} {words}. Run p2b verify."
        found.append(("all", text))
    damaged = list(runs.damage.items())
    found += [(runs.name_of(e), f"Not scored: {fault}.") for e, fault in damaged[:_DAMAGED_SHOWN]]
    others = Counter(runs.name_of(episode) for episode, _ in damaged[_DAMAGED_SHOWN:])
    found += [(a, f"{n:,} more are damaged; p2b verify names them.") for a, n in others.items()]
    return [{"agent": agent, "warning": text} for agent, text in found]


def _warnings(runs: Runs, agent: str, rows: list[Row]) -> Iterator[str]:
    """Yield the warnings about one agent's scores, given its rows of the leaderboard."""

    def total(name: str) -> int:
        return sum(row[name] for row in rows)

    verdict, asked = "Its score is suspect: " if total("suspect") else "", total("decisions")
    for name, what in _COUNTED.items():
        if count := total(name):
            yield f"{verdict}{count:,} of {total('calls'):,} {what}"
    if any("often unreadable" in row["marks"] for row in rows):
        words = "had no action that could be read, so play went on without one"
        yield f"{total('unreadable'):,} of {asked:,} decisions {words}."
    if agent == HUMANS:
        yield from _unfinished_games(runs)
    if count := total("overflows"):
        yield f"At {count:,} decisions, its prompt overflowed the context."
    if short_of_calls(runs).get(agent) or total("without_model"):
        yield f"{total('uncalled'):,} of {asked:,} {_UNCALLED}"
    if total("unsandboxed"):
        yield "It ran with no sandbox, so it could have read hidden facts."
    if total("other_worlds"):
        yield _worlds_text(runs, agent)
    if count := total("defaulted"):
        yield f"It missed a deadline, so {count:,} decisions were played as Continue."
    if count := total("restarts"):
        yield _RESTARTED.format(times=counted(count, "time"))
    practice = runs.practice[runs.practice["agent"] == agent] if len(runs.practice) else None
    if practice is not None and (count := practice.dropna(subset="failure")["episode"].nunique()):
        yield (
            f"Its end failed in {count} of {practice['episode'].nunique()} practice episodes, "
            "which left the memory as it was. The table practice-episodes says which."
        )
    if practice is not None and set(practice["memory"].dropna()) == {EMPTY}:
        yield "It has written nothing to context.memory, so its levels differ only by chance."
    if practice is not None and (count := practice["restarts"].sum()):
        yield _RESTARTED.format(times=f"{counted(count, 'time')} in practice")
    if names := changes_of_model(runs)[agent]:
        yield f"{verdict}the served model changed, among {', '.join(names)}."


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
    """Return a footnote if a significance test seems at odds with the 95% CIs shown, else None.

    For example, two agents' intervals may overlap although the paired test separates them.
    """
    ends = [
        row["z_expected"]
        for level in (contrast["from"], contrast["to"])
        for row in scores
        if (contrast["held"] | {contrast["factor"]: level}).items() <= row.items()
    ]
    comparable = len(ends) == 2 and contrast["factor"] != "seasons"
    apart = comparable and _apart(*ends)
    if contrast["verdict"] == NOT_SIGNIFICANT:
        seems_clear = apart or excludes_zero(contrast["difference"])
        if seems_clear and (count := contrast["comparisons"]) > 1:
            return f"Not significant after correcting for {count} comparisons."
    elif contrast["p_holm"] is not None and comparable and not apart:
        return (
            "The two scores' intervals overlap, but the verdict stands: it compares them world by "
            "world, which is sharper."
        )
    return None


def _apart(one: Estimate, other: Estimate) -> bool:
    """Whether two intervals do not overlap. One with no width, as the reference's, is a point."""
    (low, high), (their_low, their_high) = (
        [(x.mean or 0.0) if end is None else end for end in x[1:]] for x in (one, other)
    )
    return low > their_high or their_low > high
