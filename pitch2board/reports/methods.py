"""Writes the methods paragraph for a paper from a run's manifest and journals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from pitch2board.analysis.runs import GAME, HUMANS, Runs
from pitch2board.analysis.summary import settings_of
from pitch2board.analysis.wording import ranges_text
from pitch2board.journal.calls import Requests
from pitch2board.journal.episodes import Journal, read_journal
from pitch2board.journal.lines import Call, Charge, Header
from pitch2board.journal.manifest import AgentCard, salt_hash
from pitch2board.journal.values import read_values
from pitch2board.output import counted, single_line
from pitch2board.reports.answers import stop_notes
from pitch2board.sim.spec import BENCHMARK_SALT, PRACTICE_SALT
from pitch2board.vocabulary import REFERENCE_POLICY

_WORLDS = {salt_hash(BENCHMARK_SALT): "public benchmark", salt_hash(PRACTICE_SALT): "practice"}
_MOST_VALUES = 4  # of one parameter that are listed
_Sent = dict[str | None, list[dict[str, Any]]]
"""The distinct arguments of an agent's calls, by declared model. None is the main one."""


def methods(runs: Runs) -> str:
    manifest, seasons = runs.manifest, runs.seasons
    versions, days, futures, finished = set(), set(), set(), 0
    sent: dict[str, _Sent] = defaultdict(lambda: defaultdict(list))
    for episode, path in runs.journals.items():
        journal = read_journal(path)
        for model, options in _options_in(journal):
            if options not in (seen := sent[runs.name_of(episode)][model]):
                seen.append(options)
        finished += journal.finished and episode not in runs.damage
        for line in journal.lines:
            if isinstance(line, Header):
                versions.add(line.package_version)
                days.add(line.started[:10])
            elif isinstance(line, Charge) and line.time:
                days.add(line.time[:10])
        if values := read_values(path, journal):
            futures.add(values.futures)
    if not versions:
        return "No episode has been played."
    # The reference is quick, and may have played past where `--precision` stopped the others.
    own = [x for x in manifest.episodes if x.agent != manifest.reference] or manifest.episodes
    specs = [episode.spec for episode in own]
    levels = {name: _listed(getattr(spec, name) for spec in specs) for name in GAME}
    cards = [manifest.agents[label] for label in sorted({e.agent for e in manifest.episodes})]
    served = seasons.groupby("agent")["served_models"].agg(lambda each: _listed(each.sum()))
    repeats = len({episode.repeat for episode in manifest.episodes})
    settings = settings_of(runs)
    agents = [
        _agent(card, settings.name(card.label), served.get(card.label, ""), sent[card.label])
        for card in cards
        if card.kind != "person"
    ]
    if people := sum(card.kind == "person" for card in cards):
        agents.append(counted(people, "human participant"))
        if HUMANS in runs.agents:
            agents[-1] += f", pooled as {settings.name(HUMANS)}"
    sentences = [
        f"We used pitch2board {_listed(versions)} in its {manifest.edition} edition (rules "
        f"{manifest.rules_fingerprint}, calibration {manifest.calibration_fingerprint}), on "
        f"{_WORLDS.get(manifest.salt_hash, 'private')} worlds (salt hash {manifest.salt_hash}).",
        f"The scenarios were {_listed(spec.scenario for spec in specs)}, with seeds "
        f"{ranges_text(spec.seed for spec in specs)}"
        + (f" and up to {repeats} plays of each world" if repeats > 1 else "")
        + f"; {'; '.join(f'{name}: {text}' for name, text in levels.items() if text)}.",
        f"The agents were {'; '.join(agents)}.",
        f"{finished:,} of {len(runs.journals):,} episodes were finished, "
        + (f"from {min(days)} to {max(days)}." if len(days) > 1 else f"on {min(days)}."),
        f"Z is the gap to the scripted policy {REFERENCE_POLICY} on the same worlds, in standard "
        "deviations of its score. Luck-free scores put the mean over replays in place of each "
        "match's result, and intervals are at 95%.",
        "Means have t intervals over worlds, stratified by scenario. Differences were tested with "
        "two-sided t tests, paired by world and stratified likewise, at the 5% level, with Holm's "
        "correction over the contrasts that share a factor and a metric.",
        *_design(runs),
    ]
    if manifest.edition == "campaign":
        sentences.append(
            "Drills were judged against exact plans of several depths. An agent's lookahead is the "
            "greatest depth up to which it avoided mistakes at least half as well, beyond chance, "
            "as at depth 1."
        )
    if seasons["estimated"].any():
        sentences.append("An unfinished human game was scored at its gap in the matches played.")
    if futures:
        money = "with a fitted price for money" if runs.priced else "with no price for money"
        sentences.append(
            f"Each decision's value is a mean over {_listed(futures)} futures, {money}."
        )
    return single_line(" ".join(sentences))


def _levels(seasons: pd.DataFrame) -> str:
    """List a learner's levels of practice, with the number of histories behind each."""
    histories = seasons.groupby("practice")["repeat"].nunique()
    levels, counts = f"{_listed(histories.index)} episodes", histories[histories.index > 0]
    each = ", ".join(f"{count} at level {level}" for level, count in counts.items())
    return f"{levels} (histories: {each})" if each else levels


def _design(runs: Runs) -> Iterator[str]:
    """Yield the sentences on the design: any shared league, chosen comparisons or early stop."""
    if arena := runs.manifest.arena:
        yield (
            f"The agents met in an arena of {counted(arena.seats, 'seat')}, and each world was "
            "played once for each agent, with the seats rotated. An episode is one seat, whose gap "
            f"is to the same club when {REFERENCE_POLICY} has every seat. An agent's seats were "
            "averaged within a world."
        )
        if not runs.manifest.comparisons:
            yield "All pairs of agents were compared, and corrected among themselves."
    if runs.manifest.practice:
        learners = {x.agent for x in runs.manifest.practice if x.is_learning}
        scored = runs.seasons[runs.seasons["finished"].astype(bool)]
        own = scored[scored["agent"].isin(learners)].groupby("agent")
        yield (
            f"Practice was given to {_listed(learners)}, on other worlds than those scored, with "
            "each decision's value as feedback. Each repeat was one history of practice, whose "
            "memory was held fixed for scoring"
            + "".join(f"; {label} was scored after {_levels(rows)}" for label, rows in own)
            + ". With several histories, means and tests were clustered by world and by history."
        )
    if pairs := "; ".join(f"{a} with {b}" for a, b in runs.manifest.comparisons):
        how = "chosen after the run" if runs.compared_afterwards else "declared with the run"
        yield f"The comparisons {how} ({pairs}) were corrected among themselves alone."
    rules: dict[tuple[float, int, int, tuple[str, ...]], set[str]] = defaultdict(set)
    for rule in runs.manifest.stopping:
        if rule.least < len(rule.seeds):  # else it could stop nothing
            rules[rule.points, rule.least, len(rule.seeds), rule.against].add(rule.agent)
    for (points, least, most, against), labels in rules.items():
        gap = f"its gap to {' and to '.join(against)}"
        yield (
            f"For {_listed(labels)}, seeds were played in order, from {least} to at most {most} in "
            f"each setting, and play was to stop once the interval of {gap} was within ±{points:g} "
            "luck-free points. Intervals were not adjusted for this stopping rule."
        )
    yield from stop_notes(runs, lambda label, key: f"As {key['tier'].capitalize()}, {label}")


def _options_in(journal: Journal) -> Iterator[tuple[str | None, dict[str, Any]]]:
    """Yield each call's model and its request's parameters, such as effort and token limit."""
    requests = Requests()
    for line in journal.lines:
        if isinstance(line, Call) and line.exchange:
            requests.add(line.exchange)
            options = requests[-1].options.items()
            own = {name: x for name, x in options if not isinstance(x, dict | list)}
            yield line.model, own | (line.sent or {})
        elif isinstance(line, Charge) and line.sent:
            yield line.model, line.sent


def _agent(card: AgentCard, marked_name: str, served: str, sent: _Sent) -> str:
    identity = card.identity
    facts = [f"served as {served}"] if served else []
    if cli_version := identity.get("cli_version"):
        facts.append(f"CLI {cli_version}")
    facts += _params(identity, sent[None])
    for name, own in identity.get("models", {}).items():
        params = (f"with {x}" for x in _params(own, sent[name]))
        facts.append(" ".join(["also calling", own["model"], *params]))
    return f"{marked_name} ({', '.join([*facts, f'fingerprint {card.fingerprint}'])})"


def _params(identity: dict[str, Any], sent: list[dict[str, Any]]) -> Iterator[str]:
    """Yield `name=value` for each LLM parameter, from the requests `sent` or else the config."""
    used = [identity.get("params", {}) | options for options in sent or [{}]]
    for each in used:
        if "effort" in each:
            each["reasoning_effort"] = each.pop("effort")
    for name in dict.fromkeys(name for each in used for name in each):
        values = sorted({str(each.get(name, "unset")) for each in used})
        yield f"{name}={' or '.join(values) if len(values) <= _MOST_VALUES else 'various'}"


def _listed(values: Iterable[str | int | None]) -> str:
    return ", ".join(map(str, sorted({value for value in values if value is not None})))
