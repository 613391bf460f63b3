"""From the caretaker's command to the agent's, in stages that each change one thing."""

from typing import NamedTuple

from pitch2board.basics.vocabulary import Cause
from pitch2board.engine.records import Table, allocate, as_array
from pitch2board.engine.unpacking import unpack
from pitch2board.futures.rollout import caretaker
from pitch2board.game.core.seat import IN_MATCH, MATCHDAY, Command, Effect
from pitch2board.game.simulation import Simulation
from pitch2board.policies.scripts import greedy_command

# What changes the world outside a match. Scouting, haggling and a plan between matches do not
# touch anything that the caretaker uses.
_CAUSES = {
    Effect.SIGNED: Cause.SIGNINGS,
    Effect.SOLD: Cause.SALES,
    Effect.LISTED: Cause.SALES,
    Effect.RENEWED: Cause.CONTRACTS,
    Effect.INVESTED: Cause.INVESTMENT,
}


class Stage(NamedTuple):
    cause: Cause
    before: Table[Command]
    after: Table[Command]
    lasts: bool
    """Its effects do not fade within a few matches."""


def stages_of(simulation: Simulation, commands: Table[Command]) -> list[Stage]:
    """None if, to the caretaker, it is all the same."""
    seat, nothing, own = simulation.game.seat, allocate(Command), caretaker(simulation)
    taken = simulation.having_taken(commands)
    effect = Effect(taken.verdict.effect)
    if seat.decision == IN_MATCH:
        changes = effect in (Effect.SUBSTITUTED, Effect.TACTICS_SET)
        return [Stage(Cause.IN_MATCH, nothing, commands, False)] * changes
    cause = _CAUSES.get(effect)
    if cause is Cause.CONTRACTS and not _matters(simulation, commands):
        cause = None
    deal = [Stage(cause, nothing, commands, effect is not Effect.LISTED)] if cause else []
    if seat.decision == MATCHDAY:
        return _plan_stages(simulation, own, nothing if cause else commands) + deal
    if not (own[0].verb and _matters(simulation, own)):
        return deal
    if cause is not Cause.CONTRACTS:
        return [Stage(Cause.CONTRACTS, own, nothing, True), *deal]
    alike = _renewal(simulation, own) == _renewal(simulation, commands)
    return [] if alike else [Stage(Cause.CONTRACTS, own, commands, True)]


def _renewal(simulation: Simulation, commands: Table[Command]) -> tuple[int, int]:
    """The player, and his new seasons within the horizon."""
    game = simulation.game
    return commands[0].player, min(commands[0].amount, game.seat.seasons - game.world.season - 1)


def _matters(simulation: Simulation, renewal: Table[Command]) -> bool:
    return _renewal(simulation, renewal)[1] > 0


def _plan_stages(
    simulation: Simulation, own: Table[Command], commands: Table[Command]
) -> list[Stage]:
    """Between the two stand the agent's style and formation, with the caretaker's eleven."""
    plan = unpack(as_array(simulation.having_taken(commands).games)["seat"]["plan"])
    views = simulation.view()
    views[0].first_formation = plan.formation
    between = greedy_command(views)
    between[0].style = plan.style
    first, second, third = (_match_after(simulation, each) for each in (own, between, commands))
    tactics = [Stage(Cause.TACTICS, own, between, False)] * (first != second)
    before = between if tactics else own
    return tactics + [Stage(Cause.LINEUPS, before, commands, False)] * (second != third)


def _match_after(simulation: Simulation, commands: Table[Command]) -> bytes:
    return as_array(simulation.having_taken(commands).games)["seat"]["match"].tobytes()
