"""`expert`, the best script from the observation alone, and `oracle`, which sees what is hidden."""

from dataclasses import replace

from pitch2board.engine.records import Table, allocate, as_array, pack_rules, unpack
from pitch2board.engine.state import Selection
from pitch2board.game.core.seat import IN_MATCH, MATCHDAY, Command
from pitch2board.game.core.view import MarketRow, OfferRow, SquadRow, View
from pitch2board.game.simulation import Simulation
from pitch2board.policies.core.coaching import coach
from pitch2board.policies.core.foresight import foresee
from pitch2board.policies.outlook import Prospect
from pitch2board.policies.trading import Temperament, Trader
from pitch2board.settings.rules import Rules

_OWN = Temperament()


def in_the_dugout(views: Table[View]) -> bool:
    return as_array(views)["decision"][0] in (MATCHDAY, IN_MATCH)


class ExpertScript:
    """It keeps nothing between decisions, so a resumed episode goes on as it would have."""

    def __init__(self, rules: Rules, temperament: Temperament = _OWN) -> None:
        self.rules, self.temperament = rules, temperament

    def __call__(self, simulation: Simulation) -> Table[Command]:
        return self.choose(simulation.view())

    def choose(self, views: Table[View]) -> Table[Command]:
        if not in_the_dugout(views):
            return Trader(unpack(views), self.rules, self.temperament).decide()
        commands = allocate(Command)
        coach(views, pack_rules(self.rules), commands, allocate(Selection))
        return commands


class OracleScript(ExpertScript):
    def __call__(self, simulation: Simulation) -> Table[Command]:
        views, fork = simulation.view(), simulation.fork()
        if not in_the_dugout(views):
            return _AllSeeingTrader(unpack(views), self.rules, fork).decide()
        commands = self.choose(views)
        foresee(fork.games, views, commands)
        return commands


class _AllSeeingTrader(Trader):
    """It knows every ability, potential and injury risk, and each bidder's limit."""

    def __init__(self, view: View, rules: Rules, fork: Simulation) -> None:
        super().__init__(view, rules, _OWN)
        world, seat = (as_array(fork.games)[part][0] for part in ("world", "seat"))
        club = world["clubs"][world["managed"]]
        rows = [*club["squad"][: club["headcount"]], *seat["market"][: seat["market_count"]]]
        hidden = world["players"][["number", "ovr", "potential", "risk"]][rows].tolist()
        self._truth = {number: facts for number, *facts in hidden}
        self._limits = dict(seat["offers"][["number", "limit"]][: seat["offer_count"]].tolist())

    def _as_he_is(self, number: int, guess: Prospect) -> Prospect:
        ovr, potential, risk = self._truth[number]
        # A player of usual risk misses an eighth of the season, at a cost of about 6 points.
        return replace(guess, ovr=ovr - 0.75 * (risk - 1.0), growth=potential - ovr)

    def own(self, player: SquadRow) -> Prospect:
        return self._as_he_is(player.number, super().own(player))

    def believed(self, target: MarketRow) -> tuple[Prospect, bool]:
        return self._as_he_is(target.number, super().believed(target)[0]), True

    def ceiling(self, offer: OfferRow) -> float:
        return float(self._limits[offer.number])

    def counter_fee(self, offer: OfferRow, least: float) -> int:
        return int(self.ceiling(offer))
