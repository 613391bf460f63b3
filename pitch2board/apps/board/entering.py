"""`p2b evaluate --board`: play a leaderboard's episodes remotely, then score them locally."""

import shutil
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from pitch2board.agents.classes.policy import ScriptDriver, python_entrant
from pitch2board.agents.driver import Entrant
from pitch2board.agents.errors import OutageError
from pitch2board.apps.board.client import PATIENCE_SECONDS, BoardClient, BoardJob
from pitch2board.apps.board.wire import (
    NO_PRACTICE,
    AgentDescription,
    Application,
    Purpose,
    Status,
    Terms,
    Told,
    commitment_to,
    plan_salted_run,
    play_scripts,
)
from pitch2board.game.compiling import compile_for
from pitch2board.game.editions import edition_named
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.inputs import InputError, validated
from pitch2board.journal.dependencies import FileUses, with_file_uses
from pitch2board.journal.episodes import as_jsonl, read_journal, read_lines
from pitch2board.journal.folder import RunFolder, any_play_in
from pitch2board.journal.lines import Decision, End, Header, Line
from pitch2board.journal.manifest import AgentCard, PlannedEpisode, salt_hash
from pitch2board.output import write_whole
from pitch2board.runs.entrants import each_once
from pitch2board.runs.execution import UnfinishedError, raise_any_setup_error
from pitch2board.runs.forecast import Forecast, forecasts
from pitch2board.runs.jobs import Failure, Job
from pitch2board.runs.plan import make_plan
from pitch2board.runs.progress import Display
from pitch2board.runs.runner import Runner
from pitch2board.runs.spending import cap_for, episode_costs, spending_of
from pitch2board.runs.tracks import GRID_KEYS, Track
from pitch2board.serving import new_token
from pitch2board.sim.rules import Rules
from pitch2board.vocabulary import REFERENCE_POLICY
from pitch2board.workers import connected

_FIXED_BY_THE_BOARD = (*GRID_KEYS, "repeats")
_WAIT_FOR_THE_SALT = 300  # seconds, while a board plays out an attempt that is past its deadline


class _Ticket(BaseModel):
    """What a competitor saves locally to resume on a leaderboard: a key, the agent, a cost cap."""

    key: str
    card: AgentCard
    max_cost: float | None = None
    sha256: str | None = None


def _stored_ticket(out: Path) -> _Ticket | None:
    if not (path := out / "attempt" / "ticket").exists():
        return None
    ticket = _Ticket.model_validate_json(path.read_bytes())
    return ticket.model_copy(update={"card": with_file_uses(ticket.card, path.parent)})


def earlier_cards(out: Path) -> dict[str, AgentCard]:
    """Return the leaderboard agent saved in `out`, if any, so a resume keeps its token prices."""
    return {ticket.card.label: ticket.card} if (ticket := _stored_ticket(out)) else {}


def terms_of(board: BoardClient) -> Terms:
    try:
        return board.ask(Terms, "terms", patience=10)
    except OutageError as error:
        raise InputError(str(error)) from None


def on_the_boards_track(track: Track, terms: Terms, chosen: Collection[str]) -> Track:
    """Return the experiment `track` with its game options replaced by the leaderboard's.

    Raises `InputError` if an option that the user set, named in `chosen`, conflicts with those.
    """
    track.check_solo()
    track.check_unpractised("with --board", NO_PRACTICE)
    for name in ("salt", "precision", "compare", "rules", "calibration"):
        if name in chosen or getattr(track, name, None) is not None:
            raise InputError(f"--{name} cannot be used with --board, which fixes worlds and rules")
    fixed = validated(Track, terms.track | {"edition": terms.edition})
    for name in (name for name in _FIXED_BY_THE_BOARD if name in chosen):
        if getattr(track, name) != getattr(fixed, name):
            own = getattr(fixed, name)
            shown = ", ".join(map(str, own)) if isinstance(own, list) else own
            raise InputError(
                f"this board's {name} is {shown or 'not set'}, and every entrant plays all of "
                f"that; leave out --{name}, and name no track"
            )
    return track.model_copy(update={name: getattr(fixed, name) for name in _FIXED_BY_THE_BOARD})


def sole_entrant(entrants: list[Entrant]) -> Entrant:
    everyone = each_once([*entrants, python_entrant(REFERENCE_POLICY)])  # none may take its label
    if len(own := [e for e in everyone if e.card.label != REFERENCE_POLICY]) != 1:
        names = ", ".join(entrant.card.label for entrant in own) or "only the reference"
        raise InputError(f"an attempt is for one agent, but this command names {names}")
    if own[0].card.privileged:
        raise InputError(f"{own[0].card.label} reads hidden state, which a board does not send")
    return own[0]


@dataclass
class Entry:
    """Plays one agent through a leaderboard's episodes, and keeps the logs in the folder `out`."""

    board: BoardClient
    terms: Terms
    entrant: Entrant
    out: Path
    display: Display

    def __post_init__(self) -> None:
        self._edition = edition_named(self.terms.edition)
        self._pending = RunFolder(self.out / "attempt")
        label = self.entrant.card.label
        self._episodes = [PlannedEpisode(agent=label, spec=spec) for spec in self.terms.episodes]

    def forecast(self, workers: int | None, max_cost: float | None) -> list[Forecast]:
        """Estimate the cost of entering. Raises `InputError` if the leaderboard would refuse."""
        if (ticket := _stored_ticket(self.out)) and ticket.sha256:
            raise InputError(f"{self.out} holds an attempt, and a dry run forecasts only a new one")
        if self.board.token:
            self._status(_Ticket(key=new_token(), card=self.entrant.card), "check")
        else:
            Display().say("P2B_TOKEN is not set, so no invitation was checked.")
        track = validated(Track, self.terms.track)
        with tempfile.TemporaryDirectory() as empty:  # the whole attempt, on as many public worlds
            folder, rules = RunFolder(Path(empty)), self._edition.rules
            plan = make_plan(track, [self.entrant], folder, rules, dry_run=True)
            return forecasts(plan, workers, max_cost)[:1]  # the other row is the reference's

    def play(
        self, workers: int | None, max_cost: float | None, scheduler: str | None, take_over: bool
    ) -> None:
        """Play or resume the leaderboard's episodes. Raises `UnfinishedError` if any remain."""
        run = RunFolder(self.out)
        if run.manifest_path.exists():
            if not _stored_ticket(self.out):
                raise InputError(f"{self.out} holds another run, and an attempt needs a new --out")
            self._ticket(None)
            self.display.say("This attempt has ended. If you may make another, give a new --out.")
        else:
            self.entrant.driver.check()
            if not self.board.token:
                raise InputError("put the token that the board's host gave you in P2B_TOKEN")
            with run.claimed(), self._pending.claimed():
                self._store(ticket := self._ticket(max_cost))
                try:
                    self._reveal(self._played(ticket, workers, scheduler, take_over))
                finally:
                    self._give_back_if_unplayed(ticket)
        play_scripts(run, self._edition, workers, Display(quiet=True))

    def _ticket(self, max_cost: float | None) -> _Ticket:
        """Load or create the data for resuming, updated with the present agent and cost cap."""
        card = self.entrant.card
        ticket = _stored_ticket(self.out) or _Ticket(key=new_token(), card=card)
        stored = ticket.card
        if (changed := stored.differences_from(card)) or stored.label != card.label:
            if self._has_played():
                raise InputError(
                    f"{self.out} is an attempt of {stored.label} as it was then; "
                    f"restore that agent{stored.upgrade_note}"
                    + (f" (it differs in its {' and '.join(changed)})" if changed else "")
                )
            self._clear_journals()
            FileUses(self._pending.path, stored).path.unlink(missing_ok=True)
        else:
            card = stored.joined_with(card)
        cap = cap_for([self.entrant], max_cost, ticket.max_cost)
        return ticket.model_copy(update={"card": card, "max_cost": cap})

    def _store(self, ticket: _Ticket) -> None:
        write_whole(self._pending.path / "ticket", ticket.model_dump_json().encode())

    def _has_played(self) -> bool:
        has_ended = RunFolder(self.out).manifest_path.exists()
        return has_ended or any_play_in(self._pending.stored_journals())

    def _clear_journals(self) -> None:
        for path in self._pending.stored_journals():
            path.unlink()

    def _give_back_if_unplayed(self, ticket: _Ticket) -> None:
        """Cancel a leaderboard attempt with no moves (a bad API key, say), so it is not used up."""
        if ticket.sha256 and not self._has_played():
            ticket.sha256 = None
            self._store(ticket)
            self._clear_journals()
            with suppress(InputError, ConnectionError):  # then the ticket's key still resumes it
                self._status(ticket, "give back", patience=5)

    def _played(
        self, ticket: _Ticket, workers: int | None, scheduler: str | None, take_over: bool
    ) -> Status:
        """Play the episodes that are left, and return the status of the ended attempt."""
        status = self._status(ticket, "take over" if take_over else "play")
        ticket.sha256 = status.sha256
        self._store(ticket)
        if take_over:  # before any call, so that the cap counts what has been spent
            self._catch_up(status)
        jobs, failures = self._jobs_left(status), list[Failure]()
        self.display.say(
            f"{len(jobs)} of {len(self._episodes)} episodes to play in attempt {status.id}, by "
            f"{status.deadline}. The SHA-256 of its salt is {status.sha256}."
        )
        label, card = self.entrant.card.label, self.entrant.card
        costs = episode_costs(self._pending, self._episodes, {label: card}, {label: self.entrant})
        spending = spending_of(costs, ticket.max_cost, self.display.say)
        if not (status.overdue or status.salt):
            with connected(scheduler, workers) as cluster:
                runner = Runner(self._pending, jobs, workers, spending, cluster, self.display)
                spending, failures = runner.run(), runner.failures
            status = self._status(ticket)
        until = time.monotonic() + _WAIT_FOR_THE_SALT
        while status.overdue and not status.salt and time.monotonic() < until:
            time.sleep(1)
            status = self._status(ticket)
        if status.salt is None:
            raise_any_setup_error(failures)
            raise UnfinishedError(self.out, len(self._jobs_left(status)), failures, spending)
        return status

    def _status(
        self, ticket: _Ticket, purpose: Purpose = "play", patience: float = PATIENCE_SECONDS
    ) -> Status:
        card = self.entrant.card
        names = {"label": card.label, "model": card.model, "scaffold": card.scaffold}
        asked = Application(
            key=ticket.key,
            edition=self.terms.edition,
            agent=validated(AgentDescription, names | {"fingerprint": card.fingerprint}),
            sha256=ticket.sha256,
            purpose=purpose,
        )
        try:
            return self.board.ask(Status, "attempts", asked, patience=patience)
        except OutageError as error:
            raise ConnectionError(str(error)) from None

    def _jobs_left(self, status: Status) -> list[Job]:
        entrant, rules = self.entrant, self._edition.rules
        if isinstance(entrant.driver, ScriptDriver):  # here a script has only its observations
            compile_for([entrant.driver.name], self._edition)
            driver = ScriptDriver(entrant.driver.name, by_observations=True)
            entrant = replace(entrant, driver=driver)
        jobs = list[Job]()
        for number, episode in enumerate(self._episodes):
            if not read_journal(path := self._pending.journal_of(episode).absolute()).finished:
                address = f"attempts/{status.id}/{number}"
                jobs.append(BoardJob(path, episode, entrant, rules, "", self.board, address))
        return jobs

    def _catch_up(self, status: Status) -> None:
        for job in self._jobs_left(status):
            with job.referee():  # opening a journal adds the moves that only the board has
                pass

    def _reveal(self, status: Status) -> None:
        """Check the revealed world seed against its earlier hash, then score the episodes."""
        salt, run, rules = str(status.salt), RunFolder(self.out), self._edition.rules
        if commitment_to(salt) != status.sha256:
            raise InputError("the board's salt is not the one whose SHA-256 it gave at the start")
        self._catch_up(status)
        for episode in self._episodes:
            _write_scored(self._pending.journal_of(episode), run.journal_of(episode), rules, salt)
        if (transcripts := self._pending.path / "transcripts").exists():
            transcripts.rename(self.out / "transcripts")
        cards = list(earlier_cards(self.out).values())
        plan_salted_run(run, cards, self.terms.episodes, self._edition, salt)
        shutil.rmtree(self._pending.path / "episodes")
        self.display.say("The attempt has ended, and its salt matches. The board lists it shortly.")


def _write_scored(unscored: Path, target: Path, rules: Rules, salt: str) -> None:
    """Replay the log of a remote game locally, and write it to `target` with the scores added.

    Raises `InputError` if the server told the agent anything that the replay does not give.
    """
    header, *rest = read_lines(unscored)
    assert isinstance(header, Header)
    game = LocalGame.of(header.episode.spec, rules, salt)
    lines: list[Line] = [header.model_copy(update={"salt_hash": salt_hash(salt)})]
    for line in rest:
        if isinstance(line, Decision):
            seasons = game.seasons_finished
            action = game.episode.edition.action.stored(line.action)
            scored = None if game.done else game.decide(action)
            if scored:
                scored.notebook, scored.defaulted = line.notebook, line.defaulted
            if not scored or Told.of(scored) != Told.of(line):
                raise InputError(f"decision {line.step} of {unscored} is not what the salt gives")
            lines += [scored, *game.seasons_after(seasons)]
        else:
            lines.append(End(digest=game.digest) if isinstance(line, End) else line)
    write_whole(target, as_jsonl(lines))
