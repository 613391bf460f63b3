import pytest

from pitch2board import arena
from tests.helpers import ONE_WORLD

NAME = "<b>x</b>"


@pytest.fixture(scope="module")
def address(app, tmp_path_factory):
    out = tmp_path_factory.mktemp("arena")
    arena({NAME: "expert", "greedy": "greedy"}, out=out, seats=4, **ONE_WORLD | {"tier": "manager"})
    with app("view", out) as address:
        yield address


def test_from_the_results_to_a_league_and_one_seats_decision(page, address):
    page.goto(address)
    assert {"Who won the leagues", "Head to head", "The dearest contested players"} <= set(
        page.locator("caption").all_inner_texts()
    )
    page.follow(page.get_by_role("link", name="Leagues"))
    page.follow(page.locator("tbody a"))
    captions = [
        "Seats",
        "The final table of division 1",
        "Players that seats fought over",
        "Head to head",
    ]
    assert page.locator("caption").all_inner_texts() == captions
    seats, table, _, meetings = page.locator("tbody").all()
    assert [each.locator("tr").count() for each in (seats, table, meetings)] == [4, 20, 4 * 3]
    assert (table.locator("tr.own").count(), page.locator("tbody b").count()) == (4, 0)
    page.check_screen("league")
    page.follow(page.get_by_role("link", name=NAME))
    assert "Points won and lost against all-greedy" in page.locator("h2").all_inner_texts()
    page.follow(page.locator("tbody a"))
    assert "In an arena a decision has no value" in page.inner_text("main")
    page.follow(page.get_by_role("link", name="The agent"))
    assert "seat 3" in page.inner_text("main")
    assert "p2b explain" not in page.inner_text("main")
