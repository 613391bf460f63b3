"""Early stopping for `--precision`: an agent plays more seeds until its 95% CI is narrow enough.

Playing, resuming and verifying a run all use the same check, which reads only finished episodes. So
the stopping point does not depend on the order in which episodes end.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from statistics import fmean
from typing import NamedTuple

from pitch2board.analysis.statistics import stratified_mean, within_sd
from pitch2board.journal.episodes import read_sound
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import (
    FEWEST_SEEDS,
    CellKey,
    Manifest,
    PlannedEpisode,
    StoppingRule,
    repeats_of,
    setting_in,
)
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import REFERENCE_POLICY


class Reach(NamedTuple):
    seeds: int
    """How many of a stopping rule's seeds may be played so far."""
    final: bool
    """Whether that number will not grow, because the rule has said stop."""


def is_precise(gaps: list[float], scenarios: list[str], points: float) -> bool:
    """Return whether the mean of the score differences `gaps` has a 95% CI within ±`points`.

    Identical differences have no CI but count as precise, or such a run would never stop early.
    """
    mean, _, high = stratified_mean(gaps, scenarios)
    if mean is None or high is None:
        return within_sd(gaps, scenarios) is not None
    return high - mean <= points


def episodes_of(rule: StoppingRule, seeds: Iterable[int]) -> list[PlannedEpisode]:
    return [
        PlannedEpisode(agent=rule.agent, spec=spec, repeat=repeat)
        for seed in seeds
        for spec in rule.specs_of(seed)
        for repeat in repeats_of(rule.agent, rule.repeats)
    ]


class _UnfinishedError(Exception):
    """Early stopping cannot be decided yet, because an episode that it needs is unfinished."""


class StoppingCheck:
    """Decides from a run's finished episodes when each agent's score is precise enough to stop."""

    def __init__(self, folder: RunFolder, manifest: Manifest) -> None:
        self._folder, self._manifest = folder, manifest
        self._scores: dict[tuple[str, EpisodeSpec], float] = {}
        self._precise: dict[tuple[str, str, EpisodeSpec, int], bool] = {}

    def reaches(self) -> dict[StoppingRule, Reach]:
        """Return how many seeds each agent may play so far, and whether it then stops for good.

        Seeds are added one at a time until the agent's score difference from each rival is precise
        enough. A rival that stopped earlier is compared on the seeds that both have played.
        """
        found: dict[StoppingRule, Reach] = {}
        stops: dict[CellKey, int] = {}
        for seeds in count(FEWEST_SEEDS):
            if not (going := [rule for rule in self._manifest.stopping if rule not in found]):
                break
            for rule in (rule for rule in going if seeds >= rule.least):
                shared = {x: stops.get((x, rule.setting), seeds) for x in rule.against}
                try:
                    known = [self._is_precise(rule, other, n) for other, n in shared.items()]
                except _UnfinishedError:
                    found[rule] = Reach(seeds, False)
                    continue
                if all(known) or seeds >= len(rule.seeds):
                    found[rule], stops[rule.cell] = Reach(seeds, True), seeds
        return found

    def withheld(self, episodes: Iterable[PlannedEpisode], for_good: bool) -> set[PlannedEpisode]:
        """Return the `episodes` that early stopping delays or, with `for_good`, cancels.

        The baseline policy's episode in a world is held back if every other agent's there is.
        """
        barred = {
            rule.cell: (set(rule.seeds[reach.seeds :]), rule)
            for rule, reach in self.reaches().items()
            if reach.final or not for_good
        }
        by_spec: dict[EpisodeSpec, list[PlannedEpisode]] = defaultdict(list)
        for episode in episodes if barred else ():
            by_spec[episode.spec].append(episode)
        found = set()
        for spec, own in by_spec.items():
            setting = setting_in(spec)
            for episode in own:
                seeds, rule = barred.get((episode.agent, setting), ((), None))
                if rule and spec.seed in seeds and spec.scenario in rule.scenarios:
                    found |= {episode} if episode.repeat < rule.repeats else set()
            others = {episode for episode in own if episode.agent != REFERENCE_POLICY}
            if others and others <= found:
                found |= {e for e in own if not self._folder.journal_of(e).exists()}
        return found

    def trimmed(self, manifest: Manifest) -> Manifest:
        """Return the run's plan without the episodes that early stopping has made unnecessary."""
        past = self.withheld(manifest.episodes, for_good=True)
        kept = [episode for episode in manifest.episodes if episode not in past]
        return manifest.model_copy(update={"episodes": kept})

    def breach(self) -> str | None:
        """Return a message if the run stopped earlier or later than `--precision` says, or None."""
        listed = set(self._manifest.episodes)
        for rule, reach in self.reaches().items():
            due = rule.seeds[: reach.seeds] if reach.final else rule.seeds
            for episode in episodes_of(rule, due):
                if episode not in listed:
                    return f"the stopping rule needs {episode.name}, which is not in the manifest"
            for episode in episodes_of(rule, rule.seeds[len(due) :]):
                if self._folder.journal_of(episode).exists():
                    return f"{episode.name} was played after the stopping rule had said stop"
        return None

    def _is_precise(self, rule: StoppingRule, other: str, seeds: int) -> bool:
        if (key := (rule.agent, other, rule.setting, seeds)) not in self._precise:
            # The latest seed is the likeliest to be unfinished, so it is looked at first.
            specs = [spec for seed in rule.seeds[:seeds][::-1] for spec in rule.specs_of(seed)]
            gaps = [
                self._score(rule.agent, spec, rule.repeats) - self._score(other, spec, rule.repeats)
                for spec in specs
            ]
            self._precise[key] = is_precise(gaps, [spec.scenario for spec in specs], rule.points)
        return self._precise[key]

    def _score(self, agent: str, spec: EpisodeSpec, repeats: int) -> float:
        """Return an agent's mean score a season in one world, with match luck averaged out."""
        if (agent, spec) not in self._scores:
            scores = []
            for repeat in repeats_of(agent, repeats):
                episode = PlannedEpisode(agent=agent, spec=spec, repeat=repeat)
                journal = read_sound(self._folder.journal_of(episode), episode, self._manifest)
                if not journal.finished:
                    raise _UnfinishedError
                scores += [x.expected_score for x in journal.lines if isinstance(x, Season)]
            self._scores[agent, spec] = fmean(scores)
        return self._scores[agent, spec]
