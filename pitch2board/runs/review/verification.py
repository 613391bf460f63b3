"""`p2b verify`: replay a run without calling a model, and check its saved results against that."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from operator import eq
from pathlib import Path

from pydantic import BaseModel, ValidationError

from pitch2board.agents.classes.policy import python_entrant
from pitch2board.agents.scaffolds import stored_memory
from pitch2board.analysis.stopping import StoppingCheck
from pitch2board.game.actions import CONTINUE, Action, to_action
from pitch2board.game.compiling import compile_for
from pitch2board.game.editions import edition_of
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.referee.referee import TRIES, agent_seed_of
from pitch2board.game.text.replies import UnreadableError, action_in, notebook_in
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import Journal, address_of, first_gap, mismatch, read_journal
from pitch2board.journal.folder import unpacked
from pitch2board.journal.leagues import actions_of, disagreement, leagues_of
from pitch2board.journal.lines import (
    Call,
    Charge,
    Decision,
    End,
    Header,
    Line,
    Malformed,
    Restart,
    Season,
)
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.journal.memories import fault_in_memories
from pitch2board.journal.values import read_values, values_path
from pitch2board.policies.builtin import PRIVILEGED, SCRIPTS, script_named
from pitch2board.runs.calibration import Calibration, read_calibration
from pitch2board.runs.review.explanation import values_of
from pitch2board.runs.review.stored import StoredRun
from pitch2board.sim.spec import BENCHMARK_SALT, PRACTICE_SALT, file_hash, fingerprint
from pitch2board.vocabulary import REFERENCE_POLICY
from pitch2board.workers import working

_CHECKED_KINDS = ("scripted", "model")  # the others' answers are not stored, or not ours to read

# Values are recomputed in this many episodes: at this many random steps, and at the largest value.
_SAMPLED_EPISODES, _SAMPLED_STEPS = 8, 3
_SEASONS_A_SECOND = 5
_REFERENCE_IDENTITY = {"policy": REFERENCE_POLICY}
# A value's sentence may be reworded, and `_Provenance` checks the others.
_NOT_REPLAYED = {"told", "notebook", "seconds", "defaulted"}


def _fault_in_card(label: str, card: AgentCard) -> str | None:
    """Return a message if an agent's record in the manifest is inconsistent, as after tampering."""
    identity, kind = card.identity, "python" if "source" in card.identity else card.kind
    if "policy" in identity or "claimed" in identity:
        kind = "scripted" if "policy" in identity else "remote"
    elif "scaffold" in identity:
        kind = identity["scaffold"] if identity["scaffold"] in ("class", "cli") else "model"
    elif "front" in identity:
        kind = "mcp" if identity["front"] in ("mcp", "inspect") else "person"
    is_named_by_us = card.is_paid and "front" not in identity
    holds = {
        "label": card.label == label,
        "kind": card.kind == kind,
        "identity": kind != "scripted" or identity.keys() == {"policy"},
        "privileged": card.privileged == (identity.get("policy") in PRIVILEGED),
        "model or scaffold": label == f"{card.scaffold}:{card.model}"
        if is_named_by_us
        else kind != "scripted" or (card.model, card.scaffold) == (None, None),
        "templates": card.templates is None
        or fingerprint(card.templates) == identity.get("prompts"),
    }
    wrong = " and ".join(name for name in holds if not holds[name])
    return f"the {wrong} of {label} in the manifest is not what played" if wrong else None


def _fault_in_costs(card: AgentCard, charges: Iterable[Charge]) -> str | None:
    """Return a message if a model call's logged cost is not its tokens times a recorded price."""
    right, wrong = [], []
    for charge in charges:
        price = card.prices.get(charge.model) if charge.model else card.price
        if price and charge.cost_usd is not None:
            costs = (each.cost(charge) for each in (price, *(card.earlier_prices or ())))
            if not any(math.isclose(cost, charge.cost_usd, abs_tol=1e-12) for cost in costs):
                wrong.append(charge)
            elif charge.cost_usd:
                right.append(charge.time)
    # A price that is not recorded can explain only the calls before the present price was given.
    is_earlier = len(wrong) > 1 and not (right and min(right) < max(x.time for x in wrong))
    if not wrong or (card.earlier_prices is None and is_earlier):
        return None
    return (
        f"{len(wrong):,} of the costs of {card.label} are not its tokens at its price, such as "
        f"${wrong[0].cost_usd} at decision {wrong[0].step}"
    )


class _Provenance:
    """Checks that each action is the agent's own, by rerunning its script or reading its reply."""

    def __init__(
        self, card: AgentCard, game: LocalGame, seed: int, has_deadline: bool, is_version_1: bool
    ) -> None:
        self._card, self._episode = card, game.episode
        self._has_deadline, self._is_version_1, self._is_late = has_deadline, is_version_1, False
        self.calls: list[Call] = []
        """The calls of the decision in hand, which the replay adds as it meets them."""
        if card.kind == "scripted":
            self._script = script_named(card.identity["policy"], game.episode.rules, seed)

    def fault_in(self, line: Decision, action: Action | None) -> str | None:
        """Return why the agent cannot have taken `action`, or None. Call before playing it."""
        calls, self.calls, episode = self.calls, [], self._episode
        if line.defaulted and not self._has_deadline:
            return "it is marked as defaulted, which only an entrant's move at a board can be"
        self._is_late |= bool(line.defaulted)
        if self._is_late:
            is_default = line.defaulted and line.action == CONTINUE.as_dict()
            return None if is_default else "it comes after the deadline, and is not defaulted"
        if line.seconds is not None and self._card.kind != "person":
            return "it has seconds, which only a person's decision has"
        if line.notebook is not None and self._card.kind not in ("model", "remote"):
            return "it has a notebook, and its agent has none"
        if self._card.kind == "scripted":
            if action != to_action(self._script(episode.simulation), episode.edition.action):
                return f"its action is not the one that {self._card.identity['policy']} takes"
        elif self._card.kind == "model":
            return self._fault_in_replies(line, action, calls)
        return None

    def _fault_in_replies(
        self, line: Decision, action: Action | None, calls: list[Call]
    ) -> str | None:
        if not 1 <= len(calls) <= TRIES:
            return f"it has {len(calls)} replies"
        if not (self._is_version_1 or all(call.prompt_characters for call in calls)):
            return "a call has no prompt_characters"
        *earlier, last = map(self._read, calls)
        if action is None and calls[-1].shortfall:
            last = None
        if last != action or (calls[0].prompt_characters and any(earlier)):
            return "the replies do not give that action"
        if line.notebook != notebook_in(calls, stored_memory(self._card)):
            return "the replies do not give that notebook"
        return None

    def _read(self, call: Call) -> Action | None:
        # Version 1, which stored no prompt's length, took a reply's action however the reply ended.
        if not call.prompt_characters:
            call = call.model_copy(update={"finish_reason": None})
        try:
            return action_in(call, self._episode.edition.action, stored_memory(self._card))
        except UnreadableError:
            return None


@dataclass(frozen=True)
class Verification:
    episodes: int
    unfinished: int
    """The number of unfinished episodes. These were replayed too, as far as they were played."""
    calibration_checked: bool
    difference: str | None
    """The first mismatch found between the stored run and its replay, or None if there is none."""
    differences: tuple[str, ...] = ()
    """All the mismatches found. An episode's replay reports only its first mismatch."""
    values_checked: int = 0
    unchecked_agents: tuple[str, ...] = ()
    """The agents, such as a user's own code, whose actions no script or stored reply can prove."""


def verify(
    run: str | Path,
    salt: str | None = None,
    calibration: str | Path | None = None,
    on_episode: Callable[[int], None] = lambda total: None,
    *,
    jobs: int | None = None,
) -> Verification:
    """Replay every episode of a run, and report where the stored results differ from the replay.

    `salt`, the worlds' secret seed, is needed only if they are private, and `calibration` only if
    the run was scored with a custom calibration file. `run` may be a zip archive.
    """
    if Path(run).is_file():
        with unpacked(Path(run)) as inside:
            return verify(inside, salt, calibration, on_episode, jobs=jobs)
    stored = StoredRun.open(run, salt)
    folder, manifest, rules = stored.folder, stored.manifest, stored.rules
    edition = edition_of(rules)
    reference = read_calibration(Path(calibration) if calibration else None, edition)
    checked = reference.fingerprint == manifest.calibration_fingerprint
    if calibration and not checked:
        raise InputError(f"{calibration} is not the calibration that {run} was scored with")
    differences = list(filter(None, _faults_in_manifest(stored, reference if checked else None)))
    episodes = manifest.every_episode if rules.fingerprint == manifest.rules_fingerprint else []
    policies = (card.identity.get("policy") for card in manifest.agents.values())
    scripts = [str(name) for name in policies if name in SCRIPTS]
    explained = any(values_path(folder.journal_of(e)).exists() for e in episodes)
    compile_for(scripts, edition, futures=explained)
    with working(jobs, None, sum(e.spec.seasons for e in episodes) // _SEASONS_A_SECOND) as workers:
        tasks = ((_cut_to(stored, episode.agent), episode) for episode in episodes)
        for episode, fault in zip(episodes, workers.in_order(_replay, tasks), strict=True):
            differences += [f"{episode.name} {fault}"] if fault else []
            on_episode(len(episodes))
    unfinished, values_checked = 0, 0
    for label, card in manifest.agents.items():
        charges: list[Charge] = []
        for episode in (episode for episode in manifest.every_episode if episode.agent == label):
            journal = read_journal(path := folder.journal_of(episode))
            charges += [line for line in journal.lines if isinstance(line, Charge)]
            unfinished += not journal.finished
            differences += _faults_in_values(episode, path, journal) if journal.finished else ()
        differences += filter(None, [_fault_in_costs(card, charges)])
    if not differences:
        values_checked, differences = _sample_of_values(stored, jobs)
    first = next(iter(differences), None)
    unchecked = tuple(x for x, card in manifest.agents.items() if card.kind not in _CHECKED_KINDS)
    count, every = len(manifest.every_episode), tuple(differences)
    return Verification(count, unfinished, checked, first, every, values_checked, unchecked)


def _faults_in_manifest(stored: StoredRun, calibration: Calibration | None) -> Iterator[str | None]:
    """Check the manifest's rules, calibration, episodes and agents. Yield each error, or None."""
    folder, manifest, rules = stored.folder, stored.manifest, stored.rules
    if rules.fingerprint != manifest.rules_fingerprint:
        yield "the manifest's rules are not those of its fingerprint"
    elif not calibration and rules.fingerprint == edition_of(rules).rules.fingerprint:
        yield "its calibration is not its edition's; if that is meant, give it with --calibration"
    if calibration:
        needed = set(calibration.rows_for(episode.spec for episode in manifest.episodes))
        if not needed <= set(manifest.calibration) <= set(calibration.rows):
            yield "the manifest's calibration rows are not those of its calibration"
    if manifest.salt not in (None, stored.salt):
        yield "the manifest's salt is not the one that the run was played with"
    # An unlisted journal may be a bad episode that was taken out to raise a score.
    seats = {folder.journal_of(seat) for league in leagues_of(manifest) for seat in league.episodes}
    listed = set(map(folder.journal_of, manifest.every_episode))
    unlisted = (folder.stored_journals() | seats) - listed
    yield from (f"{path.name} is not in the manifest" for path in sorted(unlisted))
    left = {(x.history, x.practice + 1) for x in manifest.practice}
    for episode in (x for x in manifest.every_episode if x.practice):
        if (episode.history, episode.practice) not in left:
            yield f"the practice before {episode.name} is not in the manifest"
    yield StoppingCheck(folder, manifest).breach()
    if (card := manifest.agents.get(manifest.reference)) and card.identity != _REFERENCE_IDENTITY:
        yield f"{manifest.reference} in the manifest is not the reference script"
    yield from (_fault_in_card(label, card) for label, card in manifest.agents.items())


def _faults_in_values(episode: PlannedEpisode, path: Path, journal: Journal) -> Iterator[str]:
    """Yield an error if the decisions' saved point estimates are unreadable or do not add up."""
    if (values := read_values(path, journal)) is None and values_path(path).exists():
        yield f"the values of {episode.name} are damaged or stale; run p2b explain"
    for value in values.decisions if values else ():
        totals = [math.fsum(value.causes.values()), value.value_unpriced + value.price]
        if value.by_season:
            totals += [sum(value.by_season) - sum(value.besides.values()) + value.price]
        if not all(math.isclose(value.value, total, abs_tol=1e-6) for total in totals):
            address = address_of(episode, value.step)
            yield f"the value of {address} is {value.value} as stored, and not the sum of its parts"


def _sample_of_values(stored: StoredRun, jobs: int | None) -> tuple[int, list[str]]:
    """Recompute a sample of the decisions' saved point estimates. Return its size and mismatches.

    The money part of every estimate in a sampled episode is checked too. The sample is seeded by
    the hashes of the saved files, so any edit to them changes it.
    """
    checked, differences, tasks, sampled = 0, [], [], []
    paths = {e: stored.folder.journal_of(e) for e in stored.manifest.every_episode}
    explained = [episode for episode, path in paths.items() if values_path(path).exists()]
    dice = random.Random(fingerprint([file_hash(values_path(paths[e])) for e in explained]))
    for episode in dice.sample(explained, min(len(explained), _SAMPLED_EPISODES)):
        journal = stored.journal(episode)
        if values := read_values(paths[episode], journal):
            by_size = sorted(values.decisions, key=lambda value: abs(value.value))
            steps = {value.step for value in (by_size[-1], *dice.sample(by_size, _SAMPLED_STEPS))}
            replay = (episode.spec, stored.rules, episode.salt_from(stored.salt), journal)
            tasks.append((*replay, values.futures, values, steps, values.priced))
            sampled.append((episode, values))
            checked += len(steps)
    with working(jobs, None, len(tasks)) as workers:
        measured = workers.in_order(values_of, tasks)
        for (episode, values), anew in zip(sampled, measured, strict=True):
            for kept, again in zip(values.decisions, anew.decisions, strict=True):
                again.by_season = again.by_season if values.is_split else kept.by_season
                if found := _differing(kept, again, _are_close):
                    differences.append(f"the value of {address_of(episode, kept.step)}: {found}")
            if not _are_close(values.unspent, anew.unspent):
                differences.append(
                    f"the unspent points of {episode.name} are {values.unspent} as stored, and "
                    f"{anew.unspent} in the replay"
                )
    return checked, differences


def _cut_to(stored: StoredRun, agent: str) -> StoredRun:
    """Return a copy of the run that lists only `agent`, so that it is cheap to send to a worker."""
    kept: dict[str, object] = {"agents": {agent: stored.manifest.agents[agent]}}
    kept |= {"episodes": [], "practice": [], "calibration": []}
    return replace(stored, manifest=stored.manifest.model_copy(update=kept))


def _replay(stored: StoredRun, episode: PlannedEpisode) -> str | None:
    try:
        return _first_difference(stored, episode)
    except InputError as error:  # only a league's journal raises
        return f"cannot be replayed: {error}"


def _first_difference(stored: StoredRun, episode: PlannedEpisode) -> str | None:
    manifest, salt, spec = stored.manifest, stored.salt, episode.spec
    lines, damage = read_journal(stored.folder.journal_of(episode))
    if damage:
        return f"cannot be read: {damage}"
    if not lines:
        return None
    if not isinstance(header := lines[0], Header):
        return "has no header"
    if other := mismatch(header, episode, manifest):
        return other
    if other := fault_in_memories(stored.folder.path, episode, lines):
        return other
    if (is_version_1 := header.salt_hash is None) != (header.rules_fingerprint is None):
        return "names only one of its salt and its rules"
    game, seasons = stored.game(episode), 0
    if other := _unlike_league(stored, episode, lines, game):
        return other
    card, is_reference = manifest.agents[episode.agent], episode.agent == manifest.reference
    if is_reference:  # whatever the manifest says of it
        card = python_entrant(REFERENCE_POLICY).card
    elif card.kind == "scripted" and card.identity.get("policy") not in SCRIPTS:
        return "was not played by a built-in script"
    is_attempt = manifest.salt not in (None, BENCHMARK_SALT, PRACTICE_SALT) and not is_reference
    if header.agent_seed is not None and not is_attempt:
        return "has an agent_seed, which only a board gives"
    seed = header.agent_seed or agent_seed_of(episode, salt)
    provenance = _Provenance(card, game, seed, is_attempt, is_version_1)
    for line in lines:
        if isinstance(line, Charge | Malformed | Restart):
            now = game.steps, min(game.seasons_finished + 1, spec.seasons)
            # A CLI's calls come on other threads, and may be written beside the next decision.
            is_near = card.kind == "cli" and 1 <= line.season <= spec.seasons
            if (line.step, line.season) != now and not is_near:
                return f"has a {line.type} with another step or season at decision {game.steps}"
        if isinstance(line, Call):
            provenance.calls.append(line)
        elif isinstance(line, Decision):
            step = len(game.decisions)
            if found := _check_decision(game, line, provenance):
                return f"differs at decision {step}: {found}"
        elif isinstance(line, Season):
            due, seasons = game.seasons_after(seasons), seasons + 1
            if due and line.released is None:
                due[0].released = None  # which versions 1 to 3 did not store
            if found := _differing(line, due[0]) if due else "it has not ended":
                return f"differs in season {seasons}: {found}"
        elif isinstance(line, End) and (line.digest, seasons) != (game.digest, spec.seasons):
            return f"ends where the replay does not, after decision {len(game.decisions) - 1}"
    return first_gap(lines, episode)


def _unlike_league(
    stored: StoredRun, episode: PlannedEpisode, lines: list[Line], game: LocalGame
) -> str | None:
    if (turns := stored.turns(episode)) is None:
        return "names a club, as only a seat does" if getattr(lines[0], "club", None) else None
    seat, decisions = episode.spec.seat or 0, sum(isinstance(line, Decision) for line in lines)
    if decisions > len(actions_of(turns, seat)):
        return "has decisions that its league's journal lacks; the run's command rebuilds that"
    if getattr(lines[0], "club", None) != game.observe().team_name:
        return "names another club than its seat has"
    return disagreement(turns, seat, lines)


def _check_decision(game: LocalGame, line: Decision, provenance: _Provenance) -> str | None:
    if game.episode.done:
        return "the episode was over"
    try:
        action = game.episode.edition.action.stored(line.action)
    except ValidationError:
        return "its action is malformed"
    fault, replayed = provenance.fault_in(line, action), game.decide(action)
    if replayed.seal != line.seal:
        return "; ".join(filter(None, ["its action is not the one that was sealed", fault]))
    return fault or _differing(line, replayed)


def _are_close(stored: object, replayed: object) -> bool:
    """Whether stored and recomputed points agree to nine digits, also within lists and dicts.

    The last digits depend on the version of Python, since `sum` became more precise in 3.12.
    """
    if isinstance(stored, dict) and isinstance(replayed, dict):
        names = stored.keys() | replayed.keys()  # a part that comes to zero is not stored
        return all(_are_close(stored.get(x, 0.0), replayed.get(x, 0.0)) for x in names)
    if isinstance(stored, list) and isinstance(replayed, list):
        return len(stored) == len(replayed) and all(map(_are_close, stored, replayed))
    if isinstance(stored, float) and isinstance(replayed, float):
        return math.isclose(stored, replayed, abs_tol=1e-9)
    return stored == replayed


def _differing(
    stored: BaseModel, replayed: BaseModel, agree: Callable[[object, object], bool] = eq
) -> str | None:
    for name, value in stored:
        if name not in _NOT_REPLAYED and not agree(value, getattr(replayed, name)):
            return f"{name} is {value} as stored, and {getattr(replayed, name)} in the replay"
    return None
