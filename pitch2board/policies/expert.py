"""The strong scripted policies: `expert`, `learner`, `planner`, `oracle` and `reader`.

`expert` uses only the current observation, `learner` also uses earlier ones, and `oracle` reads the
hidden state. In `campaign`, `planner` is `learner` with drills planned ahead.

`expert` expects an opponent to use each play style as often as it lately has. `reader` also allows
for opponents that cycle through styles, or that counter the other side's. It weights each
hypothesis by how well it would have predicted the opponent's last five matches.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from pitch2board.game.campaign.foresight import planned_drill
from pitch2board.game.simulation import Simulation
from pitch2board.policies.trading import Prospect, Temperament, Trader
from pitch2board.sim.engine.football import RECENT, ROUNDS, STYLE_COUNT, grow
from pitch2board.sim.engine.state import Selection
from pitch2board.sim.fog.beliefs import believe
from pitch2board.sim.fog.rules import Fog, fog_of
from pitch2board.sim.jit.records import Table, allocate, as_array, copied, packed, unpack
from pitch2board.sim.rules import Rules
from pitch2board.sim.scripts.expert import coach
from pitch2board.sim.scripts.oracle import foresee
from pitch2board.sim.seat.state import IN_MATCH, MATCHDAY, Command
from pitch2board.sim.seat.view import History, MarketRow, OfferRow, SquadRow, View
from pitch2board.vocabulary import Knowledge

_OWN = Temperament()
_CURIOSITY = 0.3  # rating points paid per point of uncertainty, with a season or more left

Chances = list[float]
# Gives each style's weight, from the opponent's earlier styles (oldest first) and each style's
# edge over the side that the opponent then faces, from -1 to 1.
Theory = Callable[[Sequence[int], Sequence[float]], Chances]

_STYLES = range(STYLE_COUNT)
_UNUSED_STYLE = 0.12  # in matches: the weight of a style that the opponent has not used
_SLIP = 0.01  # the weight of each style that a cycle does not call for
_KEENNESS = 2.0  # a full edge makes a countering opponent e^2 times as likely to use a style


def _is_about_a_match(views: Table[View]) -> bool:
    return as_array(views)["decision"][0] in (MATCHDAY, IN_MATCH)


class ExpertScript:
    """The `expert` policy, as a function from a simulation to its next command.

    It keeps no state between decisions, so a resumed episode makes the same choices.
    """

    depth = 1
    """How many matches ahead it plans its drills."""

    def __init__(self, rules: Rules, temperament: Temperament = _OWN) -> None:
        self.rules, self.temperament = rules, temperament

    def __call__(self, simulation: Simulation) -> Table[Command]:
        return self.choose(simulation.view())

    def choose(self, views: Table[View]) -> Table[Command]:
        views, rules = self.believed(views)
        if not _is_about_a_match(views):
            return Trader(unpack(views), self.rules, self.temperament).decide()
        commands = allocate(Command)
        coach(views, rules, commands, allocate(Selection))
        if self.depth > 1 and commands[0].drill:
            commands[0].drill = planned_drill(as_array(views)["preparation"], self.depth)
        return commands

    def believed(self, views: Table[View]) -> tuple[Table[View], Table[Rules]]:
        """Return the observation and the rules that the policy should plan with.

        In the `fog` edition, they are copies with hidden values replaced by the policy's estimates.
        """
        rules = packed(Rules, self.rules)
        if fog := fog_of(self.rules):
            views, rules = copied(views), copied(rules)
            believe(views, packed(Fog, fog), rules, self.curiosity(views[0]))
        return views, rules

    def curiosity(self, view: View) -> float:
        return 0.0


class LearnerScript(ExpertScript):
    """A scripted policy that estimates hidden values from all the match reports shown so far.

    It reads the game's own running totals of those reports, even when agents are not shown them. It
    therefore needs no memory, and can take over an episode at any point.
    """

    def __call__(self, simulation: Simulation) -> Table[Command]:
        return self.choose(simulation.view(Knowledge.KEPT))

    def curiosity(self, view: View) -> float:
        left = (view.seasons - view.season) * ROUNDS - view.rounds_played - 1
        return float(_CURIOSITY * min(left / ROUNDS, 1.0))


class PlannerScript(LearnerScript):
    def __init__(self, rules: Rules, depth: int = ROUNDS) -> None:
        super().__init__(rules)
        self.depth = depth


class OracleScript(ExpertScript):
    depth = ROUNDS

    def __call__(self, simulation: Simulation) -> Table[Command]:
        views, fork = simulation.view(Knowledge.TOLD), simulation.fork()
        if not _is_about_a_match(views):
            return _AllSeeingTrader(unpack(self.believed(views)[0]), self.rules, fork).decide()
        commands = self.choose(views)
        foresee(fork.games, views, commands)
        return commands


class _AllSeeingTrader(Trader):
    """Makes transfer decisions from hidden truths: ability, potential, injury risk, bid limits."""

    def __init__(self, view: View, rules: Rules, fork: Simulation) -> None:
        super().__init__(view, rules, _OWN)
        world, seat = (as_array(fork.games)[part][0] for part in ("world", "seat"))
        club = world["clubs"][seat["club"]]
        rows = [*club["squad"][: club["headcount"]], *seat["market"][: seat["market_count"]]]
        hidden = world["players"][["number", "ovr", "potential", "risk", "unseen"]][rows].tolist()
        self._truth = {number: facts for number, *facts in hidden}
        self._limits = dict(seat["offers"][["number", "limit"]][: seat["offer_count"]].tolist())

    def _as_he_is(self, number: int, guess: Prospect) -> Prospect:
        ovr, potential, risk, unseen = self._truth[number]
        # A player of usual risk misses an eighth of the season, at a cost of about 6 points.
        return replace(guess, ovr=ovr + unseen - 0.75 * (risk - 1.0), growth=potential - ovr)

    def own(self, player: SquadRow) -> Prospect:
        return self._as_he_is(player.number, super().own(player))

    def believed(self, target: MarketRow) -> tuple[Prospect, bool]:
        return self._as_he_is(target.number, super().believed(target)[0]), True

    def ceiling(self, offer: OfferRow) -> float:
        return float(self._limits[offer.number])

    def counter_fee(self, offer: OfferRow, least: float) -> int:
        return int(self.ceiling(offer))


def _habit(past: Sequence[int], edges: Sequence[float]) -> Chances:
    return [past.count(style) + _UNUSED_STYLE for style in _STYLES]


def _counter(past: Sequence[int], edges: Sequence[float]) -> Chances:
    return [(past.count(style) + 1.0) * grow(_KEENNESS * edges[style]) for style in _STYLES]


def _cycle(length: int, past: Sequence[int], edges: Sequence[float]) -> Chances:
    if len(past) < length:
        return [_SLIP if style in past else 1.0 for style in _STYLES]
    return [1.0 if style == past[-length] else _SLIP for style in _STYLES]


# Each theory, with its weight before any match has been seen.
_THEORIES: list[tuple[Theory, float]] = [
    (_habit, 0.3),
    (_counter, 0.3),
    (partial(_cycle, 1), 0.2),
    (partial(_cycle, STYLE_COUNT), 0.05),  # every style in turn
    *((partial(_cycle, length), 0.05) for length in (2, 3, 4)),
]


def _predicted_styles(theirs: History, ours: History, matchup: list[list[float]]) -> Chances:
    """Return the opponent's probability of using each play style, from both clubs' last games."""
    full = max(map(max, matchup)) or 1.0

    def edges_over(styles: Sequence[int]) -> list[float]:
        totals = (math.fsum(matchup[s][x] - matchup[x][s] for x in styles) for s in _STYLES)
        return [total / full / max(len(styles), 1) for total in totals]

    results = list(theirs.results[: theirs.count])[::-1]
    past, mixed = [result.style for result in results], [0.0] * STYLE_COUNT
    today = edges_over([result.style for result in ours.results[: ours.count]])
    for theory, weight in _THEORIES:
        for count, result in enumerate(results):
            weight *= _shares(theory(past[:count], edges_over([result.their_style])))[result.style]
        mixed = [x + weight * p for x, p in zip(mixed, _shares(theory(past, today)), strict=True)]
    return _shares(mixed)


def _shares(weights: Chances) -> Chances:
    total = math.fsum(weights)
    return [weight / total for weight in weights]


class ReaderScript(LearnerScript):
    """A scripted policy that learns from match reports and predicts rival agents' play styles."""

    agent_clubs: Sequence[int] = ()

    def __call__(self, simulation: Simulation) -> Table[Command]:
        self.agent_clubs = simulation.agent_clubs
        return super().__call__(simulation)

    def believed(self, views: Table[View]) -> tuple[Table[View], Table[Rules]]:
        """Return the observation and rules to plan with, with a forecast as the rival's history."""
        views, rules = super().believed(views)
        view, rules = unpack(views), copied(rules)
        meets_agent = [x.opponent in self.agent_clubs for x in view.fixtures[: view.fixture_count]]
        if meets_agent[1:2] == [True]:  # only a rival is known to punish a repeated style
            as_array(rules)["rivals"]["predictable"] = RECENT + 1
        if view.decision == MATCHDAY and meets_agent[0] and view.opponent.history.count:
            matchup = as_array(rules)["tactics"]["matchup"][0].tolist()
            chances = _predicted_styles(view.opponent.history, view.history, matchup)
            history = views[0].opponent.history
            history.count = RECENT
            for result, style in zip(history.results, _apportioned(chances), strict=True):
                result.style = style
        return views, rules


def _apportioned(chances: Chances) -> list[int]:
    """Fill five slots with play styles in proportion to `chances`, by Sainte-Laguë rounding."""
    claims = sorted(product(_STYLES, range(RECENT)), key=lambda x: -chances[x[0]] / (x[1] + 0.5))
    return [style for style, _ in claims[:RECENT]]
