"""Each agent's own state (its *seat*), and the integer codes for its actions and their outcomes."""

from enum import IntEnum
from typing import Annotated

from pitch2board.sim.campaign.records import PreparationRecord
from pitch2board.sim.engine.football import ELEVEN, MARKET_SIZE, MAX_SEATS
from pitch2board.sim.engine.state import Match, Plan, World
from pitch2board.sim.fog.records import Evidence
from pitch2board.sim.jit import kernel
from pitch2board.sim.jit.records import Table, as_array
from pitch2board.sim.rules import ScenarioRules
from pitch2board.vocabulary import MAX_SEASONS, DecisionKind, Tier

VERB_SLOTS = 16  # the number of verb codes available to all editions together

COACH, RECRUITER, MANAGER = (tier.code for tier in Tier)
MATCHDAY, IN_MATCH, OFFER, CONTRACT, MARKET = (kind.code for kind in DecisionKind)
WAITING = -1  # in place of a decision: only other seats have one, or the episode is over

MAX_OFFERS = 24
_MAX_DOSSIERS = 128  # more than the decisions between the ends of two windows
FIRST_STOP = 2  # periods played before the first in-match decision
UNCHANGED = -1  # in a command: no style, or no formation, was given


class Verb(IntEnum):
    """Codes for the kinds of action. Tensors and pickles store them: never change or reuse one."""

    CONTINUE = 0
    SET_LINEUP = 1
    SET_TACTICS = 2
    SET_MATCH_PLAN = 3
    SUBSTITUTE = 4
    MATCH_TACTICS = 5
    SCOUT = 6
    MAKE_BID = 7
    ACCEPT_OFFER = 8
    REJECT_OFFER = 9
    COUNTER_OFFER = 10
    LIST_PLAYER = 11
    RENEW_CONTRACT = 12
    INVEST = 13
    SEARCH = 14


class When(IntEnum):
    NEVER = 0  # the edition or the tier does not have the verb
    ALWAYS = 1
    IN_A_MATCH = 2
    OUTSIDE_A_MATCH = 3
    UNHURRIED = 4  # outside a match, and not at a decision about an offer


@kernel
def names_players(verb: int) -> bool:
    return verb == Verb.SET_LINEUP or verb == Verb.SET_MATCH_PLAN


@kernel
def sets_plan(verb: int) -> bool:
    return names_players(verb) or verb == Verb.SET_TACTICS


@kernel
def answers_offer(verb: int) -> bool:
    return verb == Verb.ACCEPT_OFFER or verb == Verb.REJECT_OFFER or verb == Verb.COUNTER_OFFER


class Command:
    verb: int
    player: int  # public number
    other: int  # the player coming on, or the offer's number
    amount: int  # a fee, years, a facility, or a position to search for (from 1; 0 for any)
    style: int
    formation: int
    drill: int  # counted from 1; 0 if none was given
    count: int  # the number of players named; `players` holds only the first eleven
    players: Annotated[Table[int], ELEVEN]


class Refusal(IntEnum):
    NONE = 0
    EPISODE_OVER = 1
    NOT_IN_TIER = 2
    IN_A_MATCH = 3
    NOT_IN_A_MATCH = 4
    NO_SUCH_TACTIC = 5
    TOO_MANY_PLAYERS = 6
    NAMED_TWICE = 7
    NOT_IN_SQUAD = 8
    NOT_ON_PITCH = 9
    NOT_ON_BENCH = 10
    NO_CHANGES_LEFT = 11
    NOT_ON_MARKET = 12
    BEING_SCOUTED = 13
    WINDOW_CLOSED = 14
    NEGATIVE_FEE = 15
    OVER_BUDGET = 16
    OVER_WAGE_BUDGET = 17
    SQUAD_FULL = 18
    SQUAD_TOO_SMALL = 19
    NO_SUCH_OFFER = 20
    OFFER_FOR_ANOTHER = 21
    CANNOT_BE_SOLD = 22
    ALREADY_LISTED = 23
    NOT_EXPIRING = 24
    BAD_YEARS = 25
    AT_AN_OFFER = 26
    NO_SUCH_CHOICE = 27
    BEING_BUILT = 28
    TOP_LEVEL = 29
    COSTS_TOO_MUCH = 30
    NO_DECISION = 31
    NO_SUCH_DRILL = 32


class Effect(IntEnum):
    """The outcomes of a legal action. A comment names any amount that is reported with one."""

    NOTHING = 0
    PLAN_SET = 1
    PLAN_KEPT = 2
    SUBSTITUTED = 3
    TACTICS_SET = 4
    TACTICS_KEPT = 5
    SCOUT_SENT = 6  # the days until the report
    SCOUT_SENT_AGAIN = 7
    SIGNED = 8  # the fee
    BID_COUNTERED = 9  # the price
    BID_REFUSED = 10
    TALKS_ENDED = 11
    SOLD = 12  # the fee
    OFFER_REJECTED = 13
    BIDDER_WILL_RETURN = 14
    BIDDER_LEFT = 15
    LISTED = 16
    RENEWED = 17  # the wage
    DONE = 18  # used by a verb that is carried out in Python
    INVESTED = 19  # the cost
    SEARCH_SET = 20
    SEARCH_KEPT = 21
    OUTBID = 22  # this and the next two: another seat's deal came first
    NO_LONGER_SPARE = 23
    BIDDER_SPENT = 24


class Verdict:
    """The result of the agent's last command, as codes: its effect, or why it was rejected."""

    verb: int
    refusal: int
    effect: int
    player: int
    amount: int
    unscouted: bool  # the player was signed without a scout's report
    neglected: bool  # on a matchday, the plan was kept despite a tired or unavailable player


class Dossier:
    """The club's notes on a player scouted or bid for since the last transfer window closed."""

    row: int
    number: int
    scouted: bool
    report_due: int  # days until the scout reports; 0 if no scout is watching him
    reported_ovr: int
    potential_low: int
    potential_high: int
    failed_bids: int
    quoted: int  # the seller's price; 0 until it is known
    gone: bool  # the news has already said that he is off the market


class Offer:
    number: int
    row: int
    bidder: int
    fee: int
    limit: int  # the most that the bidder will pay
    haggle: int  # the round of talks, from 1
    arrives: int  # the day of the season from which the agent sees it
    asked: bool  # the agent has already had a decision about it


class SeasonRecord:
    division: int
    position: int
    points: int
    score: float
    won: int
    drawn: int
    lost: int
    goals_for: int
    goals_against: int
    goal_met: bool
    balance: int
    net_spend: int
    squad_value: int
    net_value: int
    wage_bill: int
    mean_age: float
    squad_size: int
    digest: int
    released: int  # players cut by the board as the season began, or out of contract at its end


class Seat:
    club: int
    tier: int
    in_match_control: bool
    looked_after: bool  # in a rollout: stop only at matchdays, contract decisions and 30 June
    seasons: int
    scenario: ScenarioRules
    verbs: Annotated[Table[int], VERB_SLOTS]  # a `When` for each verb code
    done: bool
    step: int
    decision: int
    subject: int  # the number of the offer or player that the decision is about
    verdict: Verdict
    plan: Plan
    match: Match  # the club's current or last match; two seats that meet hold equal copies
    market_count: int
    market: Annotated[Table[int], MARKET_SIZE]  # the rows of the players on the market list
    market_appeal: Annotated[Table[float], MARKET_SIZE]
    sought: int  # the position that the market search favours, counted from 1; 0 for none
    dossier_count: int
    dossiers: Annotated[Table[Dossier], _MAX_DOSSIERS]
    offer_count: int
    offers: Annotated[Table[Offer], MAX_OFFERS]
    offers_this_season: int
    offers_ever: int
    contracts_below: float  # the usefulness of the last player whose contract came up today
    opening_worth: int  # balance plus squad value at the start
    opening_age: float
    finished: int  # the number of finished seasons
    records: Annotated[Table[SeasonRecord], MAX_SEASONS]
    evidence: Evidence
    preparation: PreparationRecord


class Trial:
    """Scratch space for estimating a match's result without changing the real match."""

    plan: Plan
    match: Match
    replay: Match
    gains: Annotated[Table[float], MAX_SEATS]  # what the last step added to each expected score


class Game:
    """A game's full state: the world, one agent's own state and scratch space for forecasts."""

    world: World
    seat: Seat
    trial: Trial


def only_seat(games: Table[Game]) -> Table[Seat]:
    """Return the agent's state in each single-agent game, uncopied. Not for compiled code."""
    seats: Table[Seat] = as_array(games)["seat"]
    return seats
