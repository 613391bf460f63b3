"""Planning practice: who may practise, on which worlds, and which episodes must wait for it."""

import inspect
from collections.abc import Iterable

from pitch2board.agents.driver import Entrant
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import read_journal
from pitch2board.journal.manifest import Manifest, PlannedEpisode, StoppingRule, setting_in
from pitch2board.runs.jobs import Failure, Job
from pitch2board.runs.tracks import Track
from pitch2board.vocabulary import REFERENCE_POLICY, Scenario


def check_learners(track: Track, entrants: list[Entrant]) -> None:
    """Raise `InputError` if the track has practice, and an agent could keep nothing from it."""
    others = [each for each in entrants if each.card.label != REFERENCE_POLICY]
    for entrant in (others or entrants) if any(track.practice) else ():
        if not (entrant.code and entrant.code.can_learn):
            raise InputError(
                f"{entrant.card.label} cannot learn from --practice, which needs the scaffold "
                "lessons, or a class that keeps files in context.memory. To compare the two, play "
                "it without --practice, into the same --out"
            )
        if inspect.isfunction(end := inspect.getattr_static(entrant.code.agent_class, "end", None)):
            try:
                inspect.signature(end).bind("self", "observation")
            except TypeError:
                raise InputError(f"{entrant.code.name} needs end(self, observation)") from None


def check_unstopped(whole: Manifest, rules: Iterable[StoppingRule]) -> None:
    """Raise `InputError` if `--precision` would stop an agent in a setting where it practises."""
    practising = {(x.agent, setting_in(x.spec)) for x in whole.practice if x.is_learning}
    for rule in (rule for rule in rules if rule.cell in practising):
        raise InputError(
            f"{rule.agent} cannot have both --practice and --precision, since more seeds do not "
            "narrow what differs between histories of practice; give --precision none"
        )


def practice_for(scored: list[PlannedEpisode]) -> list[PlannedEpisode]:
    """Return the practice that the `scored` episodes need, with the reference's, in order.

    Each history takes the scored scenarios in turn, and its episode N has the seed N.
    """
    used = {episode.spec.scenario for episode in scored}
    scenarios = [scenario for scenario in Scenario if scenario in used]
    histories = {episode.history: episode for episode in scored if episode.practice}.values()
    practice = []
    for place in range(max((episode.practice for episode in scored), default=0)):
        world = {"scenario": scenarios[place % len(scenarios)], "seed": place + 1}
        for first in histories:
            spec = first.spec.model_copy(update=world)
            own = first.model_copy(update={"spec": spec, "practice": place, "practising": True})
            practice += [own.reference_beside(), own]
    return list(dict.fromkeys(practice))


class PracticeOrder:
    """Says which `jobs` must wait: for their memory or, in practice, for the reference's score."""

    def __init__(self, manifest: Manifest, jobs: list[Job], damaged: list[Failure]) -> None:
        leaving = {(x.history, x.practice + 1): x for x in manifest.practice if x.is_learning}
        self._needs = {
            episode: {leaving.get((episode.history, episode.practice))}
            | ({episode.reference_beside()} if episode.is_learning else set())
            for episode in (job.planned for job in jobs)
            if episode.practice or episode.practising
        }
        self._playable = {job.planned: job.path for job in jobs if job.planned.practising}
        self._unfinished = {*self._playable, *(failure.episode for failure in damaged)}

    def waiting(self) -> set[PlannedEpisode]:
        for episode, path in self._playable.items():
            is_in_play = episode in self._unfinished and not self._waits(episode)
            if is_in_play and read_journal(path).finished:
                self._unfinished.remove(episode)
        return set(filter(self._waits, self._needs))

    def _waits(self, episode: PlannedEpisode) -> bool:
        return not self._unfinished.isdisjoint(self._needs[episode])
