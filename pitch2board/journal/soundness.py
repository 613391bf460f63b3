"""Checking that a journal can be scored: no lines are missing, and it matches the manifest."""

from collections.abc import Sequence
from pathlib import Path

from pitch2board.journal.episodes import Journal, read_journal
from pitch2board.journal.lines import Charge, Decision, End, Header, Line, Season
from pitch2board.journal.manifest import Manifest, PlannedEpisode


def read_sound(path: Path, episode: PlannedEpisode, manifest: Manifest) -> Journal:
    """Read a journal, and check that it is intact and was played under the manifest's settings.

    If not, `damage` says why, and only the lines that record costs are returned.
    """
    lines, damage = read_journal(path)
    if lines and isinstance(lines[0], Header) and (other := mismatch(lines[0], episode, manifest)):
        damage = f"{path} {other}; move it out of the run, and the episode is played afresh"
    elif not damage and (gap := first_gap(lines, episode)):
        damage = f"{path} {gap}; restore it from a copy, or delete it to play the episode again"
    return Journal([x for x in lines if isinstance(x, Charge)] if damage else lines, damage)


def mismatch(header: Header, episode: PlannedEpisode, manifest: Manifest) -> str | None:
    """Return how a journal's header conflicts with the manifest, or None if it does not.

    The agent's fingerprint is compared only if the manifest lists that agent.
    """
    card = manifest.agents.get(episode.agent)
    wanted = {
        "episode": episode,
        "agent_fingerprint": card.fingerprint if card else header.agent_fingerprint,
        "salt_hash": manifest.salt_hash,
        "rules_fingerprint": manifest.rules_fingerprint,
    }
    return header.unlike(header.model_copy(update=wanted))


def first_gap(lines: Sequence[Line], episode: PlannedEpisode) -> str | None:
    """Return a phrase that says where a line is first missing or repeated, or None if none is."""
    steps, seasons, digest = 0, 0, None
    for index, line in enumerate(lines):
        if (line.type == "header") != (index == 0):
            return "does not have one header, at its start"
        if isinstance(line, Decision):
            if (line.step, line.season) != (steps, seasons + 1):
                return f"has lines missing or repeated at decision {steps}"
            steps, digest = steps + 1, line.digest
        elif isinstance(line, Season):
            if line.season != (seasons := seasons + 1):
                return f"has lines missing or repeated in season {seasons}"
        elif isinstance(line, End):
            whole = (seasons, digest, index) == (episode.spec.seasons, line.digest, len(lines) - 1)
            return None if whole else "has lines missing or repeated at its end"
    return None
