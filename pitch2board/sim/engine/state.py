"""The state of the simulated football world, as one numpy record.

A player has three identifiers: a `row` in `World.players`, a `key` that seeds his random events,
and a `number` shown to agents. The key and number depend only on where and when he was created, so
they agree between episodes with different actions. No outcome may depend on the row.

A place is one of the eleven slots of a formation, and its role is the position that it calls for.
Abilities and reputations are in rating points, and money is in euros.

A managed club is one that an agent runs. A game has one, or up to twenty in a multi-agent league.
"""

from enum import IntEnum
from typing import Annotated

from pitch2board.sim.campaign.rules import Campaign
from pitch2board.sim.engine.football import (
    ATTRIBUTE_COUNT,
    BENCH,
    DIVISION_SIZE,
    ELEVEN,
    MAX_CLUBS,
    MAX_DIVISIONS,
    MAX_FREE_AGENTS,
    MAX_PLAYERS,
    MAX_SEATS,
    MAX_SQUAD,
    NOBODY,
    POSITION_COUNT,
    RECENT,
    ROUNDS,
)
from pitch2board.sim.engine.rng import mix
from pitch2board.sim.fog.records import FACILITY_COUNT, Site
from pitch2board.sim.fog.rules import Fog
from pitch2board.sim.jit import Table, inlined, kernel
from pitch2board.sim.rules import Rules

MAX_INCIDENTS = 48
MAX_NEWS = 96


class Player:
    number: int  # his public number; 0 in an unused row
    club: int  # NOBODY for a free agent
    key: int
    position: int
    academy: bool  # a weak, unpaid fill-in, who leaves at the end of the season
    reputation: float  # the market's estimate of his ability
    promise: float  # rating points that clubs add to his reputation for growth or decline to come
    buzz: float  # random rating points added to his appeal when the market list is drawn up
    buzz_window: int  # the transfer window for which `buzz` was drawn
    ovr: float  # his overall ability, as far as anyone can know it
    unseen: float  # true ability minus `ovr`; 0 except in fog
    condition: float
    fitness: float
    morale: float
    days_out: int
    banned: int  # matches of suspension left
    age: int
    growth_to_come: float  # rating points that a player of his age and position usually still gains
    leans: Annotated[Table[float], ATTRIBUTE_COUNT]  # each attribute minus its usual value
    potential: float
    risk: float  # his injury rate, as a multiple of the mean
    impression: float  # rating points by which this season's performances overrate him
    wage: int
    last_season: int  # the last season of his contract
    moved_in: int  # the number of the window in which he last moved
    retiring: bool
    listed: bool
    month_minutes: int
    appearances: int
    goals: int
    yellows: int


class Result:
    """The result of a match from one club's point of view, with the tactics at kick-off."""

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
    """A club's accounts for the current season, in euros."""

    opening: int  # the balance at the start of the season
    revenue: int
    wages: int
    costs: int
    fees_paid: int
    fees_received: int
    signing_fees: int  # paid to free agents


class Finish:
    """Where a club finished in the last season that has ended."""

    division: int
    position: int
    record: Standing


class Club:
    key: int
    number: int
    office: int  # its place in `World.offices`, counted from 1; 0 if no agent runs the club
    division: int  # 2 * nation, plus 1 in the second division
    stature: float  # the club's long-term size, in rating points; sets income and youth quality
    rank: int  # by stature within its nation, from 0
    standing: float  # the mean of its eleven highest player reputations
    leans: Annotated[Table[float], ATTRIBUTE_COUNT]
    formations: Annotated[Table[int], 2]  # its favourite, then its second choice
    styles: Annotated[Table[int], 2]
    adapts: float  # the probability that it counters a predictable opponent's style
    headcount: int
    squad: Annotated[Table[int], MAX_SQUAD]  # player rows, in order of arrival
    call_ups: int  # academy fill-ins called up this season
    balance: int
    income: int  # this season's income, without prize money
    transfer_budget: int
    wage_budget: int
    wage_bill: int
    books: Books
    record: Standing
    finish: Finish
    lot: int  # its index in this season's fixture draw
    recent_count: int
    recent: Annotated[Table[Result], RECENT]  # latest first


class Division:
    draw: Annotated[Table[int], DIVISION_SIZE]  # club indices, in order of `Club.lot`
    table: Annotated[Table[int], DIVISION_SIZE]  # clubs, from first to last


class Plan:
    """A team's plan for a match: the players named to start, a style and a formation."""

    count: int
    players: Annotated[Table[int], ELEVEN]  # public numbers
    style: int
    formation: int


class Queue:
    """The players of one position, best first, with the line-up solver's path data for it."""

    first: int  # the best candidate
    next_free: int  # the best candidate who has no place yet
    worth: float  # the merit gained by using one more of this position, by the best chain of moves
    distance: float  # the cost of the shortest path found to this position
    reached_from: int  # the place from which that path arrives
    settled: bool


class Selection:
    """The candidates for a starting eleven, the chosen eleven, and the solver's scratch space."""

    count: int
    merit: Annotated[Table[float], MAX_SQUAD]
    position: Annotated[Table[int], MAX_SQUAD]
    chosen: Annotated[Table[int], ELEVEN]  # the candidate in each place
    place_of: Annotated[Table[int], MAX_SQUAD]  # each candidate's place, or NOBODY if left out
    order: Annotated[Table[int], MAX_SQUAD]  # the candidates, from the best down
    behind: Annotated[Table[int], MAX_SQUAD]  # the next best candidate in the same position
    supplier: Annotated[Table[int], ELEVEN]  # the position that fills each place
    queues: Annotated[Table[Queue], POSITION_COUNT]


class Appearance:
    """One player's entry on a team sheet, with his state during the match."""

    row: int
    key: int
    position: int
    rating: float  # his true ability, adjusted for fitness and morale
    unseen: float  # the part of `rating` that is hidden from the assistant manager
    leans: Annotated[Table[float], ATTRIBUTE_COUNT]
    risk: float
    energy: float
    drain: float  # how fast he loses energy, as a multiple of the usual rate for his place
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
    reacts: bool  # changes style automatically with the score, as rival clubs do
    formation: int
    style: int
    first_formation: int  # at kick-off, as is `first_style`
    first_style: int
    headcount: int
    sheet: Annotated[Table[Appearance], ELEVEN + BENCH]
    field: Annotated[Table[int], ELEVEN]  # each place's index into `sheet`, or NOBODY if empty
    men: int  # players on the pitch
    changes: int  # substitutions made
    tally: Tally
    lines: Annotated[Table[float], 3]  # the ratings of defence, midfield and attack
    keeper: float
    heading: float
    cover: Annotated[Table[float], POSITION_COUNT]  # the best rating on the bench, by role
    odds: Annotated[Table[float], ELEVEN]  # scratch space: each place's weight to shoot or foul
    ball: float  # share of possession
    threat: float  # its rate of chances, as a multiple of the rate between equal teams
    hurt: int  # the index into `sheet` of the player to be injured in this period, or NOBODY
    hurt_at: int  # the minute of the period, from 0, at which he is injured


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
    other_row: int  # in a substitution, the player who came on


class Match:
    """The whole state of a match, so that a copy can be played on with another random key."""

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
    """The kinds of news item. The comments say what `News.amount` holds for each."""

    INJURED = 0  # days
    BANNED = 1  # matches
    RENEWED = 2  # seasons
    LEFT = 3
    RETIRED = 4
    RELEASED = 5
    YOUTH = 6
    CALLED_UP = 7
    SCOUTED = 8
    OFFER_ENDED = 9  # the offer's number
    FINISHED = 10  # the league position
    PROMOTED = 11
    RELEGATED = 12
    TARGET_GONE = 13
    FACILITY_READY = 14  # the facility


class News:
    kind: int
    player: int  # public number
    amount: int


class Scope(IntEnum):
    """Which clubs are simulated. To save time, a rollout may leave the other clubs unchanged."""

    WORLD = 0
    NATION = 1
    DIVISION = 2  # only for a rollout's last season
    CLUB = 3  # only the managed club and its matches; its opponents do nothing else


class Future:
    """The seed, start and extent of a rollout (a what-if copy of the game). Zero in real play."""

    key: int
    season: int  # the season in which the rollout began; draws that last for it are not redrawn
    window: int  # the transfer window in which it began; draws that last for it are not redrawn
    scope: int


class Office:
    """Extra state for a club that an agent runs: facilities, news and today's line-up advice."""

    club: int
    facilities: Annotated[Table[Site], FACILITY_COUNT]
    swung_player: int  # the public number of the player whom a notice affects today; 0 if none
    swing: float  # rating points added to that player if he starts; negative for "rest"
    news_count: int
    news: Annotated[Table[News], MAX_NEWS]


class Switches:
    """Flags for the optional game mechanics. All are off in the game's `classic` edition."""

    drawn_style_table: bool  # each world draws which style beats which
    hidden_ability: bool  # a player's true ability differs from his ovr
    style_habits: bool  # opponents prepare for a style that a managed club uses often
    notices: bool  # advice to rest or start a player comes true in a later match
    evidence: bool  # the agent is shown match reports, ratings and the club's records
    facilities: bool  # a managed club's academy, medical and training levels take effect
    shuffled_rounds: bool  # each season draws the order of its rounds
    lost_target_news: bool  # the news says when a followed player leaves the market
    offers_need_spare_players: bool  # no offers come while the squad is too small to sell from
    random_concessions: bool  # a bidder raises his offer by a random share, not by half
    board_renews_last_season: bool  # a Manager is not asked about contracts in the last season
    drills: bool  # a drill runs before each match, and may earn a bonus in it


class World:
    rules: Rules
    switches: Switches
    fog: Fog
    campaign: Campaign
    key: int
    future: Future
    digest: int
    season: int  # from 0
    day: int
    phase: int  # the next phase of the day
    rounds_played: int
    round_shifts: Annotated[Table[int], ROUNDS]  # added to a round's index to shuffle the rounds
    managed: int  # the index of the scenario's club, which has the first office; or UNMANAGED
    division_count: int
    club_count: int
    divisions: Annotated[Table[Division], MAX_DIVISIONS]
    clubs: Annotated[Table[Club], MAX_CLUBS]
    players: Annotated[Table[Player], MAX_PLAYERS]
    next_row: int  # where the search for an unused row begins
    row_count: int  # rows from this index on have never been used
    free_count: int
    free_agents: Annotated[Table[int], MAX_FREE_AGENTS]
    deal_count: int
    deals: Annotated[Table[Deal], MAX_CLUBS]  # today's transfers
    office_count: int
    offices: Annotated[Table[Office], MAX_SEATS]
    matches: Annotated[Table[Match], 1]  # scratch space
    selection: Selection
    rival_plan: Plan


@kernel
def open_office(world: World, club: int) -> None:
    """Hand a club to an agent. Call this before the world is generated."""
    world.offices[world.office_count].club = club
    world.office_count += 1
    world.clubs[club].office = world.office_count


@inlined
def is_managed(world: World, club: int) -> bool:
    """Return whether an agent runs the club. `club` may be NOBODY, as a free agent's is."""
    return club != NOBODY and world.clubs[club].office > 0


@inlined
def office_of(world: World, club: int) -> Office:
    return world.offices[world.clubs[club].office - 1]


@kernel
def times_used(results: Table[Result], style: int) -> int:
    """Count the `results` in which the club kicked off in this play style."""
    count = 0
    for result in results:
        count += int(result.style == style)
    return count


@kernel
def witness(world: World, subject: int, detail: int) -> None:
    """Mix an event's two integers into the running hash that verifies a replayed game."""
    world.digest = mix(mix(world.digest, subject), detail)


@kernel
def announce(world: World, club: int, kind: Headline, player_number: int, amount: int) -> None:
    """Add a news item for a club's agent. Does nothing for a rival club, or if the list is full."""
    if is_managed(world, club) and office_of(world, club).news_count < MAX_NEWS:
        office = office_of(world, club)
        item = office.news[office.news_count]
        item.kind = kind.value
        item.player = player_number
        item.amount = amount
        office.news_count += 1
