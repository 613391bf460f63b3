from collections import Counter

import pytest

from pitch2board.sim.engine.football import NOBODY, PLACES
from pitch2board.sim.engine.squads import join, make_free_agent, retire
from pitch2board.sim.engine.state import World, open_office
from pitch2board.sim.engine.transfers import _shop, trade
from tests.sim.by_hand import CM, DM, F442, GK, ST, blank, fill

MANAGED, BUYER, OTHER = range(3)
FEE, WAGE = 1_000_000, 100_000


def add(world, position, reputation, club=NOBODY, **values):
    row, world.row_count = int(world.row_count), world.row_count + 1
    fill(world.players[row], key=row, club=club, position=position, reputation=reputation, **values)
    make_free_agent(world, row) if club == NOBODY else join(world, row, club)
    return row


def league(**rivals):
    """Three clubs in 4-4-2, with an eleven of 70s and one of 65s. One can pay for one player."""
    market = {"value": FEE, "value_by_age": 1, "last_year_value": 1, "wage": WAGE, "ambition": 10}
    market |= {"starter_price": 1, "spare_price": 1, "free_agent_price": 1}
    rules = {"market": market, "squad": {"smallest": 18, "largest": 32}}
    rules["calendar"] = {"window_opens": (0, 200), "window_closes": (199, 399)}
    rules["rivals"] = {"shopping": 1, "cover_gap": 8, "upgrade": 2} | rivals
    world = blank(World, rules=rules, club_count=3, managed=MANAGED)
    open_office(world, MANAGED)
    for club in range(3):
        fill(world.clubs[club], key=club, standing=70, formations=F442)
        for position in PLACES[F442]:
            add(world, position, 70, club), add(world, position, 65, club)
    fill(world.clubs[BUYER], transfer_budget=FEE, wage_budget=WAGE)
    return world


def signing(world, first_position=ST):
    _shop(world, BUYER, first_position)
    return world.deals[0].row if world.deal_count else NOBODY


@pytest.mark.parametrize(
    ("strikers", "least"),
    [
        ((75, 70), 70 - 2 * 8),  # a hole: two places need three players
        ((75, 70, 65), 70 - 8),  # thin: they want four
        ((75, 70, 65, 62), 70 - 8),  # and 62 is not above the mark for cover
        ((65, 73, 75, 63), 73 + 2),  # well stocked: he must displace the second best
    ],
)
def test_the_greater_the_need_the_less_a_signing_must_be(strikers, least):
    world = league()
    for row in world.clubs[BUYER].squad[18:22].copy():
        retire(world, row)
    for reputation in strikers:
        add(world, ST, reputation, BUYER)
    add(world, ST, least - 0.5)
    assert signing(world) == NOBODY
    assert add(world, ST, least) == signing(world)


def test_a_hole_anywhere_comes_before_the_position_that_was_drawn():
    world = league()
    retire(world, world.clubs[BUYER].squad[1])  # the second keeper
    keeper, _ = add(world, GK, 60), add(world, ST, 80)
    assert signing(world, ST) == keeper


def test_a_position_that_the_formation_lacks_gives_way_to_the_next():
    world = league()
    _, central = add(world, DM, 80), add(world, CM, 75)
    assert signing(world, DM) == central


def test_reputation_and_promise_decide_and_ability_does_not():
    world = league()
    add(world, ST, 78, ovr=95, potential=95)
    young = add(world, ST, 75, promise=4)  # 79
    add(world, ST, 80, promise=-1)  # 79 too, but seen later
    add(world, ST, 80.5, promise=9)  # more than 10 above the club, so he will not come
    assert signing(world) == young


def test_clubs_differ_in_taste_and_each_keeps_its_own():
    def choice(key, day):
        world = fill(league(taste_sd=2), day=day)
        world.clubs[BUYER].key = key
        first, _ = add(world, ST, 75), add(world, ST, 75)
        return signing(world) - first

    choices = [choice(key, day=0) for key in range(6)]
    assert set(choices) == {0, 1}
    assert [choice(key, day=9) for key in range(6)] == choices


@pytest.mark.parametrize(
    ("fee", "bill", "signs"), [(FEE, 5, True), (FEE - 1, 5, False), (FEE, 6, False)]
)
def test_a_signing_must_fit_the_fee_and_leave_the_wage_reserve(fee, bill, signs):
    world = league(wage_reserve=0.25)  # 8 wages, less a quarter, less 5, leave room for 1
    club = fill(
        world.clubs[BUYER], transfer_budget=fee, wage_budget=8 * WAGE, wage_bill=bill * WAGE
    )
    assert (add(world, ST, 75) == signing(world)) == signs
    assert club.balance == -FEE * signs


@pytest.mark.parametrize(("free", "seller"), [(75, OTHER), (77, NOBODY)])
def test_a_club_buys_the_best_on_show_but_never_the_agents_player_or_its_own(free, seller):
    world = league(clubs_browsed=20)
    add(world, ST, 80, MANAGED), add(world, ST, 79, BUYER), add(world, ST, 76, OTHER)
    add(world, ST, free)
    signing(world)
    assert (world.deal_count, world.deals[0].item()[1:]) == (1, (seller, BUYER, FEE))


@pytest.mark.parametrize(("day", "share"), [(0, 0.75), (200, 0.25)])
def test_rivals_with_room_shop_by_the_windows_chance_in_any_position(monkeypatch, day, share):
    world, trips = league(shopping=(0.75, 0.25)), []
    monkeypatch.setattr(
        "pitch2board.sim.engine.transfers._shop", lambda _, *trip: trips.append(trip)
    )
    world.clubs["headcount"][[BUYER, OTHER]] = 31, 32
    for world.day in range(day, day + 200):
        trade(world)
    clubs, positions = zip(*trips, strict=True)
    assert Counter(clubs) == {BUYER: pytest.approx(200 * share, abs=18)}  # 3 SD
    assert set(positions) == set(range(8))


def test_no_club_always_has_first_pick():
    def buyer(day):
        world = fill(league(), day=day)
        for club in (BUYER, OTHER):
            fill(world.clubs[club], transfer_budget=FEE, wage_budget=WAGE)
            retire(world, world.clubs[club].squad[1])
        keeper = add(world, GK, 70)
        trade(world)
        return world.players[keeper].club

    assert {buyer(day) for day in range(8)} == {BUYER, OTHER}
