"""The plan of an arena: each world is played once for each agent, and once by `greedy` alone."""

from itertools import groupby, product

from pitch2board.basics.errors import InputError
from pitch2board.basics.printable import counted
from pitch2board.basics.vocabulary import ARENA_REFERENCE, DIVISION_SIZE, REFERENCE_POLICY
from pitch2board.calibrating.calibration import Calibration
from pitch2board.game.editions import edition_of
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.leagues import PlannedLeague
from pitch2board.journal.manifest import Arena
from pitch2board.planning.plan import RunPlan, chosen_salt, plan_of
from pitch2board.planning.tracks import Track
from pitch2board.scaffolds.driver import Entrant
from pitch2board.scaffolds.python_agents.driver import python_entrant
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import BENCHMARK_SALT


def make_arena_plan(
    track: Track,
    entrants: list[Entrant],
    folder: RunFolder,
    rules: Rules,
    calibration: Calibration,
    salt: str | None,
    dry_run: bool = False,
) -> RunPlan:
    if track.precision not in (None, "none"):
        raise InputError("an arena has no precision rule; start with few --seeds, and add more")
    arena = _arena_of(track, [entrant.card.label for entrant in entrants], folder)
    specs = track.specs((len(entrants) + 1) * arena.seats, edition_of(rules))
    leagues = [
        PlannedLeague(arena, spec.model_copy(update={"seats": arena.seats}), repeat, play)
        for _, of_seed in groupby(specs, lambda spec: spec.seed)
        for repeat, spec in product(range(track.repeats), of_seed)
        for play in (*range(len(entrants)), None)
        if repeat == 0 or play is not None
    ]
    episodes = [episode for league in leagues for episode in league.episodes]
    everyone = [*entrants, python_entrant(REFERENCE_POLICY, ARENA_REFERENCE)]
    salt = chosen_salt(salt) or BENCHMARK_SALT
    return plan_of(episodes, everyone, folder.path, rules, calibration, salt, arena, dry_run)


def _arena_of(track: Track, labels: list[str], folder: RunFolder) -> Arena:
    if not labels:
        raise InputError("nobody is named to play; give --model or --policy")
    if ARENA_REFERENCE in labels:
        raise InputError(f"the name {ARENA_REFERENCE} belongs to the reference; choose another")
    agents = counted(len(labels), "agent")
    if len(labels) > DIVISION_SIZE:
        raise InputError(f"there are {agents}, and a division has only {DIVISION_SIZE} clubs")
    if track.seats and track.seats < len(labels):
        raise InputError(
            f"there are {agents} ({', '.join(labels)}) for {counted(track.seats, 'seat')}; "
            f"give --seats {len(labels)} or more"
        )
    stored = folder.read_manifest().arena if folder.manifest_path.exists() else None
    if stored and set(stored.field) == set(labels):  # a resume may name the agents in any order
        return Arena(seats=track.seats or stored.seats, field=stored.field)
    return Arena(seats=track.seats or len(labels), field=tuple(labels))
