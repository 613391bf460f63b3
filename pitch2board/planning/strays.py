"""Checking journals that a run's manifest does not list, as when the manifest has been lost."""

from pitch2board.basics.errors import InputError
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.lines import Decision, Header, Line
from pitch2board.journal.soundness import mismatch
from pitch2board.planning.plan import RunPlan
from pitch2board.referee.scorer import Scorer


def refuse_strays(plan: RunPlan) -> None:
    """Raise `InputError` if a journal that the manifest does not list conflicts with the plan.

    The plan can reuse such a journal only if it was played with the same salt, rules and agent.
    """
    folder, whole = plan.folder, plan.folder.extended_by(plan.manifest)
    listed = folder.read_manifest().episodes if folder.manifest_path.exists() else []
    wanted = set(map(folder.journal_of, plan.manifest.episodes))
    for path in sorted(folder.stored_journals() - set(map(folder.journal_of, listed))):
        # If the run has a manifest, an unlisted journal that the plan does not need is harmless.
        lines = read_journal(path).lines if path in wanted or not listed else []
        if lines and isinstance(header := lines[0], Header):
            other = mismatch(header, header.episode, whole)
            if not (other or header.salt_hash or _replays(plan, header, lines)):
                other = "was played under another salt or other rules"
            if other:
                raise InputError(
                    f"cannot add to {folder.path}: {path.name}, which its manifest does not list, "
                    f"{other}; give the settings that it had, or use another --out"
                )


def _replays(plan: RunPlan, header: Header, lines: list[Line]) -> bool:
    """Whether the journal's decisions replay to the same digests under the plan's salt and rules.

    This is the only check possible for version 1 journals, which record neither salt nor rules.
    """
    scorer = Scorer.of(header.episode.spec, plan.rules, plan.salt)
    return all(scorer.restore(line) for line in lines if isinstance(line, Decision))
