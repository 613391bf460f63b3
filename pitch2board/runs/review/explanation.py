"""`p2b explain`: estimate by rollouts the league points that each decision of a run gained."""

import copy
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from pathlib import Path

from pitch2board.analysis.reading import load
from pitch2board.analysis.runs import Runs
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.compiling import compile_for
from pitch2board.game.editions import edition_of
from pitch2board.game.episode import Episode
from pitch2board.game.futures.money import Purse
from pitch2board.game.futures.values import Valuer, checked_futures
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import Journal
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import (
    METHOD,
    UNPRICED_METHOD,
    Prices,
    Value,
    Values,
    play_of,
    read_values,
    values_path,
    write_values,
)
from pitch2board.runs.progress import Display
from pitch2board.runs.review.stored import StoredRun, replayed
from pitch2board.runs.review.telling import told
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import FUTURES, REFERENCE_POLICY
from pitch2board.workers import POLL_SECONDS, process_limit, processes_for, threaded, working

_MOST_THREADS = 4  # on one episode; a third of its time is Python's, which threads cannot share


def explain(
    run: str | Path,
    agent: str | None = None,
    futures: int | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    salt: str | None = None,
    quiet: bool = False,
    add_prices: bool = True,
    on_episode: Callable[[], None] = lambda: None,
) -> Runs:
    """Estimate and save the points each decision gained over a default policy's. Return the run.

    With `agent`, only that agent's finished episodes and the baseline's on the same worlds are
    used. `futures` is the number of rollouts for each decision. Saved estimates are reused, unless
    they were made with a different number than the one given. `add_prices` completes estimates that
    earlier versions stored: it counts money in them, and splits them by season. `on_episode` is
    called after each episode.
    """
    stored, display = StoredRun.open(run, salt), Display(quiet)
    stored.refuse_arena("its decisions cannot be valued")
    count = _stored_futures(stored) if futures is None else checked_futures(futures)
    left = _unexplained(stored, agent, futures, add_prices, display)
    if left and not scheduler:
        compile_for(edition=edition_of(stored.rules), futures=True)
    seconds, threads = (0, 1) if scheduler else _shared_out(left, jobs)
    waiting, running = iter(left.items()), dict[Future[Values], PlannedEpisode]()
    with working(jobs, scheduler, seconds) as workers, display:
        while True:
            for episode, kept in islice(waiting, workers.width - len(running)):
                task = (episode.spec, stored.rules, stored.salt, stored.journal(episode), count)
                again = range(len(kept.decisions) if kept and _lacks_split(episode, kept) else 0)
                running[workers.submit(values_of, *task, kept, again, True, threads)] = episode
            if not running:
                break
            for done in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                episode = running.pop(done)
                try:
                    write_values(stored.folder.journal_of(episode), done.result())
                except InputError as error:
                    display.say(f"{episode.name} is left out: {error}")
                display.advance(len(left))
                on_episode()
    return load(run)


def _shared_out(episodes: Collection[PlannedEpisode], jobs: int | None) -> tuple[int, int]:
    """Return the seconds of work for processes to share, and the threads for each episode.

    Threads use the cores that a few episodes would leave idle, and need no time to start.
    """
    # The reference mostly plays as the caretaker does, so its episodes need few rollouts.
    slow = sum(episode.agent != REFERENCE_POLICY for episode in episodes) or len(episodes)
    seconds = sum(episode.spec.seasons for episode in episodes) if slow > 1 else 0
    at_once = max(min(processes_for(seconds, jobs), slow), 1)
    cores = min(jobs or process_limit(), process_limit())
    return seconds, min(max(cores // at_once, 1), _MOST_THREADS)


def _lacks_split(episode: PlannedEpisode, kept: Values) -> bool:
    return episode.spec.seasons > 1 and not kept.is_split


def _stored_futures(stored: StoredRun) -> int:
    """Return the rollouts a decision in the run's first saved estimates, or else the default."""
    for episode in stored.manifest.episodes:
        path = stored.folder.journal_of(episode)
        if values_path(path).exists() and (kept := read_values(path, stored.journal(episode))):
            return kept.futures
    return FUTURES


def _unexplained(
    stored: StoredRun, agent: str | None, futures: int | None, add_prices: bool, display: Display
) -> dict[PlannedEpisode, Values | None]:
    """Return the episodes whose decisions need evaluating, each with any reusable old estimates."""
    chosen = episodes = stored.manifest.episodes
    if agent is not None:
        label = stored.manifest.label_of(agent)
        specs = {episode.spec for episode in episodes if episode.agent == label}
        chosen = [e for e in episodes if e.spec in specs and e.agent in (label, REFERENCE_POLICY)]
    left: dict[PlannedEpisode, Values | None] = {}
    wanted, unfinished, replaced, unpriced = set(chosen), 0, 0, False
    for episode in episodes:
        path = stored.folder.journal_of(episode)
        if episode not in wanted and not values_path(path).exists():
            continue
        kept = read_values(path, journal := stored.journal(episode))
        if not journal.finished:
            unfinished += episode in wanted
        elif episode in wanted and not (kept and futures in (None, kept.futures)):
            left[episode], replaced = None, replaced + bool(kept)
        elif add_prices and kept and (not kept.priced or _lacks_split(episode, kept)):
            left[episode] = kept
        unpriced |= bool(episode in left and kept and not kept.priced)
    rest = f"; {unfinished} more are unfinished, and are left out" if unfinished else ""
    display.say(
        f"{len(left)} of {len(wanted | left.keys()) - unfinished} episodes to explain{rest}"
    )
    if replaced:
        display.say(f"{replaced} have values from another number of futures, which are replaced.")
    if unpriced:
        display.say("Values from version 2 get a price for money, so those of deals will change.")
    return left


def values_of(
    spec: EpisodeSpec,
    rules: Rules,
    salt: str,
    journal: Journal,
    futures: int,
    kept: Values | None = None,
    again: Collection[int] = (),
    priced: bool = True,
    threads: int = 1,
) -> Values:
    """Replay an episode, and estimate the league points each decision gained over a default policy.

    Each estimate takes `futures` rollouts. Those in `kept` are reused, except at the steps in
    `again`. With `priced`, money spent or earned is converted to points and included. The
    number of `threads` changes no value.
    """
    futures = kept.futures if kept else futures
    game, valuer, purse = LocalGame.of(spec, rules, salt), Valuer(futures), Purse()

    def decisions() -> Iterator[tuple[Episode, Action | None, Valuer | Value, Prices]]:
        for line in replayed(game, journal):
            episode, action = game.episode, game.episode.edition.action.stored(line.action)
            simulation, commands = episode.simulation, to_command(action or CONTINUE)
            valuer.see(simulation)
            known = kept.decisions[line.step] if kept and line.step not in again else None
            prices = purse.prices_of(simulation, commands) if priced else {}
            yield copy.deepcopy(episode), action, known or copy.copy(valuer), prices

    with threaded(threads) as workers:
        values = list(workers.in_order(_value_of, decisions()))
    return Values(
        method=METHOD if priced else UNPRICED_METHOD,
        futures=futures,
        play=play_of(journal),
        decisions=values,
        unspent=purse.unspent() if priced else [],
    )


def _value_of(
    episode: Episode, action: Action | None, source: Valuer | Value, prices: Prices
) -> Value:
    """Return a decision's value, new or stored, with its prices and a sentence on what it did."""
    if isinstance(source, Valuer):
        source = source.value(episode.simulation, to_command(action or CONTINUE))
    value = source.with_prices(prices)
    if value.causes and not value.told:
        return value.model_copy(update={"told": told(episode, action)})
    return value
