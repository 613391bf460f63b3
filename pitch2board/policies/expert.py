"""The scripts `expert`, `learner` and `oracle`.

`expert` uses only the current observation, `learner` also uses earlier ones, and `oracle` reads the
hidden state.
"""

from dataclasses import replace

from pitch2board.basics.vocabulary import Knowledge
from pitch2board.engine.football import ROUNDS
from pitch2board.engine.rulebook import pack_fog, pack_rules
from pitch2board.engine.state import Selection
from pitch2board.game.core.seat import IN_MATCH, MATCHDAY, Command
from pitch2board.game.core.view import MarketRow, OfferRow, SquadRow, View
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table, allocate, as_array, as_bytes, from_bytes
from pitch2board.jit.unpacking import unpack
from pitch2board.policies.core.beliefs import believe
from pitch2board.policies.core.coaching import coach
from pitch2board.policies.core.foresight import foresee
from pitch2board.policies.outlook import Prospect
from pitch2board.policies.trading import Temperament, Trader
from pitch2board.settings.fog_rules import fog_of
from pitch2board.settings.rules import Rules

_OWN = Temperament()
_CURIOSITY = 0.3  # rating points paid per point of uncertainty, with a season or more left


def in_the_dugout(views: Table[View]) -> bool:
    """Return whether the decision is a matchday or an in-match one."""
    return as_array(views)["decision"][0] in (MATCHDAY, IN_MATCH)


class ExpertScript:
    """The `expert` policy as a script.

    It keeps no state between decisions, so a resumed episode makes the same choices.
    """

    def __init__(self, rules: Rules, temperament: Temperament = _OWN) -> None:
        self.rules, self.temperament = rules, temperament

    def __call__(self, simulation: Simulation) -> Table[Command]:
        return self.choose(simulation.view())

    def choose(self, views: Table[View]) -> Table[Command]:
        views, rules = self.believed(views)
        if not in_the_dugout(views):
            return Trader(unpack(views), self.rules, self.temperament).decide()
        commands = allocate(Command)
        coach(views, rules, commands, allocate(Selection))
        return commands

    def believed(self, views: Table[View]) -> tuple[Table[View], Table[Rules]]:
        """Return the view and the packed rules on which the policy bases its choice.

        In `fog`, both are copies that hold its best estimates in place of the values shown.
        """
        rules = pack_rules(self.rules)
        if fog := fog_of(self.rules):
            views = from_bytes(View, as_bytes(views).copy())
            rules = from_bytes(Rules, as_bytes(rules).copy())
            believe(views, pack_fog(fog), rules, self.curiosity(views[0]))
        return views, rules

    def curiosity(self, view: View) -> float:
        return 0.0


class LearnerScript(ExpertScript):
    """The `learner` policy: `expert`, plus the evidence from all earlier observations.

    Even at knowledge level `once`, it reads the club's records, which sum up all that it has been
    shown. It therefore keeps no state, and can take over an episode at any point.
    """

    def __call__(self, simulation: Simulation) -> Table[Command]:
        return self.choose(simulation.view(Knowledge.KEPT))

    def curiosity(self, view: View) -> float:
        left = (view.seasons - view.season) * ROUNDS - view.rounds_played - 1
        return float(_CURIOSITY * min(left / ROUNDS, 1.0))


class OracleScript(ExpertScript):
    def __call__(self, simulation: Simulation) -> Table[Command]:
        views, fork = simulation.view(Knowledge.TOLD), simulation.fork()
        if not in_the_dugout(views):
            return _AllSeeingTrader(unpack(self.believed(views)[0]), self.rules, fork).decide()
        commands = self.choose(views)
        foresee(fork.games, views, commands)
        return commands


class _AllSeeingTrader(Trader):
    """The oracle's trader, which knows every ability, potential, injury risk and bidder's limit."""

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
