"""The schema of the game's rules. `calibration/rules-v1.toml` has the values and units.

These classes also lay out the copy of the rules that kernels read, so every list has a fixed
length and every value is a number.
"""

from itertools import pairwise
from typing import Annotated, Any, Self, TypeVar

from annotated_types import Ge, Gt, Interval, Len
from pydantic import model_validator

from pitch2board.inputs import Written
from pitch2board.sim.spec import fingerprint
from pitch2board.vocabulary import Scenario, Tier

YOUNGEST, OLDEST = 17, 40

T = TypeVar("T")
Two = Annotated[tuple[T, ...], Len(2, 2)]
Three = Annotated[tuple[T, ...], Len(3, 3)]
Six = Annotated[tuple[T, ...], Len(6, 6)]
Eight = Annotated[tuple[T, ...], Len(8, 8)]
ByAge = Annotated[tuple[T, ...], Len(OLDEST - YOUNGEST + 1, OLDEST - YOUNGEST + 1)]

Share = Annotated[float, Interval(ge=0, le=1)]
Size = Annotated[float, Ge(0)]
Positive = Annotated[float, Gt(0)]
Count = Annotated[int, Interval(ge=1, le=1000)]
Day = Annotated[int, Interval(ge=0, le=363)]
Money = Annotated[int, Interval(ge=0, le=10**12)]
SquadSize = Annotated[int, Interval(ge=14, le=32)]


class Section(Written):
    """The base class for one table of a rules TOML file."""


class CalendarRules(Section):
    round_days: Annotated[tuple[Day, ...], Len(38, 38)]
    window_opens: Two[Day]
    window_closes: Two[Day]
    market_interval: Count
    contract_day: Day

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        opens, closes = self.window_opens, self.window_closes
        for days in (self.round_days, (opens[0], closes[0], opens[1], closes[1])):
            if any(later <= earlier for earlier, later in pairwise(days)):
                raise ValueError("round days and window days must each be strictly increasing")
        return self


class LeagueRules(Section):
    promoted: Annotated[int, Interval(ge=0, le=10)]
    second_division_weight: Share
    levels: Two[Annotated[tuple[Positive, ...], Len(20, 20)]]
    level_sd: Size
    stature_drift: Share
    stature_sd: Size
    stature_anchor: Share


class SquadRules(Section):
    smallest: SquadSize
    largest: SquadSize
    at_start: Annotated[int, Interval(ge=14, le=28)]
    after_releases: SquadSize
    board_keeps: SquadSize
    fewest_fit: Annotated[int, Interval(ge=11, le=14)]
    academy_gap: Size

    @model_validator(mode="after")
    def _within_bounds(self) -> Self:
        sizes = self.at_start, self.after_releases
        if not all(self.smallest <= size <= self.largest for size in sizes):
            raise ValueError("at_start and after_releases must lie between smallest and largest")
        return self


class PlayerRules(Section):
    ovr_weights: Eight[Eight[Share]]
    typical: Eight[Eight[float]]
    position_shares: Eight[Share]
    lean_sd: Size
    club_lean_sd: Size
    rank_gap: Three[Size]
    rank_age: Three[Positive]
    rank_age_sd: Three[Size]
    ovr_sd: Size
    highest_ovr: Positive
    growth_spread: Size
    risk_spread: Share
    free_agents_per_club: Annotated[int, Interval(ge=0, le=4)]


class AgeingRules(Section):
    change: ByAge[float]
    later_peak: Eight[int]
    change_sd: Size
    luck_returned: Share
    idle_growth: Size
    regular_growth: Size
    regular_minutes: Positive
    slowing: Size
    retirement: ByAge[Share]
    youth_per_club: Annotated[float, Interval(ge=0, le=6)]
    youth_age: Annotated[int, Interval(ge=YOUNGEST, le=21)]
    youth_gap: float
    youth_sd: Size


class HealthRules(Section):
    recovery: Share
    tired_below: Positive
    trained_fitness: Positive
    injured_fitness: Positive
    fitness_drift: Share
    match_fitness: Share
    settled_morale: Positive
    morale_drift: Share
    result_morale: Size
    playing_morale: Size
    listing_morale: Size
    training_injury: Share
    injury_days: Annotated[tuple[Count, ...], Len(21, 21)]
    yellows_per_ban: Count
    red_ban: Count


class TacticRules(Section):
    misfit: Eight[Eight[Size]]
    line_weights: Eight[Three[Positive]]
    lean_weight: Size
    tiredness_cost: Size
    rust_cost: Size
    morale_worth: Size
    formation_lines: Six[Three[float]]
    style_lines: Six[Three[float]]
    style_attribute: Six[Annotated[int, Interval(ge=0, le=7)]]
    style_fit: Six[Size]
    style_legs: Six[float]
    usual_energy: Positive
    style_effort: Six[Positive]
    style_fouls: Six[Positive]
    matchup: Six[Six[float]]


class MatchRules(Section):
    added_minutes: Six[Annotated[int, Interval(ge=0, le=15)]]
    tempo: Six[Positive]
    home_advantage: float
    possession_per_point: Size
    chances_per_point: Size
    finishing_per_point: Size
    trailing_push: float
    leading_ease: float
    short_handed: Positive
    extra_man: Positive
    shots: Share
    on_target: Share
    conversion: Share
    corners: Share
    corner_shots: Share
    corner_conversion: Share
    penalties: Share
    penalty_conversion: Share
    own_goals: Share
    shooters: Eight[Positive]
    headers: Eight[Positive]
    fouls: Share
    foulers: Eight[Positive]
    booked_caution: Annotated[float, Interval(gt=0, le=1)]
    cards: Six[Share]
    straight_reds: Share
    drain: Eight[Size]
    stamina_saving: Size
    injuries: Share
    tired_injuries: Size
    substitutions: Annotated[int, Interval(ge=0, le=9)]
    routine_changes: Six[Annotated[int, Ge(0)]]
    routine_margin: float


class RivalRules(Section):
    tiredness_weight: Size
    rust_weight: Size
    favourite_style: Share
    favourite_formation: Share
    predictable: Annotated[int, Interval(ge=1, le=5)]
    adapts: Two[Share]
    reacts_from_period: Annotated[int, Ge(0)]
    shopping: Two[Share]
    clubs_browsed: Count
    upgrade: float
    cover_gap: Size
    prospect_weight: Size
    wage_reserve: Share
    taste_sd: Size


class MarketRules(Section):
    reputation_sd: Size
    reputation_pace: Share
    pivot_rating: Positive
    value: Money
    value_per_point: Size
    value_by_age: ByAge[Positive]
    last_year_value: Share
    wage: Money
    wage_per_point: Size
    starter_price: Positive
    spare_price: Positive
    free_agent_price: Positive
    price_spread: Share
    counter_above: Share
    patience: Count
    ambition: Size
    seller_margin: Annotated[int, Ge(0)]
    longest_contract: Count
    contract_until_age: Count
    list_sd: Size
    scout_days: Count
    scout_sd: Size
    potential_sd: Size
    potential_band: Size


class OfferRules(Section):
    most_by_window: Two[Annotated[int, Interval(ge=0, le=24)]]
    unlisted_chance: Share
    listed_chance: Share
    unlisted_fee: Two[Positive]
    listed_fee: Two[Positive]
    headroom: Size
    insult: Positive
    rounds: Count
    suggested_counter: Positive
    days_open: Count
    bidder_gap: Size


class FinanceRules(Section):
    commercial: Money
    prize: Money
    income_per_point: Size
    broadcast: Two[Money]
    running_costs: Share
    reserve: Size
    surplus_spent: Share
    wage_share: Size
    wage_from_balance: Size
    transfer_share: Share
    transfer_from_balance: Share
    sales_share: Share
    opening_balance: Size
    opening_wage_room: Size


class ScenarioRules(Section):
    rank: Annotated[int, Interval(ge=1, le=20)]
    squad_size: Annotated[int, Interval(ge=14, le=28)]
    extra_age: float
    transfer_budget: Money
    wage_room: Size
    goal_position: Annotated[int, Interval(ge=1, le=20)]
    goal_net_spend: Annotated[int, Interval(ge=-1, le=10**12)]
    goal_younger: bool


class Scenarios(Section):
    crisis: ScenarioRules
    moneyball: ScenarioRules
    rebuild: ScenarioRules
    title: ScenarioRules


class Rules(Section):
    """Every constant of the simulated world."""

    calendar: CalendarRules
    league: LeagueRules
    squad: SquadRules
    players: PlayerRules
    ageing: AgeingRules
    health: HealthRules
    tactics: TacticRules
    match: MatchRules
    rivals: RivalRules
    market: MarketRules
    offers: OfferRules
    finance: FinanceRules
    scenarios: Scenarios

    @model_validator(mode="after")
    def _scenarios_fit(self) -> Self:
        for name, scenario in self.scenarios:
            if not self.squad.smallest <= scenario.squad_size <= self.squad.largest:
                raise ValueError(f"scenarios.{name}.squad_size is outside the squad's bounds")
        return self

    def goal_for(self, scenario: Scenario, tier: Tier) -> ScenarioRules:
        """Return the scenario's rules: the club's starting conditions and the board's goal."""
        goal: ScenarioRules = getattr(self.scenarios, scenario)
        return goal

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """Return the same object. Rules are immutable, so copies of an episode can share them."""
        return self

    @property
    def fingerprint(self) -> str:
        """A hash of the rules' values. Comments and key order in the TOML file do not affect it."""
        return fingerprint(self.model_dump())
