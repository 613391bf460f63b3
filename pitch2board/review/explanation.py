"""`p2b explain`: value every decision of a run, and store the values beside the journals."""

from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from pathlib import Path

from pitch2board.analysis.reading import load
from pitch2board.analysis.runs import Runs
from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import FUTURES, REFERENCE_POLICY
from pitch2board.futures.values import Valuer, checked_futures
from pitch2board.game.actions import CONTINUE, to_command
from pitch2board.journal.episodes import Journal
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import Value, Values, play_of, read_values, write_values
from pitch2board.parallel.pools import POLL_SECONDS
from pitch2board.parallel.tasks import working
from pitch2board.planning.compiling import compile_for
from pitch2board.referee.scorer import Scorer, action_of
from pitch2board.review.stored import StoredRun, replayed
from pitch2board.running.progress import Display
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec


def explain(
    run: str | Path,
    agent: str | None = None,
    futures: int | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    salt: str | None = None,
    quiet: bool = False,
) -> Runs:
    """Value the decisions of a run's finished episodes, store the values, and return the run.

    With `agent`, only that agent's episodes and the reference's on the same worlds are valued.
    Stored values are reused, unless `futures` is given and they were made with a different number.
    """
    stored, display = StoredRun.open(run, salt), Display(quiet)
    count = FUTURES if futures is None else checked_futures(futures)
    left = _unexplained(stored, agent, futures, display)
    if left and not scheduler:
        compile_for(futures=True)
    seasons = sum(episode.spec.seasons for episode in left)
    waiting, running = iter(left), dict[Future[list[Value]], tuple[PlannedEpisode, str]]()
    with working(jobs, scheduler, seasons if left else 0) as workers, display:
        while True:
            for episode in islice(waiting, workers.width - len(running)):
                journal = stored.journal(episode)
                task = (episode.spec, stored.rules, stored.salt, journal, count)
                running[workers.submit(values_of, *task)] = episode, play_of(journal)
            if not running:
                break
            for done in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                episode, play = running.pop(done)
                try:
                    values = Values(futures=count, play=play, decisions=done.result())
                    write_values(stored.folder.journal_of(episode), values)
                except InputError as error:
                    display.say(f"{episode.name} is left out: {error}")
                display.advance(len(left))
    return load(run)


def _unexplained(
    stored: StoredRun, agent: str | None, futures: int | None, display: Display
) -> list[PlannedEpisode]:
    episodes = stored.manifest.episodes
    if agent is not None:
        label = stored.label_of(agent)
        specs = {episode.spec for episode in episodes if episode.agent == label}
        episodes = [e for e in episodes if e.spec in specs and e.agent in (label, REFERENCE_POLICY)]
    left, unfinished = [], 0
    for episode in episodes:
        journal = stored.journal(episode)
        kept = read_values(stored.folder.journal_of(episode), journal)
        unfinished += not journal.finished
        if journal.finished and not (kept and futures in (None, kept.futures)):
            left.append(episode)
    rest = f"; {unfinished} more are unfinished, and are left out" if unfinished else ""
    display.say(f"{len(left)} of {len(episodes) - unfinished} episodes to explain{rest}")
    return left


def values_of(
    spec: EpisodeSpec,
    rules: Rules,
    salt: str,
    journal: Journal,
    futures: int,
    steps: Collection[int] | None = None,
) -> list[Value]:
    """Replay a journal and return the value of every decision, or only of those at `steps`."""
    scorer, valuer, values = Scorer.of(spec, rules, salt), Valuer(futures), []
    episode = scorer.episode
    for line in replayed(scorer, journal):
        valuer.see(episode.simulation)
        if steps is None or line.step in steps:
            commands = to_command(action_of(line, episode.edition.action) or CONTINUE)
            values.append(valuer.value(episode.simulation, commands))
    return values
