"""The world as one record.

A player has a `row` in `World.players`, a `key` for his draws and a public `number`. The last two
come from his origin, so they agree between episodes that have taken different paths. Nothing may
depend on the row.
"""

from enum import IntEnum
from typing import Annotated

from pitch2board.engine.football import (
    ATTRIBUTE_COUNT,
    BENCH,
    DIVISION_SIZE,
    ELEVEN,
    FACILITY_COUNT,
    MAX_CLUBS,
    MAX_DIVISIONS,
    MAX_FREE_AGENTS,
    MAX_PLAYERS,
    MAX_SQUAD,
    POSITION_COUNT,
    RECENT,
    ROUNDS,
)
from pitch2board.jit import Table
from pitch2board.settings.fog_rules import Fog
from pitch2board.settings.rules import Rules

MAX_INCIDENTS = 48
MAX_NEWS = 96


class Player:
    number: int  # 0 in an unused row
    club: int  # NOBODY for a free agent
    key: int
    position: int
    academy: bool
    reputation: float
    promise: float  # points that a club adds to his reputation for his age
    buzz: float  # points of chance in whether he makes the market list
    buzz_window: int  # for which that was drawn
    ovr: float  # all that anyone can know of his ability
    unseen: float  # points by which he is better than that, in fog
    condition: float
    fitness: float
    morale: float
    days_out: int
    banned: int  # matches
    age: int
    growth_to_come: float  # points, as is usual for his age and position
    leans: Annotated[Table[float], ATTRIBUTE_COUNT]  # attribute less the usual for his ovr
    potential: float
    risk: float  # times the mean rate of injuries
    impression: float  # points by which this season's football overrates him
    wage: int
    last_season: int  # of his contract
    moved_in: int  # the window of his last transfer
    retiring: bool
    listed: bool
    month_minutes: int
    appearances: int
    goals: int
    yellows: int


class Result:
    """One club's side of a match."""

    opponent: int
    at_home: bool
    scored: int
    conceded: int
    style: int
    formation: int
    their_style: int
    their_formation: int


class Standing:
    won: int
    drawn: int
    lost: int
    scored: int
    conceded: int
    points: int


class Books:
    """This season's accounts."""

    opening: int
    revenue: int
    wages: int
    costs: int
    fees_paid: int
    fees_received: int
    signing_fees: int  # paid to free agents


class Club:
    key: int
    number: int
    division: int  # 2 * nation, plus 1 in the second division
    stature: float  # slow-moving size, in rating points: sets income and youth
    rank: int  # by stature, in its nation
    standing: float  # mean reputation of its first eleven
    leans: Annotated[Table[float], ATTRIBUTE_COUNT]
    formations: Annotated[Table[int], 2]  # favourite and second
    styles: Annotated[Table[int], 2]
    adapts: float
    headcount: int
    squad: Annotated[Table[int], MAX_SQUAD]  # rows, in order of arrival
    call_ups: int  # this season
    balance: int
    income: int  # this season's, before prize money
    transfer_budget: int
    wage_budget: int
    wage_bill: int
    books: Books
    record: Standing
    lot: int  # its place in this season's draw
    recent_count: int
    recent: Annotated[Table[Result], RECENT]  # latest first


class Division:
    draw: Annotated[Table[int], DIVISION_SIZE]  # clubs, by lot
    table: Annotated[Table[int], DIVISION_SIZE]  # clubs, from first to last


class Plan:
    """Named players, by public number, with a style and a formation."""

    count: int
    players: Annotated[Table[int], ELEVEN]
    style: int
    formation: int


class Queue:
    """The candidates of one position, from the best down."""

    first: int
    next_free: int
    worth: float  # the merit that one more of them brings, by the best chain of moves
    distance: float
    reached_from: int  # a place
    settled: bool


class Selection:
    """Candidates for an eleven, the choice among them, and the solver's scratch space."""

    count: int
    merit: Annotated[Table[float], MAX_SQUAD]
    position: Annotated[Table[int], MAX_SQUAD]
    chosen: Annotated[Table[int], ELEVEN]  # the candidate in each place
    place_of: Annotated[Table[int], MAX_SQUAD]  # NOBODY if left out
    order: Annotated[Table[int], MAX_SQUAD]  # the candidates, from the best down
    behind: Annotated[Table[int], MAX_SQUAD]  # the next best of the same position
    supplier: Annotated[Table[int], ELEVEN]  # the position that fills each place
    queues: Annotated[Table[Queue], POSITION_COUNT]


class Appearance:
    """A player on a team sheet."""

    row: int
    key: int
    position: int
    rating: float  # his ability, with his fitness and morale
    unseen: float  # the part of that which the assistant does not know of
    leans: Annotated[Table[float], ATTRIBUTE_COUNT]
    risk: float
    energy: float
    drain: float  # times the usual for his place
    used: bool  # has been on the pitch
    substitute: bool
    since: int  # the minute up to which energy and minutes are counted
    minutes: int
    goals: int
    yellows: int
    sent_off: bool
    injured: bool


class Tally:
    goals: int
    half_time_goals: int
    shots: int
    on_target: int
    corners: int
    fouls: int
    yellows: int
    reds: int
    possession: float  # minutes


class Side:
    club: int
    reacts: bool  # changes style with the score by itself
    formation: int
    style: int
    first_formation: int
    first_style: int
    headcount: int
    sheet: Annotated[Table[Appearance], ELEVEN + BENCH]
    field: Annotated[Table[int], ELEVEN]  # the line of the sheet in each place, or NOBODY
    men: int
    changes: int
    tally: Tally
    lines: Annotated[Table[float], 3]
    keeper: float
    heading: float
    cover: Annotated[Table[float], POSITION_COUNT]  # the best rating on the bench, by role
    odds: Annotated[Table[float], ELEVEN]  # scratch space: who shoots, heads or fouls
    ball: float  # share of possession
    threat: float  # times the rate of chances between equals
    hurt: int  # who will go down in this period, and when
    hurt_at: int


class Happening(IntEnum):
    GOAL = 0
    PENALTY_GOAL = 1
    OWN_GOAL = 2
    PENALTY_MISSED = 3
    YELLOW = 4
    RED = 5
    INJURY = 6
    SUBSTITUTION = 7


class Incident:
    minute: int
    side: int
    kind: int
    row: int
    other_row: int  # who came on


class Match:
    """All that a match needs, so that a copy of it can be played on under another key."""

    key: int
    period: int  # periods completed
    minute: int
    sides: Annotated[Table[Side], 2]
    incident_count: int
    incidents: Annotated[Table[Incident], MAX_INCIDENTS]


class Deal:
    row: int
    seller: int  # NOBODY for a free agent
    buyer: int
    fee: int


class Headline(IntEnum):
    INJURED = 0  # amount: days
    BANNED = 1  # matches
    RENEWED = 2  # seasons
    LEFT = 3
    RETIRED = 4
    RELEASED = 5
    YOUTH = 6
    CALLED_UP = 7
    SCOUTED = 8
    OFFER_ENDED = 9  # the offer's number
    FINISHED = 10  # position
    PROMOTED = 11
    RELEGATED = 12
    TARGET_GONE = 13
    FACILITY_READY = 14  # the facility


class News:
    kind: int
    player: int  # public number
    amount: int


class Scope(IntEnum):
    """Who is simulated. A future may leave the rest as they stand."""

    WORLD = 0
    NATION = 1
    DIVISION = 2
    CLUB = 3  # and its matches, against opponents who do nothing else


class Future:
    """Zero in real play."""

    key: int
    season: int  # when it parted from real play: a draw that lasts through these is kept
    window: int
    scope: int


class Site:
    """One of the managed club's facilities."""

    level: int
    days_left: int  # until the next level is ready; 0 if none is being built
    upkeep: int  # a year


class Switches:
    """Behaviours that an edition can turn on, each by itself. All are off in `classic`."""

    drawn_style_table: bool  # each world draws which style beats which
    hidden_ability: bool  # a player's true ability differs from his ovr
    style_habits: bool  # opponents prepare for a style that the managed club uses often
    notices: bool  # advice to rest or start a player comes true in a later match
    evidence: bool  # the agent is shown match reports, ratings and the club's records
    facilities: bool  # the managed club's academy, medical and training levels take effect
    shuffled_rounds: bool  # each season draws the order of its rounds
    lost_target_news: bool  # the news says when a followed player leaves the market
    offers_need_spare_players: bool  # no offers come while the squad is too small to sell from
    random_concessions: bool  # a bidder raises his offer by a random share, not by half
    board_renews_last_season: bool  # a Manager is not asked about contracts in the last season


class World:
    rules: Rules
    switches: Switches
    fog: Fog
    key: int
    future: Future
    digest: int
    season: int  # from 0
    day: int
    rounds_played: int
    round_shifts: Annotated[Table[int], ROUNDS]  # from each round to its place in the circle
    managed: int  # the club that an agent runs
    facilities: Annotated[Table[Site], FACILITY_COUNT]
    swung_player: int  # the number of one who is not himself, if he starts the next match
    swing: float  # points
    division_count: int
    club_count: int
    divisions: Annotated[Table[Division], MAX_DIVISIONS]
    clubs: Annotated[Table[Club], MAX_CLUBS]
    players: Annotated[Table[Player], MAX_PLAYERS]
    next_row: int  # where the search for an unused row begins
    row_count: int  # no row from here on has been used
    free_count: int
    free_agents: Annotated[Table[int], MAX_FREE_AGENTS]
    deal_count: int
    deals: Annotated[Table[Deal], MAX_CLUBS]  # today's
    news_count: int
    news: Annotated[Table[News], MAX_NEWS]  # for the managed club
    matches: Annotated[Table[Match], 1]  # scratch space
    selection: Selection
    rival_plan: Plan
