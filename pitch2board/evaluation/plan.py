"""What one command will play, worked out and checked before anything is written or paid for."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pitch2board.evaluation.calibration import Calibration, staleness
from pitch2board.evaluation.jobs import Job
from pitch2board.evaluation.tracks import Track
from pitch2board.journal.episodes import is_finished
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import Manifest, PlannedEpisode, salt_hash
from pitch2board.scaffolds.driver import Entrant
from pitch2board.settings.errors import InputError
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import BENCHMARK_SALT
from pitch2board.settings.vocabulary import REFERENCE_POLICY


@dataclass(frozen=True)
class Plan:
    folder: RunFolder
    manifest: Manifest
    """Of this command's episodes alone."""
    entrants: dict[str, Entrant]
    rules: Rules
    salt: str = field(repr=False)

    def unfinished(self) -> list[Job]:
        paths = {episode: self.folder.journal_of(episode) for episode in self.manifest.episodes}
        return [
            Job(path.absolute(), episode, self.entrants[episode.agent], self.rules, self.salt)
            for episode, path in paths.items()
            if not is_finished(path)
        ]


def chosen_salt(given: str | None) -> str | None:
    """The one that is given, or else the variable P2B_SALT, if that is set."""
    salt = os.environ.get("P2B_SALT") if given is None else given
    if salt is not None and not salt.strip():
        raise InputError("the salt is empty; give some text, or leave it out for the public worlds")
    return salt


def make_plan(
    track: Track,
    entrants: list[Entrant],
    out: Path,
    rules: Rules,
    calibration: Calibration,
    salt: str | None,
) -> Plan:
    salt = chosen_salt(salt) or BENCHMARK_SALT
    specs = track.specs(len(entrants))
    rows = calibration.rows_for(specs)
    if stale := staleness(calibration, rules):
        raise InputError(f"{stale}; make a new one with p2b calibrate, and pass --calibration")
    episodes = [
        PlannedEpisode(agent=entrant.card.label, spec=spec, repeat=repeat)
        for repeat in range(track.repeats)
        for spec in specs
        for entrant in entrants
        if repeat == 0 or entrant.card.label != REFERENCE_POLICY
    ]
    manifest = Manifest(
        salt_hash=salt_hash(salt),
        rules_fingerprint=rules.fingerprint,
        calibration_fingerprint=calibration.fingerprint,
        agents={entrant.card.label: entrant.card for entrant in entrants},
        episodes=episodes,
        calibration=rows,
        rules=rules.model_dump(mode="json"),
    )
    return Plan(RunFolder(out), manifest, {e.card.label: e for e in entrants}, rules, salt)
