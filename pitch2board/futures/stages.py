"""Splits the change from the caretaker's command to the agent's into one stage per cause."""

from typing import NamedTuple

from pitch2board.basics.vocabulary import Cause
from pitch2board.engine.state import Plan
from pitch2board.futures.rollout import caretaker
from pitch2board.game.core.seat import IN_MATCH, Command, Effect
from pitch2board.game.editions import consequence_of
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table, allocate, as_array, as_bytes
from pitch2board.jit.unpacking import unpack
from pitch2board.policies.scripts import greedy_command


class Stage(NamedTuple):
    cause: Cause
    before: Table[Command]
    after: Table[Command]
    lasts: bool
    """True if the change's effects last beyond the next few matches."""


def stages_of(simulation: Simulation, commands: Table[Command]) -> list[Stage]:
    """Return the stages from the caretaker's command to the agent's, each with a single cause.

    The list is empty if both commands have the same effect. Scouting, haggling and a plan made
    between matches have no stage, because they change nothing that the caretaker uses.
    """
    nothing, own = allocate(Command), caretaker(simulation)
    if as_bytes(commands).tobytes() == as_bytes(own).tobytes():
        return []
    verdict = simulation.having_taken(commands).verdict
    if simulation.decision == IN_MATCH:
        changes = verdict.effect in (Effect.SUBSTITUTED, Effect.TACTICS_SET)
        return [Stage(Cause.IN_MATCH, nothing, commands, False)] if changes else []
    change = consequence_of(verdict)
    if change and change.cause is Cause.CONTRACTS and not _matters(simulation, commands):
        change = None
    cause = change.cause if change else None
    deal = [Stage(change.cause, nothing, commands, change.lasts)] if change else []
    if simulation.on_matchday:
        return _plan_stages(simulation, own, nothing if cause else commands) + deal
    if not (own[0].verb and _matters(simulation, own)):
        return deal
    if cause is not Cause.CONTRACTS:
        return [Stage(Cause.CONTRACTS, own, nothing, True), *deal]
    alike = _renewal(simulation, own) == _renewal(simulation, commands)
    return [] if alike else [Stage(Cause.CONTRACTS, own, commands, True)]


def _renewal(simulation: Simulation, commands: Table[Command]) -> tuple[int, int]:
    """Return a renewal's player number, and how many of its seasons fall within the horizon."""
    game = simulation.game
    return commands[0].player, min(commands[0].amount, game.seat.seasons - game.world.season - 1)


def _matters(simulation: Simulation, renewal: Table[Command]) -> bool:
    return _renewal(simulation, renewal)[1] > 0


def _plan_stages(
    simulation: Simulation, own: Table[Command], commands: Table[Command]
) -> list[Stage]:
    """Split the change from the caretaker's plan `own` to the agent's into tactics and line-up.

    The intermediate plan has the agent's style and formation, with the caretaker's eleven. A stage
    that changes nothing is left out.
    """
    plan, third = _kick_off(simulation, commands)
    views = simulation.view()
    as_array(views)["first_formation"] = plan.formation
    between = greedy_command(views)
    between[0].style = plan.style
    first, second = (_kick_off(simulation, each)[1] for each in (own, between))
    tactics = [Stage(Cause.TACTICS, own, between, False)] if first != second else []
    if second == third:
        return tactics
    return [*tactics, Stage(Cause.LINEUPS, between if tactics else own, commands, False)]


def _kick_off(simulation: Simulation, commands: Table[Command]) -> tuple[Plan, bytes]:
    """Return the standing plan after a matchday's command, and the bytes of the match set up."""
    seat = as_array(simulation.having_taken(commands).games)["seat"]
    return unpack(seat["plan"]), seat["match"].tobytes()
