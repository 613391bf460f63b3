"""Pooling a study's participants as one agent, `humans`, with the games that they gave up."""

from collections.abc import Mapping
from pathlib import Path

from pitch2board.analysis.runs import HUMANS, Row, match_scores
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import AgentCard, Manifest, PlannedEpisode


def with_humans(
    manifest: Manifest, rows: list[Row], journals: Mapping[PlannedEpisode, Path]
) -> tuple[Manifest, list[Row]]:
    """Return the manifest and the rows of seasons, with each participant as a repeat of `humans`.

    `journals` has the path of each episode whose journal is sound.
    """
    people = [x for x, card in manifest.agents.items() if card.identity.get("among") == HUMANS]
    if not people or HUMANS in manifest.agents:
        return manifest, rows
    unfinished = {row["episode"] for row in rows if row["agent"] in people and not row["finished"]}
    estimates: dict[tuple[str, int], Row] = {}
    for episode, path in journals.items():
        beside = journals.get(PlannedEpisode(agent=manifest.reference, spec=episode.spec))
        if unfinished and beside and episode.id in unfinished:
            estimates |= {(episode.id, n): row for n, row in _estimated(path, beside).items()}
    pooled = [
        row
        | {"agent": HUMANS, "participant": row["agent"], "repeat": people.index(row["agent"])}
        | estimates.get((row["episode"], row["season"]), {})
        for row in rows
        if row["agent"] in people
    ]
    agents = manifest.agents | {HUMANS: AgentCard(label=HUMANS, kind="person", identity={})}
    others = [row for row in rows if row["agent"] not in people]
    return manifest.model_copy(update={"agents": agents}), others + pooled


def _estimated(path: Path, reference: Path) -> dict[int, Row]:
    """Return the scores of an unfinished game by season, or nothing if it has had no match.

    Each match that is left is given the mean gap to the reference of those that were played.
    Leaving the game out would raise the mean, since people give up when they are losing.
    """
    own, theirs = read_journal(path), read_journal(reference)
    ends = [line for line in theirs.lines if isinstance(line, Season)]
    gaps, left = {}, {}
    for season in (end.season for end in ends):
        played, beside = (
            match_scores(line for line in each.decisions if line.season == season).values()
            for each in (own, theirs)
        )
        gaps[season] = [a - b for a, b in zip(played, beside, strict=False)]
        left[season] = len(beside) - len(played)
    if not (theirs.finished and (every := [gap for each in gaps.values() for gap in each])):
        return {}
    found, ended = {}, {line.season for line in own.lines if isinstance(line, Season)}
    for end in ends:
        gap = sum(gaps[end.season]) + left[end.season] * sum(every) / len(every)
        scores = {"score": end.score + gap, "expected_score": end.expected_score + gap}
        found[end.season] = {"estimated": True} | ({} if end.season in ended else scores)
    return found
