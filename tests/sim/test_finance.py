import math

import pytest
from pytest import approx

from pitch2board.sim.engine.finance import (
    can_pay_wage,
    close_accounts,
    expected_revenue,
    open_accounts,
    pay_week,
)
from pitch2board.sim.engine.state import Club
from pitch2board.sim.rules import Rules
from tests.sim.by_hand import blank

M = 1_000_000
DOUBLING = math.log(2) / 10  # for every ten points


def rules_for(**finance):
    """A top-division club of stature 70 expects 20 + 10 + 30 = 60 million."""
    income = {"commercial": 20 * M, "broadcast": (10 * M, 4 * M), "prize": 30 * M}
    levels = [[80, *[75] * 18, 70], [70, *[65] * 18, 60]]
    return blank(
        Rules, finance=income | finance, market={"pivot_rating": 70}, league={"levels": levels}
    )


@pytest.mark.parametrize(
    ("division", "stature", "millions"),
    [
        (0, 70, 20 + 10 + 30),
        (0, 80, 2 * 20 + 10 + 2 * 30),
        (1, 60, 20 / 2 + 4 + 30 / 2),
        (2, 70, 20 + 10 + 30),  # another nation's top division
        (3, 80, 2 * 20 + 4 + 30),  # too big for its division: only the winner's prize
        (0, 60, 20 / 2 + 10 + 30),  # too small: still the bottom club's
    ],
)
def test_revenue_follows_stature_but_the_prize_stays_within_the_division(
    division, stature, millions
):
    club = blank(Club, division=division, stature=stature)
    revenue = expected_revenue(rules_for(income_per_point=DOUBLING), club)
    assert revenue == approx(millions * M, rel=0.001)


def test_a_new_ledger_holds_only_the_balance_and_income_leaves_out_the_prize():
    club = blank(Club, stature=70, balance=7 * M, books={"opening": 1, "wages": 2, "costs": 3})
    open_accounts(rules_for(), club)
    assert club.books.item() == (7 * M, 0, 0, 0, 0, 0, 0)
    assert (club.balance, club.income) == (7 * M, (20 + 10) * M)


@pytest.mark.parametrize(
    ("balance", "wages", "transfers"),
    [
        (0, 30 * M, 6 * M),  # a half and a tenth of 60
        (20 * M, (30 + 20 / 4) * M, (6 + 20 * 3 / 4) * M),
        (-20 * M, (30 - 20 / 4) * M, 6 * M),  # debt cuts only wages
        (-200 * M, 1000, 6 * M),  # the least amount of money
        (M, 30_300_000, 6_750_000),  # 30.25, to three figures
    ],
)
def test_budgets_are_shares_of_revenue_and_of_the_balance(balance, wages, transfers):
    rules = rules_for(
        wage_share=0.5, wage_from_balance=0.25, transfer_share=0.1, transfer_from_balance=0.75
    )
    open_accounts(rules, club := blank(Club, stature=70, balance=balance))
    assert (club.wage_budget, club.transfer_budget) == (wages, transfers)


def test_each_week_brings_a_52nd_of_income_less_costs_and_wages_even_into_debt():
    club = blank(Club, balance=100, income=52 * 1000 + 51, wage_bill=52 * 900 + 51)
    for _ in range(2):
        pay_week(rules_for(running_costs=0.25), club)
    assert (club.books.revenue, club.books.costs, club.books.wages) == (2000, 500, 1800)
    assert club.balance == 100 + 2 * (1000 - 250 - 900)


def test_the_prize_follows_the_finish_and_bears_running_costs():
    club = blank(Club, stature=70)
    close_accounts(rules_for(income_per_point=DOUBLING, running_costs=0.25), club, 80)
    books = club.books.revenue, club.books.costs, club.balance
    assert books == approx((2 * 30 * M, 60 / 4 * M, (60 - 15) * M), rel=0.001)


@pytest.mark.parametrize(
    ("opening", "closing", "spent"),
    [
        (100, 100, (100 - 20) / 4),
        (60, 100, (60 - 20) / 4),  # what came in this season is not idle
        (100, 40, (40 - 20) / 4),  # nor what has gone
        (20, 100, 0),
        (-50, -50, 0),
    ],
)
def test_a_share_of_the_cash_that_lay_idle_above_the_reserve_is_spent(opening, closing, spent):
    # With the prize of 30, revenue is 40, and so the reserve is 20.
    books = {"opening": opening * M, "revenue": 10 * M, "costs": 3 * M}
    club = blank(Club, balance=(closing - 30) * M, books=books)
    close_accounts(rules_for(reserve=0.5, surplus_spent=0.25), club, 70)
    assert (club.balance, club.books.costs) == ((closing - spent) * M, (3 + spent) * M)


@pytest.mark.parametrize(
    ("bill", "rise", "allowed"),
    [(90, 10, True), (90, 11, False), (120, 1, False), (120, 0, True), (120, -5, True)],
)
def test_a_wage_may_fill_the_budget_and_over_it_may_only_hold_or_fall(bill, rise, allowed):
    assert can_pay_wage(blank(Club, wage_bill=bill, wage_budget=100), rise) == allowed
