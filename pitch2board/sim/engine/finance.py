"""Clubs' income, wages and budgets. Every change to a club's cash is entered in its accounts."""

from pitch2board.sim.engine.football import DIVISION_SIZE, WEEKS, clamp, grow, round_money
from pitch2board.sim.engine.state import Club
from pitch2board.sim.jit import kernel, wipe
from pitch2board.sim.rules import Rules


@kernel
def _size(rules: Rules, level: float) -> float:
    """Return the income of a club rated `level`, as a multiple of a reference-rated club's."""
    return grow(rules.finance.income_per_point * (level - rules.market.pivot_rating))


@kernel
def _income(rules: Rules, club: Club) -> int:
    commercial = int(rules.finance.commercial * _size(rules, club.stature))
    return commercial + rules.finance.broadcast[club.division % 2]


@kernel
def expected_revenue(rules: Rules, club: Club) -> int:
    """Return a club's expected revenue for a season, in euros.

    It includes prize money, for the league position that is usual for a club of its size.
    """
    levels = rules.league.levels[club.division % 2]
    level = clamp(club.stature, levels[DIVISION_SIZE - 1], levels[0])
    return _income(rules, club) + int(rules.finance.prize * _size(rules, level))


@kernel
def open_accounts(rules: Rules, club: Club) -> None:
    """Reset a club's accounts for a new season, and set its wage and transfer budgets."""
    finance = rules.finance
    wipe(club.books)
    club.books.opening = club.balance
    club.income = _income(rules, club)
    revenue = expected_revenue(rules, club)
    wages = finance.wage_share * revenue + finance.wage_from_balance * club.balance
    club.wage_budget = round_money(max(wages, 0.0))
    cash = finance.transfer_from_balance * max(club.balance, 0)
    club.transfer_budget = round_money(finance.transfer_share * revenue + cash)


@kernel
def _earn(rules: Rules, club: Club, amount: int) -> None:
    costs = int(rules.finance.running_costs * amount)
    club.books.revenue += amount
    club.books.costs += costs
    club.balance += amount - costs


@kernel
def pay_week(rules: Rules, club: Club) -> None:
    _earn(rules, club, club.income // WEEKS)
    wages = club.wage_bill // WEEKS
    club.books.wages += wages
    club.balance -= wages


@kernel
def close_accounts(rules: Rules, club: Club, level: float) -> None:
    """End a club's financial year: pay it prize money, then spend part of its surplus cash.

    `level` sets the prize. It is the usual strength, in rating points, of a club that finishes in
    this club's league position.
    """
    finance = rules.finance
    _earn(rules, club, int(finance.prize * _size(rules, level)))
    # Only cash held for the whole season counts as surplus, so this season's sales are exempt.
    idle = min(club.balance, club.books.opening) - finance.reserve * club.books.revenue
    spent = int(finance.surplus_spent * max(idle, 0.0))
    club.books.costs += spent
    club.balance -= spent


@kernel
def can_pay_wage(club: Club, rise: int) -> bool:
    """Return whether a club's wage budget allows its yearly wage bill to go up by `rise` euros.

    A rise of zero or less is always allowed, even if the club is over its budget.
    """
    return rise <= 0 or club.wage_bill + rise <= club.wage_budget
