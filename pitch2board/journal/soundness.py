"""Whether a journal may be scored: it is whole, and was played under the manifest's settings."""

from collections.abc import Sequence
from pathlib import Path

from pitch2board.journal.episodes import Journal, read_journal
from pitch2board.journal.lines import Charge, Decision, End, Header, Line, Season
from pitch2board.journal.manifest import Manifest, PlannedEpisode


def read_sound(path: Path, episode: PlannedEpisode, manifest: Manifest) -> Journal:
    """Of a journal that is not sound, only what it has cost is kept."""
    lines, damage = read_journal(path)
    if lines and isinstance(lines[0], Header) and (other := mismatch(lines[0], episode, manifest)):
        damage = f"{path} {other}; move it out of the run, and the episode is played afresh"
    elif not damage and (gap := _first_gap(lines, episode)):
        damage = f"{path} {gap}; restore it from a copy, or delete it to play the episode again"
    return Journal([x for x in lines if isinstance(x, Charge)] if damage else lines, damage)


def mismatch(header: Header, episode: PlannedEpisode, manifest: Manifest) -> str | None:
    """For an agent that the manifest lacks, only the salt and the rules can differ."""
    card = manifest.agents.get(episode.agent)
    wanted = {
        "episode": episode,
        "agent_fingerprint": card.fingerprint if card else header.agent_fingerprint,
        "salt_hash": manifest.salt_hash,
        "rules_fingerprint": manifest.rules_fingerprint,
    }
    return header.unlike(header.model_copy(update=wanted))


def _first_gap(lines: Sequence[Line], episode: PlannedEpisode) -> str | None:
    """Where a line has been lost, or stands twice."""
    steps, seasons, digest = 0, 0, None
    for index, line in enumerate(lines):
        if isinstance(line, Header) != (index == 0):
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
