"""Measures what deals and money really gain, by letting `expert` play on with and without them."""

import copy
from typing import NamedTuple

from pitch2board import load_rules
from pitch2board.game.agent import Script
from pitch2board.game.editions import consequence_of
from pitch2board.game.futures.money import Means, means_of
from pitch2board.game.futures.values import Valuer
from pitch2board.game.simulation import Simulation
from pitch2board.policies.expert import ExpertScript
from pitch2board.sim.engine.calendar import window_number
from pitch2board.sim.jit.records import Table, allocate
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import MARKET, Command
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import Cause

_FUTURES = 2  # the number of futures does not bias a mean over deals
# Multiples of the transfer budget and of the room for wages.
_CHANGES = ((0.0, 1.0), (0.4, 1.0), (2.0, 1.0), (1.0, 0.0), (1.0, 0.4), (1.0, 3.0), (2.0, 3.0))
_TRIAL_DAYS = (0, 48, 184)  # the start of summer, its end, and the start of winter


class Trial(NamedTuple):
    """A change to the club, what it really gained, and what it gains the caretaker, in points."""

    kind: str
    real: float
    unpriced: float
    before: Means | None
    after: Means | None


def rules_for(spec: EpisodeSpec) -> Rules:
    return load_rules(edition="fog" if spec.knowledge else None)


def score_from(simulation: Simulation, script: Script) -> float:
    """Play `simulation` to its end, and return the luck-free score that is gained on the way."""
    total = 0.0
    while not simulation.done:
        total += simulation.appraised_step(script(simulation), None).expected_score
    return total


def _barred(expert: ExpertScript, player: int, window: int) -> Script:
    """Return `expert`, unable to buy or sell `player` until `window` closes."""

    def script(simulation: Simulation) -> Table[Command]:
        views = simulation.view()
        if window_number(simulation.game.world) == window:
            view = views[0]
            for target in view.market[: view.market_count]:
                target.can_bid &= target.number != player
            for offer in view.offers[: view.offer_count]:
                offer.can_sell &= offer.player != player
            for own in view.squad[: view.squad_count]:
                own.can_list &= own.number != player
        return expert.choose(views)

    return script


def deals_in(salt: str, spec: EpisodeSpec) -> list[Trial]:
    """Return a trial of each of `expert`'s signings and sales, against being barred from it."""
    simulation, expert = Simulation(spec, rules_for(spec), salt), ExpertScript(rules_for(spec))
    valuer, score, found = Valuer(_FUTURES), 0.0, []
    while not simulation.done:
        valuer.see(simulation)
        after = simulation.having_taken(commands := expert(simulation))
        change = consequence_of(after.verdict)
        if change and change.lasts and change.cause in (Cause.SIGNINGS, Cause.SALES):
            barred = _barred(expert, commands[0].player, window_number(simulation.game.world))
            otherwise = score + score_from(copy.deepcopy(simulation), barred)
            before = means_of(simulation.having_taken(allocate(Command)))
            unpriced = valuer.value(simulation, commands).value
            found.append(Trial(change.cause, -otherwise, unpriced, before, means_of(after)))
        score += simulation.appraised_step(commands, None).expected_score
    return [trial._replace(real=trial.real + score) for trial in found]


def windfalls_in(salt: str, spec: EpisodeSpec) -> list[Trial]:
    """Return trials of giving `expert` more or less money, on a day that depends on the seed."""
    simulation, expert = Simulation(spec, rules_for(spec), salt), ExpertScript(rules_for(spec))
    day = _TRIAL_DAYS[spec.seed % len(_TRIAL_DAYS)]
    while simulation.game.world.day < day or simulation.game.seat.decision != MARKET:
        # A club that has not traded yet still has means to change.
        simulation.step(allocate(Command))
    simulation.step(allocate(Command))
    usual, found = score_from(copy.deepcopy(simulation), expert), []
    for budget, room in _CHANGES:
        changed = copy.deepcopy(simulation)
        club = changed.game.world.clubs[changed.game.world.managed]
        more = int((budget - 1.0) * club.transfer_budget)
        club.transfer_budget, club.balance = club.transfer_budget + more, club.balance + more
        club.wage_budget += int((room - 1.0) * (club.wage_budget - club.wage_bill))
        after = means_of(changed)
        real = score_from(changed, expert) - usual
        found.append(
            Trial(f"day {day}: {budget:g}, {room:g}", real, 0.0, means_of(simulation), after)
        )
    return found
