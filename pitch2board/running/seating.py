"""Opening a league's journal, and giving each of its seats a referee."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from pitch2board.game.league import League
from pitch2board.game.names import club_name
from pitch2board.journal.episodes import JournalWriter
from pitch2board.journal.leagues import actions_of, read_turns
from pitch2board.planning.jobs import Job, LeagueJob, concurrency_of
from pitch2board.referee.company import Gathering
from pitch2board.referee.referee import Referee, agent_seed_of, header_for
from pitch2board.referee.seats import SeatScorer
from pitch2board.referee.supervisor import Supervisor
from pitch2board.scaffolds.definition import stored_memory
from pitch2board.text.judging import notebook_in


@contextmanager
def gathered(job: LeagueJob) -> Iterator[Gathering]:
    gates: dict[int, threading.Semaphore] = {}
    for own in job.by_model():
        gate = threading.Semaphore(concurrency_of(own) or len(own))
        gates |= {seat.planned.spec.seat or 0: gate for seat in own}
    job.path.parent.mkdir(exist_ok=True)
    with closing(JournalWriter(job.path)) as writer:
        # A script would give the same action again, but any other agent's must not be lost.
        keep = partial(writer.append, sync=job.entrant.card.kind != "scripted")
        yield Gathering(
            League(job.planned.spec, job.rules, job.salt), read_turns(job.path), keep, gates
        )


@contextmanager
def seat_referee(
    job: Job, gathering: Gathering, supervisor: Supervisor | None
) -> Iterator[Referee]:
    """Yield a seat's referee, at its first decision that the league's journal lacks."""
    planned, card, seat = job.planned, job.entrant.card, job.planned.spec.seat or 0
    header = header_for(planned, card, job.rules, job.salt)
    header.club = club_name(gathering.league.club_numbers[seat])
    with gathering.seated(seat):
        referee = Referee(SeatScorer(gathering, seat, job.salt), supervisor)
        referee.keep_journal(job.path, header, card, agent_seed_of(planned, job.salt))
        with referee:
            # A decision's line is written when the seat is next due, so the league may be ahead.
            for action in actions_of(gathering.turns, seat)[len(referee.decisions) :]:
                memory = stored_memory(card) if card.kind == "model" else None
                referee.submit(
                    referee.edition.action.stored(action), notebook_in(referee.calls, memory)
                )
            yield referee
