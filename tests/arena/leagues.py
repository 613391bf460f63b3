"""Playing a league directly, with no run around it."""

from pitch2board import load_rules
from pitch2board.game.editions import edition_of
from pitch2board.game.league import League, SeatMove
from pitch2board.policies.builtin import script_named
from pitch2board.sim.spec import EpisodeSpec

USUAL = {"tier": "manager", "control": "prematch", "seasons": 1, "world": "compact"}
USUAL |= {"scenario": "rebuild", "seed": 1}


def league_of(seats, rules=None, edition=None, **settings):
    rules = load_rules(rules, edition)
    knowledge = {"knowledge": edition_of(rules).usual_knowledge}
    return League(EpisodeSpec.of(**USUAL | knowledge | settings, seats=seats), rules, "practice")


def moves_of(league, name="greedy"):
    return {
        seat: SeatMove(script_named(name, league.rules, seat)(league.simulation(seat)))
        for seat in league.due
    }


def turn(league, name="greedy", **changed):
    """Play a turn by a script, but with the commands in `changed` for `s0`, `s1` and so on."""
    moves = moves_of(league, name) | {int(x[1:]): SeatMove(own) for x, own in changed.items()}
    league.decide(moves)
    league.advance()


def world_of(league):
    return league.games["world"][0]
