"""Results that competitors produce offline and submit, which the leaderboard checks by replay."""

import shutil
from pathlib import Path

from pydantic import BaseModel, Field

from pitch2board.apps.board.folder import Board, entrants_name, read_record, write_record
from pitch2board.apps.board.refereeing import check_notes
from pitch2board.apps.board.standings import Contender
from pitch2board.apps.board.wire import NO_PRACTICE, Note, checked_name
from pitch2board.inputs import InputError, unknown
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.folder import RunFolder, unpacked
from pitch2board.journal.manifest import PlannedEpisode, repeats_of, salt_hash
from pitch2board.policies.builtin import PRIVILEGED
from pitch2board.runs.review.verification import verify
from pitch2board.serving import new_token
from pitch2board.sim.spec import BENCHMARK_SALT
from pitch2board.vocabulary import REFERENCE_POLICY


class Reported(BaseModel):
    """Who submitted a set of offline results, and for which agents, as stored in `entry.json`."""

    entrant: str
    agents: list[str]
    path: Path = Field(Path(), exclude=True)


def reported_runs(board: Board) -> list[Reported]:
    paths = sorted(board.path.glob("reported/*/entry.json"))
    return [read_record(Reported, x).model_copy(update={"path": x.parent}) for x in paths]


def add(board: Board, source: Path, by: str, jobs: int | None = None) -> list[str]:
    """Verify submitted results (a folder or zip), store a copy, and return the agents' names."""
    name = entrants_name(by)
    # Never the folder of a withdrawn run, which a build may still be writing to.
    home = board.path / "reported" / new_token()[:10]
    with unpacked(source) as copy:
        try:
            agents = _checked(board, RunFolder(copy), jobs)
            for earlier in reported_runs(board):
                if earlier.entrant == name and (twice := set(agents) & set(earlier.agents)):
                    raise InputError(f"{name} has entered {min(twice)} already, so withdraw that")
            shutil.copytree(copy, home / "run")
            for agent in agents:
                Contender("", name, agent, {home.name: home}).pool()
        except Exception as error:  # a stranger's files can be wrong in any way
            shutil.rmtree(home, ignore_errors=True)
            is_clear = isinstance(error, InputError | OSError)
            cause = str(error) if is_clear else f"it is damaged ({error!r:.200})"
            cause = cause.replace(str(copy), str(source))
            raise InputError(f"{source} is refused: {cause}") from None
    write_record(Reported(entrant=name, agents=agents), home / "entry.json")
    return agents


def withdraw(board: Board, given: str) -> list[Reported]:
    """Delete and return the submitted results whose id, or submitter's name, is `given`."""
    every = reported_runs(board)
    if not (found := [run for run in every if given in (run.path.name, run.entrant)]):
        raise unknown("self-reported run", given, [run.path.name for run in every])
    for run in found:
        (run.path / "entry.json").unlink()
        for path in board.path.glob(f"site/runs/{run.path.name}.*"):
            path.unlink(missing_ok=True)
        shutil.rmtree(run.path, ignore_errors=True)
    return found


def _checked(board: Board, run: RunFolder, jobs: int | None) -> list[str]:
    """Verify submitted results, drop episodes the leaderboard omits, and return agents' names."""
    manifest = run.read_manifest()
    if manifest.arena:
        raise InputError("it is an arena, and a board ranks runs of the solo game")
    if manifest.practice:
        raise InputError(f"it has practice, and {NO_PRACTICE}")
    if manifest.edition != board.edition.name:
        raise InputError(
            f"it is of the {manifest.edition!s:.20} edition, and the board of {board.edition.name}"
        )
    if manifest.salt_hash != salt_hash(BENCHMARK_SALT):
        raise InputError("it was not played on the public worlds")
    own = (board.edition.rules.fingerprint, board.calibration.fingerprint)
    if (manifest.rules_fingerprint, manifest.calibration_fingerprint) != own:
        raise InputError("it was played under other rules, or scored with another calibration")
    for card in manifest.agents.values():
        if card.privileged or (card.kind == "scripted" and card.identity["policy"] in PRIVILEGED):
            raise InputError(f"{card.label!r:.60} reads hidden state")
        card.templates = None  # a template is a program, and the host runs none of an entrant's
        for name in (x for x in (card.label, card.model, card.scaffold) if x is not None):
            if checked_name(name) != name:
                raise InputError(f"the name {name!r:.60} is not plain text on one line")
    if not (agents := [label for label in manifest.agents if label != REFERENCE_POLICY]):
        raise InputError(f"it has no agent but {REFERENCE_POLICY}")
    wanted = [
        PlannedEpisode(agent=label, spec=spec, repeat=repeat)
        for label in (*agents, REFERENCE_POLICY)
        for spec in board.public_specs
        for repeat in repeats_of(label, board.track.repeats)
    ]
    if missing := set(wanted) - set(manifest.episodes):
        raise InputError(f"it lacks one of the track's episodes, {min(e.name for e in missing)}")
    for path in run.stored_journals():
        for line in read_journal(path).lines:
            check_notes([line] if isinstance(line, Note) else [])
    shutil.rmtree(run.path / "values")  # the board measures these itself
    plain: dict[str, object] = {"salt": None, "max_cost": None}
    plain |= {"comparisons": [], "stopping": [], "stopped_by": {}}
    # Only the track's episodes are kept, so that further repeats cannot lift a row.
    plain |= {"episodes": wanted, "calibration": board.calibration.rows_for(board.public_specs)}
    for path in run.stored_journals() - set(map(run.journal_of, wanted)):
        path.unlink()
    run.write_manifest(manifest.model_copy(update=plain))
    found = verify(run.path, jobs=jobs)
    if found.difference or found.unfinished:
        raise InputError(found.difference or f"{found.unfinished} of its episodes are unfinished")
    return agents
