"""Turns `--precision` and `--compare` into the stopping rules that a run will store."""

from math import ceil

from pitch2board.analysis.statistics import ENOUGH_WORLDS
from pitch2board.analysis.stopping import episodes_of
from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import REFERENCE_POLICY
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import Manifest
from pitch2board.journal.stopping import FEWEST_SEEDS, CellKey, StoppingRule, setting_in
from pitch2board.planning.tracks import Track


def seeds_before_judging(scenarios: int) -> int:
    return ceil(ENOUGH_WORLDS / scenarios)


def with_stopping(manifest: Manifest, track: Track, folder: RunFolder) -> Manifest:
    """Return a command's `manifest` with the whole run's comparisons and stopping rules.

    The run keeps its comparisons and its precision until a command gives others.
    """
    whole = folder.extended_by(manifest)
    pairs = whole.comparisons if track.compare is None else whole.pairs_named(track.compare)
    agents = [x for x in manifest.agents if x != REFERENCE_POLICY] or [REFERENCE_POLICY]
    settings = list(dict.fromkeys(setting_in(episode.spec) for episode in manifest.episodes))
    rules = {rule.cell: rule for rule in whole.stopping}
    for agent in agents:
        partners = [b if a == agent else a for a, b in pairs if agent in (a, b)]
        for setting in settings:
            kept = rules.pop((agent, setting), None)
            points = (kept and kept.points) if track.precision is None else track.precision
            limited = isinstance(points, float)
            needed = {*(partners if limited else ()), *(kept.against if kept else ())}
            if absent := needed - manifest.agents.keys():
                raise InputError(
                    f"--precision stops {agent} by its comparison with {min(absent)}, so name both "
                    "agents in this command; no episode is played twice"
                )
            if isinstance(points, float):
                rule = StoppingRule(
                    agent=agent,
                    setting=setting,
                    points=points,
                    against=tuple(partners or [REFERENCE_POLICY]),
                    seeds=tuple(track.seeds),
                    scenarios=tuple(track.scenario),
                    repeats=track.repeats,
                )
                rules[rule.cell] = _covering_what_has_begun(rule, kept, folder)
    for rule in rules.values():
        _check_partners(rule, rules)
    return manifest.model_copy(update={"comparisons": pairs, "stopping": list(rules.values())})


def _covering_what_has_begun(
    rule: StoppingRule, kept: StoppingRule | None, folder: RunFolder
) -> StoppingRule:
    """Return `rule` with its `least`: enough seeds to judge by, and any that have been begun.

    A stored rule that the command repeats keeps its own `least`, so that it stops where it did.
    """
    if len(rule.seeds) < FEWEST_SEEDS:
        raise InputError(
            f"--precision plays at least {FEWEST_SEEDS} seeds, and --seeds gives the most that it "
            f"may play; give more than {len(rule.seeds)}"
        )
    enough = min(seeds_before_judging(len(rule.scenarios)), len(rule.seeds))
    goes_on = kept and kept.seeds == rule.seeds[: len(kept.seeds)]
    if (
        kept
        and goes_on
        and kept.model_copy(update={"seeds": rule.seeds, "least": rule.least}) == rule
    ):
        least = kept.least if kept.seeds == rule.seeds else max(kept.least, enough)
        return rule.model_copy(update={"least": least})
    stored = folder.stored_journals()
    begun = [
        number
        for number, seed in enumerate(rule.seeds if stored else (), 1)
        if any(folder.journal_of(episode) in stored for episode in episodes_of(rule, [seed]))
    ]
    return rule.model_copy(update={"least": max([enough, *begun])})


def _check_partners(rule: StoppingRule, rules: dict[CellKey, StoppingRule]) -> None:
    """Refuse compared agents that would stop by different rules, as a newly declared pair may."""
    for other in set(rule.against) - {REFERENCE_POLICY}:
        theirs = rules.get((other, rule.setting))
        if not theirs or theirs.points != rule.points:
            raise InputError(
                f"{rule.agent} and {other} are compared, so give one --precision for both"
            )
